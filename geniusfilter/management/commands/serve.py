import signal
import sys
from importlib import import_module
from typing import Any

from django.core.management import call_command
from django.core.management.base import CommandParser

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter import server
from geniusfilter.management import base
from geniusfilter.operations import install
from geniusfilter.utils import processes
from geniusfilter.web_server import DEFAULT_WORKER_COUNT


class Command(base.ProductCommand):
    help = "Add sources, build topics if there are none, and run the site and its jobs"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("sources", nargs="*", metavar="SOURCE", help="anything that `add` takes")
        self.add_server_arguments(parser)

    def add_server_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--host", default="127.0.0.1", help="the address to listen on (127.0.0.1)")
        parser.add_argument("--port", type=int, default=8000, help="the port (8000)")
        parser.add_argument(
            "--workers",
            type=int,
            default=DEFAULT_WORKER_COUNT,
            metavar="N",
            help="web processes (%(default)s)",
        )

    def handle(self, *, host: str, port: int, workers: int, **options: Any) -> None:
        ip_address = server.resolve_listen_address(host, port)
        self._fill_in_child_process(options.get("sources", []))
        site_url = server.format_site_url(ip_address, port)
        self.stdout.write(f"Genius Filter is at {site_url}")
        self.stdout.write(f"The admin panel is at {site_url}admin/")
        if password := install.create_admin():
            self.stdout.write(f"User: {install.ADMIN_USERNAME}  Password: {password}  (shown only this once)")
        self.stdout.flush()
        server.run_server(ip_address, port, max(workers, 1))

    def fill_collection(self, sources: list[str]) -> None:
        """Add `sources`, then bring the index and the first topics up to date."""
        from geniusfilter.pipeline.staleness import handle_sync_finished
        from geniusfilter.search.ranking import statistics_cache
        from geniusfilter.tasks.topics import build_first_topics

        is_up_to_date = bool(sources) and self._try_add_sources(sources)
        with self.show_progress() as progress:
            if not is_up_to_date:
                handle_sync_finished(progress)
            summary = build_first_topics(progress)
        # Otherwise the first search on a new host would compute them.
        statistics_cache.refresh_dwell_statistics()
        if summary:
            self.stdout.write(summary)

    def _fill_in_child_process(self, sources: list[str]) -> None:
        """Run `fill_collection` in a child, so that the server does not keep its memory. Exit if it fails."""
        # SystemExit unwinds `run_django_process`, which then stops the child.
        previous_handler = signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
        try:
            status = processes.run_django_process(f"{__name__}:run_fill", self.__module__, sources)
        finally:
            signal.signal(signal.SIGTERM, previous_handler)
        if status:
            sys.exit(status)

    def _try_add_sources(self, sources: list[str]) -> bool:
        try:
            call_command("add", "--", *sources)
        except UserError as error:
            # A restart during a source's outage must not take search down too.
            if not Page.objects.filter_live().exists():
                raise
            self.write_note(f"{error} Serving the pages that are here.")
            return False
        return True


def run_fill(command_module: str, sources: list[str]) -> None:
    """Call `fill_collection` of `command_module`. SIGTERM unwinds it, which releases its crawl leases."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    import_module(command_module).Command().fill_collection(sources)
