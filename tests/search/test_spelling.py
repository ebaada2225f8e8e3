"""Spelling correction, "did you mean", unfinished words, and the report of excluded words."""

import pytest

from geniusfilter.operations import configuration
from geniusfilter.search.service import search_pages
from tests.search.helpers import make_text_page, search_titles
from tests.support.embeddings import write_model


def get_spelling(query, **options):
    response = search_pages(query, **options)
    return response.corrected, response.suggested_query


def test_a_short_transposition_and_a_first_letter_are_corrected():
    make_text_page("Formats", "Parse json from a socket in the library.")
    expected = {"jsno": "json", "sjon": "json", "socekt": "socket", "libary": "library", "xocket": "socket"}
    assert {typo: search_pages(typo).corrected for typo in expected} == expected


def test_a_real_word_is_never_replaced():
    make_text_page("Rockets", "The launch of a prime satellite, on trial, with a photon drive.")
    response = search_pages("lunch price")
    assert (response.total, response.corrected, response.suggested_query) == (0, None, None)
    assert get_spelling("trail") == (None, "trial")
    assert get_spelling("photo") == (None, "photon")


def test_a_name_that_the_model_knows_is_not_replaced_but_a_common_misspelling_is(tmp_path):
    configuration.set_value("embedding_model", str(write_model(tmp_path / "model", ["numpy", "recieve"])))
    make_text_page("Roads", "You receive a bumpy ride.")
    assert get_spelling("numpy") == (None, "bumpy")
    assert get_spelling("recieve") == ("receive", None)


def test_a_short_word_with_a_wrong_letter_is_only_suggested():
    make_text_page("Formats", "Parse json from a dictionary.")
    assert get_spelling("jsun") == (None, "json")
    assert get_spelling("jsun dictonary") == ("jsun dictionary", "json dictionary")


def test_without_a_dictionary_only_a_long_word_is_replaced():
    text = "Det är inte så att vi har en kanin och ett bibliotek, men jag vill att du ska vara med. " * 4
    make_text_page("Svenska", text, "sv")
    assert get_spelling("kamin") == (None, "kanin")
    assert get_spelling("biblotek") == ("bibliotek", None)


def test_a_typo_that_a_page_contains_gets_a_suggestion():
    make_text_page("Typo", "Parcels to recieve, and a mouse.")
    for index in range(3):
        make_text_page(f"Correct {index}", "We receive parcels at the house.")
    response = search_pages("recieve parcels")
    assert (response.corrected, response.suggested_query) == (None, "receive parcels")
    assert response.results[0].title == "Typo"
    assert get_spelling("mouse") == get_spelling("receive") == (None, None)
    assert get_spelling('"recieve"') == get_spelling("recieve", correct=False) == (None, None)


def test_a_word_of_a_joined_spelling_is_not_corrected():
    make_text_page("Account", "Use the signup form with covid19 data.")
    assert get_spelling("sign up") == get_spelling("covid 19") == (None, None)


def test_an_unfinished_last_word_matches_every_completion():
    make_text_page("Plants", "On photosynthesis.")
    make_text_page("Skin", "On photosensitivity.")
    assert sorted(search_titles("photose OR photosy")) == ["Plants", "Skin"]
    make_text_page("Setup", "Configure the confirmation.")
    make_text_page("Mail", "A confirmation.")
    make_text_page("Options", "The configuration.")
    assert sorted(search_titles("confi")) == ["Mail", "Options", "Setup"]
    make_text_page("Fragment", "A line that breaks at photosyn")
    assert search_titles("photosyn") == ["Fragment", "Plants"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("car", ["Word", "Completion"]),
        ("red carp", ["Completion"]),
        ("car ", ["Word"]),
        ('"car"', ["Word"]),
        ("red -car", ["Completion"]),
        ("carpte", []),
        ("carpte re", ["Completion"]),
    ],
)
def test_is_incomplete_matches_the_last_word_as_a_prefix_without_correction(query, expected):
    make_text_page("Completion", "A red carpet.")
    make_text_page("Word", "A red car.")
    assert search_titles("car") == ["Word"]
    assert search_titles(query, is_incomplete=True) == expected


def test_the_response_names_the_excluded_terms(client):
    make_text_page("Plain", "A socket.")
    make_text_page("Secure", "A socket with ssl.")
    body = client.get("/api/v1/search", {"q": 'socket -ssl -"rich text" -type:pdf'}).json()
    assert (body["total"], body["excluded"]) == (1, ["ssl", "rich text"])
    assert body["without_exclusions"] == "socket -type:pdf"
    for query in ("socket", "python -m venv", "-ssl"):
        assert search_pages(query).query_without_exclusions is None


def test_the_results_page_offers_the_suggestion_and_the_search_without_exclusions(client):
    make_text_page("Plain", "A socket on trial.")
    for query in ("socket -<b>ssl", "socket -trial"):
        html = client.get("/search", {"q": query.replace("-<b>ssl", '-"<b>ssl"')}).text
        assert "are left out" in html
        assert 'href="?q=socket"' in html
        assert "<b>" not in html
    for query in ("trail", "socket trail"):
        html = client.get("/search", {"q": query}).text
        assert "Did you mean" in html
        assert f'href="?q={query.replace("trail", "trial").replace(" ", "+")}"' in html
