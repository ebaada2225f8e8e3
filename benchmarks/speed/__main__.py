"""Prints the full speed table to standard output, row by row. Fails if a benchmark fails or is missing."""

import argparse
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest

from benchmarks.measure import PROJECT_ROOT, create_temporary_install
from benchmarks.speed.corpora import LARGE, SMALL, Corpus
from benchmarks.speed.installs import BenchmarkInstall, initialize_django
from benchmarks.speed.table import ResultTable
from tests.faults.servers import Postgres

DATABASES = ["sqlite", "postgres"]


def parse_options(part_names: list[str], default_part_names: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add_option = parser.add_argument
    add_option("--parts", nargs="+", choices=part_names, default=default_part_names)
    add_option("--small", type=int, default=1000, metavar="PAGES", help="0 omits this size (%(default)s)")
    add_option("--large", type=int, default=50_000, metavar="PAGES", help="0 omits this size (%(default)s)")
    add_option("--databases", nargs="+", choices=DATABASES, default=DATABASES)
    add_option("--postgres", metavar="URL", help="a server to create databases on; by default one is started")
    add_option("--cache", type=Path, default=PROJECT_ROOT / ".bench_cache", help="the directory for manuals")
    add_option(
        "--peers",
        type=Path,
        default=PROJECT_ROOT / ".venv-peers",
        help="a virtual environment with benchmarks/peers.txt",
    )
    return parser.parse_args()


def start_database_servers(options: argparse.Namespace, stack: ExitStack) -> list[str]:
    """Return the URL of each selected database server, and "" for SQLite."""
    server_urls = [""] if "sqlite" in options.databases else []
    if "postgres" in options.databases:
        try:
            server_urls.append(options.postgres or stack.enter_context(Postgres()).url)
        except pytest.skip.Exception:
            print("PostgreSQL is missing: it is not installed, and no --postgres was given.\n")
    return server_urls


def main(stack: ExitStack) -> None:
    initialize_django(stack.enter_context(create_temporary_install()))
    # These import models.
    from benchmarks.speed import coverage, report
    from benchmarks.speed.parts import ALL_BENCHMARKS, PARTS

    options = parse_options(list(PARTS), [name for name, part in PARTS.items() if part.is_default])
    corpora = [
        Corpus(size_name, page_count, options.cache.resolve(), options.peers.resolve())
        for size_name, page_count in {SMALL: options.small, LARGE: options.large}.items()
        if page_count
    ]
    server_urls = start_database_servers(options, stack)
    installs = [
        stack.enter_context(BenchmarkInstall(corpus, url)) for corpus in corpora for url in server_urls
    ]
    part_names = set(options.parts)
    if any(PARTS[name].needs_data for name in part_names):
        part_names.add("filling")

    report.print_environment(corpora, installs)
    table = ResultTable(installs)
    for name, part in PARTS.items():
        if name in part_names:
            table.run_section(part.title, part.benchmarks)
    report.print_exemptions()
    report.print_scaling(table)
    errors = [f"Failed: {name}" for name in table.get_failed_names()]
    errors += [f"No benchmark and no exemption: {name}" for name in coverage.find_gaps(ALL_BENCHMARKS)]
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    with ExitStack() as stack:
        main(stack)
