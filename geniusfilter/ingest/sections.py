"""The sections of a page, and its outline: the stored list of the lines at which they start."""

import json
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from typing import NamedTuple
from urllib.parse import quote

from geniusfilter.utils import limits

# The rest of a longer page is part of its last section.
MAX_OUTLINE_ENTRY_COUNT = 20_000
# The query parameters of an open URL. They repeat its fragment, which a server never receives.
SECTION_PARAMETER, PAGE_NUMBER_PARAMETER, TEXT_PARAMETER = "s", "sp", "st"
TEXT_DIRECTIVE_PREFIX = ":~:text="


class Section(NamedTuple):
    # The heading or the defined term. Empty before the first heading.
    title: str
    # The titles of its ancestors, outermost first.
    path: tuple[str, ...]
    # The fragment identifier in the original, not percent-encoded. Empty if it has none.
    anchor: str
    # 1-based, for a PDF page or a slide.
    page_number: int | None
    # The identifiers that it defines, such as "os.path.join".
    names: tuple[str, ...]
    # True for a table of contents or an index.
    is_navigation: bool
    # Its own lines, heading included, without its subsections.
    text: str


class OutlineEntry(NamedTuple):
    """The start of a section. The field order is the stored format."""

    line_index: int
    # The nearest earlier entry with a lower level is the parent.
    level: int = 0
    title: str = ""
    anchor: str = ""
    page_number: int | None = None
    names: Sequence[str] = ()
    is_navigation: bool = False

    def resume_at(self, line_index: int, is_navigation: bool = False) -> "OutlineEntry":
        """Return an entry that continues this section at `line_index`, after an interruption."""
        return self._replace(line_index=line_index, names=(), is_navigation=is_navigation)


def split_sections(text: str, headings: str, outline: str) -> list[Section]:
    """Split a page, given as its columns. The texts of the sections, joined by newlines, are `text`.

    Without an `outline`, a section starts at each line of `headings`.
    """
    lines = text.split("\n")
    entries = [OutlineEntry(0), *(decode_outline(outline) or _locate_headings(lines, headings))]
    end_indexes = [*(entry.line_index for entry in entries[1:]), len(lines)]
    sections: list[Section] = []
    ancestors: list[OutlineEntry] = []
    for entry, end_index in zip(entries, end_indexes, strict=True):
        while ancestors and ancestors[-1].level >= entry.level:
            ancestors.pop()
        # An entry without lines is no section, but may be an ancestor.
        if own_lines := lines[entry.line_index : end_index]:
            sections.append(
                Section(
                    entry.title,
                    tuple([ancestor.title for ancestor in ancestors if ancestor.title]),
                    entry.anchor,
                    entry.page_number,
                    tuple(entry.names),
                    entry.is_navigation,
                    "\n".join(own_lines),
                )
            )
        ancestors.append(entry)
    return sections


def encode_outline(entries: Iterable[OutlineEntry]) -> str:
    """Serialize the first `MAX_OUTLINE_ENTRY_COUNT` of `entries`, which are in line order."""
    rows = [
        (line_index, level, title[: limits.MAX_TITLE_LENGTH], *other_fields)
        for line_index, level, title, *other_fields in list(entries)[:MAX_OUTLINE_ENTRY_COUNT]
    ]
    return json.dumps(rows, ensure_ascii=False, separators=(",", ":")) if rows else ""


def decode_outline(outline: str) -> list[OutlineEntry]:
    return [OutlineEntry(*row) for row in json.loads(outline)] if outline else []


def remap_outline(outline: str, kept_line_indexes: Sequence[int]) -> str:
    """Return `outline` for its text reduced to the lines at the ascending `kept_line_indexes`."""
    return encode_outline(
        entry._replace(line_index=bisect_left(kept_line_indexes, entry.line_index))
        for entry in decode_outline(outline)
    )


def build_section_suffix(section_index: int, page_number: int | None, text_directive: str) -> tuple[str, str]:
    """Return the query parameters and the fragment, with its #, that make an open URL open at a section.

    `text_directive` is empty, or `TEXT_DIRECTIVE_PREFIX` and the percent-encoded text to scroll to.
    """
    if not (section_index or page_number or text_directive):
        return "", ""
    parameters = f"{SECTION_PARAMETER}={section_index}"
    if page_number:
        return f"{parameters}&{PAGE_NUMBER_PARAMETER}={page_number}", f"#{format_page_id(page_number)}"
    if text_directive:
        parameters += f"&{TEXT_PARAMETER}={quote(text_directive.removeprefix(TEXT_DIRECTIVE_PREFIX))}"
    return parameters, f"#{format_section_id(section_index)}{text_directive}"


def get_section_name(title: str, anchor: str, page_number: int | None) -> str:
    """Return the name under which visits to a section are stored. Unlike its index, it survives edits."""
    return f"page={page_number}" if page_number else anchor or title


def format_section_id(section_index: int) -> str:
    """Return the id of the element at which a section starts in the reader view."""
    return f"gf-section-{section_index}"


def format_page_id(page_number: int) -> str:
    """Return the id of the element at which a PDF page or a slide starts in the reader view."""
    return f"doc-page-{page_number}"


def _locate_headings(lines: list[str], headings: str) -> list[OutlineEntry]:
    """Return an entry for each of `headings` that is one of `lines`.

    The search runs backwards, so that a table of contents above the headings is not mistaken for them.
    """
    if not headings:
        return []
    line_indexes: dict[str, list[int]] = {heading: [] for heading in headings.split("\n")}
    for line_index, line in enumerate(lines):
        if line in line_indexes:
            line_indexes[line].append(line_index)
    entries, end_index = [], len(lines)
    for heading in reversed(headings.split("\n")):
        if earlier_count := bisect_left(line_indexes[heading], end_index):
            end_index = line_indexes[heading][earlier_count - 1]
            entries.append(OutlineEntry(end_index, 1, heading[: limits.MAX_TITLE_LENGTH]))
    return entries[::-1]
