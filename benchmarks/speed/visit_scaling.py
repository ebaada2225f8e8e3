"""How `importvisits`, `refine` and `export visits` scale with the visit count on a fixed corpus."""

import json
import statistics
from functools import cache, partial

from benchmarks.speed import simulation
from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.table import Benchmark, Measurement, assert_true

VISIT_COUNTS = (10_000, 100_000, 1_000_000)
COMMANDS = ("refine", "importvisits", "export visits")


@cache
def _measure_commands(install: BenchmarkInstall, visit_count: int) -> dict[str, Measurement]:
    with install.create_sibling() as sibling:
        sibling.run_command("add", install.corpus.records_path)
        sibling.run_command("cluster")
        simulation.write_visits(sibling, csv_path := sibling.data_directory / "visits.csv", visit_count)
        import_result = sibling.run_command("importvisits", csv_path, "--json")
        export_result = sibling.run_command("export", "visits")
        counts = json.loads(import_result.stdout)["imported"], export_result.stdout.count("\n")
        assert_true(counts == (visit_count, visit_count), f"Imported and exported {counts} of {visit_count}.")
        repetitions = 3 if install.corpus.page_count < 10_000 else 1
        refinements = [_measure_refine(sibling) for _ in range(repetitions)]
    return {
        "refine": statistics.median_low(refinements),
        "importvisits": Measurement.from_result(import_result),
        "export visits": Measurement.from_result(export_result),
    }


def _measure_refine(install: BenchmarkInstall) -> Measurement:
    """Measure `refine` and undo it, so that the next repetition has the same work."""
    result = install.run_command("refine", "--json")
    assert_true("filtered" in json.loads(result.stdout), f"Unexpected output: {result.stdout}")
    install.run_command("undo")
    # Refinement skips pages whose moves were undone.
    install.run_command("shell", "-c", "RejectedMove.objects.all().delete()")
    return Measurement.from_result(result)


def _get_measurement(command: str, visit_count: int, install: BenchmarkInstall) -> Measurement:
    return _measure_commands(install, visit_count)[command]


def _make_benchmarks(command: str) -> list[Benchmark]:
    """Return one benchmark per visit count, each with the previous one as its baseline."""
    benchmarks: list[Benchmark] = []
    for visit_count in VISIT_COUNTS:
        measure = partial(_get_measurement, command, visit_count)
        benchmarks.append(Benchmark(f"`{command}`, {visit_count:,}", measure, *benchmarks[-1:]))
    return benchmarks


BENCHMARKS = [benchmark for command in COMMANDS for benchmark in _make_benchmarks(command)]
