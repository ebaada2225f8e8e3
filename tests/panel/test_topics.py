import pytest
from django.urls import reverse

from clustering import snapshot_cache
from clustering.models import ClusteringRun, CollectionState
from geniusfilter.search.service import search_pages
from tests.panel.support import get_page_topics, get_text
from tests.support.corpus import add_records, make_records, run_command
from tests.support.factories import publish_topics


def select_pages(pages, letters):
    return [page for name, page in pages.items() if name[0] in letters]


def get_redirect_slug(client, slug):
    return client.get(reverse("topic", args=[slug]), follow=True).request["PATH_INFO"].split("/")[2]


def test_a_name_and_aliases_show_at_once_and_keep_the_url(topics, post_action, client):
    post_action("topic", "garden", given_name="Allotments", aliases="veg patch")
    assert "Allotments" in client.get(reverse("topic", args=["garden"])).text
    assert search_pages("veg patch").topic.name == "Allotments"


def test_sibling_topics_cannot_share_a_name(topics, post_action):
    assert "has that name" in get_text(post_action("topic", "garden", given_name="baking"))
    assert "already a topic called" in get_text(post_action("create_topic", name="GARDEN"))


def test_a_merged_topic_leaves_its_pages_slug_and_name_to_its_successor(topics, post_action, client):
    post_action("merge", "garden", into=topics["Astronomy"].pk)
    assert get_page_topics()["g5"] == "Astronomy"
    assert get_redirect_slug(client, "garden") == search_pages("Garden").topic.slug == "astronomy"
    run_command("cluster", "--topics", 3)
    assert get_page_topics()["g5"] == get_page_topics()["a5"]


def test_a_merge_can_be_undone(topics, post_action, client):
    before = get_page_topics()
    post_action("merge", "garden", into=topics["Astronomy"].pk)
    run_command("undo")
    assert get_page_topics() == before
    assert get_redirect_slug(client, "garden") == search_pages("Garden").topic.slug == "garden"


def test_merging_carries_subtopics_and_rejects_a_cycle(pages, post_action):
    topics = publish_topics(
        {"Home": [], "Home/Garden": select_pages(pages, "g"), "Rest": select_pages(pages, "ab")}
    )
    assert "cannot be merged" in get_text(post_action("merge", "home", into=topics["Home/Garden"].pk))
    post_action("merge", "home", into=topics["Rest"].pk)
    assert snapshot_cache.get_published_snapshot().topics_by_slug["garden"].parent == topics["Rest"].pk
    assert set(get_page_topics().values()) == {"Rest"}


@pytest.mark.parametrize("options", [{"parts": 2}, {"parts": 2, "names": "Garden, Baking"}])
def test_splitting_separates_subjects_and_later_pages_join_them(
    pages, post_action, client, tmp_path, options
):
    publish_topics({"Home": select_pages(pages, "gb"), "Astronomy": select_pages(pages, "a")})
    post_action("split", "home", **options)
    add_records(tmp_path, make_records(numbers=[10]))
    topics_by_subject = {
        letter: {topic_name for name, topic_name in get_page_topics().items() if name[0] == letter}
        for letter in "gba"
    }
    assert [len(topic_names) for topic_names in topics_by_subject.values()] == [1, 1, 1]
    assert len(set.union(*topics_by_subject.values())) == 3
    assert (
        snapshot_cache.get_published_snapshot().topics_by_slug[get_redirect_slug(client, "home")].name
        in topics_by_subject["g"] | topics_by_subject["b"]
    )


def test_the_parts_of_a_subtopic_stay_under_its_parent(pages, post_action):
    publish_topics({"All": select_pages(pages, "a"), "All/Home": select_pages(pages, "gb")})
    post_action("split", "home", parts=2)
    snapshot = snapshot_cache.get_published_snapshot()
    assert [topic.count for topic in snapshot.get_children(snapshot.topics_by_slug["all"].id)] == [10, 10]


def test_a_topic_too_small_to_split_reports_an_error(pages, post_action):
    publish_topics({"One": [pages["g0"]]})
    assert "too few or too alike" in get_text(post_action("split", "one", parts=2))


def test_selected_pages_make_a_new_topic_that_later_pages_join(pages, post_action, tmp_path):
    publish_topics(
        {"Garden": select_pages(pages, "g"), "Baking": select_pages(pages, "b")}, select_pages(pages, "a")
    )
    post_action("decide", do="send", name="The sky", pages=[pages[f"a{n}"].pk for n in range(3)])
    add_records(tmp_path, make_records(["astronomy"], [10]))
    assert [get_page_topics()[name] for name in ("a0", "a5", "a10")] == ["The sky", "irrelevant", "The sky"]


def test_an_empty_topic_can_be_made_inside_another_and_survives_a_rebuild(topics, post_action):
    post_action("create_topic", name="Roses", parent=topics["Garden"].pk)
    assert snapshot_cache.get_published_snapshot().topics_by_slug["roses"].parent == topics["Garden"].pk
    run_command("cluster")
    assert "roses" in snapshot_cache.get_published_snapshot().topics_by_slug


def test_an_accepted_proposal_becomes_a_topic_under_the_admins_name(pages, post_action, get_screen):
    publish_topics(
        {"Garden": select_pages(pages, "g"), "Baking": select_pages(pages, "b")}, select_pages(pages, "a")
    )
    ids = [page.pk for page in select_pages(pages, "a")]
    ClusteringRun.objects.update(proposals=[{"name": "Planet & orbit", "keywords": ["planet"], "pages": ids}])
    CollectionState.increment_version()
    assert "Planet & orbit" in get_text(get_screen("topics"))
    assert not post_action("create_topic", proposal=ids[0], name="Space").context["proposals"]
    assert {get_page_topics()[f"a{n}"] for n in range(10)} == {"Space"}


def test_a_pseudo_topic_leaves_the_dashboard_once_its_pages_are_decided(pages, post_action, get_screen):
    topics = publish_topics(
        {"Garden": select_pages(pages, "ab") + select_pages(pages, "g")[2:]}, [pages["g0"], pages["g1"]]
    )
    assert "2 pages in the irrelevant pile" in get_text(get_screen("today"))
    post_action("decide", do=f"send:{pages['g0'].pk}", place=topics["Garden"].pk)
    post_action("decide", do=f"lock:{pages['g1'].pk}")
    assert [
        (row["page"], row["is_locked"]) for row in get_screen("topic", "irrelevant").context["members"]
    ] == [(pages["g1"], True)]
    assert "irrelevant pile" not in get_text(get_screen("today"))


def test_a_topic_made_again_after_an_undo_has_its_old_url(topics, post_action):
    post_action("create_topic", name="Roses")
    run_command("undo")
    post_action("create_topic", name="Roses")
    assert snapshot_cache.get_published_snapshot().topics_by_slug["roses"].name == "Roses"
