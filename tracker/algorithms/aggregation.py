"""Group visits by page, subject and visitor. A subject is a topic ID, a query key, or 0.

`clustering.algorithms.dwell_scoring` turns the resulting dwell times into feedback scores.
"""

from dataclasses import dataclass

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from tracker.algorithms.sessions import PACE_STEPS_PER_DOUBLING, Signal

# The dwell time assigned to a visitor who pressed "Wrong topic", however long they stayed.
WRONG_TOPIC_DWELL_MS = 1000
# The column indexes of an array of visits.
COLUMN_COUNT = 10
PAGE, SUBJECT, VISITOR, DWELL_MS, POSITION, OPENED_AT, WRONG_TOPIC, WEIGHT, FLAGS, PACE = range(COLUMN_COUNT)
# The value of WEIGHT for a weight of 1.
WEIGHT_SCALE = 1_000_000
# FLAGS has the bits of `Signal`, and this one.
NEW_COOKIE_FLAG = 128
# The fields of `VisitorTotals` that `VisitAggregate` sums with the visitor's weight.
WEIGHTED_FIELDS = ("new_cookie_weight", "last_click", "quick_return", "search_end", "log_pace")


@dataclass(frozen=True)
class VisitorTotals:
    """One row for each (page, subject, visitor)."""

    page: IntArray
    subject: IntArray
    visitor: IntArray
    total_ms: IntArray
    longest_ms: IntArray
    # The result position of the longest visit.
    position: IntArray
    last_at: IntArray
    weight: FloatArray
    # Those of the longest visit.
    flags: IntArray
    pace: IntArray

    def list_weighted_columns(self) -> list[FloatArray]:
        """Return a column for each of `WEIGHTED_FIELDS`, multiplied by `weight`."""
        flags = (NEW_COOKIE_FLAG, Signal.LAST_CLICK, Signal.QUICK_RETURN, Signal.SEARCH_END)
        columns = [self.weight * (self.flags & int(flag) > 0) for flag in flags]
        return [*columns, self.weight * self.pace / PACE_STEPS_PER_DOUBLING]


def aggregate_by_visitor(visits: IntArray) -> VisitorTotals:
    """Return the totals of `visits`, sorted by page, subject and visitor whatever the input order."""
    page, subject, visitor, dwell_ms, position, opened_at, wrong_topic, weight, flags, pace = visits.T
    order = np.lexsort((visitor, subject, page))
    page, subject, visitor, dwell_ms = page[order], subject[order], visitor[order], dwell_ms[order]
    is_start = np.ones(len(order), dtype=bool)
    is_start[1:] = (page[1:] != page[:-1]) | (subject[1:] != subject[:-1]) | (visitor[1:] != visitor[:-1])
    starts = np.flatnonzero(is_start)

    def select_maximum(column: IntArray) -> IntArray:
        return np.maximum.reduceat(column[order], starts)

    is_wrong_topic = select_maximum(wrong_topic) > 0
    # Pack them into one integer, so that the maximum dwell time also selects its position and flags.
    packed_maximum = np.maximum.reduceat(dwell_ms << 32 | (position << 8 | flags)[order], starts)
    longest_ms, remainder = np.divmod(packed_maximum, 1 << 32)
    position, flags = np.divmod(remainder, 1 << 8)
    return VisitorTotals(
        page=page[starts],
        subject=subject[starts],
        visitor=visitor[starts],
        total_ms=np.where(is_wrong_topic, WRONG_TOPIC_DWELL_MS, np.add.reduceat(dwell_ms, starts)),
        longest_ms=np.where(is_wrong_topic, WRONG_TOPIC_DWELL_MS, longest_ms),
        position=position,
        last_at=select_maximum(opened_at),
        weight=select_maximum(weight) / WEIGHT_SCALE,
        flags=flags,
        pace=select_maximum(pace),
    )


def get_dwell_bucket(dwell_ms: IntArray) -> IntArray:
    """Return logarithmic bucket indexes: three for each doubling of `dwell_ms`, starting at one second."""
    return np.floor(3 * np.log2(np.maximum(dwell_ms, 1000) / 1000)).astype(np.int64)
