"""Extract the text of an HTML element together with its outline: headings, defined terms and slides."""

import re
from collections.abc import Set
from dataclasses import dataclass
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from geniusfilter.ingest.parsers import identifiers, navigation
from geniusfilter.ingest.parsers.anchors import list_anchors
from geniusfilter.ingest.parsers.dom import split_lines
from geniusfilter.ingest.parsers.types import collapse_whitespace
from geniusfilter.ingest.sections import OutlineEntry

_START_SELECTOR = "h1,h2,h3,h4,h5,h6,dt,section[data-page-number],section[data-metadata]"
# Delimits the number of a boundary in the extracted text. Parsed HTML has no NUL.
_MARKER = "\0"
# Below every heading. Each enclosing definition list adds one.
_TERM_LEVEL = 7
_MAX_ANCESTOR_COUNT = 12
_MIN_DEFINITION_LENGTH = 40
_CALLOUT_CLASSES = frozenset({"admonition", "note", "tip", "important", "caution", "warning"})
_PAGE_NUMBER_PATTERN = re.compile(r"[1-9][0-9]{0,5}")
_SLUG_SEPARATOR_PATTERN = re.compile(r"\W+")


class OutlinedText(NamedTuple):
    lines: list[str]
    headings: list[str]
    entries: list[OutlineEntry]


@dataclass
class _Boundary:
    """A position at which a section starts, or else, if `entry` is None, a definition list ends."""

    node: LexborNode
    entry: OutlineEntry | None = None
    # The `mem_id` of the definition list that holds the term, or that ends.
    list_id: int = 0
    # The identifier that the title consists of, if no anchor has one.
    title_name: str = ""


def extract_outlined_text(root: LexborNode, link_texts: list[str]) -> OutlinedText:
    """Return the lines, headings and outline of `root`, whose links have `link_texts`. Modifies `root`."""
    normalized_link_texts = navigation.normalize_link_texts(link_texts)
    boundaries, headings = _find_boundaries(root, normalized_link_texts)
    for index, boundary in enumerate(boundaries):
        insert_marker = boundary.node.insert_before if boundary.entry else boundary.node.insert_after
        insert_marker(f"{_MARKER}{index}{_MARKER}")
    first_text, *parts = root.text().split(_MARKER)
    builder = _OutlineBuilder(normalized_link_texts)
    builder.add_lines(split_lines(first_text))
    for number, text in zip(parts[::2], parts[1::2], strict=True):
        builder.add_boundary(boundaries[int(number)])
        builder.add_lines(split_lines(text))
    return OutlinedText(builder.lines, headings, builder.entries)


class _OutlineBuilder:
    def __init__(self, link_texts: Set[str]) -> None:
        self.lines: list[str] = []
        self.entries: list[OutlineEntry] = []
        self._link_texts = link_texts
        self._current = OutlineEntry(0)
        self._entries_before_lists: dict[int, OutlineEntry] = {}

    def add_boundary(self, boundary: _Boundary) -> None:
        if entry := boundary.entry:
            self._entries_before_lists.setdefault(boundary.list_id, self._current)
            page_number = entry.page_number or self._current.page_number
            self._current = OutlineEntry(len(self.lines), *entry[1:4], page_number, entry.names)
        else:
            self._current = self._entries_before_lists[boundary.list_id].resume_at(len(self.lines))
        self.entries.append(self._current)

    def add_lines(self, lines: list[str]) -> None:
        """Add the `lines` of the current section. Each run of links becomes a section of its own."""
        first_index = len(self.lines)
        self.lines += lines
        for start, end in navigation.iter_link_runs(lines, self._link_texts):
            # A heading such as "Contents" is part of the table below it.
            has_only_heading = (start, end) == (1, len(lines)) and lines[0] == self._current.title
            start_index = first_index + max(0 if has_only_heading else start, bool(self._current.names))
            self.entries.append(self._current.resume_at(start_index, is_navigation=True))
            if end < len(lines):
                self.entries.append(self._current.resume_at(first_index + end))


def _find_boundaries(root: LexborNode, link_texts: Set[str]) -> tuple[list[_Boundary], list[str]]:
    """Return the boundaries in `root`, and the text of its headings."""
    boundaries, headings = [], []
    list_ends: dict[int, _Boundary] = {}
    for node in root.css(_START_SELECTOR):
        tag = node.tag or ""
        if tag == "section":
            number = node.attrs.get("data-page-number") or ""
            page_number = int(number) if _PAGE_NUMBER_PATTERN.fullmatch(number) else None
            boundaries.append(_Boundary(node, OutlineEntry(0, page_number=page_number)))
        elif not (title := collapse_whitespace(node.text())):
            continue
        elif tag != "dt":
            headings.append(title)
            if tag in ("h1", "h2") or not _is_callout_title(node):
                boundaries.append(_build_boundary(node, int(tag[1]), title, list_anchors(node)))
        elif lists := _list_enclosing_lists(node):
            anchors, list_id = [node.id] if node.id else list_anchors(node), lists[0].mem_id
            if _starts_section(node, title, anchors, len(lists) > 1, link_texts):
                boundaries.append(_build_boundary(node, _TERM_LEVEL + len(lists), title, anchors, list_id))
                list_ends[list_id] = _Boundary(lists[0], None, list_id)
    _qualify_member_names(boundaries)
    _apply_title_names(boundaries)
    return [*boundaries, *list_ends.values()], headings


def _qualify_member_names(boundaries: list[_Boundary]) -> None:
    """If the page describes one type, prefix the names of its members with that type's name."""
    entries = [(boundary, boundary.entry) for boundary in boundaries if boundary.entry]
    main_title = next((entry.title for _, entry in entries if entry.level == 1), "")
    type_name = identifiers.infer_type_name(main_title)
    if not type_name or not any(entry.names for _, entry in entries):
        return
    for boundary, entry in entries:
        names = [identifiers.qualify_name(name, type_name) for name in entry.names]
        boundary.entry = entry._replace(names=[type_name] if entry.level == 1 else names)


def _is_callout_title(heading: LexborNode) -> bool:
    """Return True for the title of a box such as "Note", after which the enclosing section continues."""
    classes = (heading.parent and heading.parent.attrs.get("class")) or ""
    return not _CALLOUT_CLASSES.isdisjoint(classes.split())


def _apply_title_names(boundaries: list[_Boundary]) -> None:
    """Take names from titles, unless the page has reference entries: then its headings only mention them."""
    if any(boundary.list_id and boundary.entry and boundary.entry.names for boundary in boundaries):
        return
    for boundary in boundaries:
        if boundary.entry and boundary.title_name:
            boundary.entry = boundary.entry._replace(names=[boundary.title_name])


def _list_enclosing_lists(term: LexborNode) -> list[LexborNode]:
    """Return the definition lists around `term`, innermost first."""
    lists, node = [], term.parent
    for _ in range(_MAX_ANCESTOR_COUNT):
        if node is None or (tag := node.tag) == "section":
            break
        if tag == "dl":
            lists.append(node)
        node = node.parent
    return lists


def _starts_section(
    term: LexborNode, title: str, anchors: list[str], is_nested: bool, link_texts: Set[str]
) -> bool:
    """Return False for a further signature, a label such as "Returns:", or a line of a table of contents."""
    if term.id:
        return True
    previous_element = _get_sibling_element(term, "prev")
    if anchors and (not previous_element or term.css_first("[id],a[name]")):
        return not title.endswith(":")
    if is_nested or title.endswith(":") or (previous_element and previous_element.tag == "dt"):
        return False
    definition = _get_sibling_element(term, "next")
    while definition and definition.tag == "dt":
        definition = _get_sibling_element(definition, "next")
    return (
        definition is not None
        and len(definition.text(strip=True)) >= _MIN_DEFINITION_LENGTH
        and navigation.normalize_link_texts([title]).isdisjoint(link_texts)
    )


def _get_sibling_element(node: LexborNode, direction: str) -> LexborNode | None:
    sibling: LexborNode | None = getattr(node, direction)
    while sibling and not sibling.is_element_node:
        sibling = getattr(sibling, direction)
    return sibling


def _build_boundary(
    node: LexborNode, level: int, title: str, anchors: list[str], list_id: int = 0
) -> _Boundary:
    """Return the boundary at the heading or term `node`. The `line_index` of its entry is not known yet."""
    code = None if list_id and node.id else node.css_first("code,tt")
    is_code = bool(code or (list_id and not title.endswith("?")))
    names_by_anchor = {
        anchor: name for anchor in anchors if (name := identifiers.infer_name_from_id(anchor, title, is_code))
    }
    if names_by_anchor:
        anchor, names = next(iter(names_by_anchor)), list(dict.fromkeys(names_by_anchor.values()))
        # A title such as "BACKEND" with the anchor `setting-CACHES-BACKEND` defines both names.
        names += [title] if names[0].endswith(f"-{title}") else []
        return _Boundary(node, OutlineEntry(0, level, title, anchor, None, names), list_id)
    slug = _SLUG_SEPARATOR_PATTERN.sub("-", title.lower()).strip("-")
    entry = OutlineEntry(0, level, title, slug if slug in anchors else next(iter(anchors), ""))
    name = identifiers.infer_name_from_title(title, bool(code and collapse_whitespace(code.text()) == title))
    # A link to another page refers to a definition there.
    is_reference = name and node.css_first("a[href]:not([href^='#'])")
    return _Boundary(node, entry, list_id, "" if is_reference else name)
