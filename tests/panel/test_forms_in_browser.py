"""Form behaviour that depends on the markup and on panel.js."""

import pytest
from django.conf import settings
from playwright.sync_api import expect

from clustering.models import ClusteringSettings, Topic
from geniusfilter.models import Job
from tests.panel.support import click_button, get_page_topics
from tests.support.corpus import run_command

TIMEOUT_MS = 30_000


@pytest.fixture
def admin_tab(transactional_db, topics, tab, live_server, admin_client):
    name = settings.SESSION_COOKIE_NAME
    cookie = {"name": name, "value": admin_client.cookies[name].value, "url": live_server.url}
    tab.context.add_cookies([cookie])
    return tab


@pytest.mark.parametrize(
    ("button", "task"), [("Save and rebuild topics", "build_topics"), ("Run now", "refine_topics")]
)
def test_a_tuning_button_submits_all_cards(admin_tab, live_server, button, task):
    admin_tab.goto(f"{live_server.url}/admin/tuning/")
    admin_tab.get_by_label("Adaptive:").check()
    admin_tab.get_by_label("Threshold, in seconds").fill("40")
    admin_tab.get_by_label("Wait for approval").check()
    admin_tab.get_by_label("Number of topics").fill("3")
    click_button(admin_tab, button)
    admin_tab.wait_for_url("**/jobs/**")
    saved = ClusteringSettings.objects.values_list("preset", "threshold", "approval", "topics").get()
    assert saved == ("adaptive", 40, True, 3)
    assert Job.objects.filter(task=task).exists()


def test_enter_presses_the_button_of_the_focused_card(admin_tab, live_server):
    admin_tab.goto(f"{live_server.url}/admin/tuning/")
    admin_tab.get_by_label("Schedule, in minutes").fill("30")
    admin_tab.keyboard.press("Enter")
    expect(admin_tab.get_by_text("The tuning is saved.")).to_be_visible(timeout=TIMEOUT_MS)
    assert ClusteringSettings.load().schedule_minutes == 30


def test_the_send_dialog_uses_neither_a_cancelled_nor_a_replaced_name(admin_tab, live_server):
    run_command("refine")
    admin_tab.goto(f"{live_server.url}/admin/review/")
    row = admin_tab.locator(".rows > li", has_text="Garden note 0")
    name_field = admin_tab.get_by_label("Or a new topic, called")
    click_button(row, "Send elsewhere…")
    name_field.fill("Roses")
    click_button(admin_tab, "Cancel")
    click_button(row, "Send elsewhere…")
    expect(name_field).to_be_empty()

    name_field.fill("Tulips")
    admin_tab.get_by_label("Topic", exact=True).select_option(label="Astronomy")
    click_button(admin_tab, "Send and lock")
    expect(admin_tab.get_by_text("sent “Garden note 0” to Astronomy")).to_be_visible(timeout=TIMEOUT_MS)
    assert get_page_topics()["g0"] == "Astronomy"


def test_splitting_first_saves_the_typed_name_or_shows_its_error(admin_tab, live_server):
    admin_tab.goto(f"{live_server.url}/admin/topics/baking/")
    admin_tab.get_by_label("Name", exact=True).fill("Garden")
    click_button(admin_tab, "Split")
    expect(admin_tab.get_by_text("has that name")).to_be_visible(timeout=TIMEOUT_MS)
    assert not Job.objects.filter(task="split_topic").exists()

    admin_tab.get_by_label("Name", exact=True).fill("Kitchen")
    click_button(admin_tab, "Split")
    admin_tab.wait_for_url("**/jobs/**")
    assert Topic.objects.get(slug="baking").name == "Kitchen"
