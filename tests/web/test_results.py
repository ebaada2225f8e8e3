import random

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from clustering.models import CollectionState
from geniusfilter.search.index import manager
from tests.support.factories import make_page
from tests.web.support import get_link_url, get_texts, select_nodes


def test_a_result_shows_its_snippet_topic_and_url(browser_client, collection):
    page = browser_client.get("/search?q=telescope")
    assert get_texts(page, "h1") == ["1 page for “telescope”"]
    assert get_texts(page, ".snippet mark") == ["telescope"]
    assert get_texts(page, ".results .metadata") == ["Astronomy example.org/comets"]
    assert get_link_url(page, "Comets").startswith(f"/open/{collection.comets.key}/?q=telescope")


def test_pagination_shows_every_result_once(browser_client, collection):
    first = browser_client.get("/search?q=autumn")
    second = browser_client.get(get_link_url(first, "Next"))
    titles = get_texts(first, ".results h2") + get_texts(second, ".results h2")
    assert len(titles) == len(set(titles)) == 14
    assert not select_nodes(second, "[rel=next]")
    assert get_link_url(second, "Previous") == "/search?q=autumn"


@pytest.mark.parametrize(
    ("page", "expected_start"), [("99", "11"), ("0", "1"), ("-1", "1"), ("x", "1"), ("9" * 5000, "1")]
)
def test_a_page_number_out_of_range_gives_the_nearest_page(browser_client, collection, page, expected_start):
    response = browser_client.get("/search", {"q": "autumn", "page": page}, follow=True)
    assert select_nodes(response, ".results")[0].attributes["start"] == expected_start


def test_topic_facets_add_and_remove_the_filter(browser_client, collection):
    unfiltered = browser_client.get("/search?q=autumn")
    assert {"All topics 14", "Gardening 13", "Astronomy 1"} <= set(get_texts(unfiltered, ".chips a"))
    filtered = browser_client.get(get_link_url(unfiltered, "Astronomy"))
    assert get_texts(filtered, ".results h2") == ["Comets"]
    assert get_texts(filtered, ".chips [aria-current]") == ["Astronomy 1"]
    assert "t=astronomy" in get_link_url(filtered, "Comets")
    assert get_link_url(filtered, "All topics") == "/search?q=autumn"


def test_a_spelling_correction_is_shown_and_can_be_disabled(browser_client, collection):
    page = browser_client.get("/search?q=telescpoe")
    assert get_texts(page, ".correction") == ["Showing results for telescope. Search instead for telescpoe"]
    assert get_texts(browser_client.get(get_link_url(page, "Search instead")), "h1") == [
        "Nothing found for “telescpoe”"
    ]


def test_a_topic_name_lists_the_topic(browser_client, collection):
    page = browser_client.get("/search?q=astronomy")
    assert get_texts(page, ".results h2") == ["Comets"]
    assert select_nodes(page, ".matched-topic a")[0].attributes["href"] == "/topics/astronomy/"


def test_the_no_results_page_links_to_topics_and_an_unfiltered_search(browser_client, collection):
    page = browser_client.get("/search?q=compost&topic=astronomy")
    assert get_link_url(page, "Gardening") == "/topics/gardening/"
    assert get_texts(browser_client.get(get_link_url(page, "Search all topics")), ".results h2") == [
        "Making compost"
    ]


def test_an_empty_query_redirects_to_the_home_or_topic_page(browser_client, collection):
    assert browser_client.get("/search?q=+").url == "/"
    assert browser_client.get("/search?q=&topic=astronomy").url == "/topics/astronomy/"


def test_error_pages_state_the_cause(browser_client, collection):
    overlong = browser_client.get("/search", {"q": "word " * 5000})
    assert overlong.status_code == 400
    assert "characters" in get_texts(overlong, "[role=alert]")[0]
    unknown = browser_client.get("/search?q=comet&topic=cookery")
    assert unknown.status_code == 404
    assert get_texts(unknown, "[role=alert]") == ["There is no such topic."]


def test_markup_in_queries_pages_and_topics_is_escaped(browser_client, collection):
    payload = '"><img src=x onerror=alert(1)>'
    make_page(f"Trap {payload}", f"trap {payload} autumn", url=f"https://example.org/{payload}", kind="<img>")
    topic = collection.topics["Astronomy"]
    topic.given_name = payload
    topic.save()
    manager.update_index()
    for query in (payload, f"trap {payload}", "autumn", f"trpa {payload}", f'"nothing {payload}'):
        for scope in ("", "astronomy"):
            assert not select_nodes(browser_client.get("/search", {"q": query, "topic": scope}), "img")
    for url in ("/", "/topics/astronomy/", "/topics/unsorted/", f"/open/{collection.comets.key}/"):
        assert not select_nodes(browser_client.get(url), "img")
    assert f"Trap {payload}" in get_texts(browser_client.get("/search?q=trap"), ".results h2")


def test_random_queries_succeed(browser_client, collection):
    rng = random.Random(0)
    fragments = [*"\"'-():*%&#\\\0\n أ図", "OR", "topic:", "site:", "autumn", "%(query)s", "{{ site }}"]
    for _ in range(60):
        query = "".join(rng.choices(fragments, k=rng.randint(1, 8)))
        assert browser_client.get("/search", {"q": query}, follow=True).status_code == 200, query


def test_collapsed_near_duplicates_can_be_expanded(browser_client, db):
    text = " ".join(f"Clause {number} binds borrower{number}." for number in range(80))
    for year in ("2025", "2026"):
        make_page("Lending terms", f"{text} Printed {year}.", url=f"https://example.org/{year}/terms")
    manager.update_index()
    collapsed = browser_client.get("/search?q=clause")
    assert len(select_nodes(collapsed, ".results li")) == 1
    assert (
        len(select_nodes(browser_client.get(get_link_url(collapsed, "Show 1 similar page")), ".results li"))
        == 2
    )


def test_text_matches_are_separated_from_the_members_of_the_matched_topic(browser_client, collection):
    make_page("Club news", "The astronomy club meets on Mondays.")
    manager.update_index()
    response = browser_client.get("/search?q=astronomy")
    assert get_texts(response, ".results :is(h2, .label)") == [
        "Comets",
        "Other pages that match",
        "Club news",
    ]


@pytest.mark.parametrize("url", ["/search?q=autumn&topic=gardening", "/topics/gardening/", "/open/{key}/"])
def test_a_request_reads_the_collection_version_once(browser_client, collection, url):
    url = url.format(key=collection.comets.key)
    browser_client.get(url)
    with CaptureQueriesContext(connection) as queries:
        assert browser_client.get(url).status_code == 200
    assert sum(CollectionState._meta.db_table in query["sql"] for query in queries) == 1
