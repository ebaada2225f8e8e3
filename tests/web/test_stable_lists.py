import pytest
from django.test import Client

from clustering.models import Page
from geniusfilter.search.stable_order import ORDER_COOKIE
from tests.support.browser import USER_AGENT
from tests.web.support import get_texts, select_nodes
from tracker.bulk_visits import ImportedVisit, store_visits

LIST_URLS = ["/search?q=autumn", "/search?q=orchards", "/topics/gardening/?", "/api/v1/search?q=autumn"]


def list_titles(client, url, page=1):
    response = client.get(f"{url}&page={page}")
    if url.startswith("/api/"):
        return [result["title"] for result in response.json()["results"]]
    return get_texts(response, ".results h2")


def promote_page(collection, title):
    page_id, topic_id = Page.objects.get(title=title).pk, collection.topics["Gardening"].pk
    store_visits(ImportedVisit(page_id, f"v{n}", 200, topic_id, "autumn") for n in range(30))


@pytest.mark.parametrize("url", LIST_URLS)
def test_feedback_does_not_reorder_a_list_while_a_visitor_pages(browser_client, collection, url):
    first_page, second_page = list_titles(browser_client, url), list_titles(Client(), url, 2)
    browser_client.get(f"/open/{collection.compost.key}/")
    promoted = next(title for title in reversed(second_page) if title.startswith("Growing"))
    promote_page(collection, promoted)
    assert promoted in list_titles(Client(), url)
    # Another list in another tab.
    browser_client.get("/search?q=tree")
    assert list_titles(browser_client, url, 2) == second_page
    assert list_titles(browser_client, url) == first_page


def test_a_search_without_a_visit_since_is_ranked_anew(browser_client, collection):
    url = LIST_URLS[0]
    list_titles(browser_client, url)
    promote_page(collection, list_titles(browser_client, url, 2)[0])
    assert [list_titles(browser_client, url, page) for page in (1, 2)] == [
        list_titles(Client(), url, page) for page in (1, 2)
    ]


def test_a_saved_order_does_not_show_a_hidden_page(browser_client, collection):
    list_titles(browser_client, LIST_URLS[0])
    title = list_titles(browser_client, LIST_URLS[0], 2)[0]
    Page.objects.filter(title=title).update_with_revision(hidden=True)
    assert title not in list_titles(browser_client, LIST_URLS[0], 2)


@pytest.mark.parametrize("encoded_ids", ["", "A", "AAA", "_____w", "AQAAAAEAAAA", "é|..|"])
def test_a_damaged_order_cookie_loses_no_result(browser_client, collection, encoded_ids):
    list_titles(browser_client, LIST_URLS[0])
    prefix = browser_client.cookies[ORDER_COOKIE].value.rpartition(".")[0]
    browser_client.cookies[ORDER_COOKIE] = f"{prefix}.{encoded_ids}"
    assert len(list_titles(browser_client, LIST_URLS[0], 2)) == 4


def test_a_visitor_who_opted_out_gets_no_order_cookie(browser_client, collection):
    assert not browser_client.get(LIST_URLS[0], headers={"Sec-GPC": "1"}).cookies


@pytest.mark.parametrize("url", ["/topics/gardening/", "/search?q=gardening"])
def test_every_visitor_sees_the_same_topic_list_and_a_labelled_sample_of_the_rest(collection, url):
    lists, samples = set(), set()
    for _ in range(15):
        client = Client(headers={"User-Agent": USER_AGENT})
        client.get("/")
        response = client.get(url)
        lists.add(tuple(get_texts(response, ".results h2")))
        samples.add(tuple(get_texts(response, ".exploration .title")))
    [titles] = lists
    assert list(titles) == get_texts(Client().get(url), ".results h2")
    assert len(samples) > 1 and all(len(set(sample) - set(titles)) == 2 for sample in samples)
    assert get_texts(response, ".exploration h2") == ["Little-read pages in this topic"]
    assert "t=gardening" in select_nodes(response, ".exploration .title")[0].attributes["href"]
