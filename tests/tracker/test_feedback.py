import random
from collections import defaultdict

import numpy as np
from django.utils import timezone

from clustering.models import Page
from tests.support.factories import make_page
from tests.tracker.helpers import make_visitor_request, simulate_visit
from tracker import feedback, keys, retention, visitors, visits
from tracker.algorithms import aggregation
from tracker.bulk_visits import ImportedVisit, store_visits


def test_visits_of_one_visitor_are_one_row(page, topic, clock):
    visitor_request = make_visitor_request()
    simulate_visit(clock, visitor_request, page, 30, topic, "Tennis", 2)
    simulate_visit(clock, visitor_request, page, 10, topic, " tennis ", 1)
    for rows in (
        feedback.load_topic_feedback(),
        feedback.load_page_feedback(),
        feedback.load_query_feedback(),
    ):
        assert (rows.page, rows.visitor_count, rows.total_seconds, rows.longest_seconds) == (
            page.pk,
            1,
            40,
            30,
        )
        assert (rows.position, rows.last_at) == (2, clock.ms - 10_000)
    assert feedback.load_topic_feedback().topic == topic.pk


def test_visit_informs_only_its_own_topic_and_query(page, topic, clock):
    simulate_visit(clock, make_visitor_request(), page, 30)
    assert len(feedback.load_page_feedback()) == 1
    assert len(feedback.load_topic_feedback()) == len(feedback.load_query_feedback()) == 0


def test_unreported_visit_gives_no_feedback(page, topic, clock):
    simulate_visit(clock, make_visitor_request(), page, None, topic, "a")
    assert (
        len(feedback.load_topic_feedback())
        == len(feedback.load_page_feedback())
        == len(feedback.load_query_feedback())
        == 0
    )


def test_duplicates_share_their_feedback(page):
    duplicate = make_page("Duplicate", duplicate_of=page)
    store_visits([ImportedVisit(page.pk, "a", 5), ImportedVisit(duplicate.pk, "a", 7)])
    rows = feedback.load_page_feedback()
    assert (rows.page, rows.total_seconds) == (page.pk, 12)


def test_visits_to_an_earlier_text_are_dropped(page, clock):
    simulate_visit(clock, make_visitor_request(), page, 1)
    Page.objects.update_with_revision(rewritten_at=keys.from_ms(clock.ms))
    simulate_visit(clock, make_visitor_request(), page, 9)
    assert feedback.load_page_feedback().total_seconds.tolist() == [9]


def test_wrong_topic_is_one_negative_row_and_does_not_affect_page_feedback(page, topic, clock):
    visitor_request = make_visitor_request()
    simulate_visit(clock, visitor_request, page, 200, topic)
    for _ in range(3):
        visits.mark_wrong_topic(simulate_visit(clock, visitor_request, page, 100, topic))
    rows = feedback.load_topic_feedback()
    assert (rows.visitor_count, rows.total_seconds, rows.longest_seconds) == (1, 1, 1)
    assert feedback.load_page_feedback().longest_seconds == 200


def test_wrong_topic_after_a_text_search_applies_to_the_assigned_topic(page, topic, clock):
    token = simulate_visit(clock, make_visitor_request(), page, None, query="balls")
    visits.mark_wrong_topic(token[:-1])
    assert len(feedback.load_topic_feedback()) == 0
    visits.mark_wrong_topic(token)
    assert feedback.load_topic_feedback().topic.tolist() == [topic.pk]


def test_one_frequent_visitor_cannot_displace_others_from_a_query(page):
    store_visits(ImportedVisit(page.pk, f"v{n}", 50, query="q", at=keys.from_ms(10**12)) for n in range(20))
    store_visits([ImportedVisit(page.pk, "busy", 1, query="q")] * 1000)
    assert feedback.load_query_feedback().visitor_count.sum() == 21


def test_cache_version_changes_with_every_write(page, topic, clock):
    visitor_request = make_visitor_request()
    token = simulate_visit(clock, visitor_request, page, None, topic)
    clock.add_seconds(9)
    for change in (
        lambda: visits.report_time(visits.parse_visit_token(token), 5000),
        lambda: visits.report_time(visits.parse_visit_token(token), 6000),
        lambda: visits.mark_wrong_topic(token),
        lambda: visits.mark_left_for_original(visits.parse_visit_token(token)),
        lambda: store_visits([ImportedVisit(page.pk, "a", 5)]),
        lambda: retention.delete_visitor_data(visitors.get_visitor_id(visitor_request)),
        lambda: Page.objects.update_with_revision(rewritten_at=timezone.now()),
    ):
        before = feedback.get_cache_version()
        assert feedback.get_cache_version() == before
        change()
        assert feedback.get_cache_version() != before


def test_aggregation_matches_a_reference_loop():
    rng = random.Random(0)
    for size in (0, 1, 300):
        limits = (4, 3, 5, 86_400_000, 10, 10**12)
        rows = [[*map(rng.randrange, limits), 0, 1, 0, 0] for _ in range(size)]
        groups = defaultdict(list)
        for row in rows:
            groups[tuple(row[:3])].append(row[3:6])
        expected = [
            (*key, sum(row[0] for row in group), *max(group)[:2], max(row[2] for row in group))
            for key, group in sorted(groups.items())
        ]
        totals = aggregation.aggregate_by_visitor(
            np.array(rows, dtype=np.int64).reshape(-1, aggregation.COLUMN_COUNT)
        )
        assert list(zip(*list(vars(totals).values())[:7], strict=True)) == expected


def test_changed_pages_load_all_their_feedback_and_no_other(page, topic, clock):
    duplicate, other = make_page("Duplicate", duplicate_of=page), make_page("Other")
    for visited_page in (page, duplicate, other):
        simulate_visit(clock, make_visitor_request(), visited_page, 5, topic)
    since_us = feedback.get_cache_version().reported_at + 1
    assert feedback.find_changed_pages(since_us) == []
    visits.mark_wrong_topic(simulate_visit(clock, make_visitor_request(), duplicate, None, topic))
    assert feedback.find_changed_pages(since_us) == [page.pk]
    page_feedback, topic_feedback, *_ = feedback.load_feedback_for_pages([page.pk])
    assert topic_feedback.page.tolist() == [page.pk] * 3
    assert page_feedback.page.tolist() == [page.pk] * 2
