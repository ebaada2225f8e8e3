from typing import Any

from django.core.management.base import CommandParser

from clustering import snapshot_cache
from clustering.common.errors import UserError
from geniusfilter.management import base
from geniusfilter.operations import configuration


class Command(base.ProductCommand):
    help = "Build and publish topics"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--topics", metavar="N", help="the number at the top level")
        parser.add_argument("--names", metavar="A,B,…", help="the topics you want")
        parser.add_argument("--start-from", metavar="S", help="text, or the site's navigation or directories")
        parser.add_argument("--preset", metavar="P", help="adaptive or paper")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, topics: str | None, names: str | None, preset: str | None, **options: Any) -> None:
        from geniusfilter.pipeline import topic_build

        start_from = options["start_from"]
        # Either option also overrides the saved values of the other, and of `start_from`.
        if topics or names:
            topics, names, start_from = topics or "", names or "", start_from or "text"
        params = configuration.get_clustering_settings(
            topics=topics, names=names, preset=preset, start_from=start_from
        ).to_params()
        if (topics or names) and params.start_from != "text":
            raise UserError(f"--start-from {params.start_from} cannot be combined with --topics or --names.")
        if topics and params.names and params.topics != len(params.names):
            raise UserError(f"--topics asks for {topics} topics, but --names gives {len(params.names)}.")
        with self.show_progress() as progress:
            run = topic_build.build_topics(params, progress)
        top_level = snapshot_cache.get_published_snapshot().get_children(None)
        if options["json"]:
            rows = [{"slug": topic.slug, "name": topic.name, "count": topic.count} for topic in top_level]
            self.write_json({"topics": rows})
            return
        self.stdout.write(run.summary)
        for topic in top_level:
            self.stdout.write(f"{topic.count:>7}  {topic.name}")
