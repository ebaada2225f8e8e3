"""Store and load the dwell times from access logs, by page.

Ranking uses them as a weak prior. They have no topic, so they never move a page.
"""

import io
from dataclasses import astuple, dataclass

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from tracker import keys
from tracker.access_logs.models import LogDwellTimes

# The .npz keys in `LogDwellTimes.by_page`, in the order of the fields of `PageTimes`.
_STORED_KEYS = ("page", "readers", "seconds", "last_at")


@dataclass(frozen=True)
class PageTimes:
    page: IntArray
    # The number of visitors with a timed view.
    visitor_count: FloatArray
    # The geometric mean of the dwell times, each clipped to 1–300 s. Each visitor has a weight of 1.
    seconds: FloatArray
    # Unix milliseconds.
    last_at: IntArray


def load_page_times() -> PageTimes:
    data = LogDwellTimes.objects.values_list("by_page", flat=True).first()
    if not data:
        return PageTimes(np.zeros(0, np.int64), np.zeros(0), np.zeros(0), np.zeros(0, np.int64))
    arrays = np.load(io.BytesIO(data), allow_pickle=False)
    return PageTimes(*(arrays[key] for key in _STORED_KEYS))


def publish_page_times(times: PageTimes) -> None:
    buffer = io.BytesIO()
    np.savez(buffer, **dict(zip(_STORED_KEYS, astuple(times), strict=True)))
    data = buffer.getvalue()
    LogDwellTimes.objects.update(by_page=data, stamp=keys.hash_to_int(data.hex()))
