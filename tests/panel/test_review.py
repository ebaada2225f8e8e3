import pytest

from clustering import snapshot_cache
from clustering.models import ClusteringRun, ClusteringSettings, CollectionState
from geniusfilter.pipeline.refinement import refine_on_schedule
from tests.panel.support import get_listed_moves, get_page_topics, get_text, store_dwell_times
from tests.support.corpus import add_records, make_records, run_command

MOVES = {("g0", "Baking", "Garden"), ("g1", "Baking", "Garden"), ("a0", "Baking", "Astronomy")}


@pytest.fixture
def review_response(topics, post_action):
    return post_action("run_now")


@pytest.fixture
def waiting_run(topics):
    ClusteringSettings.objects.update(approval=True)
    refine_on_schedule()
    return ClusteringRun.objects.get(state=ClusteringRun.State.WAITING)


def get_waiting_run_id(get_screen):
    return get_screen("review").context["waiting_run"].pk


def test_each_move_is_listed_once_with_its_reason(review_response):
    assert get_listed_moves(review_response) == MOVES
    assert all(
        "5 readers" in item.reason and "similar" in item.reason for item in review_response.context["changes"]
    )


def test_decisions_take_moves_off_the_list(review_response, pages, topics, post_action, get_screen):
    post_action("decide", do=f"accept:{pages['g0'].pk}", pages=[pages["a0"].pk])
    post_action("decide", do=f"keep:{pages['g1'].pk}")
    assert get_listed_moves(get_screen("review")) == {("a0", "Baking", "Astronomy")}
    post_action("decide", do=f"send:{pages['a0'].pk}", place=topics["Garden"].pk)
    assert not get_listed_moves(get_screen("review"))
    assert [get_page_topics()[name] for name in ("g0", "g1", "a0")] == ["Garden", "Baking", "Garden"]


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_decisions_in_bulk_survive_refinement_and_rebuilding(
    review_response, pages, topics, post_action, preset
):
    post_action("decide", do="keep", pages=[pages["g0"].pk, pages["a0"].pk])
    store_dwell_times([pages["g0"], pages["a0"]], topics["Baking"], 1, visitor_count=30)
    run_command("refine", "--preset", preset)
    run_command("cluster", "--topics", 3, "--preset", preset)
    run_command("refine", "--preset", preset)
    assert (
        get_page_topics()["g0"]
        == get_page_topics()["a0"]
        == get_page_topics()["b5"]
        != get_page_topics()["g5"]
    )


def test_an_unlocked_page_can_move_again(review_response, pages, post_action):
    post_action("decide", do=f"keep:{pages['g0'].pk}")
    post_action("decide", do=f"unlock:{pages['g0'].pk}")
    post_action("run_now")
    assert get_page_topics()["g0"] == "Garden"


def test_undoing_a_decision_reopens_its_move(review_response, pages, post_action, get_screen):
    post_action("decide", do=f"keep:{pages['g0'].pk}")
    run_command("undo")
    assert get_listed_moves(get_screen("review")) == MOVES


def test_moves_marked_as_seen_stand_and_are_not_locked(review_response, pages, post_action, get_screen):
    post_action("mark_seen", review_response.context["published_run_id"])
    assert not get_listed_moves(get_screen("review"))
    assert get_page_topics()["g0"] == "Garden"
    assert not get_screen("page", pages["g0"].pk).context["is_locked"]


def test_a_waiting_run_can_be_approved_whole(waiting_run, post_action, get_screen):
    assert get_listed_moves(get_screen("review")) == MOVES
    assert get_page_topics()["g0"] == "Baking"
    post_action("approve", waiting_run.pk)
    assert [get_page_topics()[name] for name in ("g0", "g1", "a0")] == ["Garden", "Garden", "Astronomy"]
    assert not get_listed_moves(get_screen("review"))


def test_a_waiting_run_can_be_decided_move_by_move(waiting_run, pages, post_action, get_screen):
    post_action("decide", do=f"accept:{pages['g0'].pk}")
    post_action("decide", do=f"keep:{pages['g1'].pk}")
    assert get_listed_moves(get_screen("review")) == {("a0", "Baking", "Astronomy")}
    assert [get_page_topics()[name] for name in ("g0", "g1", "a0")] == ["Garden", "Baking", "Baking"]

    post_action("approve", get_waiting_run_id(get_screen))
    assert [get_page_topics()[name] for name in ("g0", "g1", "a0")] == ["Garden", "Baking", "Astronomy"]
    assert get_screen("page", pages["g1"].pk).context["is_locked"]


def test_sending_a_waiting_move_to_a_new_topic_keeps_the_others(waiting_run, pages, post_action, get_screen):
    post_action("decide", do=f"send:{pages['g0'].pk}", name="Roses")
    response = get_screen("review")
    assert get_listed_moves(response) == MOVES - {("g0", "Baking", "Garden")}
    assert all("5 readers" in change.reason for change in response.context["changes"])
    post_action("approve", get_waiting_run_id(get_screen))
    assert [get_page_topics()[name] for name in ("g0", "g1", "a0")] == ["Roses", "Garden", "Astronomy"]


@pytest.mark.parametrize(
    ("slug", "into", "expected"),
    [
        ("garden", "Astronomy", {(name, "Baking", "Astronomy") for name in ("g0", "g1", "a0")}),
        ("baking", "Garden", {("a0", "Garden", "Astronomy")}),
    ],
)
def test_waiting_moves_follow_a_merge(waiting_run, topics, post_action, get_screen, slug, into, expected):
    post_action("merge", slug, into=topics[into].pk)
    assert get_listed_moves(get_screen("review")) == expected
    post_action("approve", get_waiting_run_id(get_screen))
    assert all(get_page_topics()[name] == target for name, _, target in expected)


def test_waiting_moves_survive_a_split(waiting_run, post_action, get_screen):
    post_action("split", "baking", parts=2)
    assert "split Baking" in CollectionState.load().run.summary
    assert {(name, target) for name, _, target in get_listed_moves(get_screen("review"))} == {
        (name, target) for name, _, target in MOVES
    }


def test_waiting_moves_survive_the_undo_and_redo_of_an_edit(waiting_run, post_action, get_screen):
    post_action("create_topic", name="Roses")
    for name in ("undo", "redo"):
        run_command(name)
        assert get_listed_moves(get_screen("review")) == MOVES
    post_action("approve", get_waiting_run_id(get_screen))
    assert get_page_topics()["g0"] == "Garden"
    assert "roses" in snapshot_cache.get_published_snapshot().topics_by_slug


def test_rebasing_keeps_pages_added_after_the_waiting_run(
    waiting_run, pages, post_action, get_screen, tmp_path
):
    # Computes the topic profiles that a new page is matched against.
    post_action("create_topic", name="Roses")
    add_records(tmp_path, make_records(["astronomy"], [10]))
    post_action("decide", do=f"keep:{pages['g1'].pk}")
    post_action("approve", get_waiting_run_id(get_screen))
    assert (get_page_topics()["g0"], get_page_topics()["a10"]) == ("Garden", "Astronomy")


@pytest.mark.parametrize("button", ["approve", "discard"])
def test_a_button_on_an_outdated_page_explains_and_changes_nothing(
    waiting_run, pages, post_action, get_screen, button
):
    post_action("decide", do=f"keep:{pages['g1'].pk}")
    assert "The waiting moves changed" in get_text(post_action(button, waiting_run.pk))
    assert len(get_listed_moves(get_screen("review"))) == 2
    post_action("approve", approved_id := get_waiting_run_id(get_screen))
    assert "already approved" in get_text(post_action(button, approved_id))
    assert "no longer wait" in get_text(post_action(button, waiting_run.pk))


@pytest.mark.parametrize(("button", "argument"), [("undo", 999), ("hide", 999), ("split", "gone")])
def test_a_button_for_a_deleted_object_shows_a_message(topics, post_action, button, argument):
    assert "was removed after you opened the page" in get_text(post_action(button, argument))


@pytest.mark.parametrize("preset", ["paper", "adaptive"])
def test_feedback_on_other_pages_does_not_repeat_discarded_moves(
    topics, pages, post_action, get_screen, preset
):
    ClusteringSettings.objects.update(approval=True, preset=preset, threshold=25)
    refine_on_schedule()
    post_action("discard", get_waiting_run_id(get_screen))
    store_dwell_times([pages["b5"]], topics["Baking"], 90)
    assert refine_on_schedule() == "No page needed to move."


def test_deciding_the_last_move_ends_the_wait(waiting_run, pages, post_action):
    post_action("decide", do="accept", pages=[pages[name].pk for name in ("g0", "g1", "a0")])
    assert refine_on_schedule() == "No page needed to move."


def test_discarded_moves_return_only_with_new_feedback(waiting_run, pages, topics, post_action, get_screen):
    post_action("discard", waiting_run.pk)
    assert refine_on_schedule() == "No page needed to move."
    store_dwell_times([pages["g0"]], topics["Baking"], 2)
    refine_on_schedule()
    assert get_listed_moves(get_screen("review")) == {("g0", "Baking", "Garden")}


@pytest.mark.parametrize(
    ("data", "expected_message"),
    [
        ({"do": "accept"}, "Tick at least one page"),
        ({"do": "accept:999999"}, "no longer in the collection"),
        ({"do": "accept:PAGE"}, "decided or undone meanwhile"),
        ({"do": "send:PAGE", "place": ""}, "not chosen"),
        ({"do": "send:PAGE", "place": "999999"}, "no longer in use"),
        ({"do": "send:PAGE", "place": "-2", "name": "Roses"}, "not both"),
        ({"do": "burn:PAGE"}, "Choose what to do"),
    ],
)
def test_a_decision_that_cannot_be_made_reports_the_reason(
    topics, pages, post_action, data, expected_message
):
    data = data | {"do": data["do"].replace("PAGE", str(pages["b1"].pk))}
    assert expected_message in get_text(post_action("decide", **data))
    assert ClusteringRun.objects.count() == 1


def test_high_bounce_pages_are_listed_with_their_statistics(topics, pages, post_action, get_screen):
    response = post_action("look_again")
    assert {row["page"] for row in response.context["rows"]} == {pages["g0"], pages["g1"], pages["a0"]}
    assert "5 of 5 readers left quickly; median 12 s" in get_text(response)
    post_action("hide", pages["a0"].pk)
    assert len(get_screen("disappointing").context["rows"]) == 2
