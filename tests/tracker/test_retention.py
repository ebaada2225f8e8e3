import random
from datetime import timedelta

import pytest

from clustering.models import Page
from geniusfilter.jobs.registry import get_tasks
from geniusfilter.models import SiteSettings
from geniusfilter.utils.progress import discard_progress
from tests.tracker.helpers import HISTOGRAM_EDGES, make_visitor_request, simulate_visit
from tracker import experiments, feedback, keys, retention, rollup, statistics, visitors, visits
from tracker.bulk_visits import ImportedVisit, store_visits
from tracker.models import QueryTotal, Search, Visit
from tracker.searches import record_search

DAY = 86_400
WEEK = timedelta(days=7)


def load_all_feedback():
    return feedback.load_topic_feedback(), feedback.load_page_feedback(), feedback.load_query_feedback()


def test_erasing_removes_one_visitor_and_their_queries(page, topic, clock):
    erased, other = make_visitor_request(), make_visitor_request()
    for visitor_request, query in ((erased, "private matter"), (erased, "q"), (other, "q")):
        record_search(visitor_request, query, 1)
        token = simulate_visit(
            clock, visitor_request, page, 3 if visitor_request is erased else 7, topic, query
        )
    rollup.process_pending_events()
    assert len(statistics.get_failed_searches()) == 2
    record_search(erased, "not counted yet", 0)
    assert retention.delete_visitor_data(visitors.get_visitor_id(erased)) == 5
    assert [rows.total_seconds.tolist() for rows in load_all_feedback()] == [[7]] * 3
    rollup.process_pending_events()
    assert [(row.query, row.searches) for row in statistics.get_failed_searches()] == [("q", 1)]
    assert Visit.objects.get().pk == visits.parse_visit_token(token)
    assert retention.delete_visitor_data(None) == 0


def test_expired_visits_still_count_anonymously(page, topic, clock):
    rng = random.Random(0)
    store_visits(
        ImportedVisit(
            page.pk, f"v{rng.randrange(200)}", rng.lognormvariate(3, 1), topic.pk, "q", rng.randint(1, 3)
        )
        for _ in range(290)
    )
    before, histogram = load_all_feedback(), statistics.get_dwell_histogram(HISTOGRAM_EDGES)
    clock.add_seconds(8 * DAY)
    assert retention.expire_events(WEEK)["visits"] == 290
    assert not Visit.objects.exists() and statistics.get_dwell_histogram(HISTOGRAM_EDGES) == histogram
    for old, new in zip(before, load_all_feedback(), strict=True):
        assert (new.visitor < 0).all() and len(new) < len(old) and set(new.topic) == set(old.topic)
        assert new.total_seconds @ new.visitor_count == pytest.approx(old.total_seconds.sum())
        assert sorted(new.longest_seconds.repeat(new.visitor_count)) == pytest.approx(
            sorted(old.longest_seconds), rel=0.26, abs=1
        )
    assert load_all_feedback()[2].position @ load_all_feedback()[2].visitor_count == before[2].position.sum()


def test_returning_visitor_counts_once_after_expiry(page, topic, clock):
    visitor_request = make_visitor_request()
    for _ in range(20):
        simulate_visit(clock, visitor_request, page, 2, topic, "q")
        clock.add_seconds(DAY)
        retention.expire_events(WEEK)
    clock.add_seconds(8 * DAY)
    retention.expire_events(WEEK)
    assert [rows.visitor_count.sum() for rows in load_all_feedback()] == [1, 1, 1]


def test_expired_feedback_on_an_earlier_text_stays_excluded(page, clock):
    for visitor_count in (3, 1):
        Page.objects.update_with_revision(rewritten_at=keys.from_ms(clock.ms))
        assert len(feedback.load_page_feedback()) == 0
        for _ in range(visitor_count):
            simulate_visit(clock, make_visitor_request(), page, 5)
        clock.add_seconds(8 * DAY)
        retention.expire_events(WEEK)
        assert feedback.load_page_feedback().visitor_count.sum() == visitor_count


def test_task_expires_queries_after_the_retention_and_keeps_totals(page, clock):
    SiteSettings.objects.update(retention_days=3)
    experiment = experiments.start_experiment()
    for query in ("old", "new"):
        clock.add_seconds(2 * DAY)
        record_search(make_visitor_request(), query, 0)
    clock.add_seconds(2 * DAY)
    assert get_tasks()["expire_visits"].function(discard_progress) == {"visits": 0, "searches": 1}
    assert Search.objects.get().query == QueryTotal.objects.get().query == "new"
    assert sum(day.searches for day in statistics.get_daily_counts()) == 2
    assert (
        experiments.compare_experiment_arms(experiment).learning.searches
        + experiments.compare_experiment_arms(experiment).text_only.searches
        == 2
    )


def test_importing_again_after_expiry_adds_nothing(page, clock):
    imported_visits = [
        ImportedVisit(page.pk, "a", 5),
        ImportedVisit(page.pk, "b", 5, at=keys.from_ms(clock.ms)),
    ]
    store_visits(imported_visits)
    clock.add_seconds(8 * DAY)
    retention.expire_events(WEEK)
    assert store_visits(imported_visits) == 0


def test_weights_survive_expiry(page, topic, clock):
    for ip_address in ["192.0.2.1"] + ["192.0.2.2"] * 4 + ["192.0.2.3"] * 12:
        simulate_visit(clock, make_visitor_request(ip_address), page, 60, topic, "q")
    for _ in range(2):
        for rows in load_all_feedback():
            assert (rows.visitor_count.sum(), rows.weight.sum(), rows.new_cookie_weight.sum()) == (5, 2, 2)
        clock.add_seconds(8 * DAY)
        retention.expire_events(WEEK)
    assert not Visit.objects.exists()
