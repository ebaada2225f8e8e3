"""Parser for HTML: main content, title, language, links, assets and robots directives."""

import re
from functools import lru_cache, partial

from selectolax.lexbor import LexborHTMLParser

from geniusfilter.ingest import robots
from geniusfilter.ingest.parsers.app_shells import detect_shell
from geniusfilter.ingest.parsers.dom import extract_lines, is_too_deep, list_link_texts, parse_tree
from geniusfilter.ingest.parsers.html_dates import extract_date
from geniusfilter.ingest.parsers.html_outline import OutlinedText, extract_outlined_text
from geniusfilter.ingest.parsers.inline_text import insert_image_descriptions, separate_superscripts
from geniusfilter.ingest.parsers.main_content import extract_body, extract_main_content
from geniusfilter.ingest.parsers.site_links import (
    encode_site_links,
    extract_breadcrumbs,
    extract_content_links,
)
from geniusfilter.ingest.parsers.types import (
    ExtractedContent,
    ParseResult,
    collapse_whitespace,
    compress_bytes,
)
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.ingest.sections import encode_outline
from geniusfilter.utils import limits
from geniusfilter.utils.url_normalization import (
    FILES_ROOT,
    clean_url,
    infer_title,
    resolve_file_url,
    resolve_url,
)

HEADING_SELECTOR = "h1,h2,h3,h4,h5,h6"

_ROBOTS_META_NAMES = ("robots", robots.ROBOTS_USER_AGENT)
_LINK_SELECTOR = (
    "a[href]:not([rel~=nofollow]),area[href],"
    "link[href]:is([rel~=canonical],[rel~=next],[rel~=prev],[rel~=alternate][hreflang])"
)
_LANGUAGE_TAG_PATTERN = re.compile(r"[a-zA-Z]{2,3}([-_][a-zA-Z0-9]{2,8})?(?![a-zA-Z])")
_META_REFRESH_PATTERN = re.compile(r"\s*\d\s*[;,]\s*(?:url\s*=\s*)?['\"]?([^'\"]+)", re.IGNORECASE)
_SIMPLE_RELATIVE_LINK_PATTERN = re.compile(r"((?:\.\./)*)(\w[\w.-]*(?:/\w[\w.-]*)*/?)")
# A page with a meta refresh and fewer words is a redirect.
_META_REDIRECT_WORD_LIMIT = 40


def parse_html(text: str, url: str, kind: str = "html", title: str = "") -> ParseResult:
    """Parse the markup `text`. Parsers that convert to HTML pass their own `kind` and `title`."""
    markup = text.encode()
    tree = parse_tree(markup)
    base_url, meta_tags = get_base_url(tree, url), _extract_meta_tags(tree)
    directives = robots.parse_directives(",".join(meta_tags.get(name, "") for name in _ROBOTS_META_NAMES))
    parsed = ParseResult(modified_at=extract_date(tree, markup, meta_tags))
    if url.startswith(FILES_ROOT):
        parsed.asset_urls = _extract_asset_urls(tree, base_url)
    else:
        parsed.links = [] if robots.NOFOLLOW in directives else _extract_links(tree, base_url)
        parsed.canonical_url = _extract_canonical_url(tree, base_url)
        parsed.has_password_field = tree.css_first("input[type=password]") is not None
    try:
        if robots.NOINDEX in directives:
            raise SkipError(Reason.NOINDEX)
        title = title or _extract_title(tree) or meta_tags.get("og:title", "")
        parsed.content = _extract_content(tree, markup, kind, title, url)
    except SkipError as error:
        parsed.skip_error = error
    parsed.content = parsed.content and parsed.content.add_directives(directives)
    # The links of a `noindex` page do not justify running its scripts.
    if kind == "html" and not url.startswith(FILES_ROOT) and robots.NOINDEX not in directives:
        parsed.shell_level = detect_shell(markup, parsed.content)
    refresh_match = _META_REFRESH_PATTERN.match(meta_tags.get("refresh", ""))
    if refresh_match and (not parsed.content or parsed.content.words < _META_REDIRECT_WORD_LIMIT):
        target_url = resolve_url(base_url, refresh_match[1]) or ""
        links = list(filter(None, [clean_url(target_url)]))
        return ParseResult(skip_error=SkipError(Reason.FORWARDS, f"to {target_url}"), links=links)
    return parsed


def get_base_url(tree: LexborHTMLParser, url: str) -> str:
    """Return the `<base href>` of `tree` resolved against `url`, or `url` if there is no valid one."""
    node = tree.head.css_first("base[href]") if tree.head else None
    base_url = node and resolve_url(url, node.attrs["href"] or "")
    # An overlong base URL would be copied into every link.
    return base_url if base_url and len(base_url) <= limits.MAX_URL_LENGTH else url


def _extract_content(
    tree: LexborHTMLParser, markup: bytes, kind: str, title: str, url: str
) -> ExtractedContent:
    language_match = _LANGUAGE_TAG_PATTERN.match((tree.root.attrs.get("lang") or "") if tree.root else "")
    is_deep = is_too_deep(tree)
    resolve = partial(_resolve_page_link, get_base_url(tree, url))
    breadcrumbs = [] if is_deep else extract_breadcrumbs(tree, markup, url, resolve)
    root = extract_body(tree) if is_deep else extract_main_content(tree)
    # In a deep tree, each nested heading or link would repeat the text of its descendants: quadratic cost.
    if root and not is_deep:
        insert_image_descriptions(root)
        separate_superscripts(root)
        link_texts = list_link_texts(root)
        lines, headings, entries = extract_outlined_text(root, link_texts)
    else:
        link_texts = []
        lines, headings, entries = OutlinedText(extract_lines(root) if root else [], [], [])
    if not (text := "\n".join(lines)):
        has_scripts = url.startswith(FILES_ROOT) and b"<script" in markup
        detail = "scripts may draw its text, and they are not run" if has_scripts else ""
        raise SkipError(Reason.EMPTY, detail)
    return ExtractedContent(
        title=title or next(iter(headings), "") or infer_title(url),
        text=text,
        kind=kind,
        headings="\n".join(headings),
        outline=encode_outline(entries),
        site_links=encode_site_links(
            breadcrumbs, extract_content_links(root, url, resolve) if root and not is_deep else []
        ),
        language=language_match[0].replace("_", "-") if language_match else "",
        link_share=min(1, len(" ".join(link_texts)) / len(text)),
        # Without markup the reader view shows the text, which saves the web process a slow parse.
        html=b"" if is_deep else compress_bytes(markup),
    )


def _extract_title(tree: LexborHTMLParser) -> str:
    node = (tree.head and tree.head.css_first("title")) or tree.css_first("title:not(svg *)")
    return collapse_whitespace(node.text()) if node else ""


def _extract_meta_tags(tree: LexborHTMLParser) -> dict[str, str]:
    """Map the lowercase name of each meta tag to its content. Repeated robots tags are concatenated."""
    meta_tags: dict[str, str] = {}
    for node in tree.tags("meta"):
        attributes = node.attributes
        name = (
            attributes.get("name") or attributes.get("property") or attributes.get("http-equiv") or ""
        ).lower()
        content = attributes.get("content") or ""
        meta_tags[name] = (
            f"{meta_tags[name]},{content}" if name in meta_tags and name in _ROBOTS_META_NAMES else content
        )
    return meta_tags


def _extract_canonical_url(tree: LexborHTMLParser, base_url: str) -> str:
    node = tree.head.css_first("link[rel~=canonical][href]") if tree.head else None
    return (node and clean_url(resolve_url(base_url, node.attrs["href"] or "") or "")) or ""


def _extract_links(tree: LexborHTMLParser, base_url: str) -> list[str]:
    """Return the distinct absolute URLs of followable links and frames."""
    nodes = tree.css(_LINK_SELECTOR)
    references = [node.attrs["href"] for node in nodes]
    references += [node.attrs["src"] for node in tree.css("frame[src],iframe[src]")]
    # A truncated reference is still rejected as overlong, but cannot bloat the caches.
    max_length = limits.MAX_URL_LENGTH + 1
    unique_references = dict.fromkeys(
        text.partition("#")[0].strip()[:max_length] for text in references if text
    )
    directory_url = _get_directory_url(base_url)
    links = (
        _resolve_link(base_url if reference[0] == "?" else directory_url, reference)
        for reference in unique_references
        if reference
    )
    return list(dict.fromkeys(filter(None, links)))[: limits.MAX_LINKS_PER_PAGE]


def _resolve_page_link(base_url: str, reference: str) -> str | None:
    """Return the URL that `reference` leads to from a web page or a served file. None for a mere fragment."""
    if not (reference := reference.partition("#")[0].strip()[: limits.MAX_URL_LENGTH + 1]):
        return None
    if base_url.startswith(FILES_ROOT):
        return resolve_file_url(base_url, reference)
    return _resolve_link(base_url if reference[0] == "?" else _get_directory_url(base_url), reference)


def _get_directory_url(url: str) -> str:
    """Links are resolved against the directory, so that sibling pages share cache entries."""
    return url.partition("?")[0].rpartition("/")[0] + "/" if url.count("/") > 2 else url


@lru_cache(maxsize=20_000)
def _resolve_link(base_url: str, reference: str) -> str | None:
    is_directory = base_url.endswith("/") and "?" not in base_url
    if is_directory and (match := _SIMPLE_RELATIVE_LINK_PATTERN.fullmatch(reference)):
        # Fast path for most links: `urljoin` takes ten times as long.
        parent_count = min(len(match[1]) // len("../"), base_url.count("/") - 3)
        return _clean_link(f"{base_url.rsplit('/', parent_count + 1)[0]}/{match[2]}")
    return _clean_link(resolve_url(base_url, reference) or reference)


@lru_cache(maxsize=20_000)
def _clean_link(url: str) -> str | None:
    """Like `clean_url`, but return an invalid http(s) `url` unchanged, so that its skip is recorded."""
    return clean_url(url) or (url if url.startswith(("http:", "https:")) else None)


def _extract_asset_urls(tree: LexborHTMLParser, base_url: str) -> list[str]:
    """Return the local images and style sheets that `tree` references."""
    references = {node.attrs.get("src") for node in tree.tags("img")}
    references |= {
        node.attrs.get("href") for node in tree.tags("link") if node.attrs.get("rel") == "stylesheet"
    }
    return sorted(
        {url for reference in references if reference and (url := resolve_file_url(base_url, reference))}
    )
