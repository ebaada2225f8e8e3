from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from clustering.models import Page
from geniusfilter.management import base
from geniusfilter.utils import environment


class Command(base.ProductCommand):
    help = "Put a backup into this install, on SQLite or PostgreSQL"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--overwrite", action="store_true", help="replace the data that is here")

    def handle(self, *, file: Path, overwrite: bool, **_: Any) -> None:
        from geniusfilter.operations.backups import restore_backup
        from geniusfilter.search.index import manager

        with self.show_progress() as progress:
            secret_key = restore_backup(file, overwrite, progress)
            manager.update_index(progress)
        self.stdout.write(f"Restored {Page.objects.filter_live().count()} pages from {file}.")
        if overwrite and secret_key == environment.get_secret_key() != settings.SECRET_KEY:
            self.write_note("The secret key is now the backup's. If the site is running, restart it.")
        elif secret_key != environment.get_secret_key():
            self.write_note(
                "GENIUSFILTER_SECRET_KEY differs from the backup's key, so readers' cookies will lapse "
                "and access logs imported again will count twice. "
                f"The old key is in {settings.DATA_DIR / environment.SECRET_KEY_FILE}."
            )
