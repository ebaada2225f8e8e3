"""Sanitizes a stored page's HTML for display on this site's origin. It needs no database or settings."""

import re
import secrets
from collections.abc import Callable
from functools import cache, partial
from html import escape
from itertools import chain
from typing import NamedTuple
from urllib.parse import quote, unquote, urlsplit

import nh3
from django.utils.text import slugify
from selectolax.lexbor import LexborNode

from geniusfilter.ingest.parsers.dom import extract_lines, parse_tree, serialize_node
from geniusfilter.ingest.parsers.html import HEADING_SELECTOR, get_base_url
from geniusfilter.ingest.parsers.main_content import extract_main_content
from geniusfilter.ingest.parsers.types import collapse_whitespace, compress_bytes, decompress_bytes
from geniusfilter.ingest.reader_view.section_targets import SectionTargets, insert_section_targets
from geniusfilter.utils.url_normalization import clean_url, resolve_file_url, resolve_url

# Prevents DOM clobbering: a page's ids cannot shadow a property of `window` or an id of this site.
ID_PREFIX = "doc-"
_CALLOUT_SELECTOR = ":is(div,aside):is(.admonition,.note,.warning,.tip,.important,.caution,.sidebar)"
_INLINE_IMAGE_PATTERN = re.compile(r"data:image/(png|gif|jpeg|webp|avif)[;,]")
_PRESERVED_SPACE_PATTERN = re.compile(r"white-space\s*:\s*(pre(?!-line)|break-spaces)")
_INDENT_PATTERN = re.compile(r"[\n\f](?:  |\t)")
_SAFE_FRAGMENT_PATTERN = re.compile(r"[\w.-]+", re.ASCII)
# NUL occurs neither in parsed HTML nor in stored text.
_FIELD_SEPARATOR = "\0"
_CLEANER = nh3.Cleaner(
    tags=(nh3.ALLOWED_TAGS - {"area", "map", "nav"}) | {"section", "tfoot", "address"},
    clean_content_tags={"script", "style", "title", "template", "textarea", "select"},
    attributes={
        "*": {"id", "title", "lang", "dir"},
        "a": {"href"},
        "img": {"src", "alt", "width", "height"},
        "ol": {"start"},
        "details": {"open"},
        **{tag: {"colspan", "rowspan", "scope"} for tag in ("td", "th")},
    },
    set_tag_attribute_values={"img": {"loading": "lazy", "referrerpolicy": "no-referrer"}},
    url_schemes={"http", "https", "mailto", "tel", "data"},
)


class StoredHtml(NamedTuple):
    """The input of `sanitize_html`."""

    compressed_html: bytes
    url: str
    title: str
    boilerplate_lines: set[str]
    # The path at which this site is mounted. Local images are served below it.
    path_prefix: str
    text: str
    section_targets: SectionTargets


class SanitizedHtml(NamedTuple):
    """Sanitized markup, without the attributes that depend on the collection or the request.

    Those are the `href` of links to other documents and the `src` of images on other origins.
    """

    # Each omitted attribute is replaced by the four fields of its `_Reference`, with `_FIELD_SEPARATOR`.
    compressed_template: bytes
    link_urls: set[str]
    external_image_hosts: tuple[str, ...] = ()
    # True if the page has images or drawings that cannot be displayed.
    has_omitted_images: bool = False

    def render_markup(self, render_href: Callable[[str, str, str], str], load_external_images: bool) -> str:
        """Fill in the omitted attributes. `render_href` receives a link's URL and its two fragments."""

        def render_attribute(name: str, url: str, original_fragment: str, reader_fragment: str) -> str:
            if name == "href":
                return render_href(url, original_fragment, reader_fragment)
            return f' src="{escape(url)}"' if load_external_images else ""

        parts = decompress_bytes(self.compressed_template).decode().split(_FIELD_SEPARATOR)
        attributes = chain(map(render_attribute, parts[1::5], parts[2::5], parts[3::5], parts[4::5]), [""])
        return "".join(chain.from_iterable(zip(parts[::5], attributes, strict=True)))


class _Reference(NamedTuple):
    attribute_name: str
    url: str
    # Both are escaped, and either empty or prefixed with #.
    original_fragment: str = ""
    reader_fragment: str = ""


def sanitize_html(page: StoredHtml) -> SanitizedHtml | None:
    """Return the sanitized main content of `page`, or None if it has no body."""
    tree = parse_tree(decompress_bytes(page.compressed_html))
    base_url = get_base_url(tree, page.url)
    has_drawings = any(map(_is_drawing, tree.tags("svg")))
    if not (root := extract_main_content(tree)):
        return None
    _remove_navigation(root, page.boilerplate_lines)
    _wrap_callouts(root)
    _assign_ids(root)
    insert_section_targets(root, page.text, page.section_targets)
    _mark_preformatted_blocks(root)
    _remove_title_heading(root, page.title)
    # The placeholder is random, so that a page cannot forge one in its own text.
    placeholder = secrets.token_hex(8)
    links = _rewrite_links(root, base_url, placeholder)
    image_count = len(root.css("img"))
    images = _rewrite_images(root, base_url, page.path_prefix, placeholder, first_index=len(links))
    has_omitted_images = has_drawings or len(root.css("img")) < image_count
    template = _build_template(_CLEANER.clean(serialize_node(root)), placeholder, links + images)
    image_hosts = {urlsplit(image.url).netloc for image in images}
    return SanitizedHtml(
        compress_bytes(template.encode()),
        {link.url for link in links},
        tuple(sorted(image_hosts)),
        has_omitted_images,
    )


def render_paragraphs(title: str, text: str, section_targets: SectionTargets) -> SanitizedHtml:
    """Render each line of `text` as a paragraph, except a first line that repeats `title`."""
    lines = text.split("\n")
    paragraphs = [f'<p dir="auto">{escape(line)}</p>' for line in lines]
    if lines[0] == title and len(lines) > 1:
        paragraphs[0] = ""
    for line_index, element_ids in section_targets.items():
        paragraphs[line_index] = (
            "".join(map('<span id="{}"></span>'.format, element_ids)) + paragraphs[line_index]
        )
    markup = "\n".join(filter(None, paragraphs))
    return SanitizedHtml(compress_bytes(markup.encode()), set())


def _build_template(markup: str, placeholder: str, references: list[_Reference]) -> str:
    """Replace each attribute whose value is `placeholder` and an index by that item of `references`."""
    head, *segments = re.split(f' (?:href|src)="{placeholder}', markup)
    parts = [head]
    for segment in segments:
        index, _, tail = segment.partition('"')
        parts += (*references[int(index)], tail)
    return _FIELD_SEPARATOR.join(parts)


def _remove_navigation(root: LexborNode, boilerplate_lines: set[str]) -> None:
    """Remove blocks with links that consist of `boilerplate_lines`, unless the whole page does."""
    if not boilerplate_lines or boilerplate_lines.issuperset(extract_lines(root)):
        return
    for node in reversed(root.css("div,ul,ol,table,p,header,footer,aside")):
        if node.css_first("a[href]") and not node.css_first("img,pre"):
            lines = extract_lines(node)
            if lines and boilerplate_lines.issuperset(lines):
                node.decompose()


def _wrap_callouts(root: LexborNode) -> None:
    """Wrap notes and warnings in a blockquote, since the classes that style them are stripped."""
    for node in reversed(root.css(_CALLOUT_SELECTOR)):
        node.inner_html = f"<blockquote>{node.inner_html}</blockquote>"


def _mark_preformatted_blocks(root: LexborNode) -> None:
    """Use `pre` for code whose whitespace only an inline style preserves, since styles are stripped."""
    for node in reversed(root.css(":is(div,p,code)[style*=white-space]:not(pre *)")):
        if _PRESERVED_SPACE_PATTERN.search(node.attrs["style"] or "") and _INDENT_PATTERN.search(node.text()):
            node.inner_html = f"<pre>{node.inner_html}</pre>"


def _is_drawing(svg: LexborNode) -> bool:
    """Return False for an icon."""
    width = (svg.attrs.get("width") or "").removesuffix("px").removesuffix("pt").partition(".")[0]
    is_wide = width.isdecimal() and len(width) >= 3
    return (is_wide and bool(svg.css_first("text"))) or bool(svg.parent and svg.parent.tag == "figure")


def _assign_ids(root: LexborNode) -> None:
    """Give every named anchor and heading an id, and prefix all ids with `ID_PREFIX`."""
    for node in root.css("a[name]:not([id])"):
        node.attrs["id"] = node.attrs["name"] or ""
    used_ids = {node.id for node in root.css("[id]")}
    for node in root.css(HEADING_SELECTOR):
        if not node.id:
            slug = slugify(node.text(), allow_unicode=True) or "section"
            node.attrs["id"] = heading_id = slug if slug not in used_ids else f"{slug}-{len(used_ids)}"
            used_ids.add(heading_id)
    for node in root.css("[id]"):
        node.attrs["id"] = ID_PREFIX + (node.id or "")


def _remove_title_heading(root: LexborNode, title: str) -> None:
    """Remove a first `h1` that equals `title`, which the reader view's template displays."""
    heading = root.css_first("h1")
    if heading and collapse_whitespace(heading.text()) == title:
        heading.decompose()


def _rewrite_links(root: LexborNode, base_url: str, placeholder: str) -> list[_Reference]:
    """Return the links to other documents. Their `href` becomes `placeholder` and their index."""
    links: list[_Reference] = []
    resolve_path = cache(partial(_resolve_reference, base_url))
    for node in root.css("a[href]"):
        attributes = node.attrs
        href = (attributes["href"] or "").strip()
        path, separator, fragment = href.partition("#")
        reader_fragment = fragment and f"#{ID_PREFIX}{_escape_fragment(fragment)}"
        if not path:
            attributes["href"] = reader_fragment or "#"
        elif url := resolve_path(path):
            attributes["href"] = f"{placeholder}{len(links)}"
            links.append(_Reference("href", url, escape(separator + fragment), reader_fragment))
        elif not href.lower().startswith(("mailto:", "tel:")):
            del attributes["href"]
    return links


def _rewrite_images(
    root: LexborNode, base_url: str, path_prefix: str, placeholder: str, first_index: int
) -> list[_Reference]:
    """Return the cross-origin images. Their `src` becomes `placeholder` and an index from `first_index`."""
    external_images: list[_Reference] = []
    for node in root.css("img"):
        src = (node.attrs.get("data-src") or node.attrs.get("src") or "").strip()
        url = src if _INLINE_IMAGE_PATTERN.match(src) else src and _resolve_reference(base_url, src)
        if not url:
            node.replace_with(node.attrs.get("alt") or "")
        elif url.startswith("/"):
            node.attrs["src"] = path_prefix + url
        elif url.startswith("data:"):
            node.attrs["src"] = url
        else:
            node.attrs["src"] = f"{placeholder}{first_index + len(external_images)}"
            external_images.append(_Reference("src", url))
    return external_images


def _escape_fragment(fragment: str) -> str:
    is_safe = _SAFE_FRAGMENT_PATTERN.fullmatch(fragment)
    return fragment if is_safe else quote(unquote(fragment, errors="replace"))


def _resolve_reference(base_url: str, reference: str) -> str | None:
    return resolve_file_url(base_url, reference) or clean_url(resolve_url(base_url, reference) or "")
