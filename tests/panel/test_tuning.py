import pytest

from clustering.models import ClusteringRun, ClusteringSettings, CollectionState
from tests.panel.support import get_listed_moves, get_page_topics, get_text, store_dwell_times

VALUES = {
    "preset": "paper",
    "neighbours": 5,
    "exemplars": 8,
    "url_labels": "on",
    "cluster_support": 0.25,
    "start_from": "text",
    "schedule_minutes": 60,
    "observation_days": 0,
}
PREVIEW_VALUES = VALUES | {"show_preview": ""}


@pytest.mark.parametrize(
    ("values", "expected_moved"),
    [
        ({"threshold": 2}, set()),
        ({"threshold": 8}, {"g0", "g1"}),
        ({"threshold": 25, "neighbours": 3, "exemplars": 5}, {"g0", "g1", "a0"}),
        ({"threshold": 25, "preset": "adaptive"}, {"g0", "g1", "a0"}),
    ],
)
def test_applying_a_preview_makes_exactly_its_moves(topics, pages, post_action, values, expected_moved):
    before = get_page_topics()
    preview = post_action("tuning", **PREVIEW_VALUES | values)
    assert {name for name, _, _ in get_listed_moves(preview)} == expected_moved
    assert (get_page_topics(), ClusteringSettings.load().threshold) == (before, None)

    # Feedback that arrives after the preview must not change the applied moves.
    store_dwell_times([pages["g0"]], topics["Baking"], 200, visitor_count=50)
    post_action("apply", preview.context["run"].pk)
    applied_moves = {
        (name, before[name], topic_name)
        for name, topic_name in get_page_topics().items()
        if topic_name != before[name]
    }
    assert applied_moves == get_listed_moves(preview)
    assert {name: getattr(ClusteringSettings.load(), name) for name in values} == values


def test_the_preview_says_what_moves_and_why(topics, post_action):
    response = get_text(post_action("tuning", **PREVIEW_VALUES, threshold=8))
    assert "At 8 s, these 2 pages move" in response
    assert "5 readers" in response
    assert "threshold: automatic → 8" in response


def test_applying_a_stale_preview_saves_the_tuning_and_previews_again(topics, pages, post_action):
    stale = post_action("tuning", **PREVIEW_VALUES, threshold=8).context["run"]
    post_action("decide", do=f"lock:{pages['g0'].pk}")
    response = post_action("apply", stale.pk)
    assert "Your tuning is saved, but no page was moved" in get_text(response)
    assert get_listed_moves(response) == {("g1", "Baking", "Garden")}
    assert (get_page_topics()["g1"], ClusteringSettings.load().threshold) == ("Baking", 8)
    post_action("apply", response.context["run"].pk)
    assert get_page_topics()["g1"] == "Garden"


def test_an_expired_preview_is_reported(topics, post_action, get_screen):
    run_id = post_action("tuning", **PREVIEW_VALUES, threshold=8).context["run"].pk
    ClusteringRun.objects.filter(id=run_id).delete()
    assert "That preview has expired" in get_text(post_action("apply", run_id))
    assert "That preview has expired" in get_text(get_screen("preview", run_id))
    assert get_screen("tuning", preview=run_id).context["form"]["threshold"].value() is None


def test_applying_twice_leaves_the_run_published(topics, post_action):
    run = post_action("tuning", **PREVIEW_VALUES, threshold=8).context["run"]
    post_action("apply", run.pk)
    assert "already applied" in get_text(post_action("apply", run.pk))
    assert (CollectionState.load().run, CollectionState.load().run.state) == (
        run,
        ClusteringRun.State.PUBLISHED,
    )


def test_a_preview_is_no_part_of_the_history_and_its_values_can_be_edited(topics, post_action, get_screen):
    run = post_action("tuning", **PREVIEW_VALUES, threshold=8).context["run"]
    assert run not in get_screen("runs").context["rows"]
    assert get_screen("tuning", preview=run.pk).context["form"]["threshold"].value() == 8


@pytest.mark.parametrize(
    "invalid_values",
    [{"threshold": 0}, {"threshold": "nan"}, {"neighbours": 51}, {"exemplars": ""}, {"preset": "x"}],
)
def test_a_value_out_of_range_is_rejected_beside_its_field(topics, post_action, invalid_values):
    assert list(post_action("tuning", **PREVIEW_VALUES | invalid_values).context["form"].errors) == list(
        invalid_values
    )
    assert ClusteringRun.objects.count() == 1


@pytest.mark.parametrize("button", ["save", "rebuild", "run_now", "show_preview"])
def test_every_button_saves_the_values_of_all_cards(topics, post_action, button):
    expected = {"preset": "adaptive", "threshold": 40, "approval": True, "names": "Planet, Dough"}
    response = post_action("tuning", **VALUES | expected | {button: ""})
    if button == "show_preview":
        assert (ClusteringSettings.load().approval, ClusteringSettings.load().threshold) == (True, None)
        post_action("apply", response.context["run"].pk)
    assert ClusteringSettings.objects.values(*expected).get() == expected


@pytest.mark.parametrize(
    ("button", "kind"), [("rebuild", ClusteringRun.Kind.CLUSTER), ("run_now", ClusteringRun.Kind.REFINE)]
)
def test_a_run_uses_the_values_submitted_with_it(topics, post_action, button, kind):
    ClusteringSettings.objects.update(preset="adaptive")
    post_action("tuning", **VALUES | {button: ""}, threshold=40)
    run = CollectionState.load().run
    params = run.details["params"]
    assert (run.kind, params["preset"], params["threshold"]) == (kind, "paper", 40)


def test_an_invalid_value_starts_no_run_and_all_values_stay_in_the_form(topics, post_action):
    response = post_action("tuning", **VALUES, threshold=40, global_support=7, run_now="")
    assert "Nothing was saved" in get_text(response)
    assert response.context["form"]["threshold"].value() == "40"
    assert (ClusteringRun.objects.count(), ClusteringSettings.load().threshold) == (1, None)


def test_rebuilding_uses_the_settings_just_saved(topics, post_action):
    post_action("tuning", **VALUES, names="Planet, Dough", rebuild="")
    assert (get_page_topics()["a3"], get_page_topics()["b3"]) == ("Planet", "Dough")


def test_the_histogram_holds_the_sites_own_visits(topics, get_screen):
    chart = get_screen("tuning").context["histogram"]
    filled = {edge: visits for edge, visits in zip(chart["edges"], chart["visits"], strict=True) if visits}
    assert filled == {3: 10, 10: 5, 80: 135}
    assert chart["automatic"]["paper"] == 40
    assert 3 < chart["automatic"]["adaptive"] < 90
