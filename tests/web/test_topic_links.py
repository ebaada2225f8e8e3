"""Typed searches and the reader view lead to topics, and the visits that follow carry their topic."""

import pytest

from geniusfilter.search.service import search_pages
from tests.search.helpers import generate_filler, simulate_visits
from tests.support.factories import make_page, publish_topics
from tests.web.support import get_texts, select_nodes
from tracker.models import Visit


@pytest.fixture
def pages(db):
    texts = {"Golf": "golf holes", "Tennis": "tennis racket", "Budget": "money budget"}
    pages = {
        name: [make_page(f"{name} {n}", f"{text} club {generate_filler(f'{name}{n}')}") for n in range(14)]
        for name, text in texts.items()
    }
    publish_topics({"Sport": pages["Golf"], "Sport/Racket games": pages["Tennis"], "Office": pages["Budget"]})
    return pages


def open_first_link(client, response, selector):
    """Follow the first link that matches `selector`, and return the topic slug of the visit."""
    client.get(select_nodes(response, selector)[0].attributes["href"])
    return Visit.objects.values_list("topic__slug", flat=True).last()


@pytest.mark.parametrize(
    ("query", "slug"),
    [
        ("sports", "sport"),
        ("Latest sports news", "sport"),
        ("news about racket games", "racket-games"),
        ("racket game", None),
        ("sports injuries", None),
        ('"sports news"', None),
        ("news", None),
    ],
)
def test_a_query_names_a_topic_despite_inflection_and_generic_words(pages, query, slug):
    topic = search_pages(query).topic
    assert (topic and topic.slug) == slug


def test_a_query_that_means_a_topic_shows_its_best_pages(browser_client, pages):
    simulate_visits(pages["Tennis"][7], 200)
    response = browser_client.get("/search", {"q": "racket"})
    assert get_texts(response, ".topic-preview h2 a") == ["Racket games"]
    assert get_texts(response, ".topic-preview .title")[0] == "Tennis 7"
    assert open_first_link(browser_client, response, ".topic-preview .title") == "racket-games"
    suggested = browser_client.get("/api/v1/search", {"q": "racket"}).json()["suggested_topic"]
    assert (suggested["slug"], suggested["count"], suggested["results"][0]["title"]) == (
        "racket-games",
        14,
        "Tennis 7",
    )


@pytest.mark.parametrize(
    "params",
    [
        {"q": "racket", "page": 2},
        {"q": "racket", "topic": "sport"},
        {"q": "sport"},
        {"q": "racket -golf"},
        {"q": "club"},
    ],
)
def test_other_searches_suggest_no_topic(browser_client, pages, params):
    assert browser_client.get("/api/v1/search", params).json()["suggested_topic"] is None


def test_results_offer_their_leading_subtopics(browser_client, pages):
    subtopics = browser_client.get("/api/v1/search", {"q": "tennis club"}).json()["subtopics"]
    assert subtopics == [{"slug": "racket-games", "name": "Racket games", "count": 14}]
    response = browser_client.get("/search", {"q": "tennis club"})
    [link] = select_nodes(response, ".chips .indented a")
    narrowed = browser_client.get(f"/search{link.attributes['href']}")
    assert open_first_link(browser_client, narrowed, ".results .title") == "racket-games"


def test_a_query_means_a_topic_by_its_embedding(embedding_model, pages):
    assert search_pages("football").suggested_topic.topic.slug == "sport"
    assert search_pages("library").suggested_topic is None


def test_the_reader_view_offers_other_pages_of_its_topic(browser_client, pages):
    response = browser_client.get(search_pages("tennis").results[0].open_url)
    titles = get_texts(response, ".topic-preview .title")
    assert len(titles) >= 3 and all(title.startswith("Tennis") for title in titles)
    assert set(titles).isdisjoint(get_texts(response, ".related .title, h1"))
    assert open_first_link(browser_client, response, ".topic-preview .title") == "racket-games"
