from dataclasses import asdict
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from typing_extensions import override

from clustering.common.errors import UserError
from geniusfilter.management import base

PRESETS = ("adaptive", "paper")
MAX_SEEDS = 100


class Command(base.ProductCommand):
    help = "Score this site's search on judged queries or a search log, or the presets on a labelled corpus"

    def add_arguments(self, parser: CommandParser) -> None:
        inputs = parser.add_mutually_exclusive_group(required=True)
        inputs.add_argument(
            "corpus",
            nargs="?",
            type=Path,
            metavar="CORPUS",
            help="score the presets, with simulated readers, on JSON Lines of {url, title, text, label}",
        )
        inputs.add_argument(
            "--queries",
            type=Path,
            metavar="FILE",
            help="score this site's search on JSON Lines or CSV of {text, relevant, evidence}",
        )
        inputs.add_argument(
            "--search-log",
            type=Path,
            metavar="FILE",
            help="score what this site's search learns from JSON Lines of {user, query, clicks}",
        )
        parser.add_argument("--json", action="store_true")
        corpus_options = parser.add_argument_group("options for CORPUS")
        corpus_options.add_argument(
            "--report",
            type=Path,
            default=Path("evaluation.html"),
            metavar="FILE.html",
            help="where to write the report (%(default)s)",
        )
        corpus_options.add_argument("--preset", choices=PRESETS, help="score only this one")
        corpus_options.add_argument(
            "--readers",
            choices=("real", "trained", "noise"),
            default="real",
            help="the simulated readers of the sweeps and controls (%(default)s)",
        )
        corpus_options.add_argument(
            "--seeds", type=int, default=3, metavar="N", help="runs of each trial (%(default)s)"
        )
        corpus_options.add_argument(
            "--dwell", type=Path, metavar="FILE.csv", help="measured times to draw from: dwell_seconds, label"
        )
        corpus_options.add_argument("--quick", action="store_true", help="leave out the sweeps and controls")

    @override
    def execute(self, *args: Any, **options: Any) -> str | None:
        # A corpus is evaluated in memory.
        self.requires_install = options["corpus"] is None
        return super().execute(*args, **options)

    def handle(self, *, queries: Path | None, search_log: Path | None, **options: Any) -> None:
        if queries:
            self._evaluate_queries(queries, as_json=options["json"])
        elif search_log:
            self._evaluate_search_log(search_log, as_json=options["json"])
        else:
            self._evaluate_corpus(**options)

    def _evaluate_queries(self, path: Path, *, as_json: bool) -> None:
        from geniusfilter.evaluation.judged_queries import read_judged_queries
        from geniusfilter.evaluation.query_evaluation import evaluate_queries, format_evaluation

        with self.show_progress() as progress:
            evaluation = evaluate_queries(read_judged_queries(path), progress)
        if as_json:
            self.write_json(asdict(evaluation))
        else:
            self.stdout.write(format_evaluation(evaluation))

    def _evaluate_search_log(self, path: Path, *, as_json: bool) -> None:
        from geniusfilter.evaluation.log_evaluation import evaluate_search_log, format_log_evaluation
        from geniusfilter.evaluation.search_log import read_search_log

        with self.show_progress() as progress:
            evaluation = evaluate_search_log(read_search_log(path), progress)
        if as_json:
            self.write_json(asdict(evaluation))
        else:
            self.stdout.write(format_log_evaluation(evaluation))

    def _evaluate_corpus(
        self, *, corpus: Path, report: Path, seeds: int, dwell: Path | None, **options: Any
    ) -> None:
        from geniusfilter.evaluation import experiment, inputs, tables
        from geniusfilter.evaluation.report import render_report

        if not 1 <= seeds <= MAX_SEEDS:
            raise UserError(f"--seeds must be between 1 and {MAX_SEEDS}.")
        # Requiring the suffix prevents overwriting the corpus by mistake.
        if report.suffix.lower() not in (".html", ".htm") or not report.parent.is_dir():
            raise UserError(
                f"--report must name an .html file in a folder that exists, which {report} does not."
            )
        evaluation_options = experiment.EvaluationOptions(
            presets=[options["preset"]] if options["preset"] else PRESETS,
            seeds=seeds,
            readers=options["readers"],
            dwell=inputs.read_dwell_times(dwell) if dwell else None,
            quick=options["quick"],
        )
        with self.show_progress() as progress:
            evaluation = experiment.run_evaluation(inputs.read_corpus(corpus), evaluation_options, progress)
        if options["json"]:
            self.write_json(asdict(evaluation))
        else:
            self.stdout.write(tables.format_introduction(evaluation))
            for preset, result in evaluation.presets.items():
                self.stdout.write(f"\n{tables.build_trial_table(preset, result)}")
                self.stdout.write(f"\n{tables.build_class_table(preset, result)}")
        try:
            report.write_text(render_report(evaluation, corpus.name), encoding="utf-8", errors="replace")
        except OSError as error:
            raise UserError(f"The report cannot be written to {report}: {error.strerror}.") from error
        self.write_note(f"The report is in {report}.")
