"""Main content extraction (boilerplate removal) for HTML.

Articles are pruned aggressively, since the text around them is about other subjects. Other pages lose only
obvious boilerplate: short lines, lists and tables may be their entire content.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from selectolax.lexbor import LexborHTMLParser, LexborNode

from geniusfilter.ingest.parsers.dom import count_link_characters, extract_lines
from geniusfilter.ingest.parsers.inline_text import replace_form_fields
from geniusfilter.ingest.parsers.language_switchers import find_language_switchers
from geniusfilter.ingest.parsers.scripted_elements import insert_streamed_content, remove_cookie_banners

_NON_CONTENT_SELECTOR = (
    "script,style,noscript,template,svg,iframe,datalist,dialog,title,nav,"
    "[role=navigation],[role=search],[role=dialog],.sr-only,.screen-reader-text,.mw-editsection"
)
_CONTROL_SELECTOR = "button,a.headerlink,a.anchor,a.doc-anchor,a.hash-link"
_LANDMARK_SELECTOR = "header:not(:has(h1)),footer,aside,[role=banner],[role=contentinfo],[role=complementary]"
_NAMED_CONTAINER_SELECTOR = ":is(div,section,ul,ol,p,form,article):is([class],[id])"
_LINKED_HEADLINE_SELECTOR = ":is(h2,h3,h4,h5) a[href]:not([href^='#']),a[href] :is(h2,h3,h4,h5)"
_ARTICLE_METADATA_SELECTOR = 'meta[property="og:type"][content=article i],[itemprop~=articleBody]'
_HEADING_TAGS = ("h1", "h2", "h3", "h4", "h5", "h6", "dt")
_TEXT_BLOCK_TAGS = ("p", "pre", "ul", "ol", "dl", "table", "blockquote", "tr")

# These three match words in a class or id.
_NAVIGATION_PATTERN = re.compile(
    r"\b(\w*(nav|navbar|navigation|menu|sidebar)|breadcrumbs?|skip|pagination|pager)\b"
)
_SITE_BOILERPLATE_PATTERN = re.compile(r"\b(footer|masthead|cookie.?(banner|bar|consent|notice)|consent)\b")
_ARTICLE_BOILERPLATE_PATTERN = re.compile(
    r"\b(sidebar|comments?|commentlist|disqus|respond|share|sharing|sharedaddy|related|relatedposts"
    r"|recommended|popular|trending|promo|newsletter|subscribe|subscription|signup|ads?|advert|advertisement"
    r"|sponsored|byline|author|bio|meta|tags|modal|popup|caption|credits?|outbrain|taboola|teaser|timestamp)\b"
)
_WORD_BOUNDARY_PATTERN = re.compile(r"(?<=[a-z])(?=[A-Z])|_")
_JSON_LD_ARTICLE_PATTERN = re.compile(rb'"@type"\s*:[\s\[]*"(\w*Article|\w*BlogPosting)"')
_HIDDEN_STYLE_PATTERN = re.compile(r"display\s*:\s*none")

# A shorter line is more often a label than prose, and is weighted down.
_MIN_PROSE_LINE_LENGTH = 60
_SHORT_LINE_WEIGHT = 0.1
# Many sites declare every page an article. A page with a lower score is not treated as one.
_MIN_ARTICLE_SCORE = 250
# A "menu" or "sidebar" is removed only above this link density, since a restaurant's menu is content.
_NAVIGATION_LINK_DENSITY = 0.3
_MAX_ARTICLE_LINK_DENSITY = 0.75
_DOMINANT_CHILD_RATIO = 0.8
_MAX_DESCENT_DEPTH = 50

# A node, and its classes and id.
_NamedContainer = tuple[LexborNode, str]


def extract_main_content(tree: LexborHTMLParser) -> LexborNode | None:
    """Return the node that holds the main content. Boilerplate is removed from `tree` in place."""
    if not (body := tree.body):
        return None
    is_article = _has_article_metadata(tree)
    insert_streamed_content(tree)
    root = _find_main_landmark(tree) or body
    _remove_nodes(node for node in root.css(_NON_CONTENT_SELECTOR) if node.mem_id != root.mem_id)
    remove_cookie_banners(tree, root)
    _remove_nodes(find_language_switchers(root, tree.raw_html))
    replace_form_fields(root)
    _remove_controls(root)
    if root is body or is_article:
        _remove_site_boilerplate(root)
    return _extract_article(root) if is_article and _score_node(root) >= _MIN_ARTICLE_SCORE else root


def extract_body(tree: LexborHTMLParser) -> LexborNode | None:
    """Return the body without non-content elements. This is the fallback for a `tree` too deep to score."""
    _remove_nodes(tree.css(f"{_NON_CONTENT_SELECTOR},select"))
    return tree.body


def _has_article_metadata(tree: LexborHTMLParser) -> bool:
    markup = tree.raw_html
    # The substring test avoids a tree search on most pages.
    if (b"og:type" in markup or b"articleBody" in markup) and tree.css_first(_ARTICLE_METADATA_SELECTOR):
        return True
    return bool(_JSON_LD_ARTICLE_PATTERN.search(markup))


def _find_main_landmark(tree: LexborHTMLParser) -> LexborNode | None:
    """Return the highest-scoring `main` landmark, unless it is empty, as the target of a skip link may be."""
    nodes = tree.tags("main") or tree.css("[role=main]")
    node = max(nodes, key=_score_node) if len(nodes) > 1 else next(iter(nodes), None)
    return node if node and (node.css_first("h1,h2,p,li,td,pre") or node.text(strip=True)) else None


def _remove_controls(root: LexborNode) -> None:
    """Remove buttons and permalinks. A permalink that is itself the anchor loses only its content."""
    for node in filter(_is_control, root.css(_CONTROL_SELECTOR)):
        is_anchor = node.tag == "a" and (node.id or "name" in node.attrs)
        _remove_nodes(list(node.iter(include_text=True)) if is_anchor else [node])


def _is_control(node: LexborNode) -> bool:
    """Return False if `node` holds a heading's text, as accordion buttons and some permalinks do."""
    return len(node.text(strip=True)) <= 2 or not (node.parent and node.parent.tag in _HEADING_TAGS)


def _remove_site_boilerplate(root: LexborNode) -> None:
    containers = _find_named_containers(root)
    menus = [
        node
        for node in _filter_by_name(containers, _NAVIGATION_PATTERN)
        if _compute_link_density(node) > _NAVIGATION_LINK_DENSITY
    ]
    _remove_candidates(
        root, [*root.css(_LANDMARK_SELECTOR), *_filter_by_name(containers, _SITE_BOILERPLATE_PATTERN), *menus]
    )


def _extract_article(root: LexborNode) -> LexborNode:
    candidates = [
        node for node in root.css("[style*=none]") if _HIDDEN_STYLE_PATTERN.search(node.attrs["style"] or "")
    ]
    candidates += root.css("[hidden]:not([role=tabpanel])")
    candidates += root.css("header,form,figcaption")
    candidates += _filter_by_name(_find_named_containers(root), _ARTICLE_BOILERPLATE_PATTERN)
    _remove_candidates(root, candidates)
    _remove_candidates(root, list(filter(_is_teaser, root.css("li,article"))))
    root = _find_dominant_descendant(root)
    blocks = root.css("div,ul,section,p,h2,h3,h4")
    _remove_candidates(
        root, [node for node in blocks if _compute_link_density(node) > _MAX_ARTICLE_LINK_DENSITY]
    )
    return root


def _is_teaser(node: LexborNode) -> bool:
    """Return True if `node` is a linked headline with at most a few sentences."""
    return bool(node.css_first(_LINKED_HEADLINE_SELECTOR)) and _score_node(node) < _MIN_ARTICLE_SCORE


def _find_dominant_descendant(root: LexborNode) -> LexborNode:
    """Descend from `root` while one child has over `_DOMINANT_CHILD_RATIO` of its parent's score."""
    root_score = _score_node(root)
    for _ in range(_MAX_DESCENT_DEPTH):
        children = [
            child for child in root.iter() if child.is_element_node and child.tag not in _TEXT_BLOCK_TAGS
        ]
        best_score, best_child = max(
            ((_score_node(child), child) for child in children), key=lambda pair: pair[0], default=(0, root)
        )
        if best_score <= _DOMINANT_CHILD_RATIO * root_score:
            break
        root, root_score = best_child, best_score
    return root


def _score_node(node: LexborNode) -> float:
    """Return the weighted length of the text outside links. Short lines in tables and code count fully."""
    link_lines = (line for link in node.css("a[href]") for line in extract_lines(link))
    tabular_length = sum(
        len(line)
        for table in node.css("table,pre,dl")
        for line in extract_lines(table)
        if len(line) < _MIN_PROSE_LINE_LENGTH
    )
    return max(0, _score_lines(extract_lines(node)) - _score_lines(link_lines)) + tabular_length


def _score_lines(lines: Iterable[str]) -> float:
    return sum(
        length if length >= _MIN_PROSE_LINE_LENGTH else _SHORT_LINE_WEIGHT * length
        for length in map(len, lines)
    )


def _compute_link_density(node: LexborNode) -> float:
    link_length = count_link_characters(node)
    return link_length and link_length / max(1, sum(map(len, extract_lines(node))))


def _find_named_containers(root: LexborNode) -> list[_NamedContainer]:
    """Return the containers with a class or id. A section's id is ignored: it derives from its heading."""
    containers = []
    for node in root.css(_NAMED_CONTAINER_SELECTOR):
        attributes = node.attributes
        classes = attributes.get("class") or ""
        is_section = node.tag == "section" or classes == "section"
        containers.append((node, classes if is_section else f"{classes} {attributes.get('id') or ''}"))
    return containers


def _filter_by_name(containers: list[_NamedContainer], pattern: re.Pattern[str]) -> list[LexborNode]:
    return [node for node, name in containers if _has_word(name, pattern)]


@lru_cache(maxsize=4096)
def _has_word(name: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(_WORD_BOUNDARY_PATTERN.sub(" ", name).lower()))


def _remove_candidates(root: LexborNode, candidates: list[LexborNode]) -> None:
    """Remove `candidates`, except one with over half the score of `root`, such as a `has-sidebar` wrapper."""
    scored_nodes = [(node, _score_node(node)) for node in candidates if node.mem_id != root.mem_id]
    max_score = _score_node(root) / 2 if any(score for _, score in scored_nodes) else 0
    _remove_nodes(node for node, score in scored_nodes if score <= max_score)


def _remove_nodes(nodes: Iterable[LexborNode]) -> None:
    for node in nodes:
        node.decompose(recursive=False)
