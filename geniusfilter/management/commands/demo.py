from django.conf import settings
from django.core.management.base import CommandParser
from typing_extensions import override

from geniusfilter.management.commands import serve


class Command(serve.Command):
    help = "Serve a sample collection with simulated readers, in a data folder of its own"

    def add_arguments(self, parser: CommandParser) -> None:
        self.add_server_arguments(parser)

    @override
    def fill_collection(self, sources: list[str]) -> None:
        from geniusfilter.demo import setup

        ready_marker = settings.DATA_DIR / "demo-is-ready"
        if not ready_marker.exists():
            self.write_note("Making the sample collection and its simulated readers. This is done only once.")
            with self.show_progress() as progress:
                setup.fill_demo(progress)
            ready_marker.touch()
