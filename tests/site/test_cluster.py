import json

import pytest

from clustering import runs, snapshot_cache
from clustering.common.errors import UserError
from clustering.models import ClusteringSettings, Page, Topic
from geniusfilter.pipeline import topic_build
from geniusfilter.pipeline.publishing import publish_run
from tests.support.corpus import (
    add_records,
    export_rows,
    get_assignments,
    make_records,
    make_url,
    run_command,
)

pytestmark = pytest.mark.django_db


def get_top_level_topics():
    return {topic["slug"]: topic for topic in export_rows("topics") if topic["parent"] is None}


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_each_subject_becomes_a_topic(tmp_path, preset):
    add_records(tmp_path, make_records())
    output = json.loads(run_command("cluster", "--topics", 3, "--preset", preset, "--json"))
    assert [topic["count"] for topic in output["topics"]] == [10, 10, 10]
    assert len({(page[0], topic) for page, topic in get_assignments().items()}) == 3


def test_an_empty_collection_has_no_topics():
    run_command("cluster")
    assert export_rows("topics") == []


def test_topics_keep_slug_name_and_aliases_through_a_rebuild(collection, tmp_path):
    Topic.objects.filter(slug="garden").update(given_name="Allotments", aliases="plots")
    add_records(tmp_path, make_records(numbers=range(10, 14)))
    run_command("cluster", "--topics", 3, "--preset", "adaptive")
    assert set(get_top_level_topics()) == {"garden", "astronomy", "baking"}
    assert get_top_level_topics()["garden"]["name"] == "Allotments"
    assert snapshot_cache.get_published_snapshot().topics_by_slug["garden"].aliases == ("plots",)


def test_given_names_replace_generated_topics(collection):
    run_command("cluster", "--names", "Telescope,Compost,Baking")
    assert {slug: topic["name"] for slug, topic in get_top_level_topics().items()} == {
        "telescope": "Telescope",
        "compost": "Compost",
        "baking": "Baking",
    }
    assert snapshot_cache.get_published_snapshot().find_topic("astronomy").slug == "telescope"


def test_a_locked_topic_keeps_its_pages_and_counts_towards_the_number(collection):
    Topic.objects.filter(slug="baking").update(locked=True)
    run_command("cluster", "--topics", 2, "--preset", "adaptive")
    assert sorted(topic["count"] for topic in get_top_level_topics().values()) == [10, 20]
    assert get_top_level_topics()["baking"]["count"] == 10


def test_a_locked_page_keeps_its_assignment(collection):
    snapshot = snapshot_cache.get_published_snapshot()
    row = snapshot.assignments.select_pages(snapshot.get_page_ids(snapshot.topics_by_slug["garden"].id)[:1])
    row.assigned_topics[:], row.is_locked[:] = snapshot.topics_by_slug["baking"].id, True
    runs.update_run_assignments(snapshot.collection_state.run_id, row)
    run_command("cluster", "--topics", 3)
    assert get_top_level_topics()["baking"]["count"] == 11


def test_later_pages_join_the_nearest_topic_without_a_run(collection, tmp_path):
    run = snapshot_cache.get_published_snapshot().collection_state.run_id
    unrelated_page = {
        "url": make_url("unrelated"),
        "title": "Invoices",
        "text": "Quarterly ledger reconciliation deadlines.",
    }
    add_records(tmp_path, [*make_records(["baking"], [50]), unrelated_page])
    assert (get_assignments()["b50"], get_assignments()["unrelated"]) == ("baking", "unsorted")
    assert snapshot_cache.get_published_snapshot().collection_state.run_id == run


def test_a_run_is_invisible_until_published(collection):
    before = get_assignments()
    run = topic_build.prepare_build(ClusteringSettings(topics=1).to_params()).save()
    assert get_assignments() == before
    publish_run(run)
    assert len(set(get_assignments().values())) == 1


def test_only_one_of_two_concurrent_runs_is_published(collection):
    first, second = (
        topic_build.prepare_build(ClusteringSettings(topics=number).to_params()).save() for number in (2, 1)
    )
    publish_run(first)
    with pytest.raises(UserError, match="topics changed"):
        publish_run(second)
    assert len(get_top_level_topics()) == 2


def test_pages_added_during_a_run_are_assigned_when_it_is_published(collection, tmp_path):
    run = topic_build.prepare_build(ClusteringSettings(topics=3).to_params()).save()
    add_records(tmp_path, make_records(["garden"], [50]))
    publish_run(run)
    assert get_assignments()["g50"] == "garden"


def test_hidden_pages_are_excluded_from_counts_and_exports(collection):
    Page.objects.filter(url=make_url("g0")).update_with_revision(hidden=True)
    assert get_top_level_topics()["garden"]["count"] == 9
    assert "g0" not in get_assignments()


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        (["--topics", "0"], "greater than or equal to 1"),
        (["--topics", "many"], "whole number"),
        (["--preset", "best"], "adaptive or paper"),
        (["--topics", "3", "--names", "A,B"], "gives 2"),
        (["--names", "Garden,garden"], "twice"),
    ],
)
def test_invalid_options_change_nothing(collection, options, expected_message):
    before = get_assignments()
    with pytest.raises(UserError, match=expected_message):
        run_command("cluster", *options)
    assert get_assignments() == before


def test_undo_reverts_one_run_at_a_time(collection, tmp_path):
    initial_assignments = get_assignments()
    run_command("cluster", "--topics", 1, "--preset", "adaptive")
    add_records(tmp_path, make_records(["astronomy"], [50]))
    run_command("undo")
    assert get_assignments() == initial_assignments | {"a50": "astronomy"}
    assert get_top_level_topics()["garden"]["name"] == "Garden"
    run_command("undo")
    assert set(get_assignments().values()) == {"unsorted"}
    with pytest.raises(UserError, match="no run"):
        run_command("undo")


def test_the_slug_of_an_undone_topic_resolves_to_its_successor(collection):
    run_command("cluster", "--names", "Telescope,Garden,Baking")
    run_command("undo")
    assert snapshot_cache.get_published_snapshot().find_topic("telescope").slug == "astronomy"


def test_undo_stops_at_the_oldest_retained_snapshot(collection, monkeypatch):
    monkeypatch.setattr(runs, "MAX_UNDO_DEPTH", 1)
    run_command("cluster", "--topics", 2)
    run_command("cluster", "--topics", 1)
    run_command("undo")
    with pytest.raises(UserError, match="too old"):
        run_command("undo")
    assert len(get_top_level_topics()) == 2
