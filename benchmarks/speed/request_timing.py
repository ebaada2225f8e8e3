"""Times a request through Django's test client: with all middleware, but no web server or scheduler."""

import statistics
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlencode

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.test import Client, override_settings
from django.urls import path, reverse

from benchmarks.speed.fixtures import Fixtures, get_fixtures
from benchmarks.speed.table import Measurement, assert_true, make_baseline
from geniusfilter.models import Job
from tracker import sql

MAX_REPETITIONS = 15
# Repetitions stop after this total, so slow requests get fewer.
TIME_BUDGET_SECONDS = 0.12
BASELINE_REPETITIONS = 200


@dataclass(frozen=True)
class RequestCase:
    name: str
    view_name: str
    # These two are called before each repetition, untimed, and may create the objects that it needs.
    get_url_arguments: Callable[[Fixtures], Sequence[object]] = lambda _: ()
    get_data: Callable[[Fixtures], Any] = lambda _: {}
    method: str = "GET"
    expected_status: int = 200
    expected_text: str = ""
    # By default, staff views use the admin's client and others the visitor's.
    get_client: Callable[[Fixtures], Client] | None = None
    reports_scaling: bool = False

    def measure_seconds(self) -> float:
        """Return the median duration, after one warm-up request."""
        fixtures = get_fixtures()
        self._measure_request(fixtures)
        durations: list[float] = []
        while len(durations) < MAX_REPETITIONS and sum(durations) < TIME_BUDGET_SECONDS:
            durations.append(self._measure_request(fixtures))
        return statistics.median(durations)

    def _select_client(self, fixtures: Fixtures) -> Client:
        if self.get_client:
            return self.get_client(fixtures)
        is_staff_view = self.view_name.startswith(("panel:", "admin:", "metrics", "password"))
        return fixtures.admin_client if is_staff_view else fixtures.visitor_client

    def _measure_request(self, fixtures: Fixtures) -> float:
        client = self._select_client(fixtures)
        url = reverse(self.view_name, args=self.get_url_arguments(fixtures))
        options = {"data": self.get_data(fixtures)}
        if self.view_name.startswith("api-") and self.method != "GET":
            options |= {"content_type": "application/json", "headers": fixtures.push_headers}
        if self.method == "DELETE":
            url += f"?{urlencode(options.pop('data'))}"
        start_time = time.perf_counter()
        response = getattr(client, self.method.lower())(url, **options)
        content = response.getvalue()
        seconds = time.perf_counter() - start_time

        status = response.status_code
        assert_true(status == self.expected_status, f"{url} returned {status}, not {self.expected_status}.")
        assert_true(self.expected_text.encode() in content, f"{url} does not contain {self.expected_text!r}.")
        assert_true("login" not in response.get("Location", ""), f"{url} redirected to the login form.")
        # A rejected action also redirects, with an error message.
        for message in messages.get_messages(response.wsgi_request):
            assert_true(message.level != messages.ERROR, message)
        client.cookies.pop("messages", None)
        Job.objects.filter(state=Job.State.QUEUED).delete()
        return seconds


def _serve_baseline(request: HttpRequest) -> HttpResponse:
    return HttpResponse(sql.select_rows("SELECT title FROM clustering_page WHERE id = 1")[0][0])


urlpatterns = [path("", _serve_baseline)]


def _measure_baseline_seconds() -> float:
    with override_settings(ROOT_URLCONF=__name__, MIDDLEWARE=[]):
        client, durations = Client(SERVER_NAME="localhost"), []
        for _ in range(BASELINE_REPETITIONS):
            start_time = time.perf_counter()
            response = client.get("/")
            durations.append(time.perf_counter() - start_time)
            assert_true(response.status_code == 200, f"The baseline view returned {response.status_code}.")
    return statistics.median(durations)


BASELINE_VIEW = make_baseline(
    "View",
    "bare Django answers with one query",
    lambda install: Measurement(install.call_function(_measure_baseline_seconds)),
)
