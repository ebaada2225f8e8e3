"""Dwell time statistics (Hofgesang 2006, section 5), over counts that identify no visitor."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from clustering.algorithms.types import FloatArray, IntArray
from tracker.access_logs.algorithms.sessionization import SESSION_TIMEOUT_SECONDS, Sessions, find_run_starts

DwellCounts = NDArray[np.void]
# The field names are stored, in `LogArchive.tally` and `ImportAggregate.data`.
DWELL_COUNTS_DTYPE = np.dtype(
    [
        ("page", "i8"),
        # The dwell time before and after preprocessing. NaN means unknown.
        ("logged", "f4"),
        ("seconds", "f4"),
        ("views", "i4"),
        # The weight. Each visitor has a weight of 1 for a page, divided among their timed views of it.
        ("votes", "f4"),
        # Unix seconds.
        ("last_at", "f8"),
    ]
)
_DAY_SECONDS = 86_400


@dataclass(frozen=True)
class DwellSummary:
    """The field names are stored, as keys in `LogStatistics.logged` and `LogStatistics.prepared`."""

    count: int = 0
    mean: float | None = None
    # The standard deviation.
    deviation: float | None = None
    median: float | None = None


def count_dwell_times(sessions: Sessions, raw_seconds: FloatArray) -> DwellCounts:
    """Return one row for each view in `sessions`. `raw_seconds` has its dwell time before preprocessing."""
    rows = np.zeros(len(raw_seconds), DWELL_COUNTS_DTYPE)
    rows["page"], rows["logged"], rows["seconds"] = sessions.page, raw_seconds, sessions.seconds
    rows["views"], rows["last_at"] = 1, sessions.timestamp
    is_timed = ~np.isnan(sessions.seconds)
    visitor_numbers = np.cumsum(find_run_starts(sessions.visitor))
    visitor_page_keys = visitor_numbers * (sessions.page.max(initial=0) + 1) + sessions.page
    _, inverse, view_counts = np.unique(visitor_page_keys[is_timed], return_inverse=True, return_counts=True)
    rows["votes"][is_timed] = 1 / view_counts[inverse]
    return rows


def aggregate_counts(rows: DwellCounts) -> DwellCounts:
    """Group `rows` by page and whole seconds of dwell time. `last_at` is rounded down to a day."""
    rounded_seconds = [np.nan_to_num(np.rint(rows[name]), nan=-1) for name in ("logged", "seconds")]
    keys, inverse = np.unique(np.column_stack([rows["page"], *rounded_seconds]), axis=0, return_inverse=True)
    totals = np.zeros(len(keys), DWELL_COUNTS_DTYPE)
    totals["page"], totals["logged"], totals["seconds"] = np.where(keys < 0, np.nan, keys).T
    for name in ("views", "votes"):
        totals[name] = np.bincount(inverse, rows[name])
    np.maximum.at(totals["last_at"], inverse, rows["last_at"] // _DAY_SECONDS * _DAY_SECONDS)
    return totals


def summarize_column(rows: DwellCounts, column: str) -> DwellSummary:
    """Summarize the known dwell times in `column`, weighted by views."""
    is_timed = ~np.isnan(rows[column])
    seconds, weights = rows[column][is_timed].astype(float), rows["views"][is_timed]
    if not len(seconds):
        return DwellSummary()
    mean = np.average(seconds, weights=weights)
    deviation = np.sqrt(np.average((seconds - mean) ** 2, weights=weights))
    order = np.argsort(seconds)
    cumulative_views = np.cumsum(weights[order])
    view_count = int(cumulative_views[-1])
    median_indexes = np.searchsorted(cumulative_views, [(view_count + 1) // 2, view_count // 2 + 1])
    return DwellSummary(
        view_count, float(mean), float(deviation), float(seconds[order[median_indexes]].mean())
    )


def compute_histogram(rows: DwellCounts) -> list[int]:
    """Count views by whole seconds of raw dwell time, up to the session timeout."""
    is_included = rows["logged"] <= SESSION_TIMEOUT_SECONDS
    counts = np.bincount(np.rint(rows["logged"][is_included]).astype(np.int64), rows["views"][is_included])
    return counts.astype(np.int64).tolist()


def compute_time_by_frequency(rows: DwellCounts, limit: int) -> list[tuple[int, float]]:
    """Return (view count, mean dwell time) for up to `limit` timed pages, evenly spaced by rank."""
    _, page_indexes = np.unique(rows["page"], return_inverse=True)
    timed_views = np.where(np.isnan(rows["seconds"]), 0, rows["views"])
    view_counts, timed_counts = (
        np.bincount(page_indexes, rows["views"]),
        np.bincount(page_indexes, timed_views),
    )
    total_seconds = np.bincount(page_indexes, np.nan_to_num(rows["seconds"]) * timed_views)
    ranked = np.flatnonzero(timed_counts)[np.argsort(-view_counts[timed_counts > 0], kind="stable")]
    sample = ranked[np.linspace(0, len(ranked) - 1, min(limit, len(ranked))).round().astype(int)]
    return [
        (int(view_counts[index]), round(float(total_seconds[index] / timed_counts[index]), 1))
        for index in sample
    ]


def find_most_viewed(
    rows: DwellCounts, group_by_page: IntArray, limit: int
) -> Iterator[tuple[int, DwellCounts]]:
    """Yield the `limit` most viewed groups of pages, each with its rows."""
    groups = group_by_page[rows["page"]]
    view_counts = np.bincount(groups, rows["views"])
    order = np.argsort(groups)
    offsets = np.searchsorted(groups[order], np.arange(len(view_counts) + 1))
    for group in np.argsort(-view_counts, kind="stable")[: min(limit, np.count_nonzero(view_counts))]:
        yield int(group), rows[order[offsets[group] : offsets[group + 1]]]
