import pytest

from clustering.models import Topic
from tests.web.support import get_link_url, get_texts, select_nodes


@pytest.mark.parametrize("is_new_visitor", [True, False])
def test_a_topic_lists_its_pages_and_those_of_its_subtopics_once(browser_client, collection, is_new_visitor):
    if not is_new_visitor:
        browser_client.get("/")
    first = browser_client.get("/topics/gardening/")
    titles = get_texts(first, ".results h2") + get_texts(
        browser_client.get(get_link_url(first, "Next")), ".results h2"
    )
    assert sorted(titles) == sorted(page.title for page in [collection.compost, *collection.orchard])
    assert get_texts(first, ".chips a") == ["Orchards 12"]


def test_a_subtopic_has_breadcrumbs_and_a_scoped_search_box(browser_client, collection):
    response = browser_client.get("/topics/orchards/")
    assert get_texts(response, ".breadcrumbs a") == ["All topics", "Gardening"]
    assert select_nodes(response, "form [name=topic][checked]")[0].attributes["value"] == "orchards"


@pytest.mark.parametrize(
    ("slug", "title", "explanation"),
    [
        ("irrelevant", "Parking rules", "left these pages quickly"),
        ("unsorted", "Meeting minutes", "no topic yet"),
    ],
)
def test_pseudo_topics_are_listed_and_described(browser_client, collection, slug, title, explanation):
    response = browser_client.get(f"/topics/{slug}/")
    assert get_texts(response, ".results h2") == [title]
    assert explanation in response.text


def test_an_old_slug_redirects_temporarily_to_the_successor(browser_client, collection):
    Topic.objects.create(slug="stars", found_name="Stars", successor=collection.topics["Astronomy"])
    response = browser_client.get("/topics/stars/")
    assert (response.status_code, response.url) == (302, "/topics/astronomy/")
    assert get_texts(browser_client.get("/search?q=autumn&topic=stars"), ".results h2") == ["Comets"]


@pytest.mark.parametrize("slug", ["cookery", "%00", "a" * 500])
def test_an_unknown_topic_is_not_found(browser_client, collection, slug):
    response = browser_client.get(f"/topics/{slug}/")
    assert response.status_code == 404
    assert get_texts(response, "h1") == ["This page is not on the shelves"]
