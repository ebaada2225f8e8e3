"""A page that is hidden or retired during an automatic rebuild has its topic again when it returns."""

import pytest

from clustering.models import ClusteringRun, Page, Topic
from clustering.runs import update_run_assignments
from clustering.snapshot_cache import get_published_snapshot
from geniusfilter.pipeline.staleness import handle_sync_finished, is_rebuild_due
from tests.panel.support import get_page_topics
from tests.support.corpus import add_records, make_records, run_command
from tests.support.factories import publish_topics

pytestmark = pytest.mark.slow


def update_pages(pages, **fields):
    Page.objects.filter(id__in=[page.pk for page in pages]).update_with_revision(**fields)
    handle_sync_finished()


def count_rebuilds():
    return ClusteringRun.objects.filter(kind=ClusteringRun.Kind.CLUSTER, scheduled=True).count()


def select_pages(pages, letters):
    return [page for name, page in pages.items() if name[0] in letters]


@pytest.mark.parametrize("field", ["hidden", "retired"])
def test_pages_return_to_their_locked_topic(pages, tmp_path, field):
    garden = select_pages(pages, "g")
    publish_topics({"Garden": garden, "Rest": select_pages(pages, "ab")})
    Topic.objects.filter(slug="garden").update(locked=True)
    update_pages(garden, **{field: True})
    assert count_rebuilds() == 1
    update_pages(garden, **{field: False})
    add_records(tmp_path, make_records(["baking"], range(10, 20)))
    assert count_rebuilds() == 2
    assert set(get_published_snapshot().get_page_ids(Topic.objects.get(slug="garden").pk)) == {
        page.pk for page in garden
    }


@pytest.mark.parametrize("field", ["hidden", "retired"])
def test_a_page_returns_to_the_topic_that_refinement_chose(topics, pages, field):
    run_command("cluster", "--topics", 3)
    assignments = get_published_snapshot().assignments
    moved = assignments.select_pages(assignments.page_ids[assignments.page_ids == pages["g0"].pk])
    moved.assigned_topics[:] = topics["Astronomy"].pk
    update_run_assignments(get_published_snapshot().collection_state.run_id, moved)
    absent_pages = [pages[name] for name in ("g0", "g1", "a0", "a1", "b0", "b1", "b2")]
    update_pages(absent_pages, **{field: True})
    assert count_rebuilds() == 1
    assert not is_rebuild_due()
    update_pages(absent_pages, **{field: False})
    actual = get_page_topics()
    assert actual["g0"] == actual["a5"] != actual["g5"]


def test_a_topic_whose_pages_were_all_hidden_returns_with_them(pages):
    run_command("cluster", "--topics", 3)
    garden = select_pages(pages, "g")
    expected = get_published_snapshot().get_top_level_topic(garden[0].pk)
    update_pages(garden, hidden=True)
    assert count_rebuilds() == 1
    assert expected.slug not in get_published_snapshot().topics_by_slug
    update_pages(garden, hidden=False)
    assert get_published_snapshot().get_top_level_topic(garden[0].pk) == expected
    assert count_rebuilds() == 1
