"""The reader view and served documents contact another origin only after a click."""

import socket

import pytest
from django.test import Client
from playwright.sync_api import expect

from clustering.models import Page
from geniusfilter.pipeline.ingestion import add_sources
from tests.ingest.support import write_files
from tests.support.browser import find_accessibility_violations
from tests.web.support import select_nodes
from tracker.models import Visit

SUBRESOURCES = """<!doctype html><title>Tides</title>
<link rel="stylesheet" href="{origin}/a.css"><link rel="stylesheet" href="local.css">
<link rel="PreConnect" href="{origin}"><link rel="dns-prefetch" href="{origin}">
<link rel="prefetch" href="{origin}/b"><link rel="preload" as="image" href="{origin}/c.png">
<link rel="icon" href="{origin}/d.ico"><meta http-equiv="refresh" content="0; url={origin}/e">
<style>@import "{origin}/f.css"; p {{ background: url({origin}/g.png) }}</style>
<main><p>The sea rises twice a day.</p><p>{filler}</p>
<img src="local.svg" alt="Local" srcset="{origin}/h.png 9x">
<img src="{origin}/i.png" alt=""><img data-src="{origin}/j.png" alt="Lazy">
<img src="{relative}/k.png" alt="K">
<picture><source srcset="{origin}/l.png"><img src="local.svg" alt="L"></picture>
<video src="{origin}/m.mp4" poster="{origin}/n.png" autoplay></video><audio src="{origin}/o.mp3"></audio>
<iframe src="{origin}/p"></iframe><object data="{origin}/q"></object><embed src="{origin}/r">
<svg><image href="{origin}/s.png"/></svg><script src="{origin}/t.js"></script></main>"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="200"/>'


@pytest.fixture
def page_path(db, tmp_path):
    paragraphs = "".join(f"<p>The tide turns at hour {hour}.</p>" for hour in range(60))
    image = '<img src="http://127.0.0.1:9/chart.svg?a=1&amp;b=2" alt="Chart">'
    add_sources(
        [
            write_files(
                tmp_path / "docs", {"a.html": f"<title>Tides</title><main>{paragraphs}{image}{paragraphs}"}
            )
        ]
    )
    return f"/open/{Page.objects.get().key}/?q=tide"


@pytest.fixture
def route_chart():
    def add_route(tab):
        tab.route("**/chart.svg?a=1&b=2", lambda route: route.fulfill(content_type="image/svg+xml", body=SVG))
        return tab

    return add_route


def test_no_connection_is_opened_to_another_origin(tab, live_server, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        relative = f"//127.0.0.1:{listener.getsockname()[1]}"
        files = {
            "a.html": SUBRESOURCES.format(origin=f"http:{relative}", relative=relative, filler="tide " * 50),
            "local.css": f"main {{ background: url(http:{relative}/u.png) }}",
            "local.svg": SVG,
        }
        add_sources([write_files(tmp_path / "docs", files)])
        tab.goto(f"{live_server.url}/open/{Page.objects.get().key}/")
        expect(tab.get_by_alt_text("Local")).to_have_js_property("naturalWidth", 300)
        response = tab.goto(f"{live_server.url}/files/docs/a.html")
        expect(tab.get_by_text("The sea rises")).to_be_visible()
        # Chromium disables preconnect in some profiles, so the markup is checked too.
        assert "preconnect" not in response.text().lower()
        listener.settimeout(0.5)
        with pytest.raises(TimeoutError):
            listener.accept()


def test_a_click_loads_the_images_and_keeps_the_visit_and_scroll_position(site_tab, page_path, route_chart):
    route_chart(site_tab).goto("/")
    site_tab.goto(page_path)
    assert find_accessibility_violations(site_tab) == []
    image = site_tab.get_by_alt_text("Chart")
    expect(image).to_have_js_property("src", "")
    image.click()
    expect(image).to_have_js_property("naturalWidth", 300)
    expect(image).to_be_in_viewport()
    assert Visit.objects.count() == 1


def test_images_can_be_loaded_without_javascript(open_tab, page_path, route_chart):
    tab = route_chart(open_tab(java_script_enabled=False))
    tab.goto(page_path)
    with tab.expect_response("**/chart.svg*"):
        tab.get_by_role("button", name="Load pictures").click()


def test_consent_applies_to_one_response(browser_client, page_path):
    def get_image_state(response):
        allows_any_origin = "img-src *" in response["Content-Security-Policy"]
        return len(select_nodes(response, "article img[src]")), allows_any_origin

    assert get_image_state(browser_client.get(page_path)) == (0, False)
    redirect = browser_client.post(page_path)
    assert (redirect.url, redirect.cookies["gf_images"]["path"]) == (page_path, page_path.partition("?")[0])
    assert get_image_state(browser_client.get(page_path)) == (1, True)
    assert get_image_state(browser_client.get(page_path)) == (0, False)


def test_another_site_cannot_grant_consent(page_path):
    assert Client(enforce_csrf_checks=True).post(page_path).status_code == 403
