from collections.abc import Iterator
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from clustering.common.errors import UserError
from geniusfilter.management import base
from geniusfilter.transfer.visit_files import VisitFile, read_visits
from geniusfilter.utils.progress import Progress
from tracker.bulk_visits import ImportedVisit, store_visits

MAX_LISTED_ROWS = 50
DECIMAL_MARKS = {"point": ".", "comma": ","}


class Command(base.ProductCommand):
    help = "Import reading times from CSV or JSON Lines of url, visitor and seconds"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="may also have the columns topic, query, position and at")
        parser.add_argument("--dates", choices=["dmy", "mdy"], help="how to read a date such as 01/02/2025")
        parser.add_argument("--decimal", choices=DECIMAL_MARKS, help="how to read a number such as 1,250")
        parser.add_argument(
            "--json", action="store_true", help="print the counts and every skipped row as JSON"
        )

    def handle(self, *args: Any, file: Path, dates: str | None, decimal: str, **options: Any) -> None:
        with self.show_progress() as progress:
            visit_file = read_visits(file, dates, DECIMAL_MARKS.get(decimal), progress)
            imported_count = store_visits(_iter_with_progress(visit_file.visits, progress))
        self._write_warnings(visit_file)
        if visit_file.skipped_rows and not visit_file.visits:
            raise UserError(f"No row of {file} could be imported.")
        known_count, skipped_count = len(visit_file.visits) - imported_count, len(visit_file.skipped_rows)
        if options["json"]:
            problems = [{"line": line, "cause": cause} for line, cause in visit_file.skipped_rows]
            self.write_json(
                {
                    "imported": imported_count,
                    "known": known_count,
                    "skipped": skipped_count,
                    "problems": problems,
                }
            )
        else:
            self.stdout.write(
                f"Visits: {imported_count:,} imported, {known_count:,} known already, "
                f"{skipped_count:,} skipped."
            )

    def _write_warnings(self, visit_file: VisitFile) -> None:
        if visit_file.unused_columns:
            self.write_note(f"Columns not used: {', '.join(visit_file.unused_columns)}.")
        for line, cause in visit_file.skipped_rows[:MAX_LISTED_ROWS]:
            self.write_note(f"Line {line} skipped: {cause}.")
        if len(visit_file.skipped_rows) > MAX_LISTED_ROWS:
            unlisted_count = len(visit_file.skipped_rows) - MAX_LISTED_ROWS
            self.write_note(f"{unlisted_count:,} more were skipped. --json lists them all.")


def _iter_with_progress(visits: list[ImportedVisit], progress: Progress) -> Iterator[ImportedVisit]:
    for done, visit in enumerate(visits, 1):
        progress("Storing visits", done, len(visits))
        yield visit
