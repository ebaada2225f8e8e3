from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from geniusfilter.management import base


class Command(base.ProductCommand):
    help = "Run Celery's beat, which starts the periodic jobs"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument(
            "--alive-file", type=Path, metavar="FILE", help="touch it while the broker answers"
        )

    def handle(self, *, alive_file: Path | None, **_: Any) -> None:
        from geniusfilter.jobs.celery import start_beat

        start_beat(alive_file)
