import random
import re
from html import unescape
from urllib.parse import unquote

import pytest
from django.core.exceptions import ValidationError

from clustering.models import Page
from geniusfilter.search import context
from geniusfilter.search.models import Pin, Synonym
from geniusfilter.search.related import find_related_pages
from geniusfilter.search.service import search_pages
from tests.search.helpers import generate_filler, make_tied_pages, search_ids, search_titles
from tests.support.factories import make_page, publish_topics


def test_a_title_match_outranks_a_higher_term_frequency():
    make_page("Developing with asyncio", "Use asyncio well: asyncio tasks, asyncio loops, asyncio queues.")
    make_page("asyncio — Asynchronous I/O", f"A library for concurrent code. {generate_filler(1)}")
    assert search_titles("asyncio")[0] == "asyncio — Asynchronous I/O"


def test_a_list_of_links_comes_after_pages_of_prose():
    make_page("Index – C", "context manager\n" * 20, link_share=0.9)
    for index in range(5):
        make_page(f"Guide {index}", f"Write a context manager. {generate_filler(index)}")
    assert search_titles('"context manager"')[5] == "Index – C"


def test_near_duplicates_are_collapsed_unless_disabled():
    text = f"match {generate_filler(1, 300)}"
    pages = [
        make_page("Guide", text),
        make_page("Guide (print)", f"{text} Printed today."),
        make_page("Half the same", f"{text[: len(text) // 2]} {generate_filler(2, 150)}"),
    ]
    publish_topics({"Guides": pages})
    response = search_pages("match")
    assert {result.title: result.collapsed_count for result in response.results} == {
        "Guide": 1,
        "Half the same": 0,
    }
    assert response.total == response.topics[0][1] == 2
    assert search_pages("match", fold=False).total == 3
    assert search_titles("printed") == ["Guide (print)"]


@pytest.mark.parametrize("limit", [7, 100])
def test_paging_returns_every_result_once(limit):
    rng = random.Random(3)
    pages = [
        make_page(f"P{n}", "match " * rng.randint(1, 4) + generate_filler(n, rng.randint(5, 9)))
        for n in range(230)
    ]
    publish_topics({"Odd": pages[1::2]})
    for topic, expected in ((None, pages), ("odd", pages[1::2])):
        last_page = search_pages("match", topic, limit=limit).last_page
        responses = [search_pages("match", topic, page, limit) for page in range(1, last_page + 2)]
        results = [result for response in responses for result in response.results]
        assert sorted(result.page_id for result in results) == [page.pk for page in expected]
        assert [result.position for result in results] == list(range(1, len(expected) + 1))
        assert {response.total for response in responses} == {len(expected)}


def test_the_snippet_and_text_fragment_target_the_line_with_most_query_terms():
    lines = ["A zebra.", generate_filler(1, 500), "Here the well-known zebra drinks, at dawn.", "A drink."]
    make_page("Animals", "\n".join(lines))
    [result] = search_pages("zebra drinking").results
    assert result.snippet.startswith("Here the well-known <mark>zebra</mark> <mark>drinks</mark>, at dawn.")
    assert result.open_url.partition(":~:")[2].split("&") == [
        "text=the%20well%2Dknown%20zebra%20drinks%2C%20at%20dawn.,-A",
        "text=well%2Dknown-,zebra,-drinks%2C",
    ]


def test_a_title_match_has_no_text_fragment_and_its_snippet_skips_the_title():
    make_page("Zebras", "Zebras\nHabitat\nThey live on plains.")
    [result] = search_pages("zebras").results
    assert result.snippet == "Habitat · They live on plains."
    assert "#" not in result.open_url


def test_markup_in_a_snippet_is_escaped():
    make_page("Tags", "Never write <script>alert(1)</script> & <mark>.")
    assert search_pages("alert").results[0].snippet == (
        "Never write &lt;script&gt;<mark>alert</mark>(1)&lt;/script&gt; &amp; &lt;mark&gt;."
    )


def test_only_complete_phrases_are_highlighted():
    make_page("Tokyo", "書くなら東京都の図書館")
    assert search_pages("図書館").results[0].snippet == "書くなら東京都の<mark>図書館</mark>"


def test_a_snippet_of_random_text_is_a_highlighted_substring():
    rng = random.Random(4)
    tokens = [
        " ",
        " ",
        "\n",
        "\n\n",
        "\t",
        "\r\n",
        "\xa0",
        ". ",
        "<",
        "&",
        "図書",
        "é",
        "long" * 9,
        "word",
        "—",
    ]
    texts = {}
    for index in range(60):
        before, after = ("".join(rng.choices(tokens, k=rng.randrange(300))) for _ in range(2))
        text = f"{before} zebra {after}"
        texts[make_page(f"P{index}", text).pk] = "".join(text.split())
    results = search_pages("zebra", limit=60, fold=False).results
    assert len(results) == 60
    for result in results:
        assert "<mark>zebra</mark>" in result.snippet
        assert unescape(re.sub(r"</?mark>|[…·\s]", "", result.snippet)) in texts[result.page_id]
        for directive in result.open_url.split("text=")[1:]:
            assert "".join(unquote(re.sub("[-,&]", "", directive)).split()) in texts[result.page_id]


def test_related_pages_are_similar_live_and_not_duplicates():
    text = "oven flour butter dough"
    bread, _ = make_page("Bread", text), make_page("Bread", text, url="https://example.org/print")
    make_page("Cake", "oven flour butter sugar")
    hidden = make_page("Pie", "oven flour dough apple")
    make_page("Cars", "engine piston brake")
    make_page("Vans", "engine piston load")
    Page.objects.filter(id=hidden.pk).update_with_revision(hidden=True)
    assert [result.title for result in find_related_pages(bread.pk, context.open_search_context())] == [
        "Cake"
    ]
    assert (
        find_related_pages(hidden.pk, context.open_search_context())
        == find_related_pages(10**9, context.open_search_context())
        == []
    )


def test_synonyms_match_each_other_until_they_are_deleted():
    make_page("Parking", "Leave your car here.")
    make_page("Staff", "Ask human resources.")
    make_page("Contacts", "Call HR.")
    Synonym.objects.create(words="HR, human resources")
    Synonym.objects.create(words="car, automobile")
    assert search_pages("automobiles").results[0].snippet == "Leave your <mark>car</mark> here."
    assert sorted(search_titles("hr")) == sorted(search_titles("Human Resources")) == ["Contacts", "Staff"]
    assert search_titles('"hr"') == ["Contacts"]
    Synonym.objects.all().delete()
    assert search_titles("automobile") == []


def test_a_synonym_group_requires_two_distinct_words():
    with pytest.raises(ValidationError, match="two or more"):
        Synonym(words="car, Car,").full_clean()


def test_pinned_pages_come_first_in_order_and_count_once():
    first, second, third = make_tied_pages(3)
    non_matching = make_page("Outsider", "Nothing.")
    Pin.objects.create(query="Matches", page=third, order=2)
    Pin.objects.create(query="match", page=non_matching, order=1)
    response = search_pages("match!")
    assert [(result.page_id, result.pinned) for result in response.results] == [
        (non_matching.pk, True),
        (third.pk, True),
        (first.pk, False),
        (second.pk, False),
    ]
    assert response.total == 4


def test_a_query_with_a_pin_is_not_corrected():
    make_page("Garden", "A timber table.")
    page = make_page("Lessons", "The schedule.")
    Pin.objects.create(query="timbre", page=page)
    assert (search_ids("timbre"), search_pages("timbre").corrected) == ([page.pk], None)


def test_a_pin_is_ignored_if_hidden_or_outside_the_topic_or_with_operators():
    inside, pinned = make_tied_pages(2)
    publish_topics({"Sport": [inside]})
    Pin.objects.create(query="match", page=pinned)
    assert search_ids("match", topic="sport") == search_ids("match -n1") == [inside.pk]
    Page.objects.filter(id=pinned.pk).update_with_revision(hidden=True)
    assert search_ids("match") == [inside.pk]
