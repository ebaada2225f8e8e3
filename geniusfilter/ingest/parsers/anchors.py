"""Find the fragment identifiers that lead to a heading or a defined term in HTML."""

from collections.abc import Iterator

from selectolax.lexbor import LexborNode

# DocBook wraps a heading in three elements inside its section.
_MAX_WRAPPER_COUNT = 4
_MAX_PRECEDING_NODE_COUNT = 24
_MAX_ANCHOR_LENGTH = 500
_PAGE_LEVEL_TAGS = frozenset({"main", "body", "html"})
_TARGET_TAGS = frozenset({"a", "span", "p", "div"})


def list_anchors(node: LexborNode) -> list[str]:
    """Return the ids and anchor names at the position of `node`: its own, inner ones, then outer ones."""
    anchors = [_get_anchor(node), *map(_get_anchor, node.css("[id],a[name]")), *_iter_outer_anchors(node)]
    anchors = [anchor for anchor in dict.fromkeys(anchors) if 0 < len(anchor) <= _MAX_ANCHOR_LENGTH]
    # Some themes repeat each anchor with a prefix, as `s-intro`, while their links use the plain one.
    return [anchor for anchor in anchors if anchor[1:2] != "-" or anchor[2:] not in anchors]


def _iter_outer_anchors(node: LexborNode) -> Iterator[str]:
    """Yield the anchors of empty elements just before `node`, and of the ancestors that begin with it."""
    for _ in range(_MAX_WRAPPER_COUNT + 1):
        preceding_anchors, is_first = _scan_preceding_siblings(node)
        parent = node.parent
        if not parent or not is_first or parent.tag in _PAGE_LEVEL_TAGS:
            yield from preceding_anchors
            return
        parent_anchor = _get_anchor(parent)
        yield from (parent_anchor, *preceding_anchors)
        if parent_anchor:
            return
        node = parent


def _scan_preceding_siblings(node: LexborNode) -> tuple[list[str], bool]:
    """Return the anchors directly before `node`, and whether its parent has no content before it."""
    anchors: list[str] = []
    sibling = node.prev
    for _ in range(_MAX_PRECEDING_NODE_COUNT):
        if sibling is None:
            return anchors, True
        if sibling.is_text_node:
            if not sibling.is_empty_text_node:
                break
        elif sibling.is_element_node:
            if sibling.tag not in _TARGET_TAGS:
                break
            if not sibling.text(strip=True):
                anchors += [_get_anchor(sibling), *map(_get_anchor, sibling.css("a[name],a[id]"))]
            # rustdoc puts a link to the source code between a section's start and its heading.
            elif not (sibling.tag in ("a", "span") and node.parent and node.parent.tag == "section"):
                break
        sibling = sibling.prev
    return anchors, False


def _get_anchor(node: LexborNode) -> str:
    return node.id or (node.tag == "a" and node.attrs.get("name")) or ""
