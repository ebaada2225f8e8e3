from typing import Any

from django.core.management.base import CommandParser

from clustering.common.errors import UserError
from clustering.common.formatting import replace_control_characters
from geniusfilter.management import base
from tracker.access_logs.models import LogImport


class Command(base.ProductCommand):
    help = "Learn time on page from a web server's access logs, or list or remove earlier imports"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("files", nargs="*", metavar="FILE", help="plain or gzipped, in any order")
        parser.add_argument("--list", action="store_true", dest="list_imports", help="list imports, with IDs")
        parser.add_argument(
            "--remove",
            nargs="+",
            type=int,
            metavar="ID",
            dest="remove_ids",
            help="remove imports and their page views; the files can then be imported again",
        )
        parser.add_argument("--json", action="store_true")

    def handle(
        self, *, files: list[str], list_imports: bool, remove_ids: list[int] | None, json: bool, **_: Any
    ) -> None:
        if sum(map(bool, (files, list_imports, remove_ids))) != 1:
            raise UserError("importlog takes exactly one of FILE..., --list and --remove ID...")
        if list_imports:
            self._list_imports(json)
        elif remove_ids:
            self._remove_imports(remove_ids, json)
        else:
            self._import_files(files, json)

    def _list_imports(self, json: bool) -> None:
        imported_logs = list(LogImport.objects.order_by("id"))
        if json:
            self.write_json({"results": list(map(_serialize_import, imported_logs))})
            return
        for imported_log in imported_logs:
            self.stdout.write(f"{imported_log.pk}: {replace_control_characters(imported_log.files)}")
            self.stdout.write(
                f"    {imported_log.created_at:%Y-%m-%d %H:%M %Z}. "
                f"Lines: {imported_log.lines:,}. Page views: {imported_log.views:,}."
            )
        if not imported_logs:
            self.write_note("No log has been imported yet.")

    def _remove_imports(self, import_ids: list[int], json: bool) -> None:
        from geniusfilter.analytics import log_import

        with self.show_progress() as progress:
            imported_logs = log_import.remove_imports(import_ids, progress)
        if json:
            self.write_json({"removed": list(map(_serialize_import, imported_logs))})
            return
        for imported_log in imported_logs:
            self.stdout.write(replace_control_characters(log_import.format_removal(imported_log)))

    def _import_files(self, files: list[str], json: bool) -> None:
        from geniusfilter.analytics import log_import

        with self.show_progress() as progress:
            importer = log_import.import_files(files, progress)
        imported_log = importer.record
        for reason, count in imported_log.reasons.items():
            self.write_note(f"Rejected {count:,}: {reason}")
            for sample in (sample for sample in imported_log.samples if sample["reason"] == reason):
                self.write_note("  {file}, line {line}: {shape}".format(**sample))
        for note in importer.notes:
            self.write_note(note)
        if json:
            self.write_json(_get_counts(imported_log))
        else:
            self.stdout.write(log_import.describe_import(imported_log))


def _get_counts(imported_log: LogImport) -> dict[str, int]:
    return {
        name: getattr(imported_log, name) or 0
        for name in ("lines", "rejected", "robots", "views", "sessions")
    }


def _serialize_import(imported_log: LogImport) -> dict[str, object]:
    created_at = imported_log.created_at.isoformat(timespec="seconds")
    return {
        "id": imported_log.pk,
        "created_at": created_at,
        "files": imported_log.files,
        **_get_counts(imported_log),
    }
