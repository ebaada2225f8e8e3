"""Usage statistics for the admin panel.

They read the totals that `tracker.rollup` maintains, so their cost does not grow with the number of visits.
Call `rollup.process_one_batch` first to include the latest events.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, datetime
from itertools import zip_longest

from django.db.models import F, Max, QuerySet

from tracker import counters, keys, rollup
from tracker.models import QueryTotal, Visit

MAX_REFORMULATIONS = 5000


@dataclass(frozen=True)
class DailyCounts:
    date: date
    searches: int
    # All visits, and the long ones among them.
    opened: int
    reads: int


@dataclass(frozen=True)
class HistogramBin:
    # Seconds. `high` is exclusive, and None in the last bin.
    low: int
    high: int | None
    visits: int


def get_daily_counts(day_count: int = 30) -> list[DailyCounts]:
    """Return the counts of the last `day_count` UTC days, ending with today."""
    first_day = keys.get_time_ms() // keys.DAY_MS - day_count + 1
    searches, visits, long_visits = (
        counters.get_series(name, first_day)
        for name in (counters.SEARCHES, counters.VISITS, counters.LONG_VISITS)
    )
    return [
        DailyCounts(keys.from_ms(day * keys.DAY_MS).date(), searches[day], visits[day], long_visits[day])
        for day in range(first_day, first_day + day_count)
    ]


def get_last_report_time() -> datetime | None:
    """Return the time of the latest report from a browser. Imported visits have none."""
    reported_at_us = Visit.objects.aggregate(latest=Max("reported_at"))["latest"]
    return keys.from_ms(reported_at_us // 1000) if reported_at_us else None


def has_simulated_data() -> bool:
    return counters.get_series(counters.SIMULATED_EVENTS).total() > 0


def get_dwell_histogram(edges: Sequence[int]) -> list[HistogramBin]:
    """Count all timed visits, including expired ones.

    `edges` are the bins' lower bounds, in whole seconds up to `counters.MAX_DWELL_SLOT`.
    """
    counts = counters.get_series(counters.DWELL_SECONDS)
    return [
        HistogramBin(low, high, sum(counts[slot] for slot in range(low, high or counters.MAX_DWELL_SLOT + 1)))
        for low, high in zip_longest(edges, edges[1:])
    ]


def get_failed_searches(kind: str = "failed") -> QuerySet[QueryTotal]:
    """Return the failed queries that are not dismissed, most failures first. Counting the result is slow.

    `kind` is "failed" for any failure, or a key of `rollup.FAILURE_OUTCOMES`.
    """
    totals = QueryTotal.objects.filter(**{f"{kind}__gt": 0})
    return totals.filter(failed__gt=F("dismissed")).order_by(f"-{kind}", "pk")


def dismiss_failed_search(*queries: str) -> None:
    """Hide `queries` from `get_failed_searches` until they fail again."""
    rollup.process_one_batch()
    query_keys = [query_key for query in queries for query_key in keys.list_query_keys(query)]
    QueryTotal.objects.filter(pk__in=query_keys).update(dismissed=F("failed"))


def list_reformulations() -> list[tuple[str, str, int, float]]:
    """Return (first query, query, visitor key, weight) of long visits after reformulations, latest first."""
    visits = Visit.objects.filter(first_query_key__gt=0, weight__gt=0).order_by("-id")
    return list(visits.values_list("first_query", "query", "visitor_key", "weight")[:MAX_REFORMULATIONS])
