from typing import Any

from geniusfilter.management import base


class Command(base.ProductCommand):
    help = "Publish the last undone run again"

    def handle(self, **_: Any) -> None:
        from geniusfilter.pipeline.publishing import redo_run

        run = redo_run()
        self.stdout.write(f"Restored run {run.pk}: {run.summary}")
