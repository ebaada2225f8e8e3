"""An admin's main tasks, end to end, in a real browser against real processes."""

import json
import re

import pytest
from playwright.sync_api import expect

from tests.panel.support import click_button
from tests.support.browser import find_accessibility_violations
from tests.support.corpus import make_records, make_url
from tests.support.install import Install, wait_until

PASSWORD = "a long admin password"
# Jobs start a process each, which takes a while on a busy machine.
TIMEOUT_MS = 60_000


@pytest.fixture
def site(tmp_path):
    with Install(tmp_path) as install:
        install.env["GENIUSFILTER_ADMIN_PASSWORD"] = PASSWORD
        install.run_command("config", "names", "Garden, Astronomy, Baking")
        install.address = install.start_site()
        yield install
        assert "Traceback" not in install.log.read_text()


def assert_text_visible(tab, text):
    expect(tab.locator("#main").get_by_text(text).first).to_be_visible(timeout=TIMEOUT_MS)


def open_screen(tab, screen):
    tab.locator("#nav-sidebar").get_by_role("link", name=screen).click()
    expect(tab.locator("h1")).to_have_text(screen, timeout=TIMEOUT_MS)
    violations = find_accessibility_violations(tab, "main.panel")
    assert not [violation["id"] for violation in violations if violation["impact"] in ("serious", "critical")]


def find_row(tab, text):
    return tab.locator(".rows > li", has_text=text)


def get_topic_slug(tab, site, title):
    results = tab.request.get(f"{site.address}/api/v1/search", params={"q": title}).json()["results"]
    return next(result["topic"] for result in results if result["title"] == title)


def add_source(tab, site):
    path = site.directory / "pages.jsonl"
    path.write_text("\n".join(map(json.dumps, make_records())))
    tab.get_by_role("link", name="Add your first source").click()
    tab.get_by_label("Or a file").set_input_files(path)
    click_button(tab, "Add and read it")
    assert_text_visible(tab, "up to date")
    expect(find_row(tab, "Taken in")).to_contain_text("30")
    wait_until(lambda: tab.request.get(f"{site.address}/api/v1/topics").json()["results"])


def simulate_visitors(tab, site):
    """Import dwell times of 12 s for two baking notes, and run two searches that have no results."""
    seconds = {f"{letter}{n}": 90 for letter in "gab" for n in range(10)} | {"b0": 12, "b1": 12}
    topics = {"g": "garden", "a": "astronomy", "b": "baking"}
    rows = [f"{make_url(p)},{p}-{n},{time},{topics[p[0]]}" for p, time in seconds.items() for n in range(12)]
    (site.directory / "visits.csv").write_text("\n".join(["url,visitor,seconds,topic", *rows]))
    site.run_command("importvisits", "visits.csv")
    # The first response sets the visitor's cookie, without which nothing is recorded.
    for query in ("soil", "allotment", "patisserie"):
        tab.goto(f"{site.address}/search?q={query}")
    tab.goto(f"{site.address}/admin/")


def preview_and_save_threshold(tab, site):
    open_screen(tab, "Tuning")
    tab.get_by_label("Threshold, in seconds").fill("60")
    assert_text_visible(tab, "About 7% were shorter")
    click_button(tab, "Preview the effect")
    assert_text_visible(tab, "At 60 s, these 2 pages move")
    assert get_topic_slug(tab, site, "Baking note 0") == "baking"
    click_button(tab, "Save and make these moves")
    assert_text_visible(tab, "The tuning is saved")
    assert get_topic_slug(tab, site, "Baking note 0") is None
    assert site.run_command("config", "threshold").startswith("60")


def correct_move(tab, site):
    open_screen(tab, "Review")
    expect(find_row(tab, "Baking note 0")).to_contain_text("12 readers, median 12 s under Baking")
    click_button(find_row(tab, "Baking note 0"), "Send elsewhere…")
    tab.get_by_label("Topic", exact=True).select_option(label="Garden")
    click_button(tab, "Send and lock")
    assert_text_visible(tab, "sent “Baking note 0” to Garden")
    assert get_topic_slug(tab, site, "Baking note 0") == "garden"
    tab.get_by_label("Tick all").check()
    click_button(tab, "Keep ticked where they were")
    assert_text_visible(tab, "No moves to review")
    assert get_topic_slug(tab, site, "Baking note 1") == "baking"


def resolve_failed_searches(tab, site):
    open_screen(tab, "Failed searches")
    find_row(tab, "allotment").get_by_label("Synonym").fill("garden")
    click_button(find_row(tab, "allotment"), "Add synonym")
    assert_text_visible(tab, "These now find each other")
    find_row(tab, "patisserie").get_by_label("Page to pin").fill("Baking note 7")
    click_button(find_row(tab, "patisserie"), "Baking note 7")
    assert_text_visible(tab, "is pinned for “patisserie”")
    for query, title in (("allotment", "Garden note"), ("patisserie", "Baking note 7")):
        response = tab.request.get(f"{site.address}/api/v1/search", params={"q": query}).json()
        assert response["results"][0]["title"].startswith(title)


def undo_run(tab, site):
    open_screen(tab, "Runs")
    tab.get_by_role("link", name=re.compile("Refined by reading time")).click()
    tab.once("dialog", lambda dialog: dialog.accept())
    click_button(tab, "Undo this run and 2 later ones")
    assert_text_visible(tab, "3 runs are undone")
    assert get_topic_slug(tab, site, "Baking note 0") == "baking"
    open_screen(tab, "Today")
    assert_text_visible(tab, "Scheduled runs are paused")


@pytest.mark.slow
def test_admin_workflow(site, tab):
    errors = []
    tab.on("pageerror", lambda error: errors.append(error))
    tab.set_default_timeout(TIMEOUT_MS)
    tab.set_viewport_size({"width": 1400, "height": 900})
    tab.goto(f"{site.address}/admin/")
    tab.get_by_label("Username").fill("admin")
    tab.get_by_label("Password").fill(PASSWORD)
    tab.keyboard.press("Enter")

    add_source(tab, site)
    simulate_visitors(tab, site)
    preview_and_save_threshold(tab, site)
    correct_move(tab, site)
    resolve_failed_searches(tab, site)
    undo_run(tab, site)

    for screen in ("Is it working?", "Sources", "Topics", "Search results", "Page inspector", "Settings"):
        open_screen(tab, screen)
    assert not errors
