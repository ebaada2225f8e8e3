"""Split a page into passages, the unit of matching: its sections, with long ones cut into equal parts."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from geniusfilter.ingest.sections import Section

# About 120 words of English.
TARGET_PASSAGE_LENGTH = 750
# Snippets are cut from lines, so longer lines are wrapped, at the end of a sentence where possible.
MAX_LINE_LENGTH = 300
_WRAPPED_LINE_PATTERN = re.compile(
    r"(?=\S)(?:.{1,N}$|.{100,N}(?:[.!?] |[。！？])|.{1,N} |.{N})".replace("N", str(MAX_LINE_LENGTH)),
)


class Passage(NamedTuple):
    section: Section
    section_index: int
    # False if an earlier passage has the same section.
    starts_section: bool
    # Not empty unless the page is. No line is empty or longer than `MAX_LINE_LENGTH`.
    text: str


def split_passages(sections: list[Section]) -> list[Passage]:
    """Return the passages of a page in order. There is at least one, and together they hold all its text."""
    passages = [
        Passage(section, section_index, not part_index, text)
        for section_index, section in enumerate(sections)
        for part_index, text in enumerate(_group_lines(_wrap_lines(section.text)))
    ]
    return passages or [Passage(Section("", (), "", None, (), False, ""), 0, True, "")]


def _wrap_lines(text: str) -> list[str]:
    lines = []
    for line in text.split("\n"):
        if len(line) > MAX_LINE_LENGTH:
            lines += _WRAPPED_LINE_PATTERN.findall(line)
        elif line:
            lines.append(line)
    return lines


def _group_lines(lines: list[str]) -> Iterator[str]:
    """Join consecutive `lines` into texts of about equal length, near `TARGET_PASSAGE_LENGTH`."""
    total_length = sum(map(len, lines))
    group_count = max(1, round(total_length / TARGET_PASSAGE_LENGTH))
    start, length, group_number = 0, 0, 1
    for end, line in enumerate(lines, 1):
        length += len(line)
        if length * group_count >= total_length * group_number:
            yield "\n".join(lines[start:end])
            start, group_number = end, group_number + 1
