"""The timer script in real Chromium: the stored dwell time is compared with a stopwatch."""

import gzip
import os
import shutil
import signal
import subprocess
import time
from contextlib import ExitStack, contextmanager
from itertools import pairwise

import pytest
from rest_framework.exceptions import APIException

from geniusfilter.models import SiteSettings
from tests.support.factories import make_page
from tests.tracker.devtools import launch_browser, run_process, wait_until
from tests.tracker.helpers import make_visitor_request
from tests.tracker.timer_harness import IS_LOADED_JS, TOLERANCE_SECONDS, EmbeddingSite, TimerHarness
from tracker import visits
from tracker.models import Visit

HEARTBEAT_SECONDS = 5
IFRAME_HTML = "<iframe srcdoc='<input>'></iframe>"


@pytest.fixture(scope="module")
def headless_browser(chromium, tmp_path_factory):
    with launch_browser(chromium, tmp_path_factory.mktemp("profile")) as browser:
        yield browser


@pytest.fixture(scope="module")
def desktop(chromium, tmp_path_factory):
    """Chromium with a window manager, and a function that gives the focus to the window with a title."""
    for program in ("Xvfb", "openbox", "xdotool"):
        if not shutil.which(program):
            pytest.skip(f"{program} is not on PATH")
    with ExitStack() as stack:
        xvfb_command = ["Xvfb", "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "1000x700x24"]
        display = stack.enter_context(
            run_process(xvfb_command, stdout=subprocess.PIPE, text=True)
        ).stdout.readline()
        env = os.environ | {"DISPLAY": f":{display.strip()}"}

        def run_xdotool(*arguments):
            return subprocess.run(["xdotool", *arguments], env=env, capture_output=True, timeout=30).stdout

        def set_focus(title):
            window = wait_until(lambda: run_xdotool("search", "--onlyvisible", "--name", title))
            run_xdotool("windowactivate", "--sync", window.split()[0])

        stack.enter_context(run_process(["openbox"], env=env, stdout=subprocess.DEVNULL))
        wait_until(lambda: run_xdotool("get_num_desktops"))
        yield (
            stack.enter_context(launch_browser(chromium, tmp_path_factory.mktemp("profile"), env)),
            set_focus,
        )


@pytest.fixture
def create_harness(live_server, transactional_db):
    @contextmanager
    def create_harness(browser):
        existing_targets = browser.list_targets()
        with EmbeddingSite() as site:
            # The previous test's closing report may be creating this row too.
            SiteSettings.objects.update_or_create(id=1, defaults={"embed_origins": site.origin})
            page = make_page("Tennis", "Rackets and balls.", url="http://127.0.0.2:9/tennis")
            harness = TimerHarness(browser, live_server.url, site, page, make_visitor_request())
            harness.tab.call_method(
                "Storage.clearDataForOrigin", origin=live_server.url, storageTypes="local_storage"
            )
            yield harness
            for target in browser.list_targets() - existing_targets:
                browser.call_method("Target.closeTarget", targetId=target)
            site.release.set()
            site.shutdown()

    return create_harness


@pytest.fixture
def harness(create_harness, headless_browser):
    with create_harness(headless_browser) as harness:
        yield harness


@pytest.fixture
def two_windows(create_harness, desktop):
    """A harness beside a second window, and the function that moves the focus."""
    browser, set_focus = desktop
    with create_harness(browser) as harness:
        browser.open_tab("data:text/html,<title>Elsewhere</title>", newWindow=True, width=300, height=200)
        set_focus("Elsewhere")
        set_focus("about:blank")
        yield harness, set_focus


@pytest.fixture
def outage(monkeypatch):
    """Reports fail while `outage.is_down`; `outage.failure_count` counts them."""

    class Outage:
        is_down, failure_count = True, 0

    def report_time(*arguments, original=visits.report_time):
        if Outage.is_down:
            Outage.failure_count += 1
            raise APIException
        original(*arguments)

    monkeypatch.setattr(visits, "report_time", report_time)
    return Outage


def test_script_is_under_2_kb_gzipped(client):
    assert 0 < len(gzip.compress(client.get("/static/timer.js").getvalue(), 6)) < 2000


def test_closing_the_tab_reports_the_dwell_time(harness):
    harness.open_page()
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_background_tab_reports_nothing(harness):
    tab = harness.browser.open_tab(harness.reader_view_url, background=True)
    tab.wait_for_script(IS_LOADED_JS)
    harness.wait_seconds()
    tab.close()
    harness.wait_seconds(0.5)
    assert harness.reported_seconds is None


def test_hidden_time_does_not_count(harness):
    harness.open_page()
    harness.wait_seconds()
    harness.hide_tab()
    harness.wait_seconds()
    harness.show_tab()
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_minimized_time_does_not_count(harness):
    harness.open_page()
    harness.wait_seconds()
    with harness.stop_stopwatch():
        harness.tab.set_window("minimized")
        harness.tab.wait_for_script("document.hidden")
    harness.wait_seconds()
    with harness.start_stopwatch():
        harness.tab.set_window("normal")
        harness.tab.set_active()
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_visit_resumes_from_the_back_forward_cache(harness):
    harness.open_page()
    harness.tab.evaluate_script("window.cached = true")
    harness.wait_seconds()
    with harness.stop_stopwatch():
        harness.load_url(harness.site.origin)
        harness.tab.wait_for_script("!window.cached")
    harness.wait_seconds()
    with harness.start_stopwatch():
        harness.tab.evaluate_script("history.back()")
        harness.tab.wait_for_script("window.cached")
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_slow_load_does_not_count(harness):
    harness.load_url(harness.create_embed_url("<img src='/slow'>"))
    harness.tab.wait_for_script("document.title && !location.search")
    harness.wait_seconds()
    with harness.start_stopwatch():
        harness.site.release.set()
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_focus_inside_a_frame_counts(harness):
    harness.open_page(harness.create_embed_url(IFRAME_HTML))
    harness.tab.send_click("iframe")
    harness.tab.wait_for_script("document.activeElement.tagName == 'IFRAME'")
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_idle_time_does_not_count(harness):
    harness.open_page(harness.create_embed_url(attributes="data-idle=1"))
    wait_until(lambda: harness.reported_seconds)
    # Load events reset the idle timeout, so only the second active period has a known length.
    first_seconds = harness.reported_seconds
    harness.wait_seconds()
    harness.tab.call_method("Input.dispatchKeyEvent", type="keyDown", key="Shift")
    wait_until(lambda: harness.reported_seconds > first_seconds)
    harness.wait_seconds()
    harness.tab.close()
    harness.wait_seconds(0.3)
    assert harness.reported_seconds - first_seconds == pytest.approx(1, abs=TOLERANCE_SECONDS)


def test_suspended_time_does_not_count(harness):
    harness.open_page()
    harness.wait_seconds()
    with harness.stop_stopwatch():
        harness.browser.send_signal(signal.SIGSTOP)
    harness.wait_seconds(2.3)
    with harness.start_stopwatch():
        harness.browser.send_signal(signal.SIGCONT)
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_wall_clock_jump_is_ignored(harness):
    harness.open_page()
    # Otherwise the server's cap would hide the fault.
    Visit.objects.update(at=0)
    harness.tab.evaluate_script("""
        window.Date = class extends Date {
          constructor(...given) { super(...(given.length ? given : [new.target.now()])); }
          static now() { return super.now() + 3600000; }
        }""")
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_killed_renderer_loses_at_most_one_heartbeat(harness):
    """The page stays focused and never unloads, so only heartbeats can report its dwell time."""
    harness.open_page()
    totals = [0]
    deadline = time.monotonic() + 2.5 * HEARTBEAT_SECONDS
    while time.monotonic() < deadline:
        if (seconds := harness.reported_seconds or 0) != totals[-1]:
            totals.append(seconds)
        time.sleep(0.1)
    with harness.stop_stopwatch():
        harness.browser.send_command("Page.crash", harness.tab.session)
    intervals = [later - earlier for earlier, later in pairwise(totals)]
    assert len(intervals) >= 2 and max(intervals) <= HEARTBEAT_SECONDS + TOLERANCE_SECONDS
    harness.min_seconds -= HEARTBEAT_SECONDS
    harness.assert_reported_time()


def test_failed_report_is_retried(harness, outage):
    harness.open_page()
    harness.wait_seconds()
    harness.hide_tab()
    wait_until(lambda: outage.failure_count)
    assert harness.reported_seconds is None
    outage.is_down = False
    harness.assert_reported_time()


def test_failed_report_is_retried_on_a_later_page_view(harness, outage):
    harness.open_page()
    harness.wait_seconds()
    harness.close_tab()
    wait_until(lambda: outage.failure_count)
    assert harness.reported_seconds is None
    outage.is_down = False
    harness.browser.open_tab(harness.reader_view_url, background=True)
    harness.assert_reported_time()


def test_another_window_focused_in_between(two_windows):
    harness, set_focus = two_windows
    harness.open_page()
    check_focus_switch(harness, set_focus, "Tennis")


def test_another_window_focused_from_inside_a_frame(two_windows):
    harness, set_focus = two_windows
    harness.open_page(harness.create_embed_url(IFRAME_HTML))
    harness.tab.send_click("iframe")
    harness.tab.wait_for_script("document.activeElement.tagName == 'IFRAME'")
    check_focus_switch(harness, set_focus, "Own page")


def check_focus_switch(harness, set_focus, title):
    harness.wait_seconds()
    with harness.stop_stopwatch():
        set_focus("Elsewhere")
        harness.tab.wait_for_script("!document.hasFocus()")
    harness.wait_seconds(1.5)
    assert harness.tab.evaluate_script("document.visibilityState") == "visible"
    with harness.start_stopwatch():
        set_focus(title)
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_leaving_for_the_original_makes_the_time_unknown(harness):
    harness.open_page()
    harness.hide_tab()
    wait_until(lambda: harness.reported_seconds is not None)
    harness.show_tab()
    harness.tab.send_click("a[data-original]")
    wait_until(lambda: harness.reported_seconds is None)


def test_embed_removes_its_token_from_the_url_and_survives_a_reload(harness):
    harness.open_page(harness.create_embed_url(path="/page?a=1&b=%20#part"))
    assert harness.tab.evaluate_script("location.href") == f"{harness.site.origin}/page?a=1&b=%20#part"
    harness.tab.evaluate_script("window.old = true")
    harness.wait_seconds()
    with harness.stop_stopwatch():
        harness.tab.call_method("Page.reload")
        harness.tab.wait_for_script("!window.old")
    harness.wait_until_active()
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


@pytest.mark.parametrize("fragment", ["#far", "#:~:text=distant%20words"])
def test_embed_scrolls_to_the_fragment(harness, fragment):
    harness.open_page(
        harness.create_embed_url(
            "<p id=far style='margin-top: 5000px'>Some distant words.", path=f"/page{fragment}"
        )
    )
    harness.tab.wait_for_script("scrollY > 4000")
    assert "gf_visit" not in harness.tab.evaluate_script("location.href")


def test_embed_works_without_storage_or_has_focus(harness):
    """Storage is blocked, and an element shadows `document.hasFocus`."""
    blocking_script = """
        for (const name of ["localStorage", "sessionStorage"])
          Object.defineProperty(window, name, { get() { throw new Error("blocked"); } })"""
    harness.open_page(harness.create_embed_url(f"<script>{blocking_script}</script><img name=hasFocus>"))
    harness.wait_seconds()
    harness.close_tab()
    harness.assert_reported_time()


def test_embed_stops_when_a_single_page_site_navigates(harness):
    harness.open_page(harness.create_embed_url())
    harness.wait_seconds()
    with harness.stop_stopwatch():
        harness.tab.evaluate_script("history.pushState(null, '', '/next')")
    harness.wait_seconds()
    harness.tab.close()
    harness.assert_reported_time()


def test_embed_honors_global_privacy_control(harness):
    harness.open_page(harness.create_embed_url("<script>navigator.globalPrivacyControl = true</script>"))
    assert harness.tab.evaluate_script("[location.search, localStorage.length, sessionStorage.length]") == [
        "",
        0,
        0,
    ]
    harness.close_tab()
    harness.wait_seconds(0.5)
    assert harness.reported_seconds is None
