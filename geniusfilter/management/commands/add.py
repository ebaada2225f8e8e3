import sys
from getpass import getpass
from typing import Any

from django.core.management.base import CommandParser

from clustering.common.errors import UserError
from clustering.common.formatting import replace_control_characters
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.sync_report import SyncReport
from geniusfilter.management import base
from geniusfilter.pipeline.ingestion import add_sources

_REPEATABLE_OPTIONS = ("include", "exclude", "trusted_hosts", "headers")
_SCALAR_OPTIONS = ("max_depth", "max_pages", "delay", "refresh_hours", "render")


class Command(base.ProductCommand):
    help = "Add a site, sitemap, feed, folder, document, bookmarks, a list of URLs or JSON Lines"

    def add_arguments(self, parser: CommandParser) -> None:
        add_option = parser.add_argument
        add_option("sources", nargs="+", metavar="SOURCE", help="a web address, a folder or a file")
        add_option("--dry-run", action="store_true", help="list what would be added; fetch and store nothing")
        add_option("--json", action="store_true", help="print the counts as JSON")
        add_option("--include", action="append", metavar="PREFIX", help="take only addresses that start so")
        add_option("--exclude", action="append", metavar="PREFIX", help="leave out addresses that start so")
        add_option("--max-depth", type=int, metavar="N", help="links to follow from the start (1000)")
        add_option("--max-pages", type=int, metavar="N", help="addresses to fetch (100000)")
        add_option(
            "--delay", type=float, metavar="SECONDS", help="between requests (0.25; 0 on your network)"
        )
        add_option(
            "--refresh-hours", type=int, metavar="N", help="between scheduled readings (24; 0 for never)"
        )
        add_option(
            "--render",
            choices=Source.Render.values,
            help="run pages' scripts in Chromium (auto: where a page is empty without them)",
        )
        add_option(
            "--trust", action="append", dest="trusted_hosts", metavar="HOST", help="allow a private host"
        )
        add_option(
            "--user", metavar="NAME[:PASSWORD]", help="basic credentials; a missing password is asked for"
        )
        add_option(
            "--header", action="append", dest="headers", metavar="'NAME: VALUE'", help="a secret header"
        )

    def handle(self, *args: Any, **options: Any) -> None:
        settings = _get_source_settings(options)
        with self.show_progress() as progress:
            report = add_sources(options["sources"], progress, options["dry_run"], **settings)
        if options["dry_run"]:
            self._write_plan(report, options["json"])
        else:
            write_sync_counts(self, report, options["json"])
        write_sync_details(self, report)

    def _write_plan(self, report: SyncReport, as_json: bool) -> None:
        if as_json:
            self.write_json(
                {
                    **report.get_counts(),
                    "items": [{"url": url, "fate": status} for url, status in report.item_statuses],
                }
            )
            return
        for url, status in report.item_statuses:
            self.stdout.write(replace_control_characters(f"{url}  {status}"))
        self.stdout.write(f"Dry run, nothing was changed. It would be: {report.format_summary()}")


def write_sync_counts(command: base.ProductCommand, report: SyncReport, as_json: bool) -> None:
    if as_json:
        command.write_json(report.get_counts())
    else:
        command.stdout.write(report.format_summary())


def write_sync_details(command: base.ProductCommand, report: SyncReport) -> None:
    """Write the notes of `report` to stderr, then raise `UserError` if a source failed."""
    for sentence in report.format_details():
        command.write_note(sentence)
    if report.failures:
        raise UserError(" ".join(report.failures))


def _get_source_settings(options: dict[str, Any]) -> dict[str, Any]:
    """Return only the options that were given, so that adding a source again keeps its other settings."""
    settings = {name: "\n".join(options[name]) for name in _REPEATABLE_OPTIONS if options[name]}
    settings |= {name: options[name] for name in _SCALAR_OPTIONS if options[name] is not None}
    if options["user"]:
        name, colon, password = options["user"].partition(":")
        if not colon:
            password = (
                getpass(f"Password for {name}: ")
                if sys.stdin.isatty()
                else sys.stdin.readline().rstrip("\r\n")
            )
        settings |= {"username": name, "password": password}
    return settings
