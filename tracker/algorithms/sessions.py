"""Derive the session signals of Fox et al. (2005) from one visitor's searches and result clicks."""

import math
import re
from collections.abc import Iterator, Sequence
from enum import IntFlag
from functools import lru_cache
from typing import NamedTuple

LONG_DWELL_MS = 15_000
# A longer pause between two events ends the session.
SESSION_TIMEOUT_MS = 30 * 60_000
# After a shorter pause, the next query continues the search even if it has none of the same words.
MAX_REFORMULATION_GAP_MS = 60_000
# A pace is stored as an integer: this many steps double it.
PACE_STEPS_PER_DOUBLING = 4
# Smoothing: each visitor has this many extra visits at the site's typical dwell time.
PRIOR_VISIT_COUNT = 5
DWELL_RANGE_MS = (1000, 300_000)
# A pair of characters in a script that has no spaces, or a word that is long enough not to be a stop word.
_TERM_PATTERN = re.compile(r"(?=([\u0e00-\u0eff\u3040-\u9fff]{2}))|([^\W\u0e00-\u0eff\u3040-\u9fff]{4,})")


class Signal(IntFlag):
    """The values are stored, in `Visit.signals`."""

    # The visitor opened no further result of this query.
    LAST_CLICK = 1
    # The visit was short, and the visitor then opened another result or reformulated the query.
    QUICK_RETURN = 2
    # The visitor did neither, however short the visit was.
    SEARCH_END = 4


class Event(NamedTuple):
    """A search, or a visit to one of its results."""

    # Unix milliseconds. Imported visits without a time all have the same.
    at: int
    query_key: int
    query: str
    # Both are 0 for a search.
    visit_id: int = 0
    page_id: int = 0
    dwell_ms: int | None = None


class VisitSignals(NamedTuple):
    signals: int = 0
    # For a long visit after a reformulation: the first wording, which led to no long visit.
    first_query_key: int = 0
    first_query: str = ""


def derive_signals(events: Sequence[Event]) -> dict[int, VisitSignals]:
    """Return the signals by visit ID. `events` are those of one visitor, in chronological order."""
    signals_by_visit = {}
    for search in _split_searches(events):
        success_index = _find_reformulated_visit(search)
        for index, event in enumerate(search):
            if event.visit_id:
                signals = VisitSignals(_classify_click(event, search, index))
                if success_index and event.query_key == search[success_index].query_key and _is_long(event):
                    signals = VisitSignals(signals.signals, search[0].query_key, search[0].query)
                signals_by_visit[event.visit_id] = signals
    return signals_by_visit


def compute_log_dwell_time(dwell_ms: int) -> float:
    return math.log2(min(max(dwell_ms, DWELL_RANGE_MS[0]), DWELL_RANGE_MS[1]))


def estimate_pace(dwell_times_ms: Sequence[int], site_log_dwell_time: float) -> int:
    """Return the log ratio of a visitor's typical dwell time to the site's, in `PACE_STEPS_PER_DOUBLING`."""
    # One visit cannot tell the visitor's pace from the page's usefulness.
    if len(dwell_times_ms) < 2:
        return 0
    total = sum(compute_log_dwell_time(dwell_ms) - site_log_dwell_time for dwell_ms in dwell_times_ms)
    return round(PACE_STEPS_PER_DOUBLING * total / (len(dwell_times_ms) + PRIOR_VISIT_COUNT))


def _split_searches(events: Sequence[Event]) -> Iterator[Sequence[Event]]:
    """Yield the runs of `events` that serve one information need: a query and its reformulations."""
    start = 0
    for index in range(1, len(events) + 1):
        if index == len(events) or not _is_continued(events[index - 1], events[index]):
            yield events[start:index]
            start = index


def _is_continued(event: Event, following: Event) -> bool:
    gap_ms = following.at - event.at - (event.dwell_ms or 0)
    if gap_ms > SESSION_TIMEOUT_MS:
        return False
    is_prompt = following.at > event.at and gap_ms <= MAX_REFORMULATION_GAP_MS
    if is_prompt or following.query_key == event.query_key:
        return True
    return not _extract_terms(event.query).isdisjoint(_extract_terms(following.query))


@lru_cache(maxsize=4096)
def _extract_terms(query: str) -> set[str]:
    return {bigram or word for bigram, word in _TERM_PATTERN.findall(query.casefold())}


def _find_reformulated_visit(search: Sequence[Event]) -> int:
    """Return the index of the first long visit if it followed a reformulation, or else 0."""
    index = next((index for index, event in enumerate(search) if _is_long(event)), 0)
    return index if search[index].query_key != search[0].query_key else 0


def _classify_click(click: Event, search: Sequence[Event], index: int) -> int:
    # Reloading the results or the page is not a further step.
    later_events = (search[later] for later in range(index + 1, len(search)))
    following = next(
        (
            event
            for event in later_events
            if event.query_key != click.query_key or event.page_id not in (0, click.page_id)
        ),
        None,
    )
    if following is None:
        return Signal.LAST_CLICK + Signal.SEARCH_END
    is_last = following.query_key != click.query_key
    is_short = click.dwell_ms is not None and not _is_long(click)
    return is_last * Signal.LAST_CLICK + is_short * Signal.QUICK_RETURN


def _is_long(event: Event) -> bool:
    return (event.dwell_ms or 0) >= LONG_DWELL_MS
