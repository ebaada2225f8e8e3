from collections import Counter

import pytest

from clustering.common.errors import UserError
from geniusfilter.search.service import search_pages
from tests.search.helpers import generate_filler, make_tied_pages, search_ids, search_titles, simulate_visits
from tests.support.factories import make_page, publish_topics


@pytest.fixture
def sport_collection():
    names = ("Golf", "Tennis", "Rowing", "Budget", "Junk", "Stray")
    texts = ("holes", "sets", "oars", "money for sport", "money", "money")
    pages = {
        name: make_page(name, f"{text} {generate_filler(name)}")
        for name, text in zip(names, texts, strict=True)
    }
    members = {"Sport": ["Golf", "Rowing"], "Sport/Rackets": ["Tennis"], "Office": ["Budget"]}
    topics = publish_topics(
        {path: [pages[name] for name in members[path]] for path in members}, [pages["Junk"]]
    )
    return pages, topics


def test_a_topic_name_lists_its_pages_by_feedback_before_text_matches(sport_collection):
    pages, topics = sport_collection
    simulate_visits(pages["Rowing"], 200, topic_id=topics["Sport"].pk)
    simulate_visits(pages["Tennis"], 100, topic_id=topics["Sport/Rackets"].pk)
    simulate_visits(pages["Golf"], 3, topic_id=topics["Sport"].pk)
    response = search_pages("  SPORT ")
    assert (response.topic.slug, response.total) == ("sport", 4)
    assert [(result.title, result.listed, "t=sport" in result.open_url) for result in response.results] == [
        ("Rowing", True, True),
        ("Tennis", True, True),
        ("Golf", True, True),
        ("Budget", False, False),
    ]
    assert search_titles("", topic="sport") == ["Rowing", "Tennis", "Golf"]


def test_a_page_titled_like_the_topic_comes_first(sport_collection):
    pages, topics = sport_collection
    simulate_visits(pages["Golf"], 200, topic_id=topics["Sport"].pk)
    make_page("Sport", "An overview.")
    assert search_titles("sport")[:2] == ["Sport", "Golf"]
    assert search_pages("sport").total == 5


def test_an_alias_lists_the_topic_and_quotes_search_the_text(sport_collection):
    topic = sport_collection[1]["Sport"]
    topic.aliases = "Athletics"
    topic.save()
    assert sorted(search_titles("athletics")) == ["Golf", "Rowing", "Tennis"]
    assert search_titles('"sport"') == ["Budget"]


def test_a_misspelled_name_lists_the_topic(sport_collection):
    response = search_pages("spoort")
    assert (response.corrected, response.topic.slug, response.total) == ("sport", "sport", 4)


def test_each_facet_count_equals_the_total_within_that_topic(sport_collection):
    for query in ("sport", "money", "holes OR sets OR money"):
        for topic_slug in (None, "sport"):
            counts = {topic.slug: count for topic, count in search_pages(query, topic_slug).topics}
            assert counts and counts == {slug: search_pages(query, slug).total for slug in counts}


def test_pseudo_topics_can_be_listed_and_searched(sport_collection):
    assert search_titles("", topic="irrelevant") == search_titles("money", topic="irrelevant") == ["Junk"]
    assert search_titles("", topic="unsorted") == ["Stray"]
    assert {result.state for result in search_pages("money").results} == {"placed", "irrelevant", "unsorted"}
    assert "t=" not in search_pages("", "irrelevant").results[0].open_url
    with pytest.raises(UserError, match="no topic"):
        search_pages("", "nowhere")


def test_a_topic_without_feedback_is_ordered_by_similarity_to_its_centroid():
    links = make_page("Links", "goal team coach", link_share=0.9)
    outlier = make_page("Odd", "goal soup bread")
    typical_pages = [make_page(f"Usual {n}", f"goal team coach {generate_filler(n, 3)}") for n in range(3)]
    publish_topics({"Sport": [links, outlier, *typical_pages], "Food": [make_page("Soup", "soup bread")]})
    assert search_ids("", topic="sport")[:3] == [page.pk for page in typical_pages]


def test_exploration_favors_pages_with_few_visits_and_is_stable_per_visitor():
    pages = make_tied_pages(30, word_count=5)
    topic = publish_topics({"Sport": pages})["Sport"]
    for page in pages[:27]:
        simulate_visits(page, 90, visit_count=15, topic_id=topic.pk)
    for page in pages[24:27]:
        simulate_visits(page, 2, visit_count=30, topic_id=topic.pk)
    baseline_ids = search_ids("", topic="sport", limit=30)
    impressions = Counter()
    for index in range(30):
        order = [
            page for n in (1, 2, 3) for page in search_ids("", topic="sport", page=n, visitor=f"v{index}")
        ]
        assert order[:4] == baseline_ids[:4] and sorted(order) == sorted(baseline_ids)
        impressions.update(order[:10])
    assert all(page.pk not in baseline_ids[:10] and impressions[page.pk] >= 8 for page in pages[27:])
    assert sum(impressions[page.pk] for page in pages[24:27]) < min(
        impressions[page.pk] for page in pages[27:]
    )
