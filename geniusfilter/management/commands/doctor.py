from dataclasses import asdict
from typing import Any

from django.core.management.base import CommandParser

from clustering.common.errors import UserError
from geniusfilter.management import base


class Command(base.ProductCommand):
    help = "Say what is wrong with this install, and how to mend it"
    # Preparing the install is one of its checks.
    requires_install = False

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true")

    def handle(self, *, json: bool, **_: Any) -> None:
        from geniusfilter.operations.doctor import run_checks

        findings = list(run_checks())
        if json:
            self.write_json({"findings": [asdict(finding) for finding in findings]})
        else:
            for finding in findings:
                self.stdout.write(f"{finding.level:<7}{finding.subject:<19}{finding.text}")
        if faulty_subjects := dict.fromkeys(
            finding.subject for finding in findings if finding.level == "fault"
        ):
            raise UserError(f"Needs mending: {', '.join(faulty_subjects)}.")
