"""Inserts an element at the start of each section in the reader view, as the target of a result's link."""

import unicodedata
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborNode, create_tag

from geniusfilter.ingest.parsers.dom import BLOCK_SEPARATOR
from geniusfilter.ingest.parsers.inline_text import get_image_description
from geniusfilter.ingest.sections import Section, format_page_id, format_section_id

# The element ids by the index of a line of the page's text.
SectionTargets = dict[int, list[str]]


def list_section_targets(sections: list[Section]) -> SectionTargets:
    """The first section gets no target, so that it opens at the top of the page, with its title."""
    targets: SectionTargets = defaultdict(list)
    line_index, page_number = 0, None
    for section_index, section in enumerate(sections):
        if section_index:
            targets[line_index].append(format_section_id(section_index))
        if section.page_number and section.page_number != page_number:
            targets[line_index].append(format_page_id(section.page_number))
        line_index, page_number = line_index + section.text.count("\n") + 1, section.page_number
    return dict(targets)


def insert_section_targets(root: LexborNode, text: str, targets: SectionTargets) -> None:
    """Insert an empty element for each of `targets` where its line of `text` begins in `root`.

    The lines are matched in order by their content, since `text` lacks the site's boilerplate, and an
    earlier release may have extracted it. A line that `root` lacks passes its targets on to the next.
    """
    if not targets:
        return
    first_nodes: list[LexborNode] = []
    positions_by_key = defaultdict(list)
    for position, (node, line) in enumerate(_iter_lines(root)):
        first_nodes.append(node)
        positions_by_key[_make_comparison_key(line)].append(position)
    existing_ids = {node.id for node in root.css("[id^=doc-page-]")}
    next_position, element_ids = 0, []
    for line_index, line in enumerate(text.split("\n")):
        element_ids += targets.get(line_index, [])
        positions = positions_by_key.get(_make_comparison_key(line), [])
        if (index := bisect_left(positions, next_position)) < len(positions):
            for element_id in element_ids:
                if element_id not in existing_ids:
                    target = create_tag("span")
                    target.attrs["id"] = element_id
                    first_nodes[positions[index]].insert_before(target)
            next_position, element_ids = positions[index] + 1, []


def _iter_lines(root: LexborNode) -> Iterator[tuple[LexborNode, str]]:
    """Yield the first node and the text of each non-empty block in `root`."""
    first_node, parts = None, []
    for node in root.traverse(include_text=True):
        node_text = get_image_description(node) if node.tag == "img" else node.text_content
        for index, part in enumerate(node_text.split(BLOCK_SEPARATOR) if node_text else ()):
            if index and first_node:
                yield first_node, "".join(parts)
                first_node, parts = None, []
            if part and not part.isspace():
                first_node = first_node or node
                parts.append(part)
    if first_node:
        yield first_node, "".join(parts)


def _make_comparison_key(line: str) -> str:
    """Undo what `inline_text` does to superscripts: it adds spaces and replaces digits."""
    return "".join(unicodedata.normalize("NFKC", line).split())
