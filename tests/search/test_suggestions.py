from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.browser import USER_AGENT
from tests.support.factories import make_page, publish_topics
from tests.web.support import make_sectioned_page
from tracker.models import Search, Visit


@pytest.fixture
def suggest(client):
    rules, boots = make_page("Tennis rules", "Hold the racket."), make_page("Boots", "Store them on a rack.")
    publish_topics({"Sport": [], "Sport/Rackets": [rules], "Garden": [make_sectioned_page(), boots]})
    client.defaults["HTTP_USER_AGENT"] = USER_AGENT
    return lambda query, **extra: client.get("/api/v1/suggest", {"q": query, **extra}).json()["results"]


def test_topics_come_before_pages_whose_text_completes_the_last_word(suggest):
    topic, *pages = suggest("rac")
    assert topic == {"text": "Rackets", "kind": "topic", "url": "/topics/rackets/"}
    assert sorted(page["text"] for page in pages) == ["Boots", "Tennis rules"]
    assert suggest("") == suggest(" ") == suggest("(") == suggest("zebr") == []


def test_a_page_has_its_section_and_snippet(suggest):
    [page] = suggest("sharpen shea")
    assert (page["text"], page["section_label"]) == ("Tool care", "Shears <and> knives")
    assert page["section"] == {"title": "Shears <and> knives", "anchor": "", "page_number": None}
    assert "<mark>shears</mark>" in page["snippet"]


@pytest.mark.parametrize(
    ("topic", "expected"),
    [("garden", ["Boots"]), ("sport", ["Rackets", "Tennis rules"]), ("rackets", ["Tennis rules"])],
)
def test_a_topic_restricts_pages_and_topics(suggest, topic, expected):
    assert [suggestion["text"] for suggestion in suggest("rac", topic=topic)] == expected


def test_typing_records_nothing_and_opening_a_page_records_a_visit(client, suggest):
    client.get("/")
    url = suggest("rac")[2]["url"]
    assert not Visit.objects.exists()
    assert parse_qs(urlsplit(url).query)["suggested"] == ["1"]
    client.get(url)
    assert list(Visit.objects.values_list("query", "position")) == [("rac", 2)]
    assert not Search.objects.exists()


def test_labels_are_in_the_requested_language(client, suggest):
    response = client.get("/api/v1/suggest?q=rac&labels=1", headers={"Accept-Language": "de"})
    assert response.json()["labels"]["topic"] == "Thema"
    english_labels = client.get("/api/v1/suggest?q=rac&labels=1").json()["labels"]
    assert english_labels == {"list": "Suggestions", "topic": "Topic", "count": "3 suggestions"}
    assert response["Vary"] == "Origin, Accept-Language"
