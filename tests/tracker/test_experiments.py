import numpy as np
import pytest
from django.utils import timezone

from clustering.common.errors import UserError
from tracker import experiments, rollup
from tracker.algorithms.experiment_statistics import Arm, compare_arms
from tracker.models import Experiment, Search
from tracker.searches import SimulatedSearch, store_simulated_searches

VISITOR_IDS = [f"visitor {index}" for index in range(1000)]


def simulate_arm(rng, visitor_count, success_rate):
    """Return the arm's sums after each visitor. Visitors vary widely in search count and success rate."""
    searches = np.minimum(rng.geometric(0.2, visitor_count), rollup.MAX_EXPERIMENT_SEARCHES_PER_VISITOR)
    successes = rng.binomial(searches, rng.beta(2 * success_rate, 2 * (1 - success_rate), visitor_count))
    columns = [
        np.ones(visitor_count, int),
        searches,
        successes,
        searches**2,
        successes**2,
        searches * successes,
    ]
    return np.cumsum(columns, axis=1).T


def simulate_checks(rng, visitor_count, learning_rate, text_only_rate, check_count=1):
    arms = simulate_arm(rng, visitor_count, learning_rate), simulate_arm(rng, visitor_count, text_only_rate)
    indexes = np.linspace(visitor_count / check_count, visitor_count, check_count).astype(int) - 1
    return [compare_arms(*(Arm(*arm[index].tolist()) for arm in arms)) for index in indexes]


@pytest.mark.parametrize("visitor_count", [80, 300, 2000])
@pytest.mark.slow
def test_false_positive_rate_is_bounded_with_daily_checks(visitor_count):
    rng = np.random.default_rng(0)
    runs = [simulate_checks(rng, visitor_count, 0.4, 0.4, check_count=30) for _ in range(2000)]
    assert np.mean([run[-1].verdict in ("better", "worse") for run in runs]) <= 0.025
    assert np.mean([any(check.verdict == "better" for check in run) for run in runs]) <= 0.05


def test_real_gain_is_detected_and_inside_the_interval():
    rng = np.random.default_rng(0)
    results = [simulate_checks(rng, 700, 0.5, 0.4)[0] for _ in range(300)]
    assert np.mean([result.verdict == "better" for result in results]) >= 0.9
    assert np.mean([result.interval[0] < 0.1 < result.interval[1] for result in results]) >= 0.97
    assert simulate_checks(rng, 700, 0.3, 0.5)[0].verdict == "worse"


def test_few_visitors_are_too_little_data_however_often_they_search():
    result = compare_arms(Arm(5, 150, 140, 4500, 3920, 4200), Arm(5, 150, 10, 4500, 20, 300))
    assert (result.verdict, result.interval) == ("too little data", None)
    assert compare_arms(Arm(), Arm()).learning.share is None


def test_assignment_is_stable_within_an_experiment(db):
    assert not any(map(experiments.is_text_only_visitor, VISITOR_IDS[:50]))
    experiment = experiments.start_experiment(0.2)
    assert experiments.start_experiment(0.5) == experiment
    text_only_ids = set(filter(experiments.is_text_only_visitor, VISITOR_IDS))
    assert 120 < len(text_only_ids) < 280 and text_only_ids == set(
        filter(experiments.is_text_only_visitor, VISITOR_IDS)
    )
    assert not experiments.is_text_only_visitor(None)
    experiments.stop_experiment()
    assert (
        not any(map(experiments.is_text_only_visitor, text_only_ids))
        and experiments.get_latest_experiment() == experiment
    )
    experiments.start_experiment(0.2)
    assert text_only_ids != set(filter(experiments.is_text_only_visitor, VISITOR_IDS))


def test_share_is_validated(db):
    with pytest.raises(UserError, match="5% to 95%"):
        experiments.start_experiment(float("nan"))


def test_stored_searches_decide_the_experiment_with_a_cap_per_visitor(db):
    store_simulated_searches([SimulatedSearch("early", "q", Search.Outcome.READ, timezone.now())])
    experiment = Experiment.objects.create(share=0.5, salt="fixed")
    now = timezone.now()
    searches = [
        SimulatedSearch(
            next(filter(experiments.is_text_only_visitor, VISITOR_IDS)), "q", Search.Outcome.READ, now
        )
    ] * 400
    for index, visitor_id in enumerate(VISITOR_IDS):
        is_success = index % 10 < (3 if experiments.is_text_only_visitor(visitor_id) else 6)
        searches.append(
            SimulatedSearch(
                visitor_id, "q", Search.Outcome.READ if is_success else Search.Outcome.NO_CLICKS, now
            )
        )
    store_simulated_searches(searches)
    result = experiments.compare_experiment_arms(experiment)
    assert result.verdict == "better"
    assert result.learning.visitors + result.text_only.visitors == 1000
    assert (
        result.learning.searches + result.text_only.searches
        == 999 + rollup.MAX_EXPERIMENT_SEARCHES_PER_VISITOR
    )
