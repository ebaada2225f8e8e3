import random

import pytest

from clustering.models import Page
from geniusfilter.search.context import open_search_context
from geniusfilter.search.related import find_related_pages
from geniusfilter.search.service import search_pages
from tests.search.helpers import generate_filler, search_ids, search_titles
from tests.support.corpus import generate_text
from tests.support.factories import make_page, publish_topics

pytestmark = pytest.mark.usefixtures("embedding_model")


@pytest.fixture
def pages():
    return {
        title: make_page(title, text, **fields)
        for title, text, fields in [
            ("Workshop", "We mend every automobile.", {}),
            ("Depot", "Vehicle repairs are free.", {"kind": "pdf", "url": "https://other.org/depot"}),
            ("Canteen", "The fee for a meal.", {}),
            ("Bakery", generate_text("baking", 0), {}),
        ]
    }


def test_a_question_finds_a_page_that_shares_no_word_with_it(pages):
    assert search_titles("How much does dinner cost?") == ["Canteen"]
    response = search_pages("car fix")
    assert {result.title for result in response.results} == {"Workshop", "Depot"}
    assert (response.total, response.partial) == (2, True)


def test_a_page_with_the_word_precedes_one_with_its_meaning(pages):
    assert search_titles("automobile") == ["Workshop", "Depot"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ('"car"', []),
        ('car "are free"', ["Depot"]),
        ("car -free", ["Workshop"]),
        ("car type:pdf", ["Depot"]),
        ("car site:example.org", ["Workshop"]),
    ],
)
def test_phrases_exclusions_and_filters_stay_exact(pages, query, expected):
    assert search_titles(query) == expected


def test_results_by_meaning_respect_topics_and_hidden_pages(pages):
    publish_topics({"Garage": [pages["Workshop"]], "Other": [pages["Depot"], pages["Canteen"]]})
    assert {topic.name: count for topic, count in search_pages("car").topics} == {"Garage": 1, "Other": 1}
    assert search_titles("car", topic="garage") == ["Workshop"]
    Page.objects.filter(title="Workshop").update_with_revision(hidden=True)
    assert search_titles("car") == ["Depot"]


@pytest.mark.parametrize("query", ["qwzx", "asdfgh jklqw", "zzkq wvvx pqjj mmxq", "car qwzx9", "telescope"])
def test_nonsense_and_unrelated_words_find_nothing(pages, query):
    assert search_titles(query) == []


@pytest.mark.parametrize("query", ["KX-450 printer", "how do I repair my printer KX-450"])
def test_an_identifier_is_not_displaced_by_a_similar_page(query):
    make_page("Similar", "Fix the copier KX-451. Mend the copier.")
    make_page("Exact", f"The KX-450 printer is in the library. {generate_text('garden', 0, 60)}")
    assert search_titles(query)[0] == "Exact"


def test_one_passage_of_a_long_page_is_found_among_many_pages_and_shown():
    for index in range(80):
        make_page(f"Note {index}", generate_text("garden", index, 24))
    text = "\n".join(
        [generate_text("astronomy", 0, 900), "Vehicle repairs. " * 50, generate_text("baking", 0, 900)]
    )
    make_page("Handbook", text)
    [result] = search_pages("car fix").results
    assert result.title == "Handbook"
    assert "Vehicle repairs" in result.snippet
    assert ":~:text=" in result.open_url


@pytest.mark.parametrize("seed", range(2))
def test_paging_lists_each_result_once(seed):
    rng = random.Random(seed)
    for index in range(150):
        words = rng.choices(["car", "vehicle", "automobile", "meal"], k=rng.randint(1, 4))
        make_page(f"Page {index}", f"{' '.join(words)} {generate_filler(index, 5)}")
    response = search_pages("car", limit=1000)
    expected = [result.page_id for result in response.results]
    assert len(set(expected)) == len(expected) == response.total
    assert [page_id for page in range(1, 7) for page_id in search_ids("car", page=page, limit=25)] == expected


def test_an_incremental_update_keeps_each_page_with_its_own_embeddings():
    pages = [
        make_page(f"Note {index}", generate_text("garden", index, 120 * (1 + index % 3)))
        for index in range(10)
    ]
    assert search_ids("car") == []
    Page.objects.filter(pk=pages[2].pk).update_with_revision(text="An automobile.")
    Page.objects.filter(pk=pages[4].pk).update_with_revision(retired=True)
    added = make_page("Canteen", "A meal. " * 400)
    assert (search_ids("car"), search_ids("dinner")) == ([pages[2].pk], [added.pk])
    assert open_search_context().reader.manifest.is_incremental


def test_related_pages_need_no_shared_word(pages):
    related = find_related_pages(pages["Workshop"].pk, open_search_context())
    assert [result.title for result in related] == ["Depot"]
