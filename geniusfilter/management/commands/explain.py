from typing import Any

from django.core.management.base import CommandParser

from geniusfilter.management import base


class Command(base.ProductCommand):
    help = "Say why a page is where it is"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("url")

    def handle(self, *, url: str, **_: Any) -> None:
        from geniusfilter.pipeline.explanations import explain_url

        self.stdout.write("\n".join(explain_url(url)))
