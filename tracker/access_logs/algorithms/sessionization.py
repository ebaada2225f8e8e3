"""Split page views into sessions, and derive dwell times (Hofgesang 2006, sections 3 and 4)."""

from dataclasses import dataclass, fields, replace
from typing import Self

import numpy as np

from clustering.algorithms.types import BoolArray, FloatArray, IntArray

SESSION_TIMEOUT_SECONDS = 30 * 60


@dataclass(frozen=True)
class Sessions:
    """One row for each page view, sorted by visitor and then by time."""

    session: IntArray
    visitor: IntArray
    page: IntArray
    # Unix seconds.
    timestamp: FloatArray
    # The dwell time. NaN means unknown.
    seconds: FloatArray
    # The view's index in the arguments of `split_sessions`.
    input_index: IntArray

    @property
    def session_count(self) -> int:
        return int(self.session[-1]) + 1 if len(self.session) else 0

    def select_views(self, mask: BoolArray) -> Self:
        """Return the views in `mask`, with their sessions renumbered consecutively."""
        columns = {field.name: getattr(self, field.name)[mask] for field in fields(self)}
        columns["session"] = np.cumsum(find_run_starts(columns["session"])) - 1
        return type(self)(**columns)

    def replace_dwell_times(self, seconds: FloatArray) -> Self:
        return replace(self, seconds=seconds)


def split_sessions(visitors: IntArray, pages: IntArray, timestamps: FloatArray) -> Sessions:
    """Sessionize views. A dwell time is the interval to the session's next view. The sort is stable."""
    order = np.lexsort((timestamps, visitors))
    visitors, timestamps = visitors[order], timestamps[order]
    is_start = find_run_starts(visitors)
    is_start[1:] |= np.diff(timestamps) > SESSION_TIMEOUT_SECONDS
    seconds = np.full(len(timestamps), np.nan)
    seconds[:-1] = np.where(is_start[1:], np.nan, np.diff(timestamps))
    return Sessions(np.cumsum(is_start) - 1, visitors, pages[order], timestamps, seconds, order)


def subtract_overhead(seconds: FloatArray, server_seconds: FloatArray, network_seconds: float) -> FloatArray:
    return np.maximum(seconds - server_seconds - network_seconds, 0)


def compute_relative_lengths(lengths: FloatArray) -> FloatArray:
    """Return `lengths` divided by their median, clipped to [0.1, 10]. A length of 0 gives NaN."""
    is_known = lengths > 0
    median = np.median(lengths[is_known] if is_known.any() else 1)
    return np.where(is_known, lengths / median, np.nan).clip(0.1, 10)


def find_run_starts(values: IntArray) -> BoolArray:
    """Return the mask of the `values` that differ from their predecessor."""
    is_start = np.ones(len(values), dtype=bool)
    is_start[1:] = values[1:] != values[:-1]
    return is_start
