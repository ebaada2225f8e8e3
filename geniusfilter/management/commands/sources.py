from typing import Any

from django.core.management.base import CommandParser

from clustering.common.errors import UserError
from clustering.common.formatting import format_count
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.ingest.sources.source_resolver import normalize_location, strip_credentials
from geniusfilter.management import base
from geniusfilter.management.commands.add import write_sync_counts, write_sync_details
from geniusfilter.pipeline import ingestion


class Command(base.ProductCommand):
    help = "List the sources, read one again, run OCR, remove one, or issue a token for the push API"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "action", nargs="?", default="list", choices=["list", "refresh", "ocr", "remove", "token"]
        )
        parser.add_argument("name", nargs="?", help="a source's short name or location; for token, any name")
        parser.add_argument("--json", action="store_true", help="list as JSON")

    def handle(self, *args: Any, action: str, name: str | None, json: bool, **options: Any) -> None:
        if action == "list":
            self._list_sources([_get_source(name)] if name else list(Source.objects.all()), json)
        elif action == "refresh":
            sources = [_get_source(name)] if name else list(Source.objects.exclude_removing())
            with self.show_progress() as progress:
                report = ingestion.sync_sources(sources, progress)
            write_sync_counts(self, report, json)
            write_sync_details(self, report)
        elif action == "ocr":
            with self.show_progress() as progress:
                document_count = ingestion.recognize_text(progress)
            self.stdout.write(f"Ran OCR on {format_count(document_count, 'file')}.")
        elif not name:
            raise UserError(f"Name the source: geniusfilter sources {action} NAME")
        elif action == "remove":
            self._remove_source(_get_source(name))
        else:
            self._issue_token(name)

    def _issue_token(self, name: str) -> None:
        existing_source = lifecycle.find_push_source(name)
        self.stdout.write(lifecycle.create_push_source(name, overwrite=True)[1])
        self.write_note(f"This token pushes pages into “{name}”. It is shown only now.")
        if existing_source:
            self.write_note(
                f"The earlier token of “{name}” is now revoked. Give this one to the system that used it."
            )

    def _list_sources(self, sources: list[Source], as_json: bool) -> None:
        if as_json:
            self.write_json({"results": list(map(_serialize_source, sources))})
            return
        for source in sources:
            self.stdout.write(f"{source.slug}: {source.get_kind_display()} {source.location}".rstrip())
            self.stdout.write(f"    {source.effective_status.label}, {source.page_count} pages")
            lines = [f"{count} {reason.label}" for reason, count in source.count_reasons().items()]
            for line in [*lines, *source.get_notes()]:
                self.stdout.write(f"    {line}")
        if not sources:
            self.write_note("There are no sources yet. Add one with: geniusfilter add SOURCE")

    def _remove_source(self, source: Source) -> None:
        lifecycle.remove_source(source)
        with self.show_progress() as progress:
            ingestion.publish_changes(progress)
        self.stdout.write(f"Removed {source} and its pages.")


def _get_source(name: str) -> Source:
    for source in Source.objects.filter(slug=name) or Source.objects.filter(
        location=normalize_location(name)
    ):
        return source
    raise UserError(f"There is no source “{strip_credentials(name)}”. See them with: geniusfilter sources")


def _serialize_source(source: Source) -> dict[str, object]:
    fields = {name: getattr(source, name) for name in ("slug", "name", "kind", "location")}
    return {
        **fields,
        "status": source.effective_status,
        "pages": source.page_count,
        "reasons": source.count_reasons(),
        "notes": source.get_notes(),
    }
