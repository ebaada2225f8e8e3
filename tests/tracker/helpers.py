"""Simulated visitors for the tracker's tests."""

from ipaddress import IPv4Address
from itertools import count

from django.http import HttpResponse
from django.test import RequestFactory

from tests.support.browser import USER_AGENT
from tracker import visitors, visits

# In seconds.
HISTOGRAM_EDGES = (0, 2, 4, 6, 8, 10, 15, 20, 25, 30, 40, 50, 60, 90, 120, 180, 300)
_ip_addresses = (str(IPv4Address("198.18.0.0") + offset) for offset in count())


def make_request(cookies=None, user_agent=USER_AGENT, **headers):
    request = RequestFactory().get("/", HTTP_USER_AGENT=user_agent, **headers)
    request.COOKIES.update(cookies or {})
    return request


def make_ip_address():
    """Return an IP address that no other simulated visitor has."""
    return next(_ip_addresses)


def make_visitor_request(ip_address=None):
    """Return a request with a newly issued visitor cookie, by default from a network of its own."""
    response = HttpResponse()
    visitors.set_visitor_cookie(make_request(), response)
    cookies = {name: cookie.value for name, cookie in response.cookies.items()}
    return make_request(cookies, REMOTE_ADDR=ip_address or make_ip_address())


def simulate_visit(clock, visitor_request, page, seconds, topic=None, query="", position=None):
    """Open `page`, report `seconds` unless it is None, and return the visit token."""
    token = visits.open_visit(visitor_request, page.pk, topic and topic.pk, query, position)
    if seconds is not None:
        clock.add_seconds(seconds)
        visits.report_time(visits.parse_visit_token(token), seconds * 1000)
    return token
