"""Turn logged searches into ranking statistics in memory, as if the site had recorded them."""

from collections import defaultdict
from collections.abc import Iterator
from statistics import fmean

import numpy as np

from geniusfilter.evaluation.search_log import LoggedSearch
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from tracker import feedback, keys
from tracker.algorithms import aggregation, sessions
from tracker.algorithms.sessions import Event

# A log has no timestamps. After this pause, only the wording decides whether a search continues the last one.
SEARCH_PAUSE_MS = 2 * sessions.MAX_REFORMULATION_GAP_MS


def replay_searches(
    searches: list[LoggedSearch],
    page_ids: dict[str, int],
    reader: IndexReader,
    fixed_seconds: float | None = None,
) -> DwellStatistics:
    """Return the statistics of a site with only `searches`. A click on a URL not in `page_ids` is skipped.

    `fixed_seconds` replaces every dwell time, so that only the clicks and their order carry information.
    """
    events_by_user: dict[str, list[Event]] = defaultdict(list)
    # Indexed by visit ID. The ID 0 marks a search.
    positions = [0]
    for search in searches:
        events, query_key = events_by_user[search.user], keys.compute_query_key(search.query)
        events.append(Event(_get_end_time(events) + SEARCH_PAUSE_MS, query_key, search.query))
        for click in search.clicks:
            if click.url in page_ids and click.seconds is not None:
                visit = (len(positions), page_ids[click.url], round(1000 * (fixed_seconds or click.seconds)))
                events.append(Event(_get_end_time(events), query_key, search.query, *visit))
                positions.append(click.position)
    rows = np.array(list(_iter_visit_rows(list(events_by_user.values()), positions)), dtype=np.int64)
    visits = feedback.build_feedback_by_kind(rows.reshape(-1, feedback.SCAN_COLUMN_COUNT), aggregates={})
    texts = {keys.compute_query_key(search.query): search.query for search in searches}
    return DwellStatistics.from_feedback(
        visits, lambda query_keys: {key: texts[key] for key in query_keys}, reader
    )


def _get_end_time(events: list[Event]) -> int:
    return events[-1].at + (events[-1].dwell_ms or 0) if events else 0


def _iter_visit_rows(events_by_user: list[list[Event]], positions: list[int]) -> Iterator[tuple[int, ...]]:
    """Yield the rows for `build_feedback_by_kind`. Each visit has full weight, and has not decayed."""
    now_ms = keys.get_time_ms()
    dwell_times = [[event.dwell_ms or 0 for event in events if event.visit_id] for events in events_by_user]
    site_log_dwell_time = fmean(
        [sessions.compute_log_dwell_time(ms) for row in dwell_times for ms in row] or [0]
    )
    for visitor_key, events in enumerate(events_by_user):
        signals_by_visit = sessions.derive_signals(events)
        pace = sessions.estimate_pace(dwell_times[visitor_key], site_log_dwell_time)
        for event in events:
            if signals := signals_by_visit.get(event.visit_id):
                yield (
                    *(event.page_id, feedback.NO_TOPIC, visitor_key, event.dwell_ms or 0),
                    *(positions[event.visit_id], now_ms, 0, aggregation.WEIGHT_SCALE, signals.signals, pace),
                    *(event.query_key, signals.first_query_key, 0, 1),
                )
