"""Splits and rebuilds keep the names, aliases, slugs and locks of topics."""

import pytest

from clustering import snapshot_cache
from clustering.models import ClusteringRun, Page, Topic
from tests.panel.support import get_page_topics, get_text
from tests.support.corpus import add_records, make_records, run_command
from tests.support.factories import publish_topics


def select_pages(letters):
    return [page for page in Page.objects.order_by("id") if page.url.rpartition("/")[2][0] in letters]


def find_topic(slug):
    return snapshot_cache.get_published_snapshot().find_topic(slug)


@pytest.fixture
def renamed(db, tmp_path, post_action):
    """The topic "Everything": 24 garden pages, which are enough for subtopics, and 10 baking pages."""
    add_records(tmp_path, make_records(["garden"], range(24)) + make_records(["baking", "astronomy"]))
    publish_topics({"Home": select_pages("gb"), "Astronomy": select_pages("a")})
    post_action("topic", "home", given_name="Everything", aliases="household")


def test_largest_part_of_a_split_keeps_name_aliases_and_slug(renamed, post_action):
    post_action("split", "home", parts=2)
    topic = find_topic("home")
    assert (topic.slug, topic.name, topic.aliases) == ("home", "Everything", ("household",))
    assert (topic.parent, topic.count) == (None, 24)


def test_split_by_names_redirects_to_the_largest_part(renamed, post_action):
    post_action("split", "home", parts=2, names="Baking, Garden")
    topic = find_topic("home")
    assert (topic.name, topic.count, topic.aliases) == ("Garden", 24, ("Everything", "household"))


def test_split_creates_no_empty_topic(renamed, post_action):
    assert "No page fits Zebras" in get_text(
        post_action("split", "astronomy", parts=2, names="Astronomy, Zebras")
    )
    post_action("split", "home", parts=2, names="Baking, Garden, Zebras")
    assert ClusteringRun.objects.latest("id").summary.endswith("into 2 topics. No page fits Zebras.")
    assert all(topic.count for topic in snapshot_cache.get_published_snapshot().topics.values())


def test_split_keeps_the_lock_of_a_hidden_page(renamed, post_action):
    page = select_pages("g")[0]
    post_action("decide", do=f"lock:{page.pk}")
    post_action("hide", page.pk)
    post_action("split", "home", parts=2)
    assert page.pk in snapshot_cache.get_published_snapshot().assignments.locked_page_ids


def test_renamed_topic_that_a_rebuild_divides_continues_in_one_part(pages, post_action):
    publish_topics({"Home": list(pages.values())})
    post_action("topic", "home", given_name="Everything", aliases="household")
    run_command("cluster", "--topics", 6)
    topic = find_topic("home")
    assert (topic.name, topic.aliases, topic.parent) == ("Everything", ("household",), None)
    assert topic.count == max(
        other.count for other in snapshot_cache.get_published_snapshot().get_children(None)
    )


def test_renamed_topic_that_a_rebuild_absorbs_becomes_a_subtopic(pages, post_action):
    garden = select_pages("g")
    publish_topics({"Few": garden[:2], "Garden": garden[2:], "Rest": select_pages("ab")})
    post_action("topic", "few", given_name="Roses", aliases="hips")
    run_command("cluster", "--topics", 3)
    topic = find_topic("few")
    assert (topic.name, topic.aliases, topic.count) == ("Roses", ("hips",), 2)
    assert topic.parent == find_topic("garden").id


def test_locked_page_follows_its_topic_into_the_successor(pages, post_action):
    garden, stray = select_pages("g"), pages["a0"]
    rest = [page for page in select_pages("ab") if page != stray]
    publish_topics({"Few": [*garden[:2], stray], "Garden": garden[2:], "Rest": rest})
    post_action("decide", do=f"lock:{stray.pk}")
    run_command("cluster", "--topics", 3)
    assert sorted(topic.count for topic in snapshot_cache.get_published_snapshot().topics.values()) == [
        9,
        10,
        11,
    ]
    assert get_page_topics()["a0"] == get_page_topics()["g0"]
    assert stray.pk in snapshot_cache.get_published_snapshot().assignments.locked_page_ids


def test_typed_name_reuses_the_unpublished_topic_that_has_its_slug(pages):
    garden = publish_topics({"Garden": select_pages("g"), "Rest": select_pages("ab")})["Garden"]
    run_command("cluster", "--preset", "paper")
    Topic.objects.filter(id=garden.pk).update(found_name="Compost")
    run_command("cluster", "--names", "Garden,Astronomy")
    topics = snapshot_cache.get_published_snapshot().get_children(None)
    assert {topic.slug for topic in topics} == {"garden", "astronomy"}
