from typing import Any

from django.core.management.base import CommandParser

from geniusfilter.management import base


class Command(base.ProductCommand):
    help = "Write pages, topics or visits to standard output"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("table", choices=["pages", "topics", "visits"])
        parser.add_argument("--format", choices=["jsonl", "csv"], default="jsonl")

    def handle(self, *, table: str, **options: Any) -> None:
        from geniusfilter.transfer.exports import EXPORTERS
        from geniusfilter.utils.csv_io import write_csv

        exported = EXPORTERS[table]()
        if options["format"] == "csv":
            write_csv(
                self.stdout,
                exported.columns,
                ([row[name] for name in exported.columns] for row in exported.rows),
            )
        else:
            for row in exported.rows:
                self.write_json(row)
