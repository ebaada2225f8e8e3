"""A simulated visitor in a real browser, with a stopwatch that measures the true dwell time."""

import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from django.urls import reverse
from typing_extensions import override

from tests.tracker.devtools import wait_until
from tracker import visits
from tracker.models import Visit

TOLERANCE_SECONDS = 0.5
# Long enough that counting or missing one step is far outside the tolerance.
STEP_SECONDS = 1.1
IS_LOADED_JS = "location.protocol == 'http:' && document.readyState == 'complete'"
IS_ACTIVE_JS = f"{IS_LOADED_JS} && !document.hidden && Document.prototype.hasFocus.call(document)"
LOADED_AT_JS = "performance.getEntriesByType('navigation')[0].domComplete"


class EmbeddingSite(ThreadingHTTPServer):
    """A site that embeds the timer. It serves `html` at any path, and blocks /slow until `release` is set."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.html = ""
        self.release = threading.Event()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.path == "/slow":
            self.server.release.wait(60)
        self.send_response(200)
        self.send_header("Content-Type", "text/html")
        self.end_headers()
        self.wfile.write(self.server.html.encode())

    @override
    def log_message(self, *args):
        pass


class TimerHarness:
    """Dwell starts or stops during an action, so the true time is a range: `min_seconds` to `max_seconds`."""

    def __init__(self, browser, server, site, page, visitor_request):
        self.browser, self.server, self.site, self.page, self.visitor_request = (
            browser,
            server,
            site,
            page,
            visitor_request,
        )
        self.min_seconds = self.max_seconds = 0
        self.tab = browser.open_tab()
        cookies = [
            {"name": name, "value": value, "url": server} for name, value in visitor_request.COOKIES.items()
        ]
        self.tab.call_method("Network.setCookies", cookies=cookies)

    @property
    def reader_view_url(self):
        return self.server + reverse("open", args=[self.page.key])

    def create_embed_url(self, body="", attributes="", path="/page"):
        """Serve a page with the timer, open a visit, and return the URL that a search result links to."""
        script = f"<script src='{self.server}/static/timer.js' defer {attributes}></script>"
        self.site.html = f"<!doctype html><title>Own page</title>{script}<p>Text.</p>{body}"
        return visits.build_embed_url(
            self.site.origin + path, visits.open_visit(self.visitor_request, self.page.pk)
        )

    @contextmanager
    def start_stopwatch(self):
        self.max_seconds -= time.monotonic()
        yield
        self.tab.wait_for_script(IS_ACTIVE_JS)
        self.min_seconds -= time.monotonic()

    @contextmanager
    def stop_stopwatch(self):
        self.min_seconds += time.monotonic()
        yield
        self.max_seconds += time.monotonic()

    def load_url(self, url):
        self.tab.call_method("Page.navigate", url=url)

    def open_page(self, url=None):
        self.load_url(url or self.reader_view_url)
        self.wait_until_active()

    def wait_until_active(self):
        """Start the stopwatch from the browser's own record of when the page finished loading."""
        self.tab.wait_for_script(IS_ACTIVE_JS)
        with self.start_stopwatch():
            loaded_ago = self.tab.evaluate_script(f"performance.now() - {LOADED_AT_JS}") / 1000
        self.max_seconds += loaded_ago

    def wait_seconds(self, seconds=STEP_SECONDS):
        time.sleep(seconds)

    def hide_tab(self):
        with self.stop_stopwatch():
            self.browser.open_tab()
            self.tab.wait_for_script("document.hidden")

    def show_tab(self):
        with self.start_stopwatch():
            self.tab.set_active()

    def close_tab(self):
        with self.stop_stopwatch():
            self.tab.close()

    @property
    def reported_seconds(self):
        ms = Visit.objects.earliest("id").ms
        return None if ms is None else ms / 1000

    def assert_reported_time(self):
        wait_until(lambda: (self.reported_seconds or 0) >= self.min_seconds - TOLERANCE_SECONDS, 15)
        # A greater, wrong total might still be in flight.
        time.sleep(0.2)
        print(
            f"true {self.min_seconds:.2f} to {self.max_seconds:.2f} s, reported {self.reported_seconds:.2f} s"
        )
        assert self.reported_seconds <= self.max_seconds + TOLERANCE_SECONDS
