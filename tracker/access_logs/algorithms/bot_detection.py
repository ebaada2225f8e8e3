"""Detect bots with a browser's user agent by their request intervals (Hofgesang 2006, section 3.2)."""

import numpy as np

from clustering.algorithms.types import BoolArray, FloatArray, IntArray
from tracker.access_logs.algorithms.sessionization import Sessions, find_run_starts

# People also click quickly or regularly a few times in a row.
MIN_VIEWS = 10
# A session is fast if at least MIN_FAST_RATIO of its intervals are this short.
MAX_FAST_INTERVAL_SECONDS = 1
MIN_FAST_RATIO = 0.75
# Intervals are periodic up to this coefficient of variation.
MAX_PERIODIC_VARIATION = 0.1
# Most logs have whole seconds, and rounding alone gives periodic intervals this standard deviation.
ROUNDING_DEVIATION_SECONDS = 0.5


def detect_bot_views(sessions: Sessions) -> BoolArray:
    """Return the mask of the views in fast sessions, in periodic sessions, and by periodic visitors."""
    visitor_indexes = np.cumsum(find_run_starts(sessions.visitor)) - 1
    return (
        _detect_fast_groups(sessions.session, sessions.timestamp)
        | _detect_periodic_groups(sessions.session, sessions.timestamp)
        | _detect_periodic_groups(visitor_indexes, sessions.timestamp)
    )


def _detect_fast_groups(groups: IntArray, timestamps: FloatArray) -> BoolArray:
    interval_groups, intervals, counts = _compute_intervals(groups, timestamps)
    fast_counts = np.bincount(interval_groups, intervals <= MAX_FAST_INTERVAL_SECONDS, len(counts))
    return ((fast_counts >= MIN_FAST_RATIO * counts) & (counts + 1 >= MIN_VIEWS))[groups]


def _detect_periodic_groups(groups: IntArray, timestamps: FloatArray) -> BoolArray:
    interval_groups, intervals, counts = _compute_intervals(groups, timestamps)
    means = np.bincount(interval_groups, intervals, len(counts)) / np.maximum(counts, 1)
    squared_errors = (intervals - means[interval_groups]) ** 2
    variances = np.bincount(interval_groups, squared_errors, len(counts)) / np.maximum(counts, 1)
    is_periodic = np.sqrt(variances) <= np.maximum(MAX_PERIODIC_VARIATION * means, ROUNDING_DEVIATION_SECONDS)
    return (is_periodic & (counts + 1 >= MIN_VIEWS))[groups]


def _compute_intervals(groups: IntArray, timestamps: FloatArray) -> tuple[IntArray, FloatArray, IntArray]:
    """Return the group and length of each interval, and the number of intervals in each group."""
    is_same_group = groups[1:] == groups[:-1]
    return groups[1:][is_same_group], np.diff(timestamps)[is_same_group], np.bincount(groups) - 1
