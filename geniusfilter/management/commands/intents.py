from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from clustering.common.errors import UserError
from geniusfilter.management import base
from tracker.access_logs.models import IntentAnalysis, LogSettings


class Command(base.ProductCommand):
    help = "Group browsing sessions by what the visitors came for"

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--groups", type=int, metavar="K", help="chosen for you unless given")
        parser.add_argument("--report", type=Path, metavar="FILE.html", help="write a report with charts")
        parser.add_argument(
            "--source",
            choices=IntentAnalysis.Source.values,
            help="by default the logs, or else the timed visits",
        )
        parser.add_argument("--json", action="store_true")

    def handle(
        self, *, groups: int | None, report: Path | None, source: str | None, json: bool, **_: Any
    ) -> None:
        from geniusfilter.analytics.intents.groups import find_groups

        with self.show_progress() as progress:
            analysis = find_groups(source, groups, LogSettings.load(), progress)
        found_groups, session_count = analysis.findings["groups"], analysis.findings["sessions"]
        if groups and len(found_groups) < groups:
            self.write_note(f"The sessions are too few or too alike for {groups} groups.")
        if report:
            self._write_report(analysis, report)
        if json:
            rows = [{"size": group["size"], "top_pages": group["top_pages"]} for group in found_groups]
            self.write_json({"sessions": session_count, "groups": rows})
            return
        self.stdout.write(
            f"{analysis}. Sessions: {session_count:,}, compared by {analysis.findings['granularity']}."
        )
        for group in found_groups:
            self.stdout.write("\n{name}: {size:,} ({percent:.0f}%)".format(**group))
            self.stdout.write("\n".join(f"  {page}" for page in group["top_pages"]))

    def _write_report(self, analysis: IntentAnalysis, path: Path) -> None:
        from geniusfilter.analytics.intents import report

        try:
            path.write_text(report.render_report(analysis), encoding="utf-8")
        except OSError as error:
            raise UserError(f"The report cannot be written to {path}: {error.strerror}.") from error
        self.write_note(f"The report is in {path}.")
