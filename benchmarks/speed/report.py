"""The text around the table: the environment, the exempt operations and the cost per page."""

import os
import platform
import re
import sqlite3
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path

import psutil
import psycopg2

from benchmarks.measure import print_table
from benchmarks.speed import coverage
from benchmarks.speed.corpora import Corpus
from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.table import Benchmark, Measurement, ResultTable, format_quantity

# For each unit of the table: the conversion factor to the per-page unit, and that unit.
_PER_PAGE_UNITS = {"s": (1e6, "µs"), "MB": (1e6, "B"), "kB": (1e3, "B")}


def print_environment(corpora: Sequence[Corpus], installs: Sequence[BenchmarkInstall]) -> None:
    cpu_names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()) or [platform.machine()]
    memory_gigabytes = psutil.virtual_memory().total / 2**30
    versions = ", ".join(_iter_versions(installs))
    print(f"{os.cpu_count()} cores of {cpu_names[0]}, {memory_gigabytes:.0f} GB. {versions}.")
    for corpus in corpora:
        print(
            f"{corpus.size_name} is {len(corpus.pages):,} pages and {corpus.visit_count:,} simulated visits."
        )
    print(flush=True)


def _iter_versions(installs: Sequence[BenchmarkInstall]) -> Iterator[str]:
    yield f"Python {platform.python_version()}, SQLite {sqlite3.sqlite_version}"
    for server_url in {install.server_url for install in installs if install.server_url}:
        with closing(psycopg2.connect(server_url)) as connection:
            yield f"PostgreSQL {connection.get_parameter_status('server_version').split()[0]}"
    for name in ("Meilisearch", "GoAccess"):
        with suppress(FileNotFoundError):
            stdout = subprocess.run([name.lower(), "--version"], capture_output=True, text=True).stdout
            yield f"{name} {re.findall(r'[0-9.]*[0-9]', stdout)[0]}"


def print_exemptions() -> None:
    print("\nNot timed:\n")
    for operation, reason in coverage.EXEMPTIONS.items():
        kind, _, name = operation.partition(" ")
        print(f"- The {kind} `{name}`: {reason}.")


def print_scaling(table: ResultTable) -> None:
    """Print the slope from the small install to the large one, on which docs/sizing.md is based."""
    if len({install.corpus for install in table.installs}) < 2:
        return
    database_count = len(table.installs) // 2
    pairs = list(zip(table.installs[:database_count], table.installs[database_count:], strict=True))
    rows = [
        [benchmark.name, *(_format_slope(benchmark, *pair) for pair in pairs)]
        for benchmark in table.benchmarks
        if benchmark.reports_scaling
    ]
    print()
    print_table(["Each page more adds to", *(install.database_name for install, _ in pairs)], rows)


def _format_slope(
    benchmark: Benchmark, small_install: BenchmarkInstall, large_install: BenchmarkInstall
) -> str:
    small, large = benchmark.run_once(small_install), benchmark.run_once(large_install)
    if not (isinstance(small, Measurement) and isinstance(large, Measurement)):
        return "–"
    added_pages = large_install.corpus.page_count - small_install.corpus.page_count
    factor, unit = _PER_PAGE_UNITS[large.unit]
    slope = format_quantity((large.value - small.value) * factor / added_pages, unit)
    if small.peak_megabytes and large.peak_megabytes:
        bytes_per_page = (large.peak_megabytes - small.peak_megabytes) * 1e6 / added_pages
        slope += f", {format_quantity(bytes_per_page, 'B')} of memory"
    return slope
