from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from clustering.models import Page
from geniusfilter.management import base


class Command(base.ProductCommand):
    help = "Write all data to one file, while the site runs"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *, file: Path, **_: Any) -> None:
        from geniusfilter.operations.backups import write_backup

        with self.show_progress() as progress:
            write_backup(file, progress)
        summary = f"{Page.objects.filter_live().count():,} pages, {file.stat().st_size / 1e6:.1f} MB"
        self.stdout.write(f"Wrote {file} ({summary}). It holds the site's secrets: keep it private.")
