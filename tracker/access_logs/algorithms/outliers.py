"""Policies for dwell times that are too long or too short to be reading (Hofgesang 2006, table 1)."""

from collections.abc import Callable
from functools import partial

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from tracker.access_logs.algorithms.sessionization import Sessions, find_run_starts

MAX_NORMAL_SECONDS = 300


def _replace_with_session_mean(sessions: Sessions) -> FloatArray:
    """Apply Hofgesang's rule. A session that has only outliers gets the site's median."""
    seconds = sessions.seconds
    is_normal = seconds <= MAX_NORMAL_SECONDS
    counts = np.bincount(sessions.session, is_normal)
    totals = np.bincount(sessions.session, np.where(is_normal, seconds, 0))
    median = np.median(seconds[is_normal]) if is_normal.any() else MAX_NORMAL_SECONDS
    means = np.where(counts > 0, totals / np.maximum(counts, 1), median)
    return np.where(seconds > MAX_NORMAL_SECONDS, means[sessions.session], seconds)


def _replace_with_normal_time(sessions: Sessions) -> FloatArray:
    """Apply Rafter and Smyth's rule. The normal time is the mean of the median visitor's and page's."""
    seconds = sessions.seconds
    is_timed = ~np.isnan(seconds)
    if not is_timed.any():
        return seconds
    normal_seconds = np.mean(
        [
            _compute_median_of_medians(groups[is_timed], seconds[is_timed])
            for groups in (sessions.visitor, sessions.page)
        ]
    )
    return np.where(seconds > 2 * normal_seconds, normal_seconds, seconds)


def _compute_median_of_medians(groups: IntArray, seconds: FloatArray) -> float:
    order = np.lexsort((seconds, groups))
    seconds, first = seconds[order], np.flatnonzero(find_run_starts(groups[order]))
    last = np.append(first[1:], len(order)) - 1
    return float(np.median(seconds[(first + last) // 2] + seconds[(first + last + 1) // 2]) / 2)


def _discard_outside_range(sessions: Sessions, min_seconds: float, max_seconds: float) -> FloatArray:
    """Make the dwell times outside the range unknown. Their views still count."""
    seconds = sessions.seconds
    return np.where((seconds >= min_seconds) & (seconds <= max_seconds), seconds, np.nan)


# By value of `LogSettings.outliers`.
POLICIES: dict[str, Callable[[Sessions], FloatArray]] = {
    "hofgesang": _replace_with_session_mean,
    "claypool": partial(_discard_outside_range, min_seconds=1, max_seconds=20 * 60),
    "rafter": _replace_with_normal_time,
    "farzan": partial(_discard_outside_range, min_seconds=5, max_seconds=10 * 60),
}


def replace_outliers(sessions: Sessions, policy: str) -> Sessions:
    return sessions.replace_dwell_times(POLICIES[policy](sessions))
