"""The map of the collection."""

import numpy as np
import pytest
from django.conf import settings
from playwright.sync_api import expect

from clustering.algorithms.vectors.page_map import compute_layout
from geniusfilter.pipeline import collection_map
from tests.panel.support import click_button, get_page_topics


def get_doubtful_pages(response):
    points = response.context["points"]
    return {point.page.url.rpartition("/")[2]: point.rival_name for point in points if point.is_doubtful}


def test_similar_pages_are_close_and_misfiled_ones_are_doubtful(pages, topics, get_screen, post_action):
    response = get_screen("map")
    assert get_doubtful_pages(response) == {"g0": "Garden", "g1": "Garden", "a0": "Astronomy"}
    points = response.context["points"]
    positions = np.array([[float(point.x[:-1]), float(point.y[:-1])] for point in points])
    nearest_rows = np.linalg.norm(positions[:, None] - positions, axis=2).argsort(axis=1)[:, 1]
    subjects = np.array([point.page.url.rpartition("/")[2][0] for point in points])
    assert (subjects[nearest_rows] == subjects).all()

    post_action("decide", do="lock", pages=[pages["a0"].pk])
    assert set(get_doubtful_pages(get_screen("map"))) == {"g0", "g1"}


def test_large_collection_is_sampled(topics, get_screen, monkeypatch):
    monkeypatch.setattr(collection_map, "MAX_PAGE_COUNT", 12)
    response = get_screen("map")
    assert response.text.count('role="option"') == 12
    assert "A random sample of 12 of the 30 pages." in response.text


@pytest.mark.parametrize("vectors", [np.ones((1, 3)), np.zeros((8, 0)), np.ones((5, 1)), np.eye(6)])
def test_layout_of_degenerate_vectors_has_distinct_points(vectors):
    points = compute_layout(vectors)
    assert len(np.unique(points, axis=0)) == len(vectors)
    assert ((points >= 0) & (points <= 1)).all()


def test_pages_are_selected_by_keyboard_and_pointer(transactional_db, topics, tab, live_server, admin_client):
    name = settings.SESSION_COOKIE_NAME
    tab.context.add_cookies(
        [{"name": name, "value": admin_client.cookies[name].value, "url": live_server.url}]
    )
    tab.goto(f"{live_server.url}/admin/map/")
    page_map, ticked = (
        tab.get_by_role("listbox", name="Pages by similarity"),
        tab.locator("[name=pages]:checked"),
    )
    page_map.focus()
    visited_ids = set()
    for key in ("ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown"):
        visited_ids.add(page_map.get_attribute("aria-activedescendant"))
        tab.keyboard.press(key)
    assert len(visited_ids) > 1
    tab.keyboard.press("Space")
    expect(ticked).to_be_visible()

    box = page_map.bounding_box()
    tab.mouse.move(box["x"] + 6, box["y"] + 6)
    tab.mouse.down()
    tab.mouse.move(box["x"] + box["width"], box["y"] + box["height"])
    tab.mouse.up()
    expect(ticked).to_have_count(30)
    click_button(tab, "Send ticked elsewhere…")
    tab.get_by_label("Topic", exact=True).select_option(label="Garden")
    click_button(tab, "Send and lock")
    expect(tab.get_by_text("sent 30 pages to Garden")).to_be_visible(timeout=30_000)
    assert set(get_page_topics().values()) == {"Garden"}
