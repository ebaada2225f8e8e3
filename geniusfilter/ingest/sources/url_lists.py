"""Extract the URLs from a text list, a table or a bookmarks export.

URLs are returned as written, invalid ones included, so that the caller can report each skipped item.
"""

import re
from collections import Counter
from collections.abc import Iterator
from html import unescape
from itertools import islice

from geniusfilter.ingest.parsers import media_types
from geniusfilter.utils import csv_io, url_normalization

TABLE_SUFFIXES = ("csv", "tsv")
# In order of preference. U+001F occurs in no text, and so stands for a table with one column.
_SEPARATORS = "\x1f\t;|,"
_SAMPLE_ROW_COUNT = 200
_SAMPLE_LENGTH = 100_000

_ABSOLUTE_URL = re.compile(r"""https?://(?:(?![,;]\s*https?://)[^\s<>"“”\u200b\ufeff])+""", re.IGNORECASE)
_SCHEMELESS_URL = re.compile(r"(?P<host>([a-z0-9-]+\.)+[a-z]{2,})(:\d+)?(/\S*)?", re.IGNORECASE)
_BULLET = re.compile(r"([-*•]|\d+[.)])\s+")
_URL_HEADING = re.compile(
    r"((page|full|web)[ _-]?)?(urls?|uri|links?|href|address|loc|site|page)", re.IGNORECASE
)

_BOOKMARKS_SIGNATURE = re.compile(
    r"^\s*(<!--.*?-->\s*)?<!DOCTYPE\s+NETSCAPE-Bookmark|<DT>\s*<(A|H3)\s[^<>]*ADD_DATE=", re.I | re.S
)
_BOOKMARK_START = re.compile(r"<DT>\s*<A\s", re.IGNORECASE)
# With an HTML parser, an unclosed tag or quote would consume every later bookmark.
_BOOKMARK_HREF = re.compile(
    r"""<a\s[^<>]*?\bhref\s*=\s*(?:"([^"\r\n]*)|'([^'\r\n]*)|([^\s<>]*))""", re.IGNORECASE
)
_HTML_ENTITY = re.compile(r"&#?\w{1,32};")


def is_bookmarks_export(filename: str, prefix: str) -> bool:
    """Return True if the file whose text starts with `prefix` is a browser's bookmarks export."""
    return bool(
        _BOOKMARKS_SIGNATURE.search(prefix)
        or ("bookmark" in filename.lower() and _BOOKMARK_START.search(prefix))
    )


def iter_bookmark_urls(text: str) -> Iterator[str]:
    for match in _BOOKMARK_HREF.finditer(text):
        # Decode only entities with a semicolon: browsers write ?a=1&copy=2 unescaped.
        yield _HTML_ENTITY.sub(lambda entity: unescape(entity[0]), "".join(match.groups("")))


def is_url_list(text: str) -> bool:
    lines = list(_iter_lines(text))
    return _is_majority(sum(map(_has_url_cell, lines)), len(lines)) or _is_url_table(text)


def has_url_column(text: str) -> bool:
    """Return True if most rows of the table `text` have a URL, or if a header names a column of URLs."""
    # An unclosed quotation mark would end the sample. Reading the list reports it.
    unquoted_text = text.replace('"', "")
    rows = _sample_rows(unquoted_text, _detect_separator(unquoted_text))
    url_row_count = sum(map(_has_url, rows))
    return _is_majority(url_row_count, len(rows)) or (url_row_count > 0 and any(map(_is_header, rows)))


def iter_listed_urls(filename: str, text: str) -> Iterator[str]:
    is_table = filename.lower().removesuffix(".gz").endswith(TABLE_SUFFIXES) or _is_url_table(text)
    return _iter_table_urls(text) if is_table else _iter_text_urls(text)


def _is_majority(url_line_count: int, line_count: int) -> bool:
    """Return True if most lines have a URL, or all but one, which may be a title."""
    return url_line_count > 0 and (2 * url_line_count > line_count or line_count - url_line_count <= 1)


def _has_url_cell(line: str) -> bool:
    return any(_ABSOLUTE_URL.match(cell.lstrip("<\"'")) or _parse_url(cell) for cell in line.split("\t"))


def _is_url_table(text: str) -> bool:
    """Detect a table with a header by its content, since spreadsheets also save tables as .txt."""
    rows = _sample_rows(text, _detect_separator(text))
    has_header = any(len(row) > 1 and _is_header(row) for row in rows)
    return has_header and _is_majority(sum(map(_has_url, rows)), len(rows))


def _iter_text_urls(text: str) -> Iterator[str]:
    """Yield the URLs of each line, or the line itself if it has none. Skip lines above the first URL."""
    is_after_title = False
    for line in _iter_lines(text):
        urls = list(map(_strip_punctuation, _ABSOLUTE_URL.findall(line)))
        urls = urls or list(filter(None, map(_parse_url, line.split("\t"))))[:1]
        is_after_title = is_after_title or bool(urls)
        if is_after_title:
            yield from urls or [line]


def _iter_table_urls(text: str) -> Iterator[str]:
    rows = [cells for _, cells in csv_io.split_rows(text, _detect_separator(text))]
    first_url_index = next((index for index, row in enumerate(rows) if _has_url(row)), None)
    if first_url_index is None:
        return
    header_indexes = [index for index in range(first_url_index) if _is_header(rows[index])]
    start_index = header_indexes[-1] + 1 if header_indexes else first_url_index
    header = rows[start_index - 1] if start_index else []
    column = _find_url_column(header, rows[start_index:])
    for row in rows[start_index:]:
        if row != header:
            cell = row[column] if column < len(row) else ""
            yield _parse_url(cell) or cell or " ".join(row).strip()


def _find_url_column(header: list[str], rows: list[list[str]]) -> int:
    """Return the index of the column with a URL heading, or else with the most URLs.

    Absolute URLs count first, because a cell such as `jane.doe` also parses as a host.
    """
    url_cells = [(column, cell) for row in rows for column, cell in enumerate(row) if _parse_url(cell)]
    absolute_counts = Counter(column for column, cell in url_cells if _ABSOLUTE_URL.match(cell))
    url_counts = Counter(column for column, _ in url_cells)

    def score_column(column: int) -> tuple[int, ...]:
        heading = header[column].lower() if column < len(header) else ""
        has_url_heading = bool(_URL_HEADING.fullmatch(heading))
        return has_url_heading, absolute_counts[column], "url" in heading, url_counts[column], -column

    return max(url_counts, key=score_column)


def _has_url(row: list[str]) -> bool:
    return any(map(_parse_url, row))


def _is_header(row: list[str]) -> bool:
    return any(map(_URL_HEADING.fullmatch, row)) and not _has_url(row)


def _detect_separator(text: str) -> str:
    """Choose by the rows that each separator produces, not by its frequency: a URL may contain commas."""
    lines = [line for line in text[:_SAMPLE_LENGTH].splitlines() if "." in line]

    def score_separator(separator: str) -> tuple[int, ...]:
        rows = _sample_rows(text, separator)
        is_in_most_lines = 2 * sum(separator in line for line in lines) > len(lines)
        return any(map(_is_header, rows)), sum(map(_has_url, rows)), is_in_most_lines

    return max(_SEPARATORS, key=score_separator)


def _sample_rows(text: str, separator: str) -> list[list[str]]:
    return [cells for _, cells in islice(csv_io.sample_rows(text, separator), _SAMPLE_ROW_COUNT)]


def _iter_lines(text: str) -> Iterator[str]:
    """Yield the lines that are neither blank nor comments, without their list bullets."""
    for line in map(str.strip, text.splitlines()):
        if line and not line.startswith("#"):
            yield line[bullet.end() :] if (bullet := _BULLET.match(line)) else line


def _parse_url(cell: str) -> str | None:
    """Return `cell` as a URL, with https:// if it has no scheme, or None if it does not look like one."""
    cell = cell.strip()
    if _ABSOLUTE_URL.match(cell):
        # A tab or a quotation mark shows that the row was split with the wrong separator.
        return None if "\t" in cell or '"' in cell else cell
    if not (match := _SCHEMELESS_URL.fullmatch(cell)):
        return None
    # A file name such as report.pdf also matches the pattern.
    suffix = media_types.get_suffix(match["host"])
    if suffix in media_types.KIND_BY_SUFFIX or suffix in media_types.NON_DOCUMENT_SUFFIXES:
        return None
    return url_normalization.clean_url(f"https://{cell}")


def _strip_punctuation(url: str) -> str:
    url = url.rstrip(",;'")
    return url[:-1] if url.endswith(")") and "(" not in url else url
