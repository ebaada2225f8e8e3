"""Simulated visits and searches for an install that has topics."""

import csv
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from benchmarks.speed.installs import BenchmarkInstall
from geniusfilter.evaluation.simulated_visitors import sample_dwell_times
from tracker import experiments
from tracker.searches import SimulatedSearch, store_simulated_searches

# Unlabeled pages have no true topic, so this ratio of them is treated as misassigned.
MISASSIGNED_RATIO = 0.1
# A tenth of this period is beyond the default retention, so that the expiry job has work.
HISTORY_DAYS = 100
VISITS_PER_VISITOR = 4
VISITS_PER_SEARCH = 10
DISTINCT_QUERY_COUNT = 50_000


def write_visits(install: BenchmarkInstall, path: Path, visit_count: int) -> None:
    """Write a CSV of visits to random pages, each under its topic. Every second one follows a search."""
    rng, queries = np.random.default_rng(0), install.corpus.queries
    pages = [page for page in install.export_rows("pages") if page["topic"]]
    is_relevant = rng.random(len(pages)) > MISASSIGNED_RATIO
    page_indexes = rng.integers(len(pages), size=visit_count)
    dwell_seconds = sample_dwell_times("trained", is_relevant[page_indexes], rng)
    query_indexes = (len(queries) * rng.random(visit_count) ** 3).astype(int)
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["url", "topic", "visitor", "seconds", "at", "query", "position"])
        for index, timestamp in enumerate(_generate_timestamps(visit_count)):
            page, visitor = pages[page_indexes[index]], f"simulated{index // VISITS_PER_VISITOR}"
            timing = f"{dwell_seconds[index]:.1f}", timestamp.isoformat(timespec="seconds")
            search = (queries[query_indexes[index]], 1 + page_indexes[index] % 10) if index % 2 else ("", "")
            writer.writerow([page["url"], page["topic"], visitor, *timing, *search])


def store_searches(visit_count: int) -> None:
    """Start an experiment and store searches in it. Query frequency is log-uniform: the top one has 6%."""
    rng, timestamps = np.random.default_rng(0), _generate_timestamps(visit_count // VISITS_PER_SEARCH)
    experiments.start_experiment(at=timestamps[0])
    store_simulated_searches(
        SimulatedSearch(
            f"simulated{index}",
            f"query {int(DISTINCT_QUERY_COUNT ** rng.random())}",
            int(rng.integers(5)),
            timestamp,
        )
        for index, timestamp in enumerate(timestamps)
    )


def _generate_timestamps(count: int) -> list[datetime]:
    """Return `count` evenly spaced times over the last `HISTORY_DAYS`."""
    now = datetime.now(UTC)
    return [now - timedelta(days=HISTORY_DAYS * (1 - index / count)) for index in range(count)]
