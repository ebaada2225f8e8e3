from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from geniusfilter.jobs import runner
from geniusfilter.management import base


class Command(base.ProductCommand):
    help = "Run a Celery worker"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--concurrency", type=int, default=3, metavar="N", help="jobs at once (3)")
        parser.add_argument("--job", type=int, metavar="ID", help="run this one job, without Celery")
        parser.add_argument(
            "--alive-file", type=Path, metavar="FILE", help="touch it while the broker answers"
        )

    def handle(self, *, concurrency: int, job: int | None, alive_file: Path | None, **_: Any) -> None:
        if job:
            runner.execute_job(job)
            return
        from geniusfilter.jobs.celery import start_worker

        start_worker(alive_file, concurrency)
