import random
from datetime import timedelta

import pytest
from django.utils import timezone

from tests.tracker.helpers import HISTOGRAM_EDGES, make_visitor_request, simulate_visit
from tracker import experiments, keys, rollup, statistics, visitors, visits
from tracker.algorithms.experiment_statistics import Arm
from tracker.bulk_visits import ImportedVisit, store_visits
from tracker.models import Search, Visit
from tracker.searches import record_search


def count_totals():
    rollup.process_pending_events()
    days = statistics.get_daily_counts()
    return tuple(sum(getattr(day, name) for day in days) for name in ("searches", "opened", "reads"))


def compute_histogram():
    rollup.process_pending_events()
    return {
        histogram_bin.low: histogram_bin.visits
        for histogram_bin in statistics.get_dwell_histogram(HISTOGRAM_EDGES)
        if histogram_bin.visits
    }


def list_failures(kind="failed"):
    rollup.process_pending_events()
    return [(row.query, row.searches, getattr(row, kind)) for row in statistics.get_failed_searches(kind)]


def test_getters_do_not_process_pending_events(db):
    experiment = experiments.start_experiment()
    record_search(make_visitor_request(), "wifi", 0)
    statistics.get_daily_counts()
    statistics.get_dwell_histogram(HISTOGRAM_EDGES)
    list(statistics.get_failed_searches())
    experiments.get_results([experiment])
    assert rollup.has_pending_events()


def test_empty_site(db):
    assert count_totals() == (0, 0, 0) and compute_histogram() == {} and list_failures() == []
    assert statistics.get_last_report_time() is None and not statistics.has_simulated_data()


def test_statistics_follow_a_visit_as_its_dwell_time_grows(page, clock):
    visitor_request = make_visitor_request()
    record_search(visitor_request, "tennis", 3)
    assert (count_totals(), list_failures("no_clicks")) == ((1, 0, 0), [("tennis", 1, 1)])
    visit_id = visits.parse_visit_token(simulate_visit(clock, visitor_request, page, 5, query="tennis"))
    assert (count_totals(), compute_histogram(), list_failures("abandoned")) == (
        (1, 1, 0),
        {4: 1},
        [("tennis", 1, 1)],
    )
    clock.add_seconds(999)
    visits.report_time(visit_id, 999_000)
    assert (count_totals(), compute_histogram(), list_failures()) == ((1, 1, 1), {300: 1}, [])
    visits.mark_left_for_original(visit_id)
    assert (count_totals(), compute_histogram(), list_failures()) == ((1, 1, 0), {}, [])
    assert timezone.now() - statistics.get_last_report_time() < timedelta(minutes=5)


def test_imported_visits_count_on_their_own_day(page, clock):
    store_visits([ImportedVisit(page.pk, "a", 20, at=timezone.now() - timedelta(days=2))], simulated=True)
    [day] = [day for day in statistics.get_daily_counts(5) if day.reads]
    assert day.date == (timezone.now() - timedelta(days=2)).date()
    assert statistics.has_simulated_data() and statistics.get_last_report_time() is None


def test_paging_and_going_back_are_one_search(db, clock):
    visitor_request = make_visitor_request()
    for query in ("tennis", "Tennis", " "):
        record_search(visitor_request, query, 3)
    assert count_totals()[0] == 1
    clock.add_seconds(3600)
    record_search(visitor_request, "tennis", 3)
    assert count_totals()[0] == 2


def test_failed_searches_are_grouped_by_query_worst_first(db):
    for query, result_count in [("wifi", 0), ("fees", 4), ("wifi", 0)]:
        record_search(make_visitor_request(), query, result_count)
    assert list_failures() == [("wifi", 2, 2), ("fees", 1, 1)]
    assert list_failures("no_results") == [("wifi", 2, 2)]


def test_dismissed_query_returns_when_it_fails_again(db):
    record_search(make_visitor_request(), "wifi", 0)
    statistics.dismiss_failed_search("WiFi")
    assert list_failures() == []
    record_search(make_visitor_request(), "wifi", 0)
    assert list_failures() == [("wifi", 2, 2)]


@pytest.mark.slow
def test_totals_agree_with_the_rows_whenever_they_are_counted(page, clock):
    rng, visitor_requests, visit_ids = random.Random(0), [make_visitor_request() for _ in range(8)], []
    experiment = experiments.start_experiment()
    for _ in range(150):
        visitor_request, query = rng.choice(visitor_requests), rng.choice("abc")
        clock.add_seconds(rng.choice([20, 2000]))
        record_search(visitor_request, query, 1)
        if rng.random() < 0.6:
            visit_ids.append(
                visits.parse_visit_token(
                    simulate_visit(clock, visitor_request, page, rng.choice([None, 3, 30]), query=query)
                )
            )
        if visit_ids and rng.random() < 0.3:
            visits.report_time(rng.choice(visit_ids), 20_000)
        if rng.random() < 0.2:
            rollup.process_pending_events()
    long_visits = Visit.objects.filter(ms__gte=15_000)
    assert count_totals() == (Search.objects.count(), len(set(visit_ids)), long_visits.count())
    successful_search_ids = {
        *long_visits.values_list("search", flat=True),
        *Visit.objects.filter(ms=None).values_list("search", flat=True),
    }
    assert sum(row[2] for row in list_failures()) == Search.objects.count() - len(successful_search_ids)
    arms = []
    for visitor_id in map(visitors.get_visitor_id, visitor_requests):
        if experiments.is_text_only_visitor(visitor_id):
            searches = Search.objects.filter(visitor_key=keys.hash_to_int(visitor_id)).count()
            arms.append(
                Arm.from_visitor(
                    searches, len(set(long_visits.filter(visitor=visitor_id).values_list("search")))
                )
            )
    assert experiments.compare_experiment_arms(experiment).text_only == Arm(
        *map(sum, zip(*arms, strict=True))
    )
