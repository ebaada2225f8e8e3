"""Detect tables of contents and indexes: runs of links in HTML, and lists of page numbers in a PDF."""

import re
from collections.abc import Iterable, Iterator, Set
from itertools import pairwise

# Numbering, and the further references of an index entry, as in "open(), [1], [2]".
_LINK_DECORATION = "0123456789.,[]()|•·»›-–— "
_MAX_GAP_LINE_LENGTH = 50
_MIN_RUN_LINK_COUNT = 4
_MIN_RUN_LINK_RATIO = 0.8
# In a string with one letter a line: L is a link, s another short line, such as a label, and x any other.
_RUN_PATTERN = re.compile(r"L(?:s{0,2}L)+")

_LEADER_PATTERN = re.compile(r"(?:[.·_…] ?){4}\s*(?:\d+|[ivxlc]+)(?:, ?\d+)*$")
_INDEX_ENTRY_PATTERN = re.compile(r"[^\d\s], \d{1,4}(?:[,–-] ?\d{1,4})*$")
_CONTENTS_ENTRY_PATTERN = re.compile(r"[^\W\d]{2}[?)]? (\d{1,4})$")
_MAX_LINE_END_LENGTH = 60
_MIN_ENTRY_COUNT = 4
_MIN_ENTRY_RATIO = 0.5


def normalize_link_texts(link_texts: Iterable[str]) -> set[str]:
    return {text.strip(_LINK_DECORATION) for text in link_texts} - {""}


def iter_link_runs(lines: list[str], link_texts: Set[str]) -> Iterator[tuple[int, int]]:
    """Yield the start and end index of each run of `lines` that are mostly normalized `link_texts`."""
    if len(lines) < _MIN_RUN_LINK_COUNT or not link_texts:
        return
    line_kinds = [
        "L" if line.strip(_LINK_DECORATION) in link_texts else "sx"[len(line) > _MAX_GAP_LINE_LENGTH]
        for line in lines
    ]
    for run in _RUN_PATTERN.finditer("".join(line_kinds)):
        lengths = list(map(len, lines[run.start() : run.end()]))
        link_lengths = [length for length, kind in zip(lengths, run[0], strict=True) if kind == "L"]
        if len(link_lengths) >= _MIN_RUN_LINK_COUNT and sum(link_lengths) >= _MIN_RUN_LINK_RATIO * sum(
            lengths
        ):
            yield run.span()


def is_contents_page(page_text: str, page_count: int) -> bool:
    """Return True if most lines of `page_text`, from a document of `page_count` pages, refer to pages."""
    line_ends = [line[-_MAX_LINE_END_LENGTH:] for line in map(str.strip, page_text.splitlines()) if line]
    min_count = max(_MIN_ENTRY_COUNT, _MIN_ENTRY_RATIO * len(line_ends))
    entry_count = sum(
        1 for end in line_ends if _LEADER_PATTERN.search(end) or _INDEX_ENTRY_PATTERN.search(end)
    )
    if entry_count >= min_count:
        return True
    # Without leaders, only ascending page numbers distinguish a table of contents from a table of figures.
    numbers = [int(match[1]) for match in map(_CONTENTS_ENTRY_PATTERN.search, line_ends) if match]
    ascending_count = sum(first <= second <= page_count for first, second in pairwise(numbers))
    return ascending_count >= 0.8 * len(numbers) and entry_count + ascending_count + 1 >= min_count
