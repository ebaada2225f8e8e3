from datetime import timedelta

import pytest

from tests.support.factories import make_page
from tests.tracker.helpers import make_visitor_request, simulate_visit
from tracker import feedback, keys, retention, rollup, visits
from tracker.bulk_visits import ImportedVisit, store_visits
from tracker.models import Visit
from tracker.searches import record_search


@pytest.fixture
def pages(db):
    return [make_page(f"Page {index}") for index in range(4)]


def list_signals(pages):
    """Return (page index, query key, signal names) for each row of query feedback."""
    rows, page_ids = feedback.load_feedback_for_pages()[2], [page.pk for page in pages]
    names = ("last_click", "quick_return", "search_end", "reformulation")
    return sorted(
        (page_ids.index(page_id), subject, [name for name in names if getattr(rows, name)[row] == 1])
        for row, (page_id, subject) in enumerate(zip(rows.page.tolist(), rows.subject.tolist(), strict=True))
    )


# (query, page index, seconds)
CLICKS = [
    ("cheap flights", 0, 3),
    ("cheap flights", 1, 4),
    ("flights on offer", 2, 60),
    ("opening hours", 3, 5),
]
FIRST, SECOND, THIRD = map(keys.compute_query_key, ["cheap flights", "flights on offer", "opening hours"])
EXPECTED_SIGNALS = sorted(
    [
        (0, FIRST, ["quick_return"]),
        (1, FIRST, ["last_click", "quick_return"]),
        (2, SECOND, ["last_click", "search_end"]),
        (2, FIRST, ["last_click", "search_end", "reformulation"]),
        (3, THIRD, ["last_click", "search_end"]),
    ]
)


def test_signals_of_recorded_visits_follow_the_session_and_survive_expiry(pages, clock):
    visitor_request = make_visitor_request()
    for query, index, seconds in CLICKS:
        clock.add_seconds(300 if index == 3 else 2)
        record_search(visitor_request, query, 4)
        simulate_visit(clock, visitor_request, pages[index], seconds, query=query)
        rollup.process_pending_events()
    assert list_signals(pages) == EXPECTED_SIGNALS
    clock.add_seconds(2 * 86_400)
    assert retention.expire_events(timedelta(days=1))["visits"] == 4
    assert list_signals(pages) == EXPECTED_SIGNALS


def test_imported_visits_without_times_have_the_signals_of_their_order(pages):
    store_visits(
        ImportedVisit(pages[index].pk, "a", seconds, query=query) for query, index, seconds in CLICKS
    )
    assert list_signals(pages) == EXPECTED_SIGNALS


@pytest.mark.parametrize(("pause_seconds", "is_credited"), [(20, True), (600, False)])
def test_a_prompt_reformulation_in_other_words_credits_a_query_without_results(
    pages, clock, pause_seconds, is_credited
):
    visitor_request = make_visitor_request()
    record_search(visitor_request, "automobile", 0)
    clock.add_seconds(pause_seconds)
    record_search(visitor_request, "car", 4)
    simulate_visit(clock, visitor_request, pages[0], 40, query="car")
    rollup.process_pending_events()
    assert (
        keys.compute_query_key("automobile") in feedback.load_feedback_for_pages()[2].subject
    ) == is_credited


def test_a_changed_signal_invalidates_the_cached_feedback_of_its_page(pages, clock):
    visitor_request = make_visitor_request()
    simulate_visit(clock, visitor_request, pages[0], 3, query="car")
    rollup.process_pending_events()
    since_us = feedback.get_cache_version().reported_at + 1
    record_search(visitor_request, "car hire", 4)
    rollup.process_pending_events()
    assert feedback.find_changed_pages(since_us) == [pages[0].pk]


def test_pace_compares_a_visitor_with_the_site_and_survives_expiry(pages, clock):
    store_visits(
        ImportedVisit(pages[index].pk, name, seconds)
        for index, name, seconds in [(0, "fast", 5), (1, "slow", 80)] * 20 + [(2, "once", 80)]
    )
    for _ in range(2):
        rows = feedback.load_page_feedback()
        assert rows.pace[rows.page.argsort()].tolist() == pytest.approx([1 / 3, 3, 1], rel=0.15)
        clock.add_seconds(2 * 86_400)
        retention.expire_events(timedelta(days=1))


def test_opening_the_same_link_again_continues_the_visit_until_it_times_out(page, clock):
    visitor_request = make_visitor_request()
    token = simulate_visit(clock, visitor_request, page, 3000, query="q", position=1)
    clock.add_seconds(1700)
    assert visits.open_visit(visitor_request, page.pk, query="q", position=1) == token
    assert visits.open_visit(visitor_request, page.pk, query="other", position=1) != token
    assert visits.open_visit(make_visitor_request(), page.pk, query="q", position=1) != token
    clock.add_seconds(200)
    assert visits.open_visit(visitor_request, page.pk, query="q", position=1) != token
    assert Visit.objects.count() == 4
