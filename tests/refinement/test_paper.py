import numpy as np
import pytest

from clustering.algorithms.refinement.url_labels import match_url_labels
from clustering.algorithms.types import IRRELEVANT, UNSORTED, Clustering, TopicNode
from tests.refinement.synthetic_site import FOOTBALL, GARDEN, IT, PRINTERS, SyntheticSite, get_page_moves


@pytest.mark.parametrize(("last_seconds", "is_filtered"), [(99, True), (100, False)])
def test_the_mean_dwell_time_is_compared_with_forty_seconds(last_seconds, is_filtered):
    site = SyntheticSite("paper")
    site.add_visits(0, 10, visitor_count=2)
    site.add_visits(0, last_seconds, visitor_count=1)
    assert bool(site.run_refinement().moves) == is_filtered


def test_time_is_divided_by_visitors_not_by_rows():
    site = SyntheticSite("paper")
    site.add_visits(0, 25, visitor_count=1, topic=IT, visitor=7)
    site.add_visits(0, 25, visitor_count=1, topic=PRINTERS, visitor=7)
    assert site.run_refinement().moves == ()


def test_a_histogram_row_counts_as_its_visitors():
    site = SyntheticSite("paper")
    site.add_visits(0, 200, visitor_count=1)
    site.rows.append((0, IT, -1, 9, 10, 10))
    assert site.run_refinement().moves[0].reason.startswith("10 readers, average 29 s")


def test_a_reassigned_page_is_filtered_again_only_after_a_new_visit():
    site = SyntheticSite("paper", exemplars=16)
    page = site.add_page("printer", PRINTERS)
    site.add_background_visits()
    site.add_visits(page, 2)
    round_trip = [("filter", PRINTERS, IRRELEVANT), ("recluster", IRRELEVANT, PRINTERS)]
    assert get_page_moves(site.run_refinement(), page) == round_trip
    assert site.run_refinement().moves == ()
    site.add_visits(page, 2, visitor_count=1)
    assert get_page_moves(site.run_refinement(), page) == round_trip


@pytest.mark.parametrize(("exemplars", "expected"), [(8, GARDEN), (10, FOOTBALL)])
def test_only_exemplars_vote(exemplars, expected):
    site = SyntheticSite("paper", exemplars=exemplars, neighbours=3)
    site.add_background_visits(seconds=100)
    site.add_visits(site.add_page("baking garden", GARDEN), 200)
    for _ in range(2):
        site.add_visits(site.add_page("baking", FOOTBALL), 50)
    page = site.add_page("baking baking baking garden", PRINTERS)
    site.add_visits(page, 2)
    assert site.run_refinement().assignment[page] == expected


def test_a_tied_vote_goes_to_the_more_similar_topic():
    site = SyntheticSite("paper", exemplars=1, neighbours=2)
    site.add_background_visits()
    pages = [
        site.add_page(subjects, PRINTERS)
        for subjects in ("garden garden football", "garden football football")
    ]
    for page in pages:
        site.add_visits(page, 2)
    assert site.run_refinement().assignment[pages].tolist() == [GARDEN, FOOTBALL]


def test_an_irrelevant_page_is_reassigned_once_there_are_exemplars():
    site = SyntheticSite("paper")
    page = site.add_page("garden", FOOTBALL)
    site.add_visits(page, 2)
    assert site.run_refinement().assignment[page] == IRRELEVANT
    site.add_background_visits()
    assert get_page_moves(site.run_refinement(), page) == [("recluster", IRRELEVANT, GARDEN)]


@pytest.mark.parametrize(
    ("url", "topic"),
    [
        ("https://example.org/Java/intro.html", 0),
        ("https://example.org/learn-java.html", 0),
        ("https://example.org/javascript/", UNSORTED),
        ("https://java.example.org/?about=java", UNSORTED),
        ("https://example.org/Main.java", UNSORTED),
        ("https://example.org/java/sport", UNSORTED),
        ("https://example.org/sports/football", 1),
        ("https://example.org/human%20resources/pay", 2),
        ("https://example.org/resources/human", UNSORTED),
        ("https://example.org/c++/", 3),
        ("https://example.org/c/", UNSORTED),
        ("notes/it/vpn.md", 4),
    ],
)
def test_url_labels_match_whole_words_of_the_path(url, topic):
    topics = (
        TopicNode("Java"),
        TopicNode("Sport", aliases=("Football",)),
        TopicNode("Human resources"),
        TopicNode("C++"),
        TopicNode("IT"),
    )
    assert match_url_labels([url], Clustering(topics, np.array([0])), "en").tolist() == [topic]


@pytest.mark.parametrize(
    ("url", "is_label"),
    [
        ("https://football.example.com/pitch.html", True),
        ("https://www.soccer.org:8080/", True),
        ("https://example.org/show?section=football", True),
        ("https://footballfans.example.com/pitch.html", False),
    ],
)
def test_url_labels_match_whole_tokens_of_the_whole_url(url, is_label):
    site = SyntheticSite("paper")
    page = site.add_page("garden", PRINTERS, url=url)
    site.add_background_visits()
    site.add_visits(page, 2)
    assert site.run_refinement().assignment[page] == (FOOTBALL if is_label else GARDEN)
