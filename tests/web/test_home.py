from xml.etree import ElementTree

from protego import Protego

from tests.support.factories import make_page
from tests.web.support import get_link_url, get_texts, select_nodes, update_site_settings


def test_topics_are_shown_as_a_tree_largest_first(browser_client, collection):
    home = browser_client.get("/")
    assert get_texts(home, ".topic-cards h3") == ["Gardening 13", "Astronomy 1"]
    assert get_texts(home, ".subtopics a") == ["Orchards 12"]
    assert get_link_url(home, "Orchards") == "/topics/orchards/"
    assert get_texts(home, ".pseudo-topics h2") == ["Irrelevant pages 1", "Unsorted pages 1"]


def test_an_empty_site_shows_the_add_command(browser_client):
    assert "geniusfilter add" in browser_client.get("/").text


def test_pages_without_topics_can_be_searched_and_listed(browser_client):
    make_page("Comets")
    home = browser_client.get("/")
    assert "No topics yet" in home.text
    assert select_nodes(home, "input[name=q]")
    assert get_link_url(home, "Unsorted") == "/topics/unsorted/"


def test_site_name_and_notice_are_escaped(browser_client, collection):
    update_site_settings(name="Tom & <b>Jerry</b>", notice="Readers are <i>simulated</i>.")
    for url in ("/", "/search?q=comet", "/privacy/", "/login/", f"/open/{collection.comets.key}/"):
        response = browser_client.get(url)
        assert get_texts(response, ".brand") == ["Tom & <b>Jerry</b>"]
        assert get_texts(response, ".notice") == ["Readers are <i>simulated</i>."]


def test_robots_may_browse_topics_but_not_search(browser_client):
    rules = Protego.parse(browser_client.get("/robots.txt").text)
    assert rules.can_fetch("/topics/gardening/", "bot")
    assert not rules.can_fetch("/search?q=a", "bot")
    assert not rules.can_fetch("/open/abc/", "bot")
    update_site_settings(login_only=True)
    assert not Protego.parse(browser_client.get("/robots.txt").text).can_fetch("/", "bot")


def test_the_opensearch_description_leads_to_results(browser_client, collection):
    update_site_settings(name="Fish & Chips")
    url = select_nodes(browser_client.get("/"), "link[rel=search]")[0].attributes["href"]
    description = ElementTree.fromstring(browser_client.get(url).content)
    assert description.findtext("{*}ShortName") == "Fish & Chips"
    template = description.find("{*}Url").get("template")
    assert template == "http://testserver/search?q={searchTerms}"
    assert get_texts(browser_client.get(template.format(searchTerms="comet")), ".results h2") == ["Comets"]
