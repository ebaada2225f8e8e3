"""Extract the links that relate a page to its site: its breadcrumbs, and the links of its main content."""

import json
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from selectolax.lexbor import LexborHTMLParser, LexborNode

from geniusfilter.ingest.parsers.types import collapse_whitespace
from geniusfilter.utils.url_normalization import get_origin

# Returns the absolute URL of an `href`, without its fragment, or None if it has none.
UrlResolver = Callable[[str], str | None]

MAX_BREADCRUMBS = 8
MAX_LINKS = 20
_MAX_EXAMINED_LINKS = 60
_MAX_EXAMINED_MENU_LINKS = 12
_MAX_LINK_TEXT_LENGTH = 80
_MAX_STORED_URL_LENGTH = 300

_BREADCRUMBS_SELECTOR = (
    ":is(nav,ol,ul,div,p,span):is([class*=breadcrumb i],[id*=breadcrumb i],[aria-label*=breadcrumb i],"
    "[itemtype$=BreadcrumbList])"
)
_UP_SELECTOR = "link[rel=up][href],a[rel=up][href],a[accesskey=u i][href]"
_UP_MARKERS = (b'="up"', b"='up'", b"=up", b'="u"', b'="U"')
_ACTIVE_SELECTOR = "li li a:is([aria-current],.active,.current,[class*='--active'],li.active>a,li.current>a)"
_MENU_LABEL_SELECTOR = "a,label,summary,button"


class Link(NamedTuple):
    text: str
    # Empty for an entry of a menu that is not a link.
    url: str


def extract_breadcrumbs(tree: LexborHTMLParser, markup: bytes, url: str, resolve: UrlResolver) -> list[Link]:
    """Return the ancestors of the page `url`, outermost first. Call it before boilerplate is removed.

    They are the longest of: a breadcrumb trail, the menu entries around the page's own, and an "up" link.
    """
    # Searching `markup` is much faster than evaluating a selector.
    trails = [
        _iter_trail_links(tree, resolve) if b"readcrumb" in markup else (),
        _list_up_links(tree, resolve) if any(marker in markup for marker in _UP_MARKERS) else (),
        _list_menu_ancestors(tree, url, resolve) if b"active" in markup or b"current" in markup else (),
    ]
    origin = get_origin(url)

    def is_ancestor(link: Link) -> bool:
        return link.url != url and get_origin(link.url) == origin if link.url else bool(link.text)

    return max((list(filter(is_ancestor, trail)) for trail in trails), key=len)[-MAX_BREADCRUMBS:]


def extract_content_links(root: LexborNode, url: str, resolve: UrlResolver) -> list[Link]:
    """Return the first links below `root` to distinct pages other than `url`."""
    links: dict[str, Link] = {}
    for node in root.css("a[href]:not([href^='#'])")[:_MAX_EXAMINED_LINKS]:
        reference = node.attrs["href"] or ""
        target_url = resolve(reference)
        if target_url and target_url != url and target_url not in links:
            # The text of a link to a fragment does not describe the whole page.
            links[target_url] = Link("" if "#" in reference else _get_link_text(node), target_url)
            if len(links) == MAX_LINKS:
                break
    return list(links.values())


def encode_site_links(breadcrumbs: list[Link], links: list[Link]) -> str:
    """Return the value of `Page.site_links`."""
    lists = [
        [link for link in each if len(link.url) <= _MAX_STORED_URL_LENGTH] for each in (breadcrumbs, links)
    ]
    return json.dumps(lists, separators=(",", ":")) if any(lists) else ""


def _iter_trail_links(tree: LexborHTMLParser, resolve: UrlResolver) -> Iterator[Link]:
    for container in tree.css(_BREADCRUMBS_SELECTOR)[:MAX_BREADCRUMBS]:
        nodes = container.css("a[href]:not([rel~=nofollow])")
        # A wrapper of the whole page may have a class such as "has-breadcrumbs".
        if 0 < len(nodes) <= MAX_BREADCRUMBS:
            yield from (link for node in nodes if (link := _make_link(node, resolve)).url)
            return


def _list_up_links(tree: LexborHTMLParser, resolve: UrlResolver) -> list[Link]:
    node = tree.css_first(_UP_SELECTOR)
    if not node or not (target_url := resolve(node.attrs["href"] or "")):
        return []
    # The text of such a link is usually "Up".
    return [Link(_clean_link_text(node.attrs.get("title") or ""), target_url)]


def _list_menu_ancestors(tree: LexborHTMLParser, url: str, resolve: UrlResolver) -> list[Link]:
    for node in tree.css(_ACTIVE_SELECTOR)[:_MAX_EXAMINED_MENU_LINKS]:
        reference = node.attrs.get("href") or ""
        if reference in ("", "#") or resolve(reference) == url:
            items = list(islice(_iter_list_items(node), 1, MAX_BREADCRUMBS + 1))
            return [_make_link(label, resolve) for item in items[::-1] if (label := _find_menu_label(item))]
    return []


def _iter_list_items(node: LexborNode) -> Iterator[LexborNode]:
    """Yield the `li` ancestors of `node`, innermost first."""
    ancestor = node.parent
    while ancestor:
        if ancestor.tag == "li":
            yield ancestor
        ancestor = ancestor.parent


def _find_menu_label(item: LexborNode) -> LexborNode | None:
    """Return the label of the submenu in `item`. mdBook puts it in the preceding list item."""
    label = item.css_first(_MENU_LABEL_SELECTOR)
    if label and next(_iter_list_items(label)).mem_id == item.mem_id:
        return label
    sibling = item.prev
    while sibling and sibling.tag != "li":
        sibling = sibling.prev
    return sibling.css_first(_MENU_LABEL_SELECTOR) if sibling else None


def _make_link(node: LexborNode, resolve: UrlResolver) -> Link:
    return Link(_get_link_text(node), resolve(node.attrs.get("href") or "") or "")


def _get_link_text(node: LexborNode) -> str:
    return _clean_link_text(node.text())


def _clean_link_text(text: str) -> str:
    text = collapse_whitespace(text)
    return text if len(text) <= _MAX_LINK_TEXT_LENGTH else ""
