import random
import time
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from clustering import snapshot_cache
from geniusfilter.search.context import open_search_context
from geniusfilter.search.index import background
from geniusfilter.search.ranking import feedback_scoring, statistics_cache
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from tests.search.helpers import make_tied_pages, search_ids, simulate_visits
from tests.support.factories import make_page, publish_topics
from tracker import feedback, keys
from tracker.models import Visit


def store_live_visit(page, seconds, visitor=1, late_seconds=0, **fields):
    """Store a visit as a time report does. Unlike an import, it allows an incremental update."""
    reported_at = time.time_ns() // 1000 - late_seconds * 10**6
    values = {"visitor_key": visitor, "at": keys.get_time_ms(), "cookie": Visit.Cookie.OLD, **fields}
    Visit.objects.create(page=page, ms=seconds and 1000 * seconds, reported_at=reported_at, **values)


def load_statistics():
    return statistics_cache.load_dwell_statistics(feedback.get_cache_version(), open_search_context())


@pytest.mark.parametrize("max_inline_visits", [10_000, 5])
def test_incremental_statistics_equal_a_full_computation(max_inline_visits, monkeypatch):
    monkeypatch.setattr(statistics_cache, "MAX_INLINE_VISITS", max_inline_visits)
    monkeypatch.setattr(statistics_cache, "MAX_COMMIT_DELAY_MICROSECONDS", 0)
    rng, pages, thresholds = random.Random(3), make_tied_pages(8), []
    topic = publish_topics({"Sport": pages})["Sport"]
    page_ids = np.array([page.pk for page in pages])
    for page in pages:
        for seconds in (4, 9, 30, 70):
            simulate_visits(page, seconds, visit_count=20, query="match")
    pages.append(make_page("Duplicate", duplicate_of=pages[0]))
    reader = open_search_context().reader
    for _ in range(30):
        query = rng.choice(["match", "match point", "point"])
        search_fields = {"query": query, "query_key": keys.compute_query_key(query), "section_key": 7}
        fields = rng.choice([{}, search_fields, {"topic": topic}, {"topic": topic, "wrong_topic": True}])
        store_live_visit(rng.choice(pages), rng.choice([None, 2, 15, 200]), rng.randrange(9), **fields)
        incremental, full = (
            statistics_cache.refresh_dwell_statistics(),
            DwellStatistics.compute_all(reader),
        )
        assert (incremental.threshold, incremental.reliability) == pytest.approx(
            (full.threshold, full.reliability), rel=1e-9
        )
        assert incremental.agreements["moments"].sum(0) == pytest.approx(full.agreements["moments"].sum(0))
        assert incremental.get_page_scores(page_ids) == pytest.approx(full.get_page_scores(page_ids))
        assert np.array(incremental.compute_topic_scores([topic.pk], page_ids)) == pytest.approx(
            np.array(full.compute_topic_scores([topic.pk], page_ids))
        )
        updated, expected = (
            each.queries.find_feedback("match", "match", reader) for each in (incremental, full)
        )
        assert updated.similarities == pytest.approx(expected.similarities)
        assert updated.get_scores(page_ids) == pytest.approx(expected.get_scores(page_ids))
        assert list(map(incremental.get_section_scores, page_ids)) == list(
            map(full.get_section_scores, page_ids)
        )
        thresholds.append(incremental.threshold)
    # Both paths ran: some reports moved the threshold, and most did not.
    assert 1 < len(set(thresholds)) < 15


def test_reliability_is_the_correlation_of_scores_within_a_result():
    rng = np.random.default_rng(0)
    result_indexes = np.repeat(np.arange(300), rng.integers(1, 6, 300))
    scores = 0.5 + rng.normal(0, 0.12, 300)[result_indexes] + rng.normal(0, 1, len(result_indexes))
    is_repeated = np.bincount(result_indexes)[result_indexes] > 1
    centered, groups = scores[is_repeated] - scores[is_repeated].mean(), result_indexes[is_repeated]
    other_means = [
        (centered[groups == result_index].sum() - score) / (sum(groups == result_index) - 1)
        for result_index, score in zip(groups, centered, strict=True)
    ]
    correlation = (centered @ other_means + 12) / (centered @ centered + 100)
    expected = 0.04 + 0.96 * (correlation - 0.04) / 0.04
    assert 0.25 < expected < 1
    assert feedback_scoring.estimate_reliability(
        feedback_scoring.compute_moments(result_indexes, scores)
    ) == pytest.approx(expected)


def test_a_report_committed_out_of_order_is_included_after_the_commit_delay(monkeypatch):
    first, second, third = make_tied_pages(3)
    store_live_visit(first, 2)
    assert search_ids("match")[0] == second.pk
    store_live_visit(third, 200, late_seconds=1)
    monkeypatch.setattr(statistics_cache, "time", SimpleNamespace(time_ns=lambda: time.time_ns() + 6 * 10**9))
    assert search_ids("match")[0] == third.pk


def test_inline_updates_use_at_most_a_tenth_of_wall_clock_time(monkeypatch):
    def update_slowly(self, *arguments):
        clock.now += 0.25
        return update_pages(self, *arguments)

    [page], clock, update_pages = make_tied_pages(1), SimpleNamespace(now=0.0), DwellStatistics.update_pages
    monkeypatch.setattr(background, "time", SimpleNamespace(monotonic=lambda: clock.now))
    monkeypatch.setattr(DwellStatistics, "update_pages", update_slowly)
    history = [load_statistics()]
    for visitor in range(100):
        store_live_visit(page, 30, visitor)
        history.append(load_statistics())
        clock.now += 0.25
    assert len(set(history[:5])) == 5
    assert 0.25 * (len(set(history)) - 1) == pytest.approx(1 + clock.now / 10, abs=0.5)
    clock.now += 2.5
    assert load_statistics() is statistics_cache.refresh_dwell_statistics()


def test_another_process_loads_the_statistics_file_without_recomputing(data_dir, monkeypatch):
    monkeypatch.setattr(statistics_cache, "MAX_INLINE_VISITS", 5)
    [page] = make_tied_pages(1)
    simulate_visits(page, 120, query="other words")
    expected = statistics_cache.refresh_dwell_statistics()
    with np.load(data_dir / "standings.npz") as file:
        assert set(file) == {
            "identity",
            "basis",
            "reported_at",
            "is_final",
            "threshold",
            "sums",
            "times",
            "agreements",
            "sections",
            "queries",
            "query_terms",
        }
    statistics_cache._cache_by_data_directory.clear()
    monkeypatch.delattr(DwellStatistics, "compute_all")
    loaded = statistics_cache.refresh_dwell_statistics()
    assert loaded is not expected
    assert search_ids("words other") == [page.pk]
    assert (loaded.threshold, loaded.score_sums.tolist()) == (
        expected.threshold,
        expected.score_sums.tolist(),
    )


@pytest.mark.parametrize("max_inline_visits", [10_000, 5])
def test_a_search_that_computes_statistics_takes_one_snapshot(max_inline_visits, monkeypatch):
    monkeypatch.setattr(statistics_cache, "MAX_INLINE_VISITS", max_inline_visits)
    _, second = make_tied_pages(2)
    simulate_visits(second, 120)
    get_snapshot = Mock(wraps=snapshot_cache.get_published_snapshot)
    monkeypatch.setattr(snapshot_cache, "get_published_snapshot", get_snapshot)
    assert search_ids("match")[0] == second.pk
    assert get_snapshot.call_count == 1
