"""The explanations that the page inspector gives for URLs and paths."""

import pytest

from geniusfilter.ingest.inspection import explain_ingestion, to_served_url
from geniusfilter.pipeline.explanations import explain_url
from geniusfilter.pipeline.ingestion import add_sources
from tests.ingest.support import make_html_page, write_files
from tests.support.corpus import run_command

pytestmark = pytest.mark.slow


@pytest.fixture
def docs(directory, monkeypatch):
    write_files(
        directory,
        {
            "index.html": make_html_page("Home"),
            "a.html": make_html_page("Otters"),
            "sub/b.html": make_html_page("Herons"),
        },
    )
    monkeypatch.chdir(directory.parent)
    return directory


@pytest.mark.parametrize(
    "path", ["docs/a.html", "./docs/a.html", "docs/sub/../a.html", "~/docs/a.html", "shortcut/a.html"]
)
def test_file_is_explained_by_any_path_to_it(docs, monkeypatch, path):
    monkeypatch.setenv("HOME", str(docs.parent))
    (docs.parent / "shortcut").symlink_to(docs)
    add_sources(["docs"])
    assert explain_url(path)[:2] == ["Otters", "/files/docs/a.html"]
    assert "taken in" in explain_url(path)[2]


def test_directory_resolves_to_its_index_file(docs):
    add_sources(["docs"])
    assert explain_url("docs")[0] == "Home"


def test_path_without_a_page_is_explained(docs):
    write_files(docs.parent, {"outside.html": make_html_page("Outside")})
    (docs / "link.html").symlink_to(docs.parent / "outside.html")
    add_sources(["docs"])
    assert explain_ingestion("docs/link.html")[0].startswith("The source “docs” skipped it")
    assert explain_ingestion("docs/never.html") == ["No such file was there when its folder was last read."]
    assert explain_ingestion("outside.html")[0].startswith("No source")


@pytest.mark.parametrize(
    "user_input", ["", "x" * 5000, "~nobody-here/a", "docs/a\0b", "docs/loop/a", "docs/\udcff"]
)
def test_invalid_path_is_explained_without_an_exception(docs, user_input):
    (docs / "loop").symlink_to("loop")
    add_sources(["docs"])
    assert explain_ingestion(user_input)[0].startswith(
        ("No ", "This is neither", "The source “docs” skipped")
    )
    assert to_served_url(user_input) == user_input


def test_url_without_a_scheme_is_not_treated_as_a_path(docs, site, monkeypatch):
    site.routes["/"] = make_html_page("Newts")
    add_sources(["docs", site.url])
    monkeypatch.chdir(docs)
    assert "taken in" in explain_ingestion(site.url.removeprefix("http://"))[0]


def test_file_in_two_sources_names_both_and_is_not_merged_with_itself(docs):
    add_sources(["docs"])
    add_sources(["docs/sub"])
    explanation = " ".join(explain_url("docs/sub/b.html"))
    assert "“docs” read it" in explanation
    assert "“sub” has the same file as /files/sub/b.html" in explanation
    assert "merged" not in explanation


def test_file_excluded_by_one_source_is_found_in_the_other(docs):
    add_sources(["docs"], exclude="sub/b.html")
    add_sources(["docs/sub"])
    assert explain_url("docs/sub/b.html")[:2] == ["Herons", "/files/sub/b.html"]


def test_duplicate_names_its_canonical_url(docs):
    add_sources(["docs"])
    add_sources([write_files(docs, {"copy.html": make_html_page("Otters")})])
    assert "/files/docs/copy.html is merged with /files/docs/a.html" in " ".join(
        explain_url("docs/copy.html")
    )


def test_url_of_a_removed_source_names_that_source(site):
    site.routes["/"] = make_html_page("Newts")
    add_sources([site.url], name="Ponds")
    run_command("sources", "remove", site.url)
    assert "“Ponds” had it, but was removed on" in " ".join(explain_url(site.url))
    assert "“Ponds” read its site, but was removed on" in explain_ingestion(f"{site.url}/unlinked")[0]

    add_sources([site.url])
    assert "removed" not in " ".join(explain_ingestion(site.url) + explain_ingestion(f"{site.url}/unlinked"))


@pytest.mark.parametrize("path", ["docs/a.html", "./docs/sub/b.html", "/files/docs/a.html"])
def test_file_of_a_removed_source_names_that_source(docs, path):
    add_sources(["docs"])
    run_command("sources", "remove", "docs")
    (explanation,) = explain_ingestion(path)
    assert explanation.startswith("The source “docs”")
    assert "was removed on" in explanation


def test_robots_txt_is_reported_for_an_unlinked_url(site):
    site.routes = {
        "/": make_html_page("Home"),
        "/robots.txt": (200, {}, "User-agent: *\nDisallow: /private/"),
    }
    add_sources([site.url])
    assert "forbidden by robots.txt" in explain_ingestion(f"{site.url}/private/a")[0]
    assert "links to it" in explain_ingestion(f"{site.url}/public/a")[0]
