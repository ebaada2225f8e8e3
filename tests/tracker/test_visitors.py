import pytest
from django.http import HttpResponse

from tests.tracker.helpers import make_request, make_visitor_request, simulate_visit
from tracker import feedback, searches, visitors, visits
from tracker.models import Search, Visit

GOOGLEBOT = "Mozilla/5.0 (compatible; Googlebot/2.1; +http://www.google.com/bot.html)"


def test_cookie_is_private_and_issued_once():
    response, visitor_request = HttpResponse(), make_visitor_request()
    visitors.set_visitor_cookie(visitor_request, response)
    assert not response.cookies
    visitors.set_visitor_cookie(make_request(), response)
    assert response.cookies[visitors.VISITOR_COOKIE]["httponly"] and response["Cache-Control"] == "private"
    assert visitors.get_visitor_id(visitor_request) not in (
        None,
        visitors.get_visitor_id(make_visitor_request()),
    )


@pytest.mark.parametrize(
    "make_client_request",
    [
        lambda cookies: make_request(cookies, GOOGLEBOT),
        lambda cookies: make_request(cookies, HTTP_SEC_GPC="1"),
        lambda cookies: make_request(cookies | {visitors.OPT_OUT_COOKIE: "1"}),
    ],
    ids=["bot", "GPC", "opted out"],
)
def test_bots_and_opted_out_visitors_get_no_cookie_and_are_not_stored(make_client_request, page, clock):
    response, request = HttpResponse(), make_client_request(make_visitor_request().COOKIES)
    visitors.set_visitor_cookie(make_client_request({}), response)
    searches.record_search(request, "tennis", 1)
    simulate_visit(clock, request, page, 5)
    assert not response.cookies and visitors.get_visitor_id(request) is None
    assert not Visit.objects.exists() and not Search.objects.exists()


@pytest.mark.parametrize("cookie", ["", "vabc-1", "vabc-1:forged", "é:é"])
def test_client_without_a_valid_cookie_is_not_stored(cookie, page, clock):
    request = make_request({visitors.VISITOR_COOKIE: cookie})
    searches.record_search(request, "tennis", 1)
    simulate_visit(clock, request, page, 5)
    assert not Visit.objects.exists() and not Search.objects.exists()


def test_no_ip_address_or_user_agent_is_stored(page, clock):
    visitor_request = make_request(
        make_visitor_request().COOKIES, REMOTE_ADDR="192.0.2.7", HTTP_X_FORWARDED_FOR="192.0.2.8"
    )
    searches.record_search(visitor_request, "tennis", 1)
    simulate_visit(clock, visitor_request, page, 5)
    rows = repr([Visit.objects.values().get(), Search.objects.values().get()])
    assert "192.0.2" not in rows and "Mozilla" not in rows


def test_invalid_query_and_position_are_sanitized(page):
    visits.open_visit(make_visitor_request(), page.pk, query="a\0b \ud800" + "c" * 9000, position=10**30)
    visit = Visit.objects.get()
    assert visit.query.startswith("a b c") and len(visit.query) <= 1000 and visit.position == 0


def test_one_cookie_counts_once_and_has_a_daily_limit(page, topic, clock, monkeypatch):
    monkeypatch.setattr(visitors, "MAX_DAILY_EVENTS_PER_VISITOR", 20)
    visitor_request = make_visitor_request()
    for position in range(1, 31):
        simulate_visit(clock, visitor_request, page, 1, topic, position=position)
    assert feedback.load_topic_feedback().visitor_count.tolist() == [1]
    assert Visit.objects.count() == visitors.MAX_DAILY_EVENTS_PER_VISITOR
    clock.add_seconds(86_400)
    assert visits.parse_visit_token(simulate_visit(clock, visitor_request, page, 1, topic))


def test_new_cookies_of_one_network_have_a_shared_daily_limit(page, clock, monkeypatch):
    monkeypatch.setattr(visitors, "MAX_DAILY_NEW_COOKIE_EVENTS", 20)
    for ip_address in ["192.0.2.1"] * 30 + ["192.0.2.2"]:
        searches.record_search(visitor_request := make_visitor_request(ip_address), "tennis", 1)
        simulate_visit(clock, visitor_request, page, None)
    assert Visit.objects.count() == Search.objects.count() == 21


def test_accepting_a_visitor_runs_a_query_only_on_their_first_return_of_a_day(
    db, clock, django_assert_num_queries
):
    visitor_request = make_visitor_request()
    for wait_seconds, query_count in ((5, 0), (86_400, 1), (5, 0)):
        clock.add_seconds(wait_seconds)
        with django_assert_num_queries(query_count):
            assert visitors.accept_event(visitor_request, Search)
            assert visitors.accept_event(visitor_request, Visit)
