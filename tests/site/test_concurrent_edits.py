"""How an admin's edits affect a run in progress, and the feedback that the next run uses."""

import pytest

from clustering import snapshot_cache
from clustering.models import ClusteringSettings, Page
from geniusfilter.pipeline import page_edits, refinement, topic_build, topic_edits
from tests.support.corpus import get_assignments, make_url, run_command

pytestmark = pytest.mark.slow


def assign_page(name, slug):
    page_edits.assign_pages(
        {Page.objects.get(url=make_url(name)).pk: get_topic_id(slug)}, "ann", "moved a page"
    )


def get_topic_id(slug):
    return snapshot_cache.get_published_snapshot().topics_by_slug[slug].id


def test_refinement_survives_concurrent_edits_and_keeps_them(collection, import_visits):
    import_visits("garden", ["g0"], 2)
    edits = ["a1", "a2", "a3"]

    def apply_concurrent_edit(stage, done, total):
        if edits and (stage, done) == ("Weighing reading time", 1):
            assign_page(edits.pop(), "baking")

    assert (
        refinement.refine_topics(ClusteringSettings.load().to_params(), apply_concurrent_edit).details[
            "filtered"
        ]
        == 1
    )
    assert [get_assignments()[name] for name in ("a1", "a2", "a3")] == ["baking"] * 3


def test_clustering_keeps_a_concurrent_edit_without_recomputing(collection):
    stages = []

    def apply_concurrent_edit(stage, done, total):
        if (stage, done) == ("Finding topics", 0):
            stages.append(stage)
            assign_page("a1", "baking")

    topic_build.build_topics(ClusteringSettings.load().to_params(), apply_concurrent_edit)
    assert len(stages) == 1 and get_assignments()["a1"] == "baking"


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_a_merge_keeps_positive_feedback_and_discards_negative_feedback(collection, import_visits, preset):
    import_visits("astronomy", [f"a{n}" for n in range(10)], 90, visitor_count=3)
    import_visits("garden", ["g0"], 90, visitor_count=20)
    import_visits("garden", ["g1"], 2, visitor_count=20)
    topic_edits.merge_topics(get_topic_id("garden"), get_topic_id("baking"), "ann")
    import_visits("baking", ["g0", "g2"], 2, visitor_count=8)
    moves = run_command("refine", "--dry-run", "--preset", preset)
    assert [make_url(name) in moves for name in ("g0", "g1", "g2")] == [False, False, True]
