"""Aggregate the dwell times of access logs by URL, and publish them by page for ranking."""

import numpy as np

from clustering.algorithms.types import BoolArray
from clustering.models import Page, TextPeriod
from geniusfilter.analytics.url_matching import NO_PAGE, match_page_ids
from tracker import keys
from tracker.access_logs import page_times, url_table
from tracker.access_logs.models import LogDwellTimes
from tracker.access_logs.url_table import UrlTable

_MIN_SECONDS, _MAX_SECONDS = 1, 300
# The field names are stored, in `LogDwellTimes.by_address`. `votes` is the weight of `DWELL_COUNTS_DTYPE`,
# and `log_seconds` is the weighted sum of the logarithms of the dwell times.
_TOTALS_DTYPE = np.dtype([("page", "i8"), ("votes", "f8"), ("log_seconds", "f8"), ("last_at", "f8")])


def store_url_times(counts: UrlTable) -> None:
    """Store the totals by URL of `counts`, whose rows have `DWELL_COUNTS_DTYPE`, and publish them."""
    timed_rows = counts.rows[counts.rows["votes"] > 0]
    totals = np.zeros(len(timed_rows), _TOTALS_DTYPE)
    for name in ("page", "votes", "last_at"):
        totals[name] = timed_rows[name]
    totals["log_seconds"] = timed_rows["votes"] * np.log(
        timed_rows["seconds"].clip(_MIN_SECONDS, _MAX_SECONDS)
    )
    LogDwellTimes.objects.update(by_address=url_table.pack_table(UrlTable(_sum_by_page(totals), counts.urls)))
    refresh_page_times()


def refresh_page_times() -> None:
    """Match the stored URLs to pages. Call this when pages change: a page may be added after its log."""
    data = LogDwellTimes.objects.values_list("by_address", flat=True).first()
    if not data:
        return
    rows, urls = url_table.unpack_table(data)
    rows["page"] = match_page_ids(urls)[rows["page"]]
    totals = _sum_by_page(rows[rows["page"] != NO_PAGE])
    totals = totals[_find_current_rows(totals)]
    page_times.publish_page_times(
        page_times.PageTimes(
            page=totals["page"],
            visitor_count=totals["votes"].round(),
            seconds=np.exp(totals["log_seconds"] / totals["votes"]),
            last_at=(totals["last_at"] * 1000).astype(np.int64),
        )
    )


def _find_current_rows(totals: np.ndarray) -> BoolArray:
    """Return the mask of the pages last viewed after their latest rewrite, or in a restored text period."""
    page_ids, last_view_ms = totals["page"].tolist(), totals["last_at"] * 1000
    rewrite_times = dict(Page.objects.exclude(rewritten_at=None).values_list("id", "rewritten_at"))
    rewrite_ms = [keys.to_ms(time) if (time := rewrite_times.get(page_id)) else 0 for page_id in page_ids]
    is_current = last_view_ms >= rewrite_ms
    restored_periods = TextPeriod.objects.filter(is_restored=True).values_list("page", "start_ms", "end_ms")
    indexes = {page_id: index for index, page_id in enumerate(page_ids)}
    for page_id, start_ms, end_ms in restored_periods:
        if (index := indexes.get(page_id)) is not None:
            is_current[index] |= start_ms <= last_view_ms[index] < end_ms
    return is_current


def _sum_by_page(rows: np.ndarray) -> np.ndarray:
    pages, inverse = np.unique(rows["page"], return_inverse=True)
    totals = np.zeros(len(pages), _TOTALS_DTYPE)
    totals["page"] = pages
    for name in ("votes", "log_seconds"):
        totals[name] = np.bincount(inverse, rows[name])
    np.maximum.at(totals["last_at"], inverse, rows["last_at"])
    return totals
