"""Benchmarks, their measurements on each install, and the Markdown table that reports them."""

import logging
import shutil
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from benchmarks.measure import CommandResult, print_row
from benchmarks.speed.installs import BenchmarkInstall

logger = logging.getLogger(__name__)


class MissingExecutableError(Exception):
    pass


def find_executable(name: str | Path) -> str:
    if path := shutil.which(name):
        return path
    raise MissingExecutableError(name)


def assert_true(condition: object, message: object) -> None:
    """Fail the benchmark with `message` unless `condition` holds. Unlike `assert`, `python -O` keeps it."""
    if not condition:
        raise RuntimeError(message)


@dataclass(frozen=True, order=True)
class Measurement:
    value: float
    unit: str = "s"
    peak_megabytes: float = 0
    note: str = ""

    @classmethod
    def from_result(cls, result: CommandResult) -> "Measurement":
        return cls(result.seconds, peak_megabytes=result.peak_megabytes)

    def __str__(self) -> str:
        # A command under one second yields too few memory samples.
        memory = f"{self.peak_megabytes:,.0f} MB" if self.peak_megabytes and self.value > 1 else ""
        return ", ".join(filter(None, [format_quantity(self.value, self.unit), memory, self.note]))


def format_quantity(value: float, unit: str) -> str:
    if unit == "s" and value < 1:
        return format_quantity(value * 1000, "ms")
    return f"{_format_number(value)} {unit}"


def _format_number(value: float) -> str:
    decimals = 0 if value >= 10 or not value else 1 if value >= 1 else 2
    return f"{value:,.{decimals}f}"


@dataclass(eq=False)
class Benchmark:
    """One row of the table."""

    name: str
    measure: Callable[[BenchmarkInstall], Measurement]
    # A peer product or a lower bound. Its row is printed before the first benchmark that refers to it.
    baseline: "Benchmark | None" = None
    # The operations that `coverage` counts as timed.
    operations: Sequence[str] = ()
    # If not empty, it runs only on installs with one of these size names, database names or full names.
    install_filter: Sequence[str] = ()
    # If True, one measurement per corpus size serves both databases.
    is_database_independent: bool = False
    # If True, the report includes its cost per page, on which docs/sizing.md is based.
    reports_scaling: bool = False
    # A string is the placeholder for a skipped or failed measurement.
    results: dict[str, Measurement | str] = field(default_factory=dict)

    def run_once(self, install: BenchmarkInstall) -> Measurement | str:
        """Return the result on `install`, measuring it on the first call."""
        key = install.corpus.size_name if self.is_database_independent else install.name
        if key not in self.results:
            self.results[key] = self._try_measure(install)
        return self.results[key]

    def _try_measure(self, install: BenchmarkInstall) -> Measurement | str:
        install_names = {install.corpus.size_name, install.database_name, install.name}
        if self.install_filter and install_names.isdisjoint(self.install_filter):
            return "–"
        try:
            return self.measure(install)
        except MissingExecutableError:
            return "missing"
        except Exception:
            logger.exception("Benchmark %r failed on install %r", self.name, install.name)
            return "failed"


def make_baseline(
    name: str, description: str, measure: Callable[[BenchmarkInstall], Measurement], **options: Any
) -> Benchmark:
    return Benchmark(f"*{name}: {description}*", measure, **options)


class ResultTable:
    """Runs benchmarks on `installs`, and prints each row as soon as it is measured."""

    def __init__(self, installs: Sequence[BenchmarkInstall]) -> None:
        self.installs = installs
        self.benchmarks: list[Benchmark] = []
        print_row(["Operation", *(install.name for install in installs), "× is against"])
        print_row(["---"] * (len(installs) + 2))

    def run_section(self, title: str, benchmarks: Iterable[Benchmark]) -> None:
        print_row([f"**{title}**", *[""] * (len(self.installs) + 1)])
        start_time = time.monotonic()
        for benchmark in benchmarks:
            self._run_benchmark(benchmark)
        print(f"{title}: {time.monotonic() - start_time:.0f} s", file=sys.stderr)

    def get_failed_names(self) -> list[str]:
        return [benchmark.name for benchmark in self.benchmarks if "failed" in benchmark.results.values()]

    def _run_benchmark(self, benchmark: Benchmark) -> None:
        if benchmark in self.benchmarks:
            return
        if baseline := benchmark.baseline:
            self._run_benchmark(baseline)
        cells = [_format_cell(benchmark, install) for install in self.installs]
        print_row([benchmark.name, *cells, baseline.name.strip("*").partition(":")[0] if baseline else ""])
        self.benchmarks.append(benchmark)


def _format_cell(benchmark: Benchmark, install: BenchmarkInstall) -> str:
    result = benchmark.run_once(install)
    baseline_result = benchmark.baseline and benchmark.baseline.run_once(install)
    if isinstance(result, Measurement) and isinstance(baseline_result, Measurement):
        return f"{result} ({_format_number(result.value / baseline_result.value)}×)"
    return str(result)
