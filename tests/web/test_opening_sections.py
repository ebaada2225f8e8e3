"""A result opens at its section: in the reader view, on an embedded site and in an original PDF."""

from urllib.parse import urlsplit

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect
from selectolax.lexbor import LexborHTMLParser

from clustering.models import Page
from geniusfilter.ingest.sections import OutlineEntry, encode_outline
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.search.index import manager
from geniusfilter.search.service import search_pages
from tests.support.factories import make_page
from tests.web.support import update_site_settings
from tracker.models import Visit

FILLER = "".join(f"<p>The water stands at mark {mark}.</p>" for mark in range(60))
GUIDE = f"""<title>Tides</title><main><h1>Tides</h1><p>See Neap weeks below.<img alt="A gauge"></p>{FILLER}
<h2 id="höhe">Spring floods</h2><p>Highest at the equinox<sup>1</sup>.</p>{FILLER}
<h2>Neap weeks</h2><p>Lowest at the quadrature.</p>{FILLER}
<p>A bore runs upriver from the estuary.</p>{FILLER}
<h2 id="terms">Terms</h2>{FILLER}<dl><dt id="tide.predict">predict(port)<dd>Uses harmonics.{FILLER}</dl>
<p>Always carry an almanac.</p>{FILLER}</main>"""
# A query, and the text that it must bring into view.
DESTINATIONS = [
    ("equinox", "Highest at"),
    ("quadrature", "Lowest at"),
    ("estuary", "A bore"),
    ("tide.predict", "Uses harmonics"),
    ("almanac", "Always carry"),
]


def open_first_result(tab, query):
    tab.goto(f"/search?q={query}")
    tab.locator("a.title").first.click()


def test_reader_view_opens_at_the_section(site_tab, tmp_path):
    (tmp_path / "tides.html").write_text(GUIDE)
    add_sources([str(tmp_path)])
    for query, text in DESTINATIONS:
        open_first_result(site_tab, query)
        expect(site_tab.locator("article").get_by_text(text)).to_be_in_viewport()


def test_embedded_site_opens_at_the_section_and_is_timed(site_tab, external_site, live_server):
    external_site.pages["/"] = f'{GUIDE}<script src="{live_server.url}/static/timer.js"></script>'
    add_sources([f"{external_site.origin}/"])
    update_site_settings(embed_origins=external_site.origin)
    for query, text in DESTINATIONS:
        with site_tab.expect_request(lambda request: "gf_visit=" in request.url):
            open_first_result(site_tab, query)
        expect(site_tab.get_by_text(text)).to_be_in_viewport()
        site_tab.wait_for_url(lambda url: url.startswith(external_site.origin) and "gf_visit" not in url)
    assert urlsplit(site_tab.url).fragment == "terms"
    assert Visit.objects.count() == len(DESTINATIONS)


def test_section_survives_sign_in(site_tab, tmp_path):
    (tmp_path / "tides.html").write_text(GUIDE)
    add_sources([str(tmp_path)])
    open_url = search_pages("estuary").results[0].open_url
    update_site_settings(login_only=True)
    User.objects.create_user("ann", password="correct horse")
    site_tab.goto(open_url)
    site_tab.get_by_label("User name").fill("ann")
    site_tab.get_by_label("Password").fill("correct horse")
    site_tab.get_by_role("button", name="Sign in").click()
    expect(site_tab.locator("article").get_by_text("A bore")).to_be_in_viewport()


def test_link_to_the_original_keeps_the_anchor(db, client, tmp_path):
    (tmp_path / "tides.html").write_text(GUIDE)
    add_sources([str(tmp_path)])
    tree = LexborHTMLParser(client.get(search_pages("equinox").results[0].open_url).content)
    assert tree.css_first("[data-original]").attrs["href"].endswith("/tides.html#h%C3%B6he")
    assert "Some pictures cannot be shown" in tree.css_first(".page-header").text()


def test_pdf_opens_at_its_page(db, client):
    page = make_page("Almanac", "Preface\nThe bore runs upriver.")
    outline = encode_outline([OutlineEntry(0, page_number=1), OutlineEntry(1, page_number=7)])
    Page.objects.filter(id=page.pk).update_with_revision(kind="pdf", outline=outline)
    manager.update_index()
    open_url = search_pages("upriver").results[0].open_url
    tree = LexborHTMLParser(client.get(open_url).content)
    assert tree.css_first(f"#{urlsplit(open_url).fragment}").next.text() == "The bore runs upriver."
    assert tree.css_first("[data-original]").attrs["href"] == f"{page.url}#page=7"


@pytest.mark.parametrize("parameters", ["s=99999", "s=-1&sp=x", "s=%C2%B2", "st=%0D%0Ax%3A%22"])
def test_invalid_section_opens_the_top_of_the_page(db, client, parameters):
    page = make_page("Almanac", "The bore runs upriver.")
    tree = LexborHTMLParser(client.get(f"/open/{page.key}/?{parameters}").content)
    assert tree.css_first("[data-original]").attrs["href"] == page.url
