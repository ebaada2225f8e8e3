"""Search, dwell time and refinement end to end, in a real browser against real processes."""

import re

from playwright.sync_api import expect

from tests.support.corpus import SUBJECTS, generate_text
from tests.support.install import wait_until

THRESHOLD_SECONDS = 3


def write_site(directory):
    """Write three subjects, and a page on bread that is misclustered because of its garden terms."""
    directory.mkdir()
    pages = {
        f"{subject.title()} note {n}": generate_text(subject, n) for subject in SUBJECTS for n in range(8)
    }
    pages["Bread outdoors"] = f"{generate_text('garden', 99)} {generate_text('baking', 99, words=36)}"
    for number, (title, text) in enumerate(pages.items()):
        (directory / f"{number}.html").write_text(
            f"<title>{title}</title><main><h1>{title}</h1><p>{text}</main>"
        )
    return directory


def list_titles(tab, site_url, topic):
    tab.goto(f"{site_url}/topics/{topic['slug']}/")
    return tab.locator("ol.results a.title").all_inner_texts()


def open_result(tab, site_url, topic, title, seconds):
    tab.goto(site_url)
    tab.fill("input[name=q]", topic["name"])
    tab.press("input[name=q]", "Enter")
    tab.locator("ol.results a.title", has_text=title).click()
    expect(tab.locator("article")).to_contain_text("are part of")
    tab.wait_for_load_state("load")
    tab.wait_for_timeout(seconds * 1000)
    tab.go_back()


def test_an_abandoned_page_moves_on_schedule_and_the_site_shows_it(install, tab):
    for key, value in {
        "preset": "paper",
        "topics": 3,
        "threshold": THRESHOLD_SECONDS,
        "observation_days": 0,
    }.items():
        install.run_command("config", key, value)
    site_url = install.start_site(write_site(install.directory / "site"))

    topics = {topic["slug"]: topic for topic in install.export_rows("topics")}
    topic_by_title = {page["title"]: topics[page["topic"]] for page in install.export_rows("pages")}
    garden, baking = topic_by_title["Garden note 0"], topic_by_title["Baking note 0"]
    tab.goto(site_url)
    expect(tab.get_by_role("link", name=garden["name"]).first).to_be_visible()
    assert set(re.findall(r"\w+", garden["name"].lower())) & set(SUBJECTS["garden"].split())
    assert "Bread outdoors" in list_titles(tab, site_url, garden)

    open_result(tab, site_url, baking, "Baking note 0", THRESHOLD_SECONDS + 1)
    open_result(tab, site_url, garden, "Bread outdoors", 0.7)
    long_visit, short_visit = wait_until(lambda: len(visits := install.export_rows("visits")) == 2 and visits)
    assert (long_visit["topic"], short_visit["topic"]) == (baking["slug"], garden["slug"])
    assert 0 < short_visit["seconds"] < THRESHOLD_SECONDS < long_visit["seconds"]

    install.run_command("config", "schedule_minutes", 0.05)
    wait_until(lambda: "Bread outdoors" in list_titles(tab, site_url, baking))
    assert "Bread outdoors" not in list_titles(tab, site_url, garden)
    history = install.run_command("explain", short_visit["url"])
    assert "→ the irrelevant cluster: 1 reader" in history
    assert f"the irrelevant cluster → {baking['name']}" in history
    assert "Traceback" not in install.log.read_text()
