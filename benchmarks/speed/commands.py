"""Benchmarks of management commands, including process startup."""

import json
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from benchmarks import intents, logs
from benchmarks.speed import baselines, simulation, storage
from benchmarks.speed.corpora import SMALL, Corpus
from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.table import Benchmark, Measurement, assert_true, find_executable, make_baseline

# A few sections are near-duplicates, and are skipped.
MIN_INGESTED_RATIO = 0.99

# Receives the install and the command's standard output, and returns whether the command did its work.
Validator = Callable[[BenchmarkInstall, str], object]


def make_command_benchmark(
    name: str,
    validate: Validator,
    get_arguments: Callable[[BenchmarkInstall], list[object]] | None = None,
    baseline: Benchmark = baselines.DJANGO_STARTUP,
    **options: Any,
) -> Benchmark:
    """`name` starts with a command line in backticks. `get_arguments`, if given, replaces its arguments."""
    command, *default_arguments = name.split("`")[1].split()

    def measure_run(install: BenchmarkInstall) -> Measurement:
        result = install.run_command(
            command, *(get_arguments(install) if get_arguments else default_arguments)
        )
        assert_true(validate(install, result.stdout), f"Unexpected output: {result.stdout[:500]}")
        return Measurement.from_result(result)

    return Benchmark(name, measure_run, baseline, [f"command {command}"], **options)


def require_text(text: str) -> Validator:
    return lambda _, stdout: text in stdout


def require_nonempty(key: str) -> Validator:
    return lambda _, stdout: json.loads(stdout)[key]


def require_count(key: str, get_expected: Callable[[Corpus], int]) -> Validator:
    return lambda install, stdout: json.loads(stdout)[key] == get_expected(install.corpus)


def require_most_pages(key: str) -> Validator:
    return lambda install, stdout: json.loads(stdout)[key] > MIN_INGESTED_RATIO * install.corpus.page_count


@cache
def _write_visits_file(install: BenchmarkInstall) -> Path:
    simulation.write_visits(
        install, path := install.data_directory / "visits.csv", install.corpus.visit_count
    )
    return path


@cache
def _write_log_file(install: BenchmarkInstall) -> Path:
    """Write an access log with one simulated session per page."""
    intents.write_log(path := install.data_directory / "access.log", install.corpus.page_count)
    return path


def _write_labeled_corpus(install: BenchmarkInstall) -> Path:
    """Write the corpus with arbitrary labels, which suffice to measure time."""
    path = install.data_directory / "labeled.jsonl"
    pages = [page | {"label": min(len(page["title"]) // 10, 3)} for page in install.corpus.pages]
    path.write_text("\n".join(map(json.dumps, pages)))
    return path


def _count_log_lines(corpus: Corpus) -> int:
    return intents.VIEWS_PER_SESSION * corpus.page_count


def _get_add_arguments(install: BenchmarkInstall) -> list[object]:
    return [install.corpus.records_path, "--json"]


def _get_evaluate_arguments(install: BenchmarkInstall) -> list[object]:
    report_path = install.data_directory / "report.html"
    return [_write_labeled_corpus(install), "--quick", "--seeds=1", "--json", "--report", report_path]


def _measure_goaccess(install: BenchmarkInstall) -> Measurement:
    result, totals = logs.run_goaccess(find_executable("goaccess"), _write_log_file(install))
    assert_true(totals["valid_requests"] == _count_log_lines(install.corpus), f"Unexpected totals: {totals}")
    return Measurement.from_result(result)


def _measure_restore(install: BenchmarkInstall) -> Measurement:
    with install.create_sibling() as sibling:
        result = sibling.run_command("restore", install.data_directory / "backup")
        assert_true(
            sibling.export_rows("topics") == install.export_rows("topics"), "The restored topics differ."
        )
    return Measurement.from_result(result)


_GOACCESS = make_baseline(
    "GoAccess", "it reads the same log", _measure_goaccess, is_database_independent=True
)

# These populate the installs for most other parts.
SETUP_BENCHMARKS = [
    make_command_benchmark("`config`, which prepares an empty install", require_text("adaptive")),
    make_command_benchmark(
        "`add` JSON Lines",
        require_most_pages("added"),
        _get_add_arguments,
        baselines.TANTIVY,
        reports_scaling=True,
    ),
    make_command_benchmark(
        "`add` again", require_most_pages("unchanged"), _get_add_arguments, baselines.JSON_PARSING
    ),
    make_command_benchmark(
        "`cluster`",
        lambda install, _: len(install.export_rows("topics")) > 1,
        baseline=baselines.KMEANS,
        reports_scaling=True,
    ),
    storage.TEXT_SIZE,
    storage.DATABASE_SIZE,
    storage.INDEX_SIZE,
    make_command_benchmark(
        "`importvisits`",
        require_count("imported", lambda corpus: corpus.visit_count),
        lambda install: [_write_visits_file(install), "--json"],
        baselines.make_csv_import_baseline(_write_visits_file),
    ),
    storage.DATABASE_SIZE_WITH_VISITS,
    make_command_benchmark(
        "`refine`", require_nonempty("filtered"), lambda _: ["--json"], baselines.KMEANS, reports_scaling=True
    ),
    storage.SNAPSHOT_SIZE,
    make_command_benchmark(
        "`importlog`",
        require_count("lines", _count_log_lines),
        lambda install: [_write_log_file(install), "--json"],
        _GOACCESS,
    ),
    make_command_benchmark("`intents`", require_nonempty("groups"), lambda _: ["--json"], _GOACCESS),
]
BENCHMARKS = [
    make_command_benchmark("`config`", require_text("adaptive")),
    make_command_benchmark("`sources`", require_text(" pages")),
    make_command_benchmark("`search`", require_nonempty("results"), lambda _: ["return value", "--json"]),
    make_command_benchmark(
        "`explain`",
        lambda install, stdout: stdout.startswith(install.corpus.pages[0]["title"]),
        lambda install: [install.corpus.pages[0]["url"]],
    ),
    make_command_benchmark("`doctor`", require_text("ok")),
    make_command_benchmark(
        "`refine`, with no new visits", require_count("filtered", lambda _: 0), lambda _: ["--json"]
    ),
    make_command_benchmark("`export topics`", require_text('"slug"')),
    make_command_benchmark(
        "`export pages`",
        lambda install, stdout: stdout.count("\n") > MIN_INGESTED_RATIO * install.corpus.page_count,
    ),
    make_command_benchmark(
        "`export visits`",
        lambda install, stdout: stdout.count("\n") == install.corpus.visit_count,
        baseline=baselines.CSV_EXPORT,
    ),
    make_command_benchmark(
        "`backup`",
        require_text("Wrote"),
        lambda install: [install.data_directory / "backup"],
        baselines.DUMP,
        reports_scaling=True,
    ),
    Benchmark(
        "`restore`, with the text index",
        _measure_restore,
        baselines.RESTORE,
        ["command restore"],
        reports_scaling=True,
    ),
    make_command_benchmark(
        "`evaluate --quick --seeds 1`",
        require_text('"presets"'),
        _get_evaluate_arguments,
        baselines.KMEANS,
        install_filter=[SMALL],
        is_database_independent=True,
    ),
]
# These change the published run, so they follow all other benchmarks on the populated installs.
DESTRUCTIVE_BENCHMARKS = [
    make_command_benchmark("`undo`", require_text("Took back"), lambda _: ["--yes"]),
    make_command_benchmark("`redo`", require_text("Restored")),
]
