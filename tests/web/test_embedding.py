"""Runs the two HTML snippets of docs/embedding.md verbatim on a second origin."""

import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

from geniusfilter.pipeline.ingestion import add_sources
from tests.support.install import wait_until
from tests.web.support import update_site_settings
from tracker.models import Visit

EMBEDDING_DOC_PATH = Path(__file__).parents[2] / "docs/embedding.md"
FILLER = "<p>The building stands by the river.</p>" * 80


@pytest.fixture
def embedding_site(external_site, live_server):
    snippets = re.findall(r"```html\n(.*?)```", EMBEDDING_DOC_PATH.read_text(), re.DOTALL)
    timer_snippet, searchbox_snippet = (
        snippet.replace("https://search.example.org", live_server.url) for snippet in snippets
    )
    external_site.pages = {
        "/": f"<title>Welcome</title>{timer_snippet}{searchbox_snippet}"
        '<main><p>See our <a href="/hours?floor=2">times</a>.</main>',
        "/hours": f"""<title>Opening hours</title>{timer_snippet}<main><h1>Opening hours</h1>{FILLER}
            <h2 id="sundays">Sundays</h2><p>The planetarium opens at noon.</p>{FILLER}</main>""",
    }
    add_sources([f"{external_site.origin}/"])
    update_site_settings(embed_origins=external_site.origin)
    return external_site


def test_the_embedded_search_box_leads_to_a_timed_visit_of_the_original_page(site_tab, embedding_site):
    site_tab.goto(embedding_site.origin)
    site_tab.get_by_role("combobox").fill("planetarium")
    site_tab.get_by_role("button", name="Search").click()
    site_tab.get_by_role("link", name="Opening hours").click()
    site_tab.wait_for_url(re.compile(re.escape(f"{embedding_site.origin}/hours?floor=2") + "(#.*)?$"))
    expect(site_tab.get_by_text("opens at noon")).to_be_in_viewport()
    site_tab.wait_for_load_state()
    site_tab.wait_for_timeout(600)
    site_tab.go_back()
    visit = wait_until(Visit.objects.filter(ms__gt=0).first)
    assert (visit.query, visit.page.title) == ("planetarium", "Opening hours")


def test_a_new_visitor_who_picks_a_suggestion_is_timed_on_the_original_page(site_tab, embedding_site):
    site_tab.goto(embedding_site.origin)
    site_tab.evaluate("document.documentElement.lang = 'de_AT'")
    site_tab.add_style_tag(content="form { float: right }")
    site_tab.get_by_role("combobox").fill("planeta")
    expect(site_tab.get_by_role("listbox")).to_be_in_viewport(ratio=0.99)
    expect(site_tab.get_by_role("listbox", name="Vorschläge")).to_have_css("position", "absolute")
    expect(site_tab.locator("[aria-live]")).to_contain_text("1 ")
    expect(site_tab.get_by_role("option")).to_contain_text("Sundays")
    site_tab.get_by_role("option", name="Opening hours").click()
    site_tab.wait_for_url(re.compile(re.escape(f"{embedding_site.origin}/hours?floor=2") + "(#.*)?$"))
    expect(site_tab.get_by_text("opens at noon")).to_be_in_viewport()
    site_tab.wait_for_timeout(600)
    site_tab.go_back()
    visit = wait_until(Visit.objects.filter(ms__gt=0).first)
    assert (visit.query, visit.position) == ("planeta", 1)


def test_the_redirect_preserves_the_fragment(site_tab, embedding_site):
    site_tab.goto("/search?q=planetarium")
    site_tab.goto(site_tab.locator(".title").get_attribute("href").partition("#")[0] + "#sundays")
    assert site_tab.url == f"{embedding_site.origin}/hours?floor=2#sundays"
    expect(site_tab.locator(":target")).to_be_in_viewport()


def test_an_unlisted_origin_gets_no_suggestions_but_can_search(site_tab, embedding_site):
    update_site_settings(embed_origins="")
    site_tab.goto(embedding_site.origin)
    with site_tab.expect_event("requestfailed", lambda request: "suggest" in request.url):
        site_tab.get_by_role("combobox").fill("opening")
    site_tab.keyboard.press("Enter")
    site_tab.get_by_role("link", name="Opening hours").click()
    expect(site_tab.get_by_role("link", name="Open the original")).to_be_visible()
