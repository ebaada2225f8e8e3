"""Runs axe-core with its default rules on every screen."""

import pytest
from django.template.loader import render_to_string

from tests.support.browser import find_accessibility_violations
from tests.web.support import list_screen_urls

COLOR_SCHEMES_AND_WIDTHS = [("light", 1280), ("dark", 360)]


def find_violations(tab):
    """Return the violations in `tab` for each of `COLOR_SCHEMES_AND_WIDTHS`."""
    violations = []
    for scheme, width in COLOR_SCHEMES_AND_WIDTHS:
        tab.emulate_media(color_scheme=scheme)
        tab.set_viewport_size({"width": width, "height": 800})
        violations += [
            (tab.url, scheme, violation["id"], violation["html"])
            for violation in find_accessibility_violations(tab)
        ]
        if tab.evaluate("document.documentElement.scrollWidth > innerWidth"):
            violations.append((tab.url, width, "horizontal overflow"))
    return violations


def test_no_screen_has_violations(site_tab, collection):
    violations = []
    for url in list_screen_urls(collection):
        site_tab.goto(url)
        violations += find_violations(site_tab)
    assert violations == []


def test_suggestions_failed_login_and_confirmation_have_no_violations(site_tab, collection):
    list_screen_urls(collection)
    site_tab.goto("/search?q=autumn")
    site_tab.get_by_role("combobox").fill("gr")
    site_tab.get_by_role("option").first.wait_for()
    site_tab.keyboard.press("ArrowDown")
    violations = find_violations(site_tab)

    site_tab.goto("/login/")
    site_tab.get_by_label("User name").fill("nobody")
    site_tab.get_by_label("Password").fill("wrong")
    site_tab.get_by_role("button").click()
    site_tab.get_by_role("alert").wait_for()
    violations += find_violations(site_tab)

    site_tab.goto(f"/open/{collection.comets.key}/")
    with site_tab.expect_navigation():
        site_tab.evaluate("document.querySelector('main form').submit()")
    assert violations + find_violations(site_tab) == []


@pytest.mark.parametrize("template", ["500.html", "site/locked.html"])
def test_error_pages_have_no_violations(site_tab, template):
    site_tab.route(
        "**/error", lambda route: route.fulfill(body=render_to_string(template), content_type="text/html")
    )
    site_tab.goto("/error")
    assert find_violations(site_tab) == []


def test_an_empty_site_has_no_violations(site_tab):
    site_tab.goto("/")
    assert find_violations(site_tab) == []
