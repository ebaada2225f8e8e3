import random
from datetime import timedelta
from ipaddress import ip_network

import pytest

from clustering.common.errors import UserError
from geniusfilter.operations.doctor import run_checks
from geniusfilter.utils.environment import get_trusted_proxies
from tests.tracker.helpers import make_request, make_visitor_request, simulate_visit
from tracker import feedback, networks, retention
from tracker.client_address import get_client_network
from tracker.models import NetworkKey, Visit

DAY = 86_400


@pytest.mark.parametrize(
    ("peer", "forwarded", "expected"),
    [
        ("192.0.2.1", "198.51.100.1", "192.0.2.1"),
        ("::ffff:192.0.2.1", "", "192.0.2.1"),
        ("2001:db8:1:2:3::4", "", "2001:db8:1::/48"),
        ("10.0.0.1", "198.51.100.1, 192.0.2.1:4711, 10.0.0.2", "192.0.2.1"),
        ("10.0.0.1", "[2001:DB8:1:ff::1]:4711", "2001:db8:1::/48"),
        ("10.0.0.1", "10.0.0.3", "10.0.0.3"),
        ("10.0.0.1", "198.51.100.1, unknown", ""),
        ("10.0.0.1", "", ""),
        ("", "198.51.100.1", ""),
    ],
)
def test_the_network_is_that_of_the_nearest_untrusted_address(settings, peer, forwarded, expected):
    settings.TRUSTED_PROXIES = [ip_network("10.0.0.0/8")]
    assert get_client_network(make_request(REMOTE_ADDR=peer, HTTP_X_FORWARDED_FOR=forwarded)) == expected


def test_trusted_proxies_are_validated(monkeypatch):
    monkeypatch.setenv("GENIUSFILTER_TRUSTED_PROXIES", "127.0.0.1, ::1 10.0.0.0/8")
    assert list(map(str, get_trusted_proxies())) == ["127.0.0.1/32", "::1/128", "10.0.0.0/8"]
    monkeypatch.setenv("GENIUSFILTER_TRUSTED_PROXIES", "nginx")
    with pytest.raises(UserError, match=r"GENIUSFILTER_TRUSTED_PROXIES.*nginx"):
        get_trusted_proxies()


@pytest.mark.parametrize("seed", range(5))
def test_new_cookies_of_one_network_share_one_weight_at_any_pace(page, clock, seed):
    rng = random.Random(seed)
    clock.add_seconds(rng.uniform(0, DAY))
    for cookie_count in range(1, 13):
        simulate_visit(clock, make_visitor_request(f"2001:db8:1:{cookie_count}::1"), page, 5)
        expected = networks.MAX_NETWORK_WEIGHT * (cookie_count <= networks.MAX_NEW_COOKIES)
        assert feedback.load_page_feedback().weight.sum() == pytest.approx(expected, abs=1e-4)
        clock.add_seconds(rng.uniform(0, DAY / 12))


def test_a_change_of_weight_invalidates_the_cached_feedback_of_its_page(page, clock):
    simulate_visit(clock, make_visitor_request("192.0.2.1"), page, 5)
    since_us = feedback.get_cache_version().reported_at + 1
    simulate_visit(clock, make_visitor_request("192.0.2.1"), page, None)
    assert feedback.find_changed_pages(since_us) == [page.pk]


def test_hashes_change_daily_and_are_deleted_with_their_keys(page, clock):
    clock.add_seconds(DAY - 1)
    for _ in range(2):
        simulate_visit(clock, make_visitor_request("192.0.2.1"), page, 5)
    assert len(set(Visit.objects.values_list("network", flat=True))) == NetworkKey.objects.count() == 2
    clock.add_seconds(2 * DAY)
    retention.expire_events(timedelta(days=90))
    assert not NetworkKey.objects.exists()
    assert list(Visit.objects.values_list("network", "weight")) == [(None, 0.5)] * 2


@pytest.mark.parametrize(
    ("trusted", "forwarded", "is_reported"),
    [
        ([], "192.0.2.1", True),
        (["10.0.0.1"], None, True),
        (["10.0.0.1"], "192.0.2.1", False),
        ([], None, False),
    ],
)
def test_doctor_reports_a_proxy_that_hides_addresses(page, settings, trusted, forwarded, is_reported, clock):
    settings.TRUSTED_PROXIES = list(map(ip_network, trusted))
    request = make_visitor_request("10.0.0.1")
    request.META |= {"HTTP_X_FORWARDED_FOR": forwarded} if forwarded else {}
    simulate_visit(clock, request, page, 5)
    assert any("GENIUSFILTER_TRUSTED_PROXIES" in finding.text for finding in run_checks()) == is_reported
