"""Defines the trials of an evaluation: the paper's parameter sweeps, and controls."""

from dataclasses import dataclass, replace
from typing import Any, get_args

from clustering.algorithms.types import ClusteringParams
from geniusfilter.evaluation.simulated_visitors import VisitorModel
from geniusfilter.evaluation.simulation import VISITS_PER_PAGE, Traffic

# Group and trial names are `evaluate --json` output.
VISITOR_MODEL_GROUP = "Readers"
CONTROL_GROUP = "Controls"
THRESHOLD_GROUP = "Threshold"
KNN_GROUP = "K, N"
URL_LABEL_GROUP = "URL labels"
TRIAL_GROUPS = (VISITOR_MODEL_GROUP, CONTROL_GROUP, THRESHOLD_GROUP, KNN_GROUP, URL_LABEL_GROUP)
# By trial name, the changes to the fields of `Traffic`.
TYPED_SEARCH_TRAFFIC = {
    "90% typed searches": {"typed_ratio": 0.9},
    "70% typed searches": {"typed_ratio": 0.7},
    "typed searches alone, 20 visits a page": {"typed_ratio": 1, "volume": 20 / VISITS_PER_PAGE},
}


@dataclass(frozen=True)
class TrialConfig:
    params: ClusteringParams
    # None selects the text-only control.
    traffic: Traffic | None
    # Rename each topic to its matched class, as the paper's authors did manually.
    should_use_class_names: bool = False


@dataclass(frozen=True)
class Trial:
    group: str
    name: str
    config: TrialConfig


def build_trials(params: ClusteringParams, traffic: Traffic, is_quick: bool) -> list[Trial]:
    """Return trials that each vary one factor of `params` or `traffic`: only the model if `is_quick`."""

    def replace_params(**changes: Any) -> TrialConfig:
        return TrialConfig(replace(params, **changes), traffic)

    def replace_traffic(**changes: Any) -> TrialConfig:
        return TrialConfig(params, replace(traffic, **changes))

    visitor_trials = [
        Trial(VISITOR_MODEL_GROUP, model, TrialConfig(params, Traffic(model)))
        for model in get_args(VisitorModel)
    ]
    if is_quick:
        return visitor_trials
    other_preset = "paper" if params.preset == "adaptive" else "adaptive"
    class_name_config = TrialConfig(params, traffic, should_use_class_names=True)
    return [
        *visitor_trials,
        Trial(CONTROL_GROUP, "text alone", TrialConfig(params, None)),
        Trial(CONTROL_GROUP, "position-biased clicks", replace_traffic(has_position_bias=True)),
        Trial(CONTROL_GROUP, "a tenth of the traffic", replace_traffic(volume=0.1)),
        Trial(CONTROL_GROUP, "ten times the traffic", replace_traffic(volume=10)),
        *(
            Trial(CONTROL_GROUP, name, replace_traffic(**changes))
            for name, changes in TYPED_SEARCH_TRAFFIC.items()
        ),
        Trial(CONTROL_GROUP, "the other preset's rules", replace_params(preset=other_preset)),
        *(
            Trial(THRESHOLD_GROUP, f"{seconds} s", replace_params(threshold=seconds))
            for seconds in (10, 20, 30, 40, 50)
        ),
        *(
            Trial(KNN_GROUP, f"{k}, {n}", replace_params(neighbours=k, exemplars=n))
            for k, n in ((3, 5), (5, 8), (9, 10))
        ),
        Trial(URL_LABEL_GROUP, "without", replace_params(url_labels=False)),
        Trial(URL_LABEL_GROUP, "with", replace_params(url_labels=True)),
        Trial(URL_LABEL_GROUP, "with the true class names", class_name_config),
    ]
