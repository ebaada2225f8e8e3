import json

import numpy as np
import pytest

from clustering import runs, snapshot_cache
from clustering.common.errors import UserError
from clustering.models import ClusteringRun, Page
from geniusfilter.pipeline.publishing import publish_run
from geniusfilter.pipeline.refinement import refine_on_schedule
from tests.support.corpus import get_assignments, make_url, run_command


def run_refine(*options):
    return json.loads(run_command("refine", "--json", *options))


def assign_pages(names, slug):
    snapshot = snapshot_cache.get_published_snapshot()
    page_ids = Page.objects.filter(url__in=map(make_url, names)).values_list("id", flat=True)
    rows = snapshot.assignments.select_pages(np.array(page_ids))
    rows.assigned_topics[:] = rows.initial_topics[:] = snapshot.topics_by_slug[slug].id
    runs.update_run_assignments(snapshot.collection_state.run_id, rows)


@pytest.fixture
def misassigned_page(collection, import_visits):
    """Page g0 is assigned to Baking, where five visitors bounced. The other pages have long dwell times."""
    assign_pages(["g0"], "baking")
    for topic in ("garden", "astronomy", "baking"):
        import_visits(topic, [f"{topic[0]}{n}" for n in range(1, 10)], 90, visitor_count=3)
    import_visits("baking", ["g0"], 2, visitor_count=5)


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_a_page_with_bounces_is_filtered_and_reassigned(misassigned_page, preset):
    before = get_assignments()
    assert run_refine("--preset", preset) == {"filtered": 1, "moved": 1, "irrelevant": 0}
    assert get_assignments() == before | {"g0": "garden"}
    assert run_refine("--preset", preset) == {"filtered": 0, "moved": 0, "irrelevant": 0}


def test_a_dry_run_lists_the_moves_and_makes_none(misassigned_page):
    assert f"{make_url('g0')}  the irrelevant cluster → Garden" in run_command("refine", "--dry-run")
    assert get_assignments()["g0"] == "baking"
    assert ClusteringRun.objects.count() == 1


def test_explain_gives_both_steps_with_their_reasons(misassigned_page):
    run_refine()
    text = run_command("explain", make_url("g0"))
    assert "It is in Garden." in text
    assert "Baking → the irrelevant cluster: 5 readers" in text
    assert "the irrelevant cluster → Garden: 5 of 5" in text


def test_a_page_reassigned_to_its_topic_is_filtered_again_only_after_new_visits(
    misassigned_page, import_visits
):
    import_visits("astronomy", ["a0"], 3)
    assert run_refine()["filtered"] == 2
    assert get_assignments()["a0"] == "astronomy"
    assert run_refine()["filtered"] == 0
    # The visit predates the last run, but is imported after it.
    import_visits("astronomy", ["a0"], 3, at="2020-01-01T00:00:00Z")
    assert run_refine()["filtered"] == 1


def test_a_new_threshold_reevaluates_pages(misassigned_page, import_visits):
    import_visits("astronomy", ["a0"], 50)
    assert run_refine()["filtered"] == 1
    run_command("config", "threshold", 60)
    assert run_refine()["filtered"] == 1


def test_undo_after_a_no_op_refinement_keeps_the_topics(collection):
    before = get_assignments()
    assert run_refine() == {"filtered": 0, "moved": 0, "irrelevant": 0}
    run_command("undo")
    assert get_assignments() == before


def test_undo_after_refining_twice_reverts_the_moves(misassigned_page):
    run_refine()
    assert "Filtered: 0" in run_command("refine")
    run_command("undo")
    assert get_assignments()["g0"] == "baking"


def test_refining_needs_topics(db):
    with pytest.raises(UserError, match="no topics"):
        run_refine()


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_the_schedule_waits_for_the_observation_period(misassigned_page, preset):
    run_command("config", "preset", preset)
    refine_on_schedule()
    assert get_assignments()["g0"] == "baking"
    run_command("config", "observation_days", 0)
    refine_on_schedule()
    assert get_assignments()["g0"] == "garden"


def test_a_no_op_scheduled_run_is_not_stored(collection):
    run_command("config", "observation_days", 0)
    refine_on_schedule()
    assert ClusteringRun.objects.count() == 1


def test_undo_pauses_the_schedule_until_a_manual_run(misassigned_page, import_visits):
    run_command("config", "observation_days", 0)
    refine_on_schedule()
    run_command("undo")
    refine_on_schedule()
    assert get_assignments()["g0"] == "baking"
    run_refine()
    assign_pages(["a0"], "garden")
    import_visits("garden", ["a0"], 2)
    refine_on_schedule()
    assert get_assignments()["a0"] == "astronomy"


def test_with_approval_a_scheduled_run_waits_once(misassigned_page):
    run_command("config", "observation_days", 0)
    run_command("config", "approval", "on")
    refine_on_schedule()
    refine_on_schedule()
    assert get_assignments()["g0"] == "baking"
    publish_run(ClusteringRun.objects.get(state=ClusteringRun.State.WAITING))
    assert get_assignments()["g0"] == "garden"


def test_a_scheduled_run_that_moves_over_a_quarter_waits(collection, import_visits):
    run_command("config", "observation_days", 0)
    misassigned_names = [f"g{n}" for n in range(8)]
    assign_pages(misassigned_names, "baking")
    import_visits("garden", ["g8", "g9"], 90)
    import_visits("baking", misassigned_names, 2)
    assert "waits for approval" in refine_on_schedule()
    assert get_assignments()["g0"] == "baking"
    assert run_refine()["moved"] == 8
