import pytest
from django.db.models import F
from django.test import Client

from tests.support.browser import USER_AGENT
from tests.web.support import get_link_url, get_texts, select_nodes, update_site_settings
from tracker.models import Search, Visit


def search_and_open_result(client, query="telescope"):
    client.get("/")
    return client.get(get_link_url(client.get("/search", {"q": query}), "Comets"))


def count_events():
    return Search.objects.count(), Visit.objects.count()


def submit_choice(client, choice):
    response = client.post("/privacy/", {"choice": choice})
    # The test client, unlike a browser, keeps sending cookies that have been deleted.
    for name in [name for name, cookie in client.cookies.items() if not cookie.value]:
        del client.cookies[name]
    return client.get(response.url)


@pytest.mark.parametrize("url", ["/", "/search?q=comet", "/search?q=zzzzzz", "/topics/astronomy/"])
def test_pages_set_the_visitor_cookie_and_show_the_notice(browser_client, collection, url):
    response = browser_client.get(url)
    assert "gf_visitor" in response.cookies
    assert get_link_url(response, "Opt out") == "/privacy/"


def test_only_the_first_page_of_a_user_navigation_is_recorded(browser_client, collection):
    browser_client.get("/")
    browser_client.get("/search?q=autumn&page=2")
    browser_client.head("/search?q=comet")
    browser_client.get("/search?q=comet", headers={"Sec-Purpose": "prefetch"})
    browser_client.get("/search?q=zzzzzz")
    assert [(row.query, row.outcome) for row in Search.objects.all()] == [
        ("zzzzzz", Search.Outcome.NO_RESULTS)
    ]


def test_opting_out_and_back_in(browser_client, collection):
    assert "You have opted out" in submit_choice(browser_client, "out").text
    assert get_texts(search_and_open_result(browser_client), ".timing") == ["Your reading is not timed."]
    assert count_events() == (0, 0)
    submit_choice(browser_client, "in")
    search_and_open_result(browser_client)
    assert count_events() == (1, 1)


def test_global_privacy_control_is_acknowledged(collection):
    client = Client(headers={"User-Agent": USER_AGENT, "Sec-GPC": "1"})
    search_and_open_result(client)
    assert count_events() == (0, 0)
    response = client.get("/privacy/")
    assert "Global Privacy Control" in response.text
    assert get_texts(response, "main button") == ["Erase my data"]


def test_erasing_deletes_only_that_visitors_data_even_after_opting_out(browser_client, collection):
    search_and_open_result(Client(headers={"User-Agent": USER_AGENT}), "tail")
    search_and_open_result(browser_client)
    submit_choice(browser_client, "out")
    assert "have been erased" in submit_choice(browser_client, "erase").text
    assert (Search.objects.get().query, Visit.objects.get().query) == ("tail", "tail")


def test_the_privacy_form_requires_a_csrf_token(db):
    assert Client(enforce_csrf_checks=True).post("/privacy/", {"choice": "in"}).status_code == 403


@pytest.mark.parametrize("choices", [["out"], ["out", "in"]])
def test_opting_out_closes_only_that_visitors_visits(browser_client, collection, choices):
    update_site_settings(wrong_topic_button=True)
    responses = [
        search_and_open_result(client)
        for client in (browser_client, Client(headers={"User-Agent": USER_AGENT}))
    ]
    Visit.objects.update(at=F("at") - 60_000, ms=1000)
    for choice in choices:
        submit_choice(browser_client, choice)
    for response in responses:
        token = select_nodes(response, "[data-visit]")[0].attributes["data-visit"]
        # An embedded page sends no cookies.
        Client().post(f"/api/v1/visits/{token}/time", {"ms": 9000}, "application/json")
        Client().post("/wrong-topic/", {"visit": token})
    assert list(Visit.objects.order_by("id").values_list("ms", "wrong_topic")) == [
        (1000, False),
        (9000, True),
    ]
