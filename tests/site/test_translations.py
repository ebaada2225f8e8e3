"""A page and its translations have one topic, and are one result."""

import pytest

from clustering.models import Page
from clustering.snapshot_cache import get_published_snapshot
from geniusfilter.pipeline import page_edits
from geniusfilter.search.context import open_search_context
from geniusfilter.search.models import Pin
from geniusfilter.search.related import find_related_pages
from geniusfilter.search.service import search_pages
from tests.ingest.support import make_html_page, write_files
from tests.support.corpus import run_command

pytestmark = pytest.mark.django_db

SENTENCES = {
    "en": "This is the guide to {0} and all of the things that you should know about them when you have {0}.",
    "de": "Das ist die Anleitung für {0} und alles, was man über sie wissen sollte, wenn man auch {0} hat.",
    "fr": "Voici le guide pour {0} et tout ce que vous devez savoir sur eux quand vous avez aussi des {0}.",
}
WORDS = {
    "garden": {"en": "garden roses soil", "de": "Garten Rosen Erde", "fr": "jardin rosiers terreau"},
    "baking": {"en": "baking bread flour", "de": "Backen Brot Mehl", "fr": "boulangerie pain farine"},
}
PAGE_COUNT = 6


def make_page(subject, number, language, head=""):
    text = SENTENCES[language].format(f"{WORDS[subject][language]} {subject[0]}x{number}")
    return make_html_page(f"{WORDS[subject][language]} {number}", text=text, head=head)


def make_version(language, directory=None):
    return {
        f"{directory or language}/{subject}{number}.html": make_page(subject, number, language)
        for subject in WORDS
        for number in range(PAGE_COUNT)
    }


@pytest.fixture
def add_files(tmp_path):
    return lambda files: run_command("add", write_files(tmp_path / "site", files))


@pytest.fixture
def bilingual_site(add_files):
    add_files(make_version("de") | make_version("en"))
    run_command("cluster", "--names", "Garden,Baking")


def get_page_id(path):
    return Page.objects.get(url=f"/files/site/{path}").pk


def get_topic_slugs(*paths):
    return {get_published_snapshot().get_top_level_topic(get_page_id(path)).slug for path in paths}


def search_paths(query, **options):
    return [result.url.removeprefix("/files/site/") for result in search_pages(query, **options).results]


def list_groups():
    groups, urls = get_published_snapshot().translations, dict(Page.objects.values_list("id", "url"))
    return sorted(
        sorted(urls[page_id].removeprefix("/files/site/") for page_id in groups.list_member_ids(original_id))
        for original_id in set(groups.original_ids.tolist())
    )


def test_result_is_in_the_language_of_the_query_or_else_the_browser(bilingual_site):
    assert search_paths("gx1") == ["en/garden1.html"]
    assert search_paths("gx1", browser_languages=["de-ch", "en"]) == ["de/garden1.html"]
    assert search_paths("gx1", browser_languages=["nl", "de"]) == ["de/garden1.html"]
    assert search_paths("gx1", browser_languages=["en", "de"]) == ["en/garden1.html"]
    assert search_paths("Erde gx1", browser_languages=["en"]) == ["de/garden1.html"]
    assert search_paths("what is the gx1", browser_languages=["de"])[0] == "en/garden1.html"

    Pin.objects.create(query="gx2", page_id=get_page_id("en/garden2.html"))
    run_command("cluster", "--names", "Garden,Baking")
    assert search_paths("gx2", browser_languages=["de"]) == ["de/garden2.html"]


def test_listings_counts_and_related_pages_have_each_group_once(bilingual_site, client):
    listing = search_pages("", topic="garden", browser_languages=["de"])
    assert listing.total == listing.topic.count == PAGE_COUNT
    assert {result.language for result in listing.results} == {"de"}
    search = search_pages("gx1 OR gx2 OR bx1")
    assert (search.total, [count for _, count in search.topics]) == (3, [2, 1])
    related = find_related_pages(get_page_id("de/garden1.html"), open_search_context())
    assert {result.language for result in related} == {"de"}
    assert not any("garden1" in result.url for result in related)
    assert "12 pages to search" in client.get("/").text


def test_language_filter_chooses_the_member_and_its_facet_counts_every_language(bilingual_site, client):
    response = client.get("/api/v1/search?q=gx1", HTTP_ACCEPT_LANGUAGE="en").json()
    assert {row["value"]: row["count"] for row in response["facets"]["language"]} == {"de": 1, "en": 1}
    assert search_paths("gx1 language:de", browser_languages=["en"]) == ["de/garden1.html"]


def test_results_page_and_api_link_to_the_other_languages(bilingual_site, client):
    response = client.get("/api/v1/search?q=gx1", HTTP_ACCEPT_LANGUAGE="de, en;q=0.5")
    [result] = response.json()["results"]
    [link] = result["translations"]
    assert (result["language"], link["language"], link["url"]) == ("de", "en", "/files/site/en/garden1.html")
    assert "Accept-Language" in response["Vary"]
    assert "garden roses soil" in client.get(link["open_url"]).text
    assert 'lang="de"><bdi>Deutsch</bdi>' in client.get("/search?q=gx1").text


def test_translations_follow_their_group_when_added_moved_or_hidden(bilingual_site, add_files):
    paths = [f"{language}/garden1.html" for language in SENTENCES]
    baking_id = get_published_snapshot().topics_by_slug["baking"].id
    page_edits.assign_pages({get_page_id("de/garden1.html"): baking_id}, "admin", "moved it")
    add_files(make_version("fr"))
    assert get_topic_slugs(*paths) == {"baking"}
    assert get_topic_slugs("fr/garden2.html") == {"garden"}

    run_command("undo")
    assert get_topic_slugs(*paths) == {"garden"}

    Page.objects.filter(id=get_page_id("en/garden1.html")).update_with_revision(hidden=True)
    [result] = search_pages("gx1").results
    assert {result.language, *(link.language for link in result.translations)} == {"de", "fr"}
    assert get_published_snapshot().topics_by_slug["garden"].count == PAGE_COUNT


def test_feedback_on_a_translation_moves_its_whole_group(bilingual_site, tmp_path):
    rows = [f"/files/site/de/garden1.html,v{visitor},2,garden" for visitor in range(5)]
    (tmp_path / "visits.csv").write_text("\n".join(["url,visitor,seconds,topic", *rows]))
    run_command("importvisits", tmp_path / "visits.csv")
    assert search_paths("", topic="garden", explore=False)[-1] == "en/garden1.html"
    run_command("config", "preset", "paper")
    run_command("config", "url_labels", "off")

    assert "Filtered: 1." in run_command("refine")
    snapshot = get_published_snapshot()
    assert len({snapshot.get_assignment(get_page_id(f"{code}/garden1.html")) for code in ("de", "en")}) == 1


def test_untranslated_copy_counts_as_its_real_language(add_files):
    copy = make_page("garden", 1, "en").replace("<html>", '<html lang="de">').replace("</p>", " Weiter</p>")
    add_files(make_version("en", "en-US") | make_version("de") | {"de/garden1.html": copy})
    [result] = search_pages("gx1", browser_languages=["de", "en"]).results
    assert (result.url, result.language, result.translations) == ("/files/site/en-US/garden1.html", "en", [])
    assert [result.language for result in search_pages("Weiter").results] == ["en"]


def test_identical_copy_is_shown_under_the_url_of_its_language(add_files):
    files = make_version("de") | make_version("en") | {"de/garden1.html": make_page("garden", 1, "en")}
    for _ in range(2):
        add_files(files)
        assert search_paths("gx1", browser_languages=["de"]) == ["en/garden1.html"]


def test_hreflang_groups_unrelated_paths_but_not_a_fallback_page(add_files):
    def make_link(path):
        return f'<link rel="alternate" hreflang="en" href="{path}">'

    add_files(
        {
            "roses.html": make_page("garden", 1, "en"),
            "home.html": make_page("garden", 2, "en"),
            "rosen.html": make_page("garden", 1, "de", make_link("roses.html")),
            "brot.html": make_page("baking", 1, "de", make_link("home.html")),
            "mehl.html": make_page("baking", 2, "de", make_link("home.html")),
            "pain.html": make_page("baking", 3, "en"),
            "bread.html": make_page("baking", 4, "en"),
        }
    )
    assert list_groups() == [["rosen.html", "roses.html"]]


def test_switchers_and_translated_title_suffixes_are_boilerplate(add_files):
    suffixes = {"en": "Home Guide", "de": "Hausbuch", "fr": "Guide maison"}
    switcher = '<p>Read in: <a href="../en/">English</a> | <a href="../fr/">Français</a></p>'
    prose = '<p>The first edition of this guide was in <a href="../en/">English</a> only</p>'
    files = {
        path: html.replace("</title>", f" | {suffix}</title>")
        for language, suffix in suffixes.items()
        for path, html in make_version(language).items()
    }
    files["de/garden1.html"] = files["de/garden1.html"].replace("</main>", f"{switcher}{prose}</main>")
    add_files(files)
    assert not Page.objects.filter(title__contains="|").exists()
    text = Page.objects.get(id=get_page_id("de/garden1.html")).text
    assert text.splitlines()[2:] == ["The first edition of this guide was in English only"]
