"""Build the outline of a document that has pages and perhaps bookmarks, such as a PDF."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from geniusfilter.ingest.parsers.navigation import is_contents_page
from geniusfilter.ingest.parsers.types import collapse_whitespace
from geniusfilter.ingest.sections import OutlineEntry, encode_outline

_NON_LETTER_PATTERN = re.compile(r"[\W\d_]+")


class Bookmark(NamedTuple):
    title: str
    # 0 at the top level.
    depth: int
    page_number: int


def build_paged_text(
    page_texts: Sequence[str], bookmarks: Iterable[Bookmark], normalize_text: Callable[[str], str]
) -> tuple[str, str]:
    """Return the text and the outline of a document. A section starts at each page and each bookmark.

    `normalize_text` converts a part of one of the raw `page_texts` to one line per paragraph.
    """
    bookmarks_by_page = defaultdict(list)
    for bookmark in bookmarks:
        bookmarks_by_page[bookmark.page_number].append(bookmark)
    lines: list[str] = []
    entries = [OutlineEntry(0)]
    for page_number, page_text in enumerate(page_texts, 1):
        is_navigation = is_contents_page(page_text, len(page_texts))
        level, title = entries[-1].level, entries[-1].title
        for heading, text in _split_at_bookmarks(page_text, bookmarks_by_page[page_number]):
            if heading:
                level, title = heading.depth + 1, collapse_whitespace(heading.title)
            entries.append(OutlineEntry(len(lines), level, title, "", page_number, (), is_navigation))
            lines += filter(None, normalize_text(text).split("\n"))
    return "\n".join(lines), encode_outline(entries[1:])


def _split_at_bookmarks(page_text: str, bookmarks: list[Bookmark]) -> list[tuple[Bookmark | None, str]]:
    """Split `page_text` at the line that has each bookmark's title, or else where the previous one starts."""
    if not bookmarks:
        return [(None, page_text)]
    lines = page_text.splitlines()
    keys = list(map(_make_comparison_key, lines))
    start_indexes = [0]
    for bookmark in bookmarks:
        key, start_index = _make_comparison_key(bookmark.title), start_indexes[-1]
        start_indexes.append(
            keys.index(key, start_index) if key and key in keys[start_index:] else start_index
        )
    spans = zip([None, *bookmarks], start_indexes, [*start_indexes[1:], len(lines)], strict=True)
    return [(bookmark, "\n".join(lines[start:end])) for bookmark, start, end in spans]


def _make_comparison_key(title: str) -> str:
    """Return the letters of `title`: a heading may have a number that its bookmark lacks."""
    return _NON_LETTER_PATTERN.sub("", title).casefold()
