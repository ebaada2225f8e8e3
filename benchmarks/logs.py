"""`importlog` against GoAccess: line totals on real logs, and speed on a large one.

    python -m benchmarks.logs COMBINED.log.gz [OTHER.log.gz ...] [--lines 2000000] [--goaccess goaccess]

The large log repeats the first one, which must be in Combined format. Each repetition has different IP
addresses, later times and different browser versions.
"""

import argparse
import json
import re
import tempfile
from collections.abc import Iterator
from datetime import datetime, timedelta
from itertools import count, islice
from pathlib import Path

from benchmarks.measure import (
    GENIUSFILTER,
    CommandResult,
    create_temporary_install,
    measure_command,
    print_table,
)
from geniusfilter.utils.files import open_input

# Groups: client, the text up to the timestamp, timestamp, remainder.
LINE_PATTERN = re.compile(r"(\S+)( .*? \[)(\S+)( .*)", re.DOTALL)
TIMESTAMP_FORMAT = "%d/%b/%Y:%H:%M:%S"


def read_lines(path: Path) -> list[str]:
    with open_input(path) as file:
        return [line.decode("latin-1") for line in file]


def iter_varied_lines(lines: list[str]) -> Iterator[str]:
    """Repeat `lines` indefinitely, varying the clients, times and browser versions."""
    records = [match.groups() for match in map(LINE_PATTERN.match, lines) if match]
    clients = dict.fromkeys(client for client, *_ in records)
    client_indexes = {client: index for index, client in enumerate(clients)}
    times = {text: datetime.strptime(f"{text}Z", f"{TIMESTAMP_FORMAT}%z") for _, _, text, _ in records}
    for repetition in count():
        offset = timedelta(hours=7 * repetition, seconds=37 * repetition)
        shifted_times = {text: (value + offset).strftime(TIMESTAMP_FORMAT) for text, value in times.items()}
        for client, infix, timestamp, suffix in records:
            client_index = repetition * len(clients) + client_indexes[client]
            ip_address = ".".join(map(str, ((10 << 24) + client_index).to_bytes(4)))
            for browser in ("Firefox/", "Chrome/"):
                suffix = suffix.replace(browser, f"{browser}{repetition}.")
            yield ip_address + infix + shifted_times[timestamp] + suffix


def run_importlog(log_path: Path) -> tuple[CommandResult, dict]:
    """Return the measurement and the JSON report."""
    with create_temporary_install() as env:
        # The first command migrates the database, which must not be timed.
        measure_command([*GENIUSFILTER, "config"], env)
        result = measure_command([*GENIUSFILTER, "importlog", log_path, "--json"], env)
    return result, json.loads(result.stdout)


def run_goaccess(executable: str, log_path: Path) -> tuple[CommandResult, dict]:
    """Return the measurement and the totals of the JSON report."""
    with log_path.open(encoding="latin-1") as file:
        log_format = "COMBINED" if file.readline().count('"') > 2 else "COMMON"
    report_path = log_path.with_suffix(".json")
    result = measure_command(
        [executable, log_path, f"--log-format={log_format}", "--no-progress", "-o", report_path]
    )
    return result, json.loads(report_path.read_text(encoding="latin-1"), strict=False)["general"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("logs", nargs="+", type=Path)
    parser.add_argument("--lines", type=int, default=2_000_000)
    parser.add_argument("--goaccess", default="goaccess")
    options = parser.parse_args()
    inputs = {path.name: read_lines(path) for path in options.logs}
    first_name = options.logs[0].name
    inputs[f"{first_name}, varied"] = islice(iter_varied_lines(inputs[first_name]), options.lines)
    rows = []
    with tempfile.TemporaryDirectory() as directory:
        log_path = Path(directory, "access.log")
        for name, lines in inputs.items():
            with log_path.open("w", encoding="latin-1") as file:
                file.writelines(lines)
            result, totals = run_importlog(log_path)
            peer_result, peer_totals = run_goaccess(options.goaccess, log_path)
            rows.append(
                [
                    name,
                    f"{totals['lines']:,} / {peer_totals['total_requests']:,}",
                    f"{totals['rejected']:,} / {peer_totals['failed_requests']:,}",
                    f"{result.seconds:.1f} / {peer_result.seconds:.1f}",
                    f"{result.seconds / peer_result.seconds:.2f}×",
                    f"{result.peak_megabytes:.0f} / {peer_result.peak_megabytes:.0f}",
                ]
            )
    print_table(["Log (importlog / GoAccess)", "Lines", "Rejected", "Seconds", "Ratio", "Peak MB"], rows)


if __name__ == "__main__":
    main()
