"""Keep the session signals of stored visits up to date, so that loading feedback needs no session."""

from collections import defaultdict
from collections.abc import Collection
from statistics import fmean

from tracker import sql
from tracker.algorithms import sessions
from tracker.algorithms.sessions import Event, VisitSignals
from tracker.models import Search, Visit
from tracker.models.events import format_report_time_update

# The site's typical dwell time is that of this many of the latest visits with full weight.
SITE_PACE_SAMPLE_SIZE = 2000
_DERIVED_FIELDS = (*VisitSignals._fields, "pace")


def estimate_site_log_dwell_time() -> float:
    visits = Visit.objects.filter(weight=1, ms__isnull=False).order_by("-id")
    dwell_times = [ms or 0 for ms in visits.values_list("ms", flat=True)[:SITE_PACE_SAMPLE_SIZE]]
    return fmean(map(sessions.compute_log_dwell_time, dwell_times or [sessions.LONG_DWELL_MS]))


def update_signals(visitor_keys: Collection[int], site_log_dwell_time: float) -> None:
    """Derive the signals of every visit of `visitor_keys`, and store those that have changed."""
    events_by_visitor: dict[int, list[Event]] = defaultdict(list)
    stored_values = {}
    visits = Visit.objects.filter(visitor_key__in=visitor_keys)
    for row in visits.values_list(
        "visitor_key", "at", "query_key", "query", "id", "page", "ms", *_DERIVED_FIELDS
    ):
        event = Event._make(row[1 : -len(_DERIVED_FIELDS)])
        events_by_visitor[row[0]].append(event)
        stored_values[event.visit_id] = row[-len(_DERIVED_FIELDS) :]
    searches = Search.objects.filter(visitor_key__in=list(events_by_visitor)).order_by("id")
    for visitor_key, searched_at, query_key, query in searches.values_list(
        "visitor_key", "at", "query_key", "query"
    ):
        events_by_visitor[visitor_key].append(Event(searched_at, query_key, query))

    changed_rows = []
    for events in events_by_visitor.values():
        events.sort(key=lambda event: (event.at, event.visit_id))
        signals_by_visit = sessions.derive_signals([event for event in events if event.query_key])
        dwell_times = [event.dwell_ms for event in events if event.dwell_ms is not None]
        pace = sessions.estimate_pace(dwell_times, site_log_dwell_time)
        for visit_id in (event.visit_id for event in events if event.visit_id):
            values = (*signals_by_visit.get(visit_id, VisitSignals()), pace)
            if values != stored_values[visit_id]:
                changed_rows.append((visit_id, *values))
    sql.update_rows(Visit, _DERIVED_FIELDS, changed_rows, f"reported_at = {format_report_time_update()}")
