import io

import pytest
from typing_extensions import override

from clustering import snapshot_cache
from clustering.common.errors import UserError
from clustering.models import ClusteringSettings, CollectionState, Topic
from geniusfilter.pipeline.refinement import refine_on_schedule
from tests.panel.support import get_listed_moves, get_page_topics, get_text, store_dwell_times
from tests.support.corpus import run_command
from tests.support.factories import publish_topics


class TerminalInput(io.StringIO):
    @override
    def isatty(self):
        return True


def get_topic_rows():
    """Returns the editable fields of the published topics, by slug."""
    rows = Topic.objects.filter(id__in=snapshot_cache.get_published_snapshot().topics)
    return {row.slug: (row.given_name, row.alias_list, row.locked, row.successor_id) for row in rows}


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_undone_moves_return_only_with_new_feedback_on_their_page(topics, pages, post_action, preset):
    ClusteringSettings.objects.update(preset=preset, threshold=25)
    before = get_page_topics()
    post_action("run_now")
    assert get_page_topics() != before
    # Feedback between the run and the undo is not new.
    store_dwell_times([pages["g1"]], topics["Baking"], 2)
    post_action("undo", CollectionState.load().run_id)
    assert "skipped until they get new readers: 3" in get_text(post_action("run_now"))
    store_dwell_times([pages["b5"]], topics["Baking"], 90)
    refine_on_schedule()
    assert get_page_topics() == before

    store_dwell_times([pages["g0"]], topics["Baking"], 2)
    refine_on_schedule()
    assert get_page_topics() == before | {"g0": "Garden"}


def test_moves_stay_undone_when_earlier_runs_are_undone_too(topics, pages, post_action):
    before = get_page_topics()
    post_action("decide", do=f"lock:{pages['b1'].pk}")
    edit_id = CollectionState.load().run_id
    post_action("run_now")
    post_action("undo", edit_id, later=1)
    post_action("run_now")
    assert get_page_topics() == before


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_moves_of_a_run_with_an_overridden_preset_stay_undone(topics, preset):
    before = get_page_topics()
    run_command("refine", "--preset", "adaptive")
    run_command("undo")
    run_command("refine", "--preset", preset)
    assert get_page_topics()["g0"] == before["g0"]


def test_changed_tuning_evaluates_undone_moves_again(topics, post_action):
    post_action("run_now")
    run_command("undo")
    run_command("config", "threshold", 8)
    assert {name for name, _, _ in get_listed_moves(post_action("run_now"))} == {"g0", "g1"}


def test_undo_and_redo_of_a_merge_restore_the_topic_rows(topics, post_action):
    post_action("topic", "astronomy", aliases="stars")
    before = get_topic_rows()
    post_action("merge", "garden", into=topics["Astronomy"].pk)
    after = get_topic_rows()
    assert after["astronomy"] == ("", ("stars", "Garden"), True, None)
    run_command("undo")
    assert get_topic_rows() == before
    run_command("redo")
    assert get_topic_rows() == after
    assert snapshot_cache.get_published_snapshot().find_topic("garden").slug == "astronomy"


def test_undo_and_redo_of_a_merge_keep_later_edits(topics, post_action):
    post_action("merge", "garden", into=topics["Astronomy"].pk)
    post_action("topic", "astronomy", given_name="Outdoors", aliases="Garden\r\nnight sky")
    run_command("undo")
    assert get_topic_rows()["astronomy"] == ("Outdoors", ("night sky",), False, None)
    run_command("redo")
    assert get_topic_rows()["astronomy"] == ("Outdoors", ("night sky", "Garden"), False, None)


def test_undoing_a_merge_keeps_an_earlier_lock_and_alias(topics, post_action):
    post_action("topic", "astronomy", aliases="Garden", locked="on")
    before = get_topic_rows()
    post_action("merge", "garden", into=topics["Astronomy"].pk)
    run_command("undo")
    assert get_topic_rows() == before


def test_undo_and_redo_of_a_split_restore_the_topic_rows(pages, post_action):
    publish_topics({"Home": [page for name, page in pages.items() if name[0] in "gb"]})
    post_action("topic", "home", given_name="Household", aliases="chores")
    before = get_topic_rows()
    post_action("split", "home", parts=2)
    after, successor = get_topic_rows(), snapshot_cache.get_published_snapshot().find_topic("home").id
    assert Topic.objects.filter(locked=True).exists()
    run_command("undo")
    assert get_topic_rows() == before
    assert not Topic.objects.filter(locked=True).exists()
    run_command("redo")
    assert (get_topic_rows(), snapshot_cache.get_published_snapshot().find_topic("home").id) == (
        after,
        successor,
    )


def test_undoing_the_creation_of_a_topic_unlocks_it(topics, post_action):
    post_action("create_topic", name="Roses")
    run_command("undo")
    assert not Topic.objects.get(slug="roses").locked


def test_undoing_the_first_run_asks_for_confirmation_and_can_be_redone(topics, post_action, get_screen):
    before, run_id = get_page_topics(), CollectionState.load().run_id
    for response in (get_screen("runs"), get_screen("run", run_id)):
        assert 'data-confirm="Undo the first run? This removes all topics' in get_text(response)
    post_action("undo", run_id)
    assert set(get_page_topics().values()) == {"unsorted"}
    for response in (get_screen("runs"), get_screen("run", run_id)):
        assert f"/runs/{run_id}/redo/" in response.text
    assert "no longer paused" in get_text(post_action("redo", run_id))
    assert get_page_topics() == before
    assert "cannot be redone" in get_text(post_action("redo", run_id))


def test_the_command_confirms_undoing_the_first_run_on_a_terminal(topics, monkeypatch):
    monkeypatch.setattr("sys.stdin", TerminalInput("\ny\n"))
    with pytest.raises(UserError, match="Cancelled"):
        run_command("undo")
    assert CollectionState.load().run_id
    for options in ([], ["--yes"]):
        run_command("undo", *options)
        assert CollectionState.load().run_id is None
        run_command("redo")


def test_redo_restores_runs_in_order_and_then_resumes_the_schedule(topics, pages, post_action):
    post_action("run_now")
    refined = get_page_topics()
    post_action("decide", do=f"send:{pages['b1'].pk}", place=topics["Garden"].pk)
    edited = get_page_topics()
    run_command("undo")
    run_command("undo")
    run_command("redo")
    assert (get_page_topics(), CollectionState.load().paused) == (refined, True)
    run_command("redo")
    assert (get_page_topics(), CollectionState.load().paused) == (edited, False)
    assert "skipped" not in run_command("refine")


def test_a_new_run_ends_redo(topics, pages, post_action):
    post_action("run_now")
    run_command("undo")
    post_action("decide", do=f"lock:{pages['b1'].pk}")
    run_command("undo")
    run_command("redo")
    assert get_page_topics()["g0"] == "Baking"
    with pytest.raises(UserError, match="no run to redo"):
        run_command("redo")
