import csv
import io

import pytest
from django.utils import timezone

from clustering.models import Page
from geniusfilter.search.models import Pin, Synonym
from geniusfilter.search.service import search_pages
from tests.panel.support import get_text
from tracker import experiments
from tracker.models import Search
from tracker.searches import SimulatedSearch, store_simulated_searches

Outcome = Search.Outcome


def store_searches(query, outcome, visitors):
    store_simulated_searches([SimulatedSearch(f"v{n}", query, outcome, timezone.now()) for n in visitors])


def get_failed_queries(response):
    return [row.query for row in response.context["rows"]]


@pytest.fixture
def failures(pages):
    store_searches("allotment", Outcome.NO_RESULTS, range(3))
    store_searches("oven", Outcome.NO_CLICKS, range(2))
    store_searches("=1+<b>", Outcome.ABANDONED, range(1))
    store_searches("comet", Outcome.READ, range(9))


def test_failures_are_listed_worst_first_and_by_kind(failures, get_screen):
    assert get_failed_queries(get_screen("failed_searches")) == ["allotment", "oven", "=1+<b>"]
    assert get_failed_queries(get_screen("failed_searches", kind="no_clicks")) == ["oven"]
    assert "+<b>" not in get_screen("failed_searches").text + get_screen("today").text


def test_a_synonym_resolves_a_failed_search_and_can_be_removed(failures, post_action, get_screen):
    post_action("add_synonym", query="allotment", words="garden")
    assert search_pages("allotment").total == 10
    assert "allotment" not in get_failed_queries(get_screen("failed_searches"))
    assert "allotment" in get_text(get_screen("rules", list="synonyms"))
    post_action("remove_synonym", Synonym.objects.get().pk)
    assert search_pages("allotment").total == 0


def test_a_synonym_needs_two_different_words(failures, post_action, get_screen):
    assert "two or more different words" in get_text(post_action("add_synonym", query="oven", words="Oven"))
    assert "oven" in get_failed_queries(get_screen("failed_searches"))


@pytest.mark.parametrize(
    ("query", "words"), [("allotment", "smallholding"), ("allotment", "gardne"), ("oven", "smallholding")]
)
def test_a_synonym_without_results_does_not_dismiss_the_search(
    failures, post_action, get_screen, query, words
):
    assert "stays on the list" in get_text(post_action("add_synonym", query=query, words=words))
    assert query in get_failed_queries(get_screen("failed_searches"))
    assert "now find each other" in get_text(
        post_action("add_synonym", query=query, words="smallholding, garden")
    )
    assert query not in get_failed_queries(get_screen("failed_searches"))


def test_synonyms_that_match_no_page_are_saved_with_a_warning(pages, post_action):
    assert "no page has any of them" in get_text(post_action("add_synonym", words="allotment, smallholding"))
    assert Synonym.objects.count() == 1
    assert "now find each other" in get_text(post_action("add_synonym", words="plot, garden"))


@pytest.mark.parametrize(("field", "label"), [("retired", "page removed"), ("hidden", "page hidden")])
def test_a_pin_is_labelled_while_its_page_is_not_live(pages, post_action, get_screen, field, label):
    post_action("add_pin", query="oven", page=pages["g2"].pk)
    for value in (True, False):
        Page.objects.filter(id=pages["g2"].pk).update_with_revision(**{field: value})
        assert (label in get_text(get_screen("rules", list="pins"))) == value


def test_a_pin_on_a_duplicate_has_the_status_of_the_canonical_page(pages, post_action, get_screen):
    post_action("add_pin", query="oven", page=pages["g2"].pk)
    Page.objects.filter(id=pages["g2"].pk).update_with_revision(duplicate_of=pages["g3"])
    Page.objects.filter(id=pages["g3"].pk).update_with_revision(retired=True)
    assert "page removed" in get_text(get_screen("rules", list="pins"))


def test_a_hidden_page_that_was_removed_is_labelled_and_cannot_be_shown(pages, post_action, get_screen):
    post_action("hide", pages["g5"].pk)
    for is_removed in (True, False):
        Page.objects.filter(id=pages["g5"].pk).update_with_revision(retired=is_removed)
        html = get_text(get_screen("rules", list="hidden"))
        assert ("page removed" in html, "Show again" in html) == (is_removed, not is_removed)


def test_a_page_is_pinned_by_choice_or_by_url(failures, pages, post_action, get_screen):
    assert f'value="{pages["b4"].pk}"' in get_screen("choose_page", words="Baking note 4").text
    post_action("add_pin", query="oven", page=pages["b4"].pk)
    post_action("add_pin", query="oven", words="http://example.org/g2")
    assert [result.title for result in search_pages("oven").results[:2]] == ["Baking note 4", "Garden note 2"]
    assert "oven" not in get_failed_queries(get_screen("failed_searches"))
    assert "Choose a page" in get_text(post_action("add_pin", query="oven", words="no such page"))
    assert "Garden note 2" in get_text(get_screen("rules", list="pins"))
    post_action("remove_pin", Pin.objects.get(page=pages["b4"]).pk)
    assert search_pages("oven").results[0].title == "Garden note 2"


def test_an_ignored_search_returns_when_it_fails_again(failures, post_action, get_screen):
    post_action("dismiss", query="oven")
    assert "oven" not in get_failed_queries(get_screen("failed_searches"))
    store_searches("oven", Outcome.NO_CLICKS, [7])
    assert "oven" in get_failed_queries(get_screen("failed_searches"))


def test_a_hidden_page_is_gone_for_visitors_until_it_is_shown_again(topics, pages, post_action, get_screen):
    post_action("hide", pages["g5"].pk)
    assert search_pages("compost").total == 9
    assert list(get_screen("rules", list="hidden").context["rows"]) == [pages["g5"]]
    post_action("hide", pages["g5"].pk, show="")
    assert search_pages("compost").total == 10


def test_a_result_is_explained_and_the_search_is_not_recorded(topics, get_screen):
    response = get_screen("results", q="compost")
    assert response.context["explanations"][0].factors[0].sentence in get_text(response)
    assert not Search.objects.exists()
    assert get_screen("results", q="x " * 5000).context["error"]


def test_downloads_are_safe_in_a_spreadsheet(failures, topics, get_screen):
    def download_rows(name):
        return list(csv.reader(io.StringIO(get_screen("download", name).content.decode("utf-8-sig"))))

    assert download_rows("failed-searches")[-1] == ["'=1+<b>", "1", "0", "0", "1"]
    assert (len(download_rows("pages")), len(download_rows("topics"))) == (31, 4)


def test_an_experiment_reports_too_little_data_and_then_finds_a_real_gain(db, post_action, get_screen):
    post_action("start_trial", share=50)
    store_searches("oven", Outcome.READ, range(10))
    assert "Too little data" in get_text(get_screen("trial"))

    experiment, visitors = experiments.get_running_experiment(), set(range(10, 1000))
    successful_visitors = {
        n for n in visitors if n % 10 < (4 if experiments.is_in_text_arm(experiment, f"v{n}") else 8)
    }
    store_searches("oven", Outcome.READ, successful_visitors)
    store_searches("oven", Outcome.ABANDONED, visitors - successful_visitors)
    response = get_text(get_screen("trial"))
    assert "makes search better" in response
    assert "99% interval" in response
    post_action("stop_trial")
    assert experiments.get_running_experiment() is None
    assert "makes search better" in get_text(get_screen("trial"))
    assert "Earlier trials" not in get_text(get_screen("trial"))

    post_action("start_trial", share=50)
    current_html, earlier_html = get_text(get_screen("trial")).split("Earlier trials")
    assert "Too little data" in current_html and "makes search better" not in current_html
    assert "makes search better" in earlier_html and "99% interval" in earlier_html
