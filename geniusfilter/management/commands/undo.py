import sys
from typing import Any

from django.core.management.base import CommandParser

from clustering.common.errors import UserError
from clustering.models import CollectionState
from geniusfilter.management import base


class Command(base.ProductCommand):
    help = "Take the last run back"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--yes", action="store_true", help="undo the first run without confirmation")

    def handle(self, *, yes: bool, **_: Any) -> None:
        from geniusfilter.pipeline.publishing import undo_run

        published_run = CollectionState.load().run
        if published_run and published_run.parent_id is None and not yes and sys.stdin.isatty():
            self.stdout.write("Undoing the first run removes all topics. Continue? [y/N] ", ending="")
            self.stdout.flush()
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise UserError("Cancelled: no run was undone.")
        run = undo_run()
        self.stdout.write(f"Took back run {run.pk}: {run.summary}")
        self.stdout.write("Scheduled runs are paused until you start one by hand.")
        self.stdout.write("`geniusfilter redo` restores the run.")
