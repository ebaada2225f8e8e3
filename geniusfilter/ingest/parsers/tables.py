"""Converts CSV and TSV files to an HTML table."""

import re
from collections import Counter
from itertools import islice

from clustering.common.errors import UserError
from geniusfilter.ingest.parsers.conversion import ConvertedDocument, render_lines, render_table
from geniusfilter.ingest.parsers.plain_text import check_is_text
from geniusfilter.utils import csv_io, limits

# Excel reads and writes such a first line.
_SEPARATOR_DECLARATION_PATTERN = re.compile(r'"?sep=(.)"?\r?\n')
_SAMPLE_ROW_COUNT = 200


def convert_csv(text: str) -> ConvertedDocument:
    check_is_text(text)
    # Longer text would be truncated anyway. The margin keeps the truncation detectable.
    text = text[: 2 * limits.MAX_TEXT_LENGTH].replace("\0", " ")
    if declaration := _SEPARATOR_DECLARATION_PATTERN.match(text):
        separator, text = declaration[1], text[declaration.end() :]
    else:
        # Of equal candidates a comma is last, since it also occurs in prose and in decimal numbers.
        separator = max(reversed(csv_io.SEPARATORS), key=lambda candidate: _score_separator(text, candidate))
    try:
        rows = _read_rows(text, separator)
    except UserError:
        # With unbalanced quotation marks the columns are unknown, but each line is still searchable.
        return ConvertedDocument("csv", render_table([[line] for line in text.splitlines() if line]))
    # Titles and notes may precede the header.
    header_index = next(
        (index for index, row in enumerate(rows[: csv_io.MAX_HEADER_LINE]) if len(row) > 1), 0
    )
    titles = render_lines(row[0] for row in rows[:header_index])
    return ConvertedDocument("csv", titles + render_table(rows[header_index:]))


def _read_rows(text: str, separator: str) -> list[list[str]]:
    """Return the rows of `text`, ending once their text is certain to be truncated."""
    rows, length = [], 0
    for _, cells in csv_io.split_rows(text, separator):
        rows.append(cells)
        if (length := length + sum(map(len, cells)) + len(cells)) > limits.MAX_TEXT_LENGTH + 1:
            break
    return rows


def _score_separator(text: str, separator: str) -> tuple[int, int]:
    """Return the number of sampled rows that `separator` splits, and how many of those have one width."""
    rows = islice(csv_io.sample_rows(text, separator), _SAMPLE_ROW_COUNT)
    width_counts = Counter(len(cells) for _, cells in rows if len(cells) > 1)
    return width_counts.total(), max(width_counts.values(), default=0)
