import re

from playwright.sync_api import expect

from clustering.models import Page
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.search.index import manager
from tests.support.factories import make_page
from tests.support.install import wait_until
from tests.web.support import update_site_settings
from tracker.models import Visit


def test_suggestions_can_be_chosen_by_keyboard(site_tab, collection):
    site_tab.goto("/")
    search_input = site_tab.get_by_role("combobox")
    search_input.fill("astr")
    expect(site_tab.get_by_role("option")).to_have_text(["AstronomyTopic"])
    search_input.press("Escape")
    expect(search_input).to_have_attribute("aria-expanded", "false")
    expect(search_input).to_have_value("astr")
    search_input.press("o")
    expect(search_input).to_have_attribute("aria-expanded", "true")
    search_input.press("ArrowDown")
    assert search_input.get_attribute("aria-activedescendant") == site_tab.get_by_role(
        "option"
    ).get_attribute("id")
    search_input.press("Enter")
    site_tab.wait_for_url("/topics/astronomy/")


def test_suggestions_follow_the_topic_checkbox_and_show_markup_as_text(site_tab, collection):
    text = """Autumn's <img src=x> &lt;b&gt; <mark>"tags"</mark>."""
    make_page("<i>Markup</i>", text)
    site_tab.goto("/topics/astronomy/")
    site_tab.get_by_role("combobox").fill("autu")
    expect(site_tab.locator(".gf-heading")).to_have_text(["Comets"])
    site_tab.get_by_role("checkbox").uncheck()
    site_tab.get_by_role("combobox").fill("autumn tag")
    option = site_tab.get_by_role("option", name="<i>Markup</i>")
    expect(option.locator(".gf-snippet")).to_have_text(text)
    expect(option.locator(".gf-snippet *")).to_have_text([re.compile("^Autumn"), "tags"])


def test_enter_without_a_selection_submits_the_query(site_tab, collection):
    site_tab.goto("/")
    site_tab.get_by_role("combobox").fill("comet")
    site_tab.get_by_role("option").first.wait_for()
    site_tab.keyboard.press("Enter")
    site_tab.wait_for_url("/search?q=comet")


def test_slash_and_arrow_keys_move_the_focus(site_tab, collection):
    site_tab.goto("/search?q=autumn")
    site_tab.keyboard.press("/")
    expect(site_tab.get_by_role("combobox")).to_have_value("autumn")
    for key in ("ArrowDown", "ArrowDown", "ArrowDown", "ArrowUp"):
        site_tab.keyboard.press(key)
    expect(site_tab.locator(".results .title").nth(1)).to_be_focused()


def test_back_restores_the_scroll_position_in_the_results(site_tab, collection):
    site_tab.goto("/search?q=autumn")
    last_title = site_tab.locator(".results .title").last
    last_title.scroll_into_view_if_needed()
    scroll_y, titles = site_tab.evaluate("scrollY"), site_tab.locator(".title").all_inner_texts()
    assert scroll_y > 0
    last_title.click()
    site_tab.locator("article").wait_for()
    site_tab.go_back()
    site_tab.wait_for_function("expected => scrollY == expected", arg=scroll_y)
    assert site_tab.locator(".title").all_inner_texts() == titles


def test_everything_works_without_javascript(open_tab, collection):
    update_site_settings(wrong_topic_button=True)
    tab = open_tab(java_script_enabled=False)
    tab.goto("/")
    tab.get_by_role("link", name="Astronomy").click()
    tab.get_by_role("searchbox").fill("autumn")
    tab.get_by_role("button", name="Search").click()
    expect(tab.locator("h1")).to_have_text("1 page for “autumn” in Astronomy")
    tab.get_by_role("link", name="Comets").click()
    tab.get_by_role("button", name="Wrong topic").click()
    expect(tab.locator("h1")).to_have_text("Thank you")
    assert Visit.objects.get(wrong_topic=True).topic == collection.topics["Astronomy"]
    tab.goto("/privacy/")
    tab.get_by_role("button", name="Opt out").click()
    tab.get_by_role("button", name="Erase my data").click()
    expect(tab.get_by_role("status")).to_contain_text("erased")
    expect(tab.get_by_role("button", name="Opt back in")).to_be_visible()
    assert not Visit.objects.exists()


def test_reporting_a_wrong_topic_does_not_navigate(site_tab, collection):
    update_site_settings(wrong_topic_button=True)
    site_tab.goto("/topics/astronomy/")
    site_tab.get_by_role("link", name="Comets").click()
    site_tab.wait_for_load_state()
    site_tab.get_by_role("button", name="Wrong topic").click()
    expect(site_tab.get_by_text("That has been noted")).to_be_focused()
    assert "/open/" in site_tab.url
    assert Visit.objects.get().wrong_topic


def test_right_to_left_text_has_rtl_direction(site_tab):
    make_page("مكتبة المدينة", "تفتح مكتبة المدينة أبوابها كل يوم.")
    manager.update_index()
    site_tab.goto("/search?q=مكتبة")
    expect(site_tab.locator(".snippet")).to_have_css("direction", "rtl")
    site_tab.locator(".title").click()
    expect(site_tab.locator("article h1")).to_have_css("direction", "rtl")


def test_the_reader_view_has_an_outline_and_sends_no_referrer(site_tab, external_site, tmp_path):
    external_site.pages[
        "/"
    ] = """<title>Tides</title><main><h1>Tides</h1><p>The sea rises.<img src="/chart.png" alt="">
        <h2>Spring</h2><p>High.<h2>Neap</h2><p>Low.<script>document.title = "hijacked"</script></main>"""
    add_sources([f"{external_site.origin}/"])
    external_site.requests.clear()
    site_tab.goto(f"/open/{Page.objects.get().key}/?q=secret")
    with site_tab.expect_response("**/chart.png"), site_tab.expect_event("load"):
        site_tab.get_by_role("button", name="Load pictures").click()
    assert [headers["Referer"] for headers in external_site.requests] == [None]
    expect(site_tab).to_have_title("Tides · Genius Filter")
    site_tab.get_by_role("navigation", name="On this page").get_by_role("link", name="Neap").click()
    expect(site_tab.locator(":target")).to_have_text("Neap")


def test_late_loading_images_keep_the_passage_in_the_viewport(site_tab, tmp_path):
    filler = "".join(f"<p>The tide turns at hour {hour}.</p>" for hour in range(150))
    images = "".join(f'<p><img src="chart{number}.svg" alt=""></p>' for number in range(2))
    (tmp_path / "tides.html").write_text(
        f"<title>Tides</title><main>{filler}{images}<p>A bore runs upriver.</p>{filler}"
    )
    add_sources([str(tmp_path)])
    pending_routes = []
    site_tab.route("**/chart*.svg", lambda route: pending_routes.append(route))
    site_tab.goto("/search?q=bore")
    site_tab.locator(".title").click(no_wait_after=True)
    passage = site_tab.locator("article p", has_text="A bore")
    expect(passage).to_be_in_viewport()
    site_tab.wait_for_load_state()
    wait_until(lambda: site_tab.evaluate("true") and len(pending_routes) == 2)
    chart = '<svg xmlns="http://www.w3.org/2000/svg" width="300" height="900"/>'
    for route in pending_routes:
        route.fulfill(content_type="image/svg+xml", body=chart)
    for image in site_tab.locator("article img").all():
        expect(image).to_have_js_property("height", 900)
    expect(passage).to_be_in_viewport()
