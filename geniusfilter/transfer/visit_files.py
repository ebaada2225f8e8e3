"""Read and validate a whole CSV or JSON file of visits, before any of them is stored."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from geniusfilter.transfer.visit_rows import COLUMN_ALIASES, REQUIRED_COLUMNS, VisitRowParser
from geniusfilter.utils import csv_io, files, json_lines
from geniusfilter.utils.csv_io import CsvRow
from geniusfilter.utils.decoding import decode_text
from geniusfilter.utils.progress import Progress, discard_progress
from tracker.bulk_visits import ImportedVisit

MAX_FILE_MEGABYTES = 500


class SkippedRow(NamedTuple):
    line: int
    cause: str


@dataclass
class VisitFile:
    visits: list[ImportedVisit] = field(default_factory=list)
    skipped_rows: list[SkippedRow] = field(default_factory=list)
    unused_columns: list[str] = field(default_factory=list)


def read_visits(
    path: Path,
    date_order: str | None = None,
    decimal_mark: str | None = None,
    progress: Progress = discard_progress,
) -> VisitFile:
    """Parse the file at `path`. `date_order` and `decimal_mark` are inferred from it unless given."""
    data, visit_file = files.read_input(path, MAX_FILE_MEGABYTES), VisitFile()
    rows: Iterable[CsvRow]
    if json_lines.is_json(data):
        rows, is_comma_separated = _read_json_rows(data, visit_file.skipped_rows), True
    else:
        rows = table = csv_io.read_table(decode_text(data), COLUMN_ALIASES, REQUIRED_COLUMNS)
        is_comma_separated, visit_file.unused_columns = table.separator == ",", table.unused_columns
    parser = VisitRowParser(rows, is_comma_separated, date_order, decimal_mark)
    for row in rows:
        progress("Reading visits", row.line, None)
        try:
            visit_file.visits.append(parser.parse_row(row))
        except ValueError as error:
            visit_file.skipped_rows.append(SkippedRow(row.line, str(error)))
    visit_file.skipped_rows.sort()
    return visit_file


def _read_json_rows(data: bytes, skipped_rows: list[SkippedRow]) -> list[CsvRow]:
    """Return the objects in `data` as rows. One that is not valid UTF-8 is appended to `skipped_rows`."""
    rows = []
    for line, fields, has_invalid_bytes in json_lines.iter_json_objects(data):
        if has_invalid_bytes:
            skipped_rows.append(SkippedRow(line, "it is not valid UTF-8, which JSON requires"))
        else:
            cells = {name: str(fields.get(name, "")).strip() for name in COLUMN_ALIASES}
            rows.append(CsvRow(line, cells, False))
    return rows
