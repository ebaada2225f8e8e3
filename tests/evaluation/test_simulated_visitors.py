import numpy as np
import pytest

from geniusfilter.evaluation.simulated_visitors import MeasuredDwellTimes, sample_clicks, sample_dwell_times

IS_RELEVANT = np.arange(20_000) % 2 == 0


@pytest.mark.parametrize(
    ("model", "medians"), [("real", (30, 9.4)), ("trained", (90, 8)), ("noise", (19, 19))]
)
def test_each_visitor_model_has_the_expected_medians(model, medians):
    seconds = sample_dwell_times(model, IS_RELEVANT, np.random.default_rng(0))
    assert (np.median(seconds[IS_RELEVANT]), np.median(seconds[~IS_RELEVANT])) == pytest.approx(
        medians, rel=0.08
    )


def test_measured_dwell_times_replace_the_mixtures():
    dwell = MeasuredDwellTimes(useful=np.array([50.0]), useless=np.array([5.0]))
    assert sample_dwell_times("real", IS_RELEVANT[:2], np.random.default_rng(0), dwell).tolist() == [50, 5]


def test_visitors_click_only_pages_of_their_target_topic():
    topics, target_topics = np.array([0, 0, 1, -2]), np.array([0, 1, -1, 5] * 50)
    visitors, pages = sample_clicks(target_topics, topics, np.random.default_rng(0))
    assert topics[pages].tolist() == target_topics[visitors].tolist() == [0, 1] * 50
    assert set(pages) == {0, 1, 2}


def test_position_bias_favors_the_top_of_the_ranking():
    ranking = np.arange(10)[::-1]
    click_counts = np.bincount(
        sample_clicks(np.zeros(5000, int), np.zeros(10, int), np.random.default_rng(0), ranking)[1]
    )
    assert click_counts[9] / click_counts[0] == pytest.approx(10**0.7, rel=0.2)
