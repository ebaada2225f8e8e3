"""Read CSV as spreadsheets export it, and write CSV with protection against formula injection."""

import csv
import io
import re
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, takewhile
from typing import TYPE_CHECKING, NamedTuple

from clustering.common.errors import UserError

if TYPE_CHECKING:
    from _typeshed import SupportsWrite

SEPARATORS = ",;\t|"
# Titles, notes and empty lines may precede the header.
MAX_HEADER_LINE = 50
_SAMPLE_LENGTH = 200_000
# Appended after the last line. It becomes part of a cell only if a quoted field is unterminated.
_END_SENTINEL = "\ud800"
# A spreadsheet evaluates such a cell. Leading apostrophes match too, so that escaping is reversible.
_FORMULA = re.compile(r"'*(\s*[=+\-@＝＋－＠]|[\t\r\n])")


class CsvRow(NamedTuple):
    line: int
    # The stripped value of every requested column; empty if the file or the row lacks it.
    cells: dict[str, str]
    # True if the row is longer than the header, so its cells may be misaligned.
    has_extra_cells: bool


@dataclass(frozen=True)
class CsvTable:
    """A reusable iterable of rows. Empty rows and repeated headers are skipped."""

    text: str
    separator: str
    header_line: int
    header: list[str]
    # The index of each requested column; None if the file lacks it.
    column_indexes: dict[str, int | None]

    @property
    def unused_columns(self) -> list[str]:
        used_indexes = self.column_indexes.values()
        return [name for index, name in enumerate(self.header) if name and index not in used_indexes]

    def __iter__(self) -> Iterator[CsvRow]:
        width, indexes = len(self.header), self.column_indexes.items()
        for line, cells in split_rows(self.text, self.separator, self.header_line):
            if line > self.header_line and cells != self.header:
                has_extra_cells = len(cells) > width
                cells += [""] * (width - len(cells))
                values = {name: "" if index is None else cells[index] for name, index in indexes}
                yield CsvRow(line, values, has_extra_cells)


def read_table(text: str, columns: Mapping[str, Collection[str]], required: Collection[str]) -> CsvTable:
    """Detect the separator and the header of `text`.

    `columns` maps each requested column to its aliases. The header must have every column in `required`.
    """
    fewest_missing: list[str] = list(required)
    for separator in SEPARATORS:
        for line, header in takewhile(lambda row: row[0] <= MAX_HEADER_LINE, sample_rows(text, separator)):
            matches = _match_columns(header, columns)
            missing = [name for name in required if not matches[name]]
            if not missing:
                return CsvTable(text, separator, line, header, _get_unique_indexes(matches, line))
            fewest_missing = min(fewest_missing, missing, key=len)
    raise UserError(
        f"The file needs a header with the columns {', '.join(required)} "
        f"in its first {MAX_HEADER_LINE} lines. Not found: {', '.join(fewest_missing)}."
    )


def split_rows(text: str, separator: str, first_line: int = 1) -> Iterator[tuple[int, list[str]]]:
    """Yield the starting line number and the cells of each non-empty row, without trailing empty cells."""
    lines = io.StringIO(text, newline="")
    for _ in range(first_line - 1):
        lines.readline()
    reader = csv.reader(chain(lines, ["\n", _END_SENTINEL]), delimiter=separator, skipinitialspace=True)
    line = first_line
    try:
        for raw_cells in reader:
            if raw_cells and raw_cells[-1].endswith(_END_SENTINEL):
                if raw_cells != [_END_SENTINEL]:
                    raise csv.Error("a quotation mark is never closed")
                return
            cells = [_unescape_formula(cell.strip()) for cell in raw_cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield line, cells
            line = first_line + reader.line_num
    except csv.Error as error:
        raise UserError(f"Line {line} is not valid CSV: {error}. Check its quotation marks.") from error


def sample_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield the first rows of `text`, up to the first invalid one, to test a candidate `separator`."""
    with suppress(UserError):
        yield from split_rows(text[:_SAMPLE_LENGTH], separator)


def write_csv(stream: "SupportsWrite[str]", header: Sequence[str], rows: Iterable[Iterable[object]]) -> None:
    """Write `header` and `rows`. Text that looks like a formula gets an apostrophe, which reading removes."""
    writer = csv.writer(stream)
    for row in chain([header], rows):
        writer.writerow(
            [f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in row]
        )


def _unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell


def _match_columns(header: list[str], columns: Mapping[str, Collection[str]]) -> dict[str, list[int]]:
    """Return the indexes in `header` that match each column. A name takes precedence over its aliases."""
    headings = [_normalize_heading(heading) for heading in header]

    def find_indexes(names: Iterable[str]) -> list[int]:
        normalized_names = set(map(_normalize_heading, names))
        return [index for index, heading in enumerate(headings) if heading in normalized_names]

    return {name: find_indexes([name]) or find_indexes(aliases) for name, aliases in columns.items()}


def _get_unique_indexes(matches: dict[str, list[int]], header_line: int) -> dict[str, int | None]:
    for name, indexes in matches.items():
        if len(indexes) > 1:
            raise UserError(f"Line {header_line} has {len(indexes)} columns for “{name}”. Keep one.")
    return {name: indexes[0] if indexes else None for name, indexes in matches.items()}


def _normalize_heading(heading: str) -> str:
    return "".join(filter(str.isalnum, heading.casefold()))
