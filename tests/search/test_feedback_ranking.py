import time
from datetime import timedelta

import pytest
from django.utils import timezone

from geniusfilter.search.explanations import explain_search
from geniusfilter.search.models import Pin
from geniusfilter.search.ranking import statistics_cache
from tests.search.helpers import generate_filler, make_tied_pages, search_ids, simulate_visits
from tests.support.factories import make_page, publish_topics
from tracker import experiments, retention
from tracker.models import Visit


def make_strong_and_weak_match():
    """Return two pages, of which the first has a clearly higher BM25 score for "match"."""
    return make_page("Strong", f"match match match {generate_filler(1, 120)}"), make_page(
        "Weak", f"match {generate_filler(2, 120)}"
    )


def test_long_dwell_times_raise_a_result_and_short_ones_lower_it():
    first, second, third = make_tied_pages(3)
    simulate_visits(first, 3, query="match", position=1)
    simulate_visits(third, 90, query=" Match", position=3)
    assert search_ids("match") == [third.pk, second.pk, first.pk]


def test_one_visitor_counts_once_however_often_and_long_they_stay():
    strong, weak = make_strong_and_weak_match()
    simulate_visits(weak, 3000, visit_count=400, visitor="fan", query="match", position=2)
    simulate_visits(strong, 1, visit_count=400, visitor="fan", query="match", position=1)
    assert search_ids("match")[0] == weak.pk
    simulate_visits(strong, 60, visit_count=3, query="match", position=1)
    assert search_ids("match")[0] == strong.pk


def test_feedback_from_other_queries_has_less_weight():
    strong, weak = make_strong_and_weak_match()
    tied = make_page("Level", f"match {generate_filler(3, 120)}")
    simulate_visits(tied, 120, visit_count=50, query="something else")
    assert search_ids("match") == [strong.pk, tied.pk, weak.pk]


def test_clicks_are_corrected_for_position_bias():
    pages = make_tied_pages(10)
    simulate_visits(pages[0], 20, visit_count=6, query="match", position=1)
    simulate_visits(pages[9], 20, visit_count=6, query="match", position=10)
    assert search_ids("match")[0] == pages[9].pk


def test_a_page_without_visits_is_not_ranked_below_average_pages():
    for page in make_tied_pages(40):
        simulate_visits(page, 60, visit_count=20)
    new = make_page("New", f"match match {generate_filler(99, 120)}")
    assert search_ids("match")[0] == new.pk


def test_feedback_has_less_weight_when_visitors_disagree():
    strong, weak = make_strong_and_weak_match()
    simulate_visits(weak, 20, visit_count=1, query="match", position=2)
    assert search_ids("match")[0] == weak.pk
    for page in make_tied_pages(20, "other"):
        for seconds in (2, 200):
            simulate_visits(page, seconds, query="other")
    assert search_ids("match")[0] == strong.pk


def test_feedback_decays_with_age():
    strong, weak = make_strong_and_weak_match()
    simulate_visits(
        weak, 120, visit_count=11, query="match", position=2, at=timezone.now() - timedelta(days=700)
    )
    assert search_ids("match")[0] == strong.pk


def test_a_short_page_has_a_lower_dwell_time_threshold():
    long, short = (
        make_page("Long", f"match {generate_filler(1, 500)}"),
        make_page("Short", f"match {generate_filler(2, 20)}"),
    )
    for page in (long, short):
        simulate_visits(page, 9)
    amounts = {
        row.result.title: factor.amount
        for row in explain_search("match")[1]
        for factor in row.factors
        if factor.name == "Reading of this page"
    }
    assert amounts["Long"] < 0 < amounts["Short"]


def test_query_feedback_adds_a_page_from_outside_the_rescore_window():
    pages = make_tied_pages(130, word_count=5)
    simulate_visits(pages[-1], 120, query="match", position=130)
    assert search_ids("match")[0] == pages[-1].pk
    assert len(set(search_ids("match", limit=200))) == 130


def test_the_text_only_group_of_an_experiment_gets_no_feedback():
    first, second = make_tied_pages(2)
    topic = publish_topics({"Sport": [first, second]})["Sport"]
    simulate_visits(second, 120, query="match", topic_id=topic.pk)
    experiments.start_experiment()
    groups = {experiments.is_text_only_visitor(f"v{index}"): f"v{index}" for index in range(60)}
    for query in ("match", "sport"):
        assert search_ids(query, visitor=groups[True]) == [first.pk, second.pk]
        assert search_ids(query, visitor=groups[False]) == search_ids(query) == [second.pk, first.pk]


def test_deleted_visits_no_longer_affect_ranking():
    first, second = make_tied_pages(2)
    simulate_visits(second, 120, visit_count=1, visitor="leaver", query="match")
    assert search_ids("match")[0] == second.pk
    retention.delete_visitor_data("leaver")
    assert search_ids("match")[0] == first.pk


def test_a_new_report_updates_its_page_and_keeps_the_other_statistics():
    first, second, third = make_tied_pages(3)
    topic = publish_topics({"Sport": [first, second, third]})["Sport"]
    for page, seconds in ((first, 60), (second, 30), (third, 10)):
        simulate_visits(page, seconds, visit_count=200, topic_id=topic.pk)
    Visit.objects.update(reported_at=None)
    assert search_ids("sport") == [first.pk, second.pk, third.pk]
    Visit.objects.filter(page=third).update(ms=45_000)
    Visit.objects.filter(id=Visit.objects.last().pk).update(reported_at=time.time_ns() // 1000)
    assert search_ids("sport") == [first.pk, third.pk, second.pk]


def test_a_corrupt_statistics_file_is_recomputed(data_dir, monkeypatch):
    monkeypatch.setattr(statistics_cache, "MAX_INLINE_VISITS", 5)
    _, second = make_tied_pages(2)
    simulate_visits(second, 120)
    statistics_cache.refresh_dwell_statistics()
    (data_dir / "standings.npz").write_bytes(b"PK\x03\x04 broken")
    statistics_cache._cache_by_data_directory.clear()
    assert search_ids("match")[0] == second.pk


@pytest.mark.django_db(transaction=True)
def test_a_large_site_refreshes_its_statistics_in_the_background(monkeypatch):
    monkeypatch.setattr(statistics_cache, "MAX_INLINE_VISITS", 5)
    first, second = make_tied_pages(2)
    search_ids("match")
    simulate_visits(second, 120)
    background_refresh = statistics_cache.get_statistics_cache().background_refresh
    top_ids, deadline = [search_ids("match")[0]], time.monotonic() + 60
    while (top_ids[-1] != second.pk or background_refresh.is_running) and time.monotonic() < deadline:
        time.sleep(0.02)
        top_ids.append(search_ids("match")[0])
    assert (top_ids[0], top_ids[-1]) == (first.pk, second.pk)


def test_the_explanation_is_consistent_with_the_ranking():
    first, second, third = make_tied_pages(3)
    simulate_visits(third, 90, visit_count=9, query="match", position=3)
    Pin.objects.create(query="match", page=second)
    _, (pinned, promoted, demoted) = explain_search("match")
    assert [row.result.page_id for row in (pinned, promoted, demoted)] == search_ids("match")
    assert (pinned.note, promoted.text_position, demoted.result.page_id) == (
        "Pinned to this query.",
        3,
        first.pk,
    )
    assert promoted.score > demoted.score
    factor = {factor.name: factor for factor in promoted.factors}["Reading after this search"]
    assert factor.amount > 0 and factor.sentence.startswith("9 readers, median 90 s")
