"""Many new cookies from one IP address, a script's or a school's, simulated through the views."""

import re

import pytest
from django.contrib.auth.models import User
from django.test import Client

from tests.support.browser import USER_AGENT
from tests.support.corpus import add_records, get_assignments, make_records, make_url, run_command
from tests.tracker.helpers import make_ip_address
from tracker import rollup, visitors

pytestmark = pytest.mark.slow

QUERY, TOPIC = {"q": "telescope"}, {"topic": "garden"}
HOUR, DAY = 3600, 86_400


class SharedNetwork:
    """Many browsers behind one IP address, each represented by its cookie."""

    def __init__(self, clock):
        self.clock, self.client = clock, Client(headers={"User-Agent": USER_AGENT})

    def iter_new_cookies(self, count):
        for _ in range(count):
            self.client.cookies.pop(visitors.VISITOR_COOKIE, None)
            yield self.client.get("/api/v1/search").cookies[visitors.VISITOR_COOKIE].value

    def search_pages(self, params):
        return Client().get("/api/v1/search", params | {"limit": 30}).json()["results"]

    def list_rankings(self):
        searches = (QUERY, TOPIC, {"q": "garden soil"})
        return [[result["url"] for result in self.search_pages(params)] for params in searches]

    def get_open_url(self, name):
        return next(
            result["open_url"] for result in self.search_pages(TOPIC) if result["url"] == make_url(name)
        )

    def simulate_visits(self, cookies, seconds_by_url, interval_seconds=0.01, make_headers=dict):
        """Open every URL with every cookie, and then report the dwell times."""
        reports = []
        for cookie in cookies:
            self.client.cookies[visitors.VISITOR_COOKIE] = cookie
            for open_url, seconds in seconds_by_url.items():
                page = self.client.get(open_url, **make_headers())
                reports.append((re.search(r'data-visit="([^"]+)"', page.text)[1], 1000 * seconds))
            self.clock.add_seconds(interval_seconds)
        self.clock.add_seconds(max(seconds_by_url.values()))
        for token, ms in reports:
            response = self.client.post(f"/api/v1/visits/{token}/time", {"ms": ms}, "application/json")
            assert response.status_code == 204

    def simulate_lesson(self, cookies, **options):
        """Reject g0 under its topic and read the last result of `QUERY`. Return that result's URL."""
        last = self.search_pages(QUERY)[-1]
        self.simulate_visits(cookies, {self.get_open_url("g0"): 2, last["open_url"]: 90}, **options)
        return last["url"]

    def assert_learned(self, url):
        assert self.search_pages(QUERY)[0]["url"] == url
        run_command("refine")
        assert get_assignments()["g0"] != "garden"


@pytest.fixture
def network(db, tmp_path, clock):
    """Thirty pages in three topics. All but g0 have three long visits."""
    add_records(tmp_path, make_records())
    run_command("cluster", "--names", "Garden,Astronomy,Baking")
    rows = [
        f"{make_url(name)},{name}-{n},90,{topic}"
        for name, topic in get_assignments().items()
        if name != "g0"
        for n in "abc"
    ]
    (tmp_path / "visits.csv").write_text("\n".join(["url,visitor,seconds,topic", *rows]))
    run_command("importvisits", tmp_path / "visits.csv")
    return SharedNetwork(clock)


def assert_flood_has_no_effect(network, cookies, **options):
    rankings, assignments = network.list_rankings(), get_assignments()
    first, *_, last = network.search_pages(QUERY)
    seconds_by_url = {
        network.get_open_url("g0"): 1,
        network.get_open_url("g9"): 300,
        first["open_url"]: 1,
        last["open_url"]: 300,
        # A page that lacks the query's words.
        network.get_open_url("g5").partition("?")[0] + "?q=telescope": 300,
    }
    network.simulate_visits(cookies, seconds_by_url, **options)
    for preset in ("adaptive", "paper"):
        run_command("refine", "--preset", preset)
        assert get_assignments() == assignments
    assert network.list_rankings() == rankings


@pytest.mark.parametrize(
    ("start_hour", "interval_seconds"),
    [(12, 0.01), (23.99, 2), (23.5, 0.79 * HOUR), (1, 0.79 * HOUR)],
    ids=["at once", "across midnight", "one before midnight", "one after midnight"],
)
def test_30_new_cookies_from_one_client_change_nothing(network, start_hour, interval_seconds):
    network.clock.add_seconds(start_hour * HOUR)
    assert_flood_has_no_effect(
        network,
        network.iter_new_cookies(30),
        interval_seconds=interval_seconds,
        make_headers=lambda: {"HTTP_X_FORWARDED_FOR": make_ip_address()},
    )


def test_new_cookies_of_one_account_change_nothing(network):
    network.client.force_login(User.objects.create(username="pupil"))
    assert_flood_has_no_effect(
        network, network.iter_new_cookies(12), make_headers=lambda: {"REMOTE_ADDR": make_ip_address()}
    )


def test_new_visitors_from_different_networks_change_ranking_and_topics(network):
    cookies = network.iter_new_cookies(8)
    network.assert_learned(
        network.simulate_lesson(cookies, make_headers=lambda: {"REMOTE_ADDR": make_ip_address()})
    )


def test_a_class_counts_in_full_once_it_returns(network):
    cookies = list(network.iter_new_cookies(12))
    url = network.simulate_lesson(cookies)
    assert network.search_pages(QUERY)[-1]["url"] == url
    network.clock.add_seconds(DAY)
    for cookie in cookies:
        network.client.cookies[visitors.VISITOR_COOKIE] = cookie
        network.client.get("/search", {"q": "bread"})
    network.assert_learned(url)


def test_a_class_that_signs_in_counts_in_full_at_once(network):
    def iter_signed_in_cookies():
        for number in range(12):
            network.client.force_login(User.objects.create(username=f"pupil{number}"))
            yield from network.iter_new_cookies(1)

    network.assert_learned(network.simulate_lesson(iter_signed_in_cookies()))


def test_a_class_whose_browsers_keep_no_cookies_counts_as_one_visitor_a_day(network):
    last = network.search_pages(QUERY)[-1]
    seconds_by_url = {network.get_open_url("g0"): 2, last["open_url"]: 90}
    for _ in range(5):
        network.simulate_visits(network.iter_new_cookies(11), seconds_by_url)
        network.clock.add_seconds(DAY)
    rollup.process_pending_events()
    network.assert_learned(last["url"])
