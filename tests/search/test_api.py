import json
from io import StringIO

import pytest
from django.core.management import call_command

from clustering.models import Page
from geniusfilter.models import SiteSettings
from tests.search.helpers import generate_filler, make_tied_pages
from tests.support.browser import USER_AGENT
from tests.support.factories import make_page, publish_topics
from tracker.models import Search


@pytest.fixture
def pages():
    tennis = make_page("Tennis rules", "A match is played in sets.")
    golf = make_page("Golf", "A match is played over holes.")
    unsorted = make_page("Candles", "Light a match.")
    publish_topics({"Sport": [golf], "Sport/Rackets": [tennis]})
    return tennis, golf, unsorted


def test_search_returns_results_and_topic_counts(client, pages):
    payload = client.get("/api/v1/search", {"q": "match sets"}).json()
    assert payload["total"] == 1
    assert payload["topics"] == [{"slug": "sport", "name": "Sport", "count": 1}]
    assert payload["results"][0].items() >= {
        ("url", "https://example.org/tennis-rules"),
        ("title", "Tennis rules"),
        ("snippet", "A <mark>match</mark> is played in <mark>sets</mark>."),
        ("topic", "sport"),
        ("subtopic", "rackets"),
        ("open_url", f"/open/{pages[0].key}/?q=match+sets&p=1"),
    }
    assert client.get("/api/v1/search", {"q": "candles"}).json()["results"][0]["topic"] is None


def test_a_filtered_search_puts_the_topic_in_open_url(client, pages):
    [result] = client.get("/api/v1/search", {"q": "match", "topic": "rackets"}).json()["results"]
    assert result["topic"] == "rackets"
    assert result["open_url"].endswith("?q=match&t=rackets&p=1")


def test_topics_include_their_parent(client, pages):
    assert client.get("/api/v1/topics").json() == {
        "results": [
            {
                "slug": "sport",
                "name": "Sport",
                "count": 2,
                "parent": None,
                "description": "Covers Rackets.",
                "key_pages": [],
            },
            {
                "slug": "rackets",
                "name": "Rackets",
                "count": 1,
                "parent": "sport",
                "description": "",
                "key_pages": [],
            },
        ]
    }


def test_a_topic_without_live_pages_is_omitted(client, pages):
    Page.objects.filter(id=pages[0].pk).update_with_revision(retired=True)
    assert [topic["slug"] for topic in client.get("/api/v1/topics").json()["results"]] == ["sport"]
    assert client.get("/api/v1/suggest", {"q": "rack"}).json()["results"] == []
    assert client.get("/api/v1/search", {"q": "rackets"}).json()["topic"] is None


def test_an_empty_site_returns_empty_results(client):
    assert client.get("/api/v1/search", {"q": "anything"}).json()["total"] == 0
    assert client.get("/api/v1/search", headers={"Accept": "text/html"}).json()["results"] == []
    assert client.get("/api/v1/suggest", {"q": "a"}).json() == client.get("/api/v1/topics").json()


@pytest.mark.parametrize(
    ("parameters", "status", "expected_detail"),
    [
        ({"limit": "0"}, 400, "limit"),
        ({"limit": "ten"}, 400, "limit"),
        ({"page": "-1"}, 400, "page"),
        ({"page": "9" * 5000}, 400, "page"),
        ({"q": "word " * 300}, 400, "characters"),
        ({"topic": "nowhere"}, 404, "nowhere"),
        ({"topic": "zero\0byte"}, 404, "no topic"),
    ],
)
def test_invalid_parameters_are_rejected_with_a_detail(client, parameters, status, expected_detail):
    response = client.get("/api/v1/search", parameters)
    assert response.status_code == status
    assert expected_detail in response.json()["detail"]


def test_empty_parameters_take_their_defaults(client, pages):
    empty = dict.fromkeys(["topic", "page", "limit", "correct", "fold", "explore"], "")
    payload = client.get("/api/v1/search", {"q": "tenis", **empty}).json()
    assert (payload["corrected"], payload["page"], payload["total"]) == ("tennis", 1, 1)


@pytest.mark.parametrize(
    ("value", "expected"), [("0", None), ("Off", None), ("1", "tennis"), ("x", "tennis")]
)
def test_only_a_false_value_disables_a_flag(client, pages, value, expected):
    assert client.get("/api/v1/search", {"q": "tenis", "correct": value}).json()["corrected"] == expected


def test_cors_is_allowed_only_for_embed_origins(client):
    SiteSettings.objects.update_or_create(defaults={"embed_origins": "https://www.example.org"})
    for path in ("search", "topics", "suggest"):
        allowed = client.get(f"/api/v1/{path}", headers={"Origin": "https://www.example.org"})
        other = client.get(f"/api/v1/{path}", headers={"Origin": "https://example.com"})
        assert allowed["Access-Control-Allow-Origin"] == "https://www.example.org"
        assert "Access-Control-Allow-Origin" not in other
        assert "Origin" in other["Vary"]


def test_a_search_is_recorded_once_across_result_pages(client):
    for number in range(3):
        make_page(f"Page {number}", f"match {generate_filler(number)}")
    client.defaults["HTTP_USER_AGENT"] = USER_AGENT
    assert client.get("/api/v1/search").cookies
    for page in (1, 2, 3, 1):
        client.get("/api/v1/search", {"q": "match", "limit": 1, "page": page})
    assert list(Search.objects.values_list("query", flat=True)) == ["match"]


def test_a_client_that_gets_its_cookie_while_paging_a_topic_sees_every_page_once(client):
    publish_topics({"Sport": make_tied_pages(25, word_count=5)})
    client.defaults["HTTP_USER_AGENT"] = USER_AGENT

    def list_urls(**extra_parameters):
        payloads = [
            client.get("/api/v1/search", {"topic": "sport", "page": page, **extra_parameters})
            for page in (1, 2, 3)
        ]
        return [result["url"] for payload in payloads for result in payload.json()["results"]]

    fixed, explored = list_urls(), list_urls(explore=1)
    assert len(set(fixed)) == 25
    assert explored != fixed and sorted(explored) == sorted(fixed)


def test_the_schema_describes_every_field_of_a_search_response(client, pages):
    schemas = client.get("/api/v1/schema").json()["components"]["schemas"]
    payload = client.get("/api/v1/search", {"q": "match"}).json()
    assert schemas["Answer"]["properties"].keys() == payload.keys()
    assert schemas["Result"]["properties"].keys() == payload["results"][0].keys()


def test_the_schema_keeps_its_component_names(client):
    assert set(client.get("/api/v1/schema").json()["components"]["schemas"]) == {
        *(
            "Answer",
            "Result",
            "Section",
            "Facets",
            "FacetCount",
            "ExtractedAnswer",
            "StateEnum",
            "Topic",
            "TopicCount",
            "Translation",
            "KeyPage",
            "Topics",
            "SuggestedTopic",
            "Problem",
            "TimeReport",
        ),
        *(
            "SectionLocation",
            "Suggestion",
            "Suggestions",
            "KindEnum",
            "PushedPage",
            "PushOutcome",
            "SkippedPage",
        ),
    }


def run_search_command(*arguments):
    output = StringIO()
    call_command("search", *arguments, stdout=output)
    return output.getvalue()


def test_the_command_prints_the_same_json_as_the_api(client, pages):
    expected = client.get("/api/v1/search", {"q": "match", "limit": 2}).json()
    assert json.loads(run_search_command("match", "--limit", "2", "--json")) == expected


def test_the_command_prints_plain_text():
    make_page("Tags\x1b[2J", "A dictionary of <b> & more.")
    assert run_search_command("dictonary").splitlines() == [
        "Showing results for “dictionary”.",
        "1 result.",
        "",
        r"1. Tags\u001b[2J",
        "   https://example.org/tags2j",
        "   A dictionary of <b> & more.",
    ]


def test_an_unknown_api_path_returns_a_json_404(client, db):
    response = client.get("/api/v1/serach")
    assert (response.status_code, response.json()) == (404, {"detail": "There is no such endpoint."})
    assert client.get("/serach")["Content-Type"].startswith("text/html")
