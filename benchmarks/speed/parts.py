"""The parts of the table, ordered so that none destroys data that a later one needs."""

from typing import NamedTuple

from benchmarks.speed import commands, jobs, load, search, sources, views, visit_scaling
from benchmarks.speed.table import Benchmark


class Part(NamedTuple):
    title: str
    benchmarks: list[Benchmark]
    # If True, the "filling" part must populate the installs first.
    needs_data: bool = True
    is_default: bool = True


# The keys are the values of `--parts`.
PARTS = {
    "filling": Part("Filling a site", commands.SETUP_BENCHMARKS),
    "commands": Part("Other commands", commands.BENCHMARKS),
    "search": Part("Search over HTTP, one client", search.LATENCY_BENCHMARKS),
    "rates": Part("Rates, 16 clients", search.THROUGHPUT_BENCHMARKS),
    "screens": Part("Admin screens", views.make_benchmarks(views.PANEL_SCREENS)),
    "pages": Part("Public pages and the API", views.make_benchmarks(views.PUBLIC_REQUESTS)),
    "buttons": Part("Admin buttons", views.make_benchmarks(views.PANEL_ACTIONS)),
    "jobs": Part("Jobs", [*jobs.BENCHMARKS, *commands.DESTRUCTIVE_BENCHMARKS]),
    "sources": Part("Folders, crawls and first starts", sources.BENCHMARKS, needs_data=False),
    "load": Part("Load", load.BENCHMARKS, needs_data=False),
    "visits": Part(
        "Ten times the simulated visits", visit_scaling.BENCHMARKS, needs_data=False, is_default=False
    ),
}
ALL_BENCHMARKS = [benchmark for part in PARTS.values() for benchmark in part.benchmarks]
