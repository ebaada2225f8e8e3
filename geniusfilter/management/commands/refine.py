from typing import Any

from django.core.management.base import CommandParser

from geniusfilter.management import base
from geniusfilter.operations import configuration


class Command(base.ProductCommand):
    help = "Filter and re-cluster pages by reading time, once"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--preset", metavar="P", help="adaptive or paper")
        parser.add_argument("--dry-run", action="store_true", help="list the moves, and make none")
        parser.add_argument("--json", action="store_true")

    def handle(self, *, preset: str | None, dry_run: bool, json: bool, **_: Any) -> None:
        from geniusfilter.pipeline import refinement
        from geniusfilter.pipeline.explanations import describe_moves

        params = configuration.get_clustering_settings(preset=preset).to_params()
        with self.show_progress() as progress:
            plan = refinement.prepare_refinement(params, progress) if dry_run else None
            run = plan.run if plan else refinement.refine_topics(params, progress)
        if json:
            self.write_json({name: run.details[name] for name in ("filtered", "moved", "irrelevant")})
            return
        moves = plan.moves if plan else list(run.moves.order_by("id")) if run.pk else []
        for line in describe_moves(moves):
            self.stdout.write(line)
        self.stdout.write(f"Dry run, nothing changed. {run.summary}" if dry_run else run.summary)
