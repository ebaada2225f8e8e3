"""Back after a logout or an opt-out, in Chromium with the back/forward cache enabled, over plain HTTP."""

import re

import pytest
from django.contrib.auth.models import User
from playwright.sync_api import expect

from clustering.models import Page
from geniusfilter import middleware
from geniusfilter.pipeline.ingestion import add_sources
from tests.support.browser import CHROMIUM_FLAGS, USER_AGENT
from tests.support.install import wait_until
from tests.web.support import update_site_settings
from tracker.models import Visit

# Resolved to loopback. Unlike localhost it is not a secure context, so Clear-Site-Data is ignored.
INSECURE_HOST = "library.test"
PRIVATE_TEXT = re.compile("Comets|Astronomy|Gardening|Staff handbook")


@pytest.fixture(scope="module")
def bfcache_browser(browser, chromium):
    flags = [flag.replace("rules=", f"rules=MAP {INSECURE_HOST} 127.0.0.1, ") for flag in CHROMIUM_FLAGS]
    with browser.browser_type.launch(
        executable_path=chromium, args=flags, ignore_default_args=["--disable-back-forward-cache"]
    ) as launched:
        yield launched


@pytest.fixture
def tab(bfcache_browser, live_server, settings):
    settings.ALLOWED_HOSTS = [*settings.ALLOWED_HOSTS, INSECURE_HOST]
    base_url = f"http://{INSECURE_HOST}:{live_server.thread.port}"
    with bfcache_browser.new_context(user_agent=USER_AGENT, base_url=base_url) as context:
        context.add_init_script(
            "addEventListener('pageshow', (event) => (window.restored = event.persisted))"
        )
        yield context.new_page()


def log_in(tab):
    update_site_settings(login_only=True)
    User.objects.create_superuser("member", password="open sesame")
    tab.goto("/login/?next=/help/")
    tab.get_by_label("User name").fill("member")
    tab.get_by_label("Password").fill("open sesame")
    tab.get_by_role("button", name="Sign in").click()
    tab.wait_for_url("/help/")


def submit_logout_form(tab):
    with tab.expect_navigation(url="**/login/**"):
        tab.evaluate("document.querySelector('form[action$=\"logout/\"]').submit()")


def restore_previous_page(tab):
    """A restored page fires no load event, which Playwright waits for by default."""
    tab.go_back(wait_until="commit")


def assert_back_shows_login(tab, entry_count):
    for _ in range(entry_count):
        restore_previous_page(tab)
        expect(tab.locator("input[name=password]")).to_be_visible()
        assert not PRIVATE_TEXT.search(tab.content())


@pytest.mark.parametrize("last_path", ["/topics/astronomy/", "/admin/topics/"])
def test_back_after_logout_shows_no_private_page(tab, collection, tmp_path, last_path):
    (tmp_path / "a.html").write_text("<title>Staff handbook</title><p>Staff handbook, chapter one.")
    add_sources([str(tmp_path)])
    log_in(tab)
    file_path = Page.objects.get(title="Staff handbook").url
    page_path = f"/open/{collection.comets.key}/"
    paths = ["/search?q=comet", page_path, file_path, f"/admin/pages/{collection.comets.pk}/", last_path]
    for path in paths:
        tab.goto(path)
        assert PRIVATE_TEXT.search(tab.content())
    submit_logout_form(tab)
    assert_back_shows_login(tab, len(paths))


def test_a_page_that_the_browser_caches_despite_no_store_is_discarded(tab, collection, monkeypatch):
    """Simulates such a browser by omitting the header."""
    monkeypatch.setattr(middleware, "patch_cache_control", lambda *_, **__: None)
    log_in(tab)
    tab.goto("/topics/astronomy/")
    tab.goto("/help/")
    restore_previous_page(tab)
    tab.wait_for_function("() => window.restored")
    submit_logout_form(tab)
    assert_back_shows_login(tab, 1)


def test_an_embedded_page_restored_after_opt_out_stores_no_more_time(tab, external_site, live_server):
    script = f'<script src="{live_server.url}/static/timer.js" defer></script>'
    external_site.pages["/"] = f"<title>Opening hours</title>{script}<p>The planetarium opens at noon."
    add_sources([f"{external_site.origin}/"])
    update_site_settings(embed_origins=external_site.origin)
    tab.goto("/")
    tab.goto(f"/open/{Page.objects.get().key}/")
    history_length = tab.evaluate("history.length")
    tab.wait_for_timeout(600)
    tab.goto("/privacy/")
    wait_until(Visit.objects.filter(ms__gt=0).exists)
    tab.get_by_role("button", name="Opt out").click()
    expect(tab.get_by_role("button", name="Opt back in")).to_be_visible()
    expected_ms = Visit.objects.get().ms

    def is_later_report(response):
        return response.url.endswith("/time") and response.request.post_data_json["ms"] > expected_ms

    with tab.expect_response(is_later_report):
        tab.evaluate("length => void setTimeout(() => history.go(length - history.length))", history_length)
    assert tab.evaluate("window.restored")
    assert Visit.objects.get().ms == expected_ms
