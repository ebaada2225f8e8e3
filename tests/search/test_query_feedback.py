"""Query feedback retrieves pages, is shared between similar queries, and is bounded for new cookies."""

import random
from datetime import timedelta

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from geniusfilter.search.explanations import explain_search
from geniusfilter.search.service import search_pages
from tests.search.helpers import generate_filler, make_tied_pages, search_ids, simulate_visits
from tests.support.factories import make_page, publish_topics
from tests.tracker.helpers import make_visitor_request, simulate_visit
from tracker import counters, keys, retention
from tracker.bulk_visits import ImportedVisit, store_visits
from tracker.models import VisitAggregate


@pytest.fixture
def loans():
    """A page that has no word of "renew book", but that visitors stay on after searching for it."""
    make_tied_pages(12, "renew book")
    page = make_page("Loans", f"extend your loan online {generate_filler(99, 120)}")
    simulate_visits(page, 90, visit_count=20, query="renew book")
    return page


def expire_visits(clock):
    clock.add_seconds(60)
    assert retention.expire_events(timedelta(0))["visits"]


@pytest.mark.parametrize(
    "query",
    [
        "renew book",
        "Renew book?",
        "books renewing",
        "how do I renew a book",
        "reneww book",
        "renew book -video",
    ],
)
def test_a_page_without_the_words_is_retrieved_for_every_wording(loans, query):
    response = search_pages(query)
    assert (response.results[0].page_id, response.total) == (loans.pk, 13)


def test_a_query_without_text_matches_gets_results_and_facets_from_feedback(loans):
    publish_topics({"Library": [loans]})
    simulate_visits(loans, 90, query="prolong")
    response = search_pages("prolong")
    assert ([result.page_id for result in response.results], response.total) == ([loans.pk], 1)
    assert [(topic.slug, count) for topic, count in response.topics] == [("library", 1)]


@pytest.mark.parametrize(
    "query", ['"renew book"', "renew book -loan", "renew book type:pdf", "renew book topic:other"]
)
def test_feedback_does_not_override_operators(loans, query):
    publish_topics({"Library": [loans], "Other": [make_page("Other", "renew book")]})
    simulate_visits(loans, 90, query=query)
    assert loans.pk not in search_ids(query, limit=20)


def test_feedback_retrieves_no_hidden_page_and_none_outside_the_scope(loans):
    other = make_page("Other", "renew book")
    publish_topics({"Library": [loans], "Other": [other]})
    hidden = make_page("Hidden", "secret", hidden=True)
    simulate_visits(hidden, 90, query="renew book")
    assert search_ids("renew book", topic="other") == [other.pk]
    assert search_pages("renew book").total == 14


def test_short_visits_retrieve_nothing(loans):
    page = make_page("Rota", f"rota {generate_filler(98, 120)}")
    simulate_visits(page, 3, visit_count=5, query="renew book")
    assert page.pk not in search_ids("renew book", limit=20)


def test_dissimilar_queries_share_no_feedback(loans):
    passport = make_page("Passport", "how do I renew my passport")
    assert search_ids("how do I renew my passport")[0] == passport.pk
    assert loans.pk not in search_ids("renew passport", limit=20)


def test_a_query_prefers_its_own_feedback_to_that_of_similar_queries(loans):
    page = make_page("Online", f"portal {generate_filler(98, 120)}")
    simulate_visits(page, 90, query="renew book online")
    assert search_ids("renew book online")[:2] == [page.pk, loans.pk]
    assert search_ids("renew book")[:2] == [loans.pk, page.pk]


def test_aggregates_keep_counting_with_or_without_punctuation(loans, clock):
    expire_visits(clock)
    assert search_ids("renew book")[0] == search_ids("renew book?")[0] == loans.pk
    # Earlier releases stored the key of the query with its punctuation.
    VisitAggregate.objects.filter(kind=VisitAggregate.Kind.QUERY).update(subject=keys.hash_to_int("prolong?"))
    with counters.update_counters() as deltas:
        deltas.mark_feedback_changed()
    assert search_ids("Prolong?") == [loans.pk]


def test_a_new_page_reaches_the_first_results_of_a_popular_query():
    pages = make_tied_pages(10)
    for index, page in enumerate(pages):
        simulate_visits(page, 30, visit_count=400 // (index + 1) ** 2, query="match", position=index + 1)
    new = make_page("Match", f"match match match {generate_filler(99, 60)}")
    assert new.pk in search_ids("match")


def test_the_first_wording_of_a_reformulated_search_is_credited():
    bounced, found = make_tied_pages(1, "automobile")[0], make_page("Cars", f"car {generate_filler(9, 120)}")
    visits = [(bounced, 3, "automobile permit"), (found, 90, "car permit")]
    store_visits(
        ImportedVisit(page.pk, f"v{index}", seconds, query=query)
        for index in range(5)
        for page, seconds, query in visits
    )
    [first, *_] = explain_search("automobile permit")[1]
    assert first.result.page_id == found.pk
    assert any("5 of them reached it by rewording" in factor.sentence for factor in first.factors)


def test_a_short_visit_scores_higher_if_it_ends_the_search():
    returned, ended = make_tied_pages(2)
    store_visits(
        ImportedVisit(page.pk, f"v{n}", 12, query="match") for n in range(5) for page in (returned, ended)
    )
    assert search_ids("match") == [ended.pk, returned.pk]


@pytest.mark.parametrize("cookie_count", [1, 4, 10])
def test_the_new_cookies_of_one_network_move_no_result_over_three_positions(clock, cookie_count):
    pages, other, rng = make_tied_pages(15), make_page("Other", "unrelated"), random.Random(cookie_count)
    topic = publish_topics({"Sport": pages})["Sport"]
    before, listing = search_ids("match", limit=20), search_ids("", topic="sport")
    seconds_by_page = {page: rng.choice([1, 300]) for page in rng.sample(pages, 8)} | {
        pages[9]: 300,
        other: 300,
    }
    for _ in range(cookie_count):
        request = make_visitor_request("198.51.100.1")
        for page, seconds in seconds_by_page.items():
            simulate_visit(clock, request, page, seconds, topic, rng.choice(["match", "match", "matches"]))
    after = search_ids("match", limit=20)
    assert after != before and sorted(after) == sorted(before)
    assert max(abs(after.index(page_id) - rank) for rank, page_id in enumerate(before)) <= 3
    assert search_ids("", topic="sport") == listing


def test_new_cookies_of_several_networks_count_in_the_score(clock):
    pages = make_tied_pages(10)
    simulate_visit(clock, make_visitor_request(), pages[9], 90, query="match")
    assert "at most 3 positions" in explain_search("match")[1][6].note
    simulate_visit(clock, make_visitor_request(), pages[9], 90, query="match")
    assert search_ids("match")[0] == pages[9].pk


def test_a_search_reads_no_visits(loans):
    search_ids("book")
    with CaptureQueriesContext(connection) as queries:
        assert search_ids("renew book")[0] == loans.pk
    assert len(queries) == 1


def test_the_explanation_names_similar_queries_and_expired_visits(loans, clock):
    expire_visits(clock)
    simulate_visits(loans, 60, visit_count=2, query="renew {book} online")
    sentences = {factor.name: factor.sentence for factor in explain_search("renew book")[1][0].factors}
    assert "20 of them came before the retention period" in sentences["Reading after this search"]
    assert sentences["Reading after similar searches"].startswith(
        "“renew {book} online” (82% similar): 2 readers"
    )
