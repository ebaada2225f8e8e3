"""Record searches, for the report of failed searches and for experiments."""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from django.db.models import Max
from django.http import HttpRequest

from tracker import counters, experiments, keys, rollup, sql
from tracker.models import Experiment, Search, VisitorEvent
from tracker.visitors import accept_event

# A visitor who repeats a query within this time, by paging or going back, makes no new search.
DEDUPLICATION_WINDOW_MS = 30 * 60_000


class _SearchRow(NamedTuple):
    """The columns of `Search`."""

    visitor_key: int
    at: int
    query: str
    query_key: int
    outcome: int
    trial_id: int | None
    text_only: bool
    cookie: int = VisitorEvent.Cookie.OLD.value
    simulated: bool = False
    counted: bool = False


# Raw SQL: `exists` and `create` with the ORM about double the CPU time of a cached search.
_INSERT_UNLESS_RECENT_SQL = (
    f"INSERT INTO tracker_search ({','.join(_SearchRow._fields)}) "
    f"SELECT {','.join(['%s'] * len(_SearchRow._fields))} "
    "WHERE NOT EXISTS (SELECT 1 FROM tracker_search WHERE visitor_key = %s AND at > %s AND query_key = %s)"
)


@dataclass(frozen=True)
class SimulatedSearch:
    visitor: str
    query: str
    outcome: Search.Outcome
    at: datetime


def record_search(request: HttpRequest, query: str, result_count: int) -> None:
    """Store a search, unless `query` is blank, the client is untracked, or it repeats a recent one."""
    query_key = keys.compute_query_key(query)
    visitor = accept_event(request, Search) if query_key else None
    if visitor is None:
        return
    outcome = Search.Outcome.NO_CLICKS if result_count else Search.Outcome.NO_RESULTS
    experiment = experiments.get_running_experiment()
    row = _build_row(visitor.visitor_id, query, outcome, keys.get_time_ms(), experiment)
    row = row._replace(cookie=visitor.cookie_status.value)
    sql.execute_sql(
        _INSERT_UNLESS_RECENT_SQL, [*row, row.visitor_key, row.at - DEDUPLICATION_WINDOW_MS, query_key]
    )


def find_recent_search(visitor_key: int, query_key: int) -> int | None:
    """Return the ID of the visitor's latest search for the query within the deduplication window."""
    window_start_ms = keys.get_time_ms() - DEDUPLICATION_WINDOW_MS
    searches = Search.objects.filter(visitor_key=visitor_key, query_key=query_key, at__gt=window_start_ms)
    return searches.aggregate(max_id=Max("id"))["max_id"]


def store_simulated_searches(searches: Iterable[SimulatedSearch]) -> None:
    """Store `searches` for the demo or a benchmark. Those since the running experiment began join it."""
    experiment = experiments.get_running_experiment()
    rows = (
        _build_row(search.visitor, search.query, search.outcome, keys.to_ms(search.at), experiment)
        for search in searches
    )
    sql.insert_rows(Search, _SearchRow._fields, (row._replace(simulated=True) for row in rows))
    counters.CounterDeltas({(counters.SIMULATED_EVENTS, 0): 1}).save()
    rollup.process_pending_events()


def _build_row(
    visitor_id: str, query: str, outcome: Search.Outcome, searched_at: int, experiment: Experiment | None
) -> _SearchRow:
    if experiment and searched_at < keys.to_ms(experiment.started_at):
        experiment = None
    return _SearchRow(
        visitor_key=keys.hash_to_int(visitor_id),
        at=searched_at,
        query=keys.normalize_query(query),
        query_key=keys.compute_query_key(query),
        outcome=int(outcome),
        trial_id=experiment.pk if experiment else None,
        text_only=bool(experiment and experiments.is_in_text_arm(experiment, visitor_id)),
    )
