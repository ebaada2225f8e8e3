"""A/B experiments that compare feedback ranking with text-only ranking."""

from collections.abc import Iterable
from datetime import datetime
from functools import lru_cache

from django.utils import timezone

from clustering.common.errors import UserError
from tracker import counters, keys, rollup, sql
from tracker.algorithms.experiment_statistics import Arm, Comparison, compare_arms
from tracker.models import Experiment

# Values of `Experiment.share`.
DEFAULT_SHARE = 0.5
MIN_SHARE, MAX_SHARE = 0.05, 0.95


def get_running_experiment() -> Experiment | None:
    # Raw SQL: every tracked search calls this, and a queryset adds about half to a cached one's CPU time.
    rows = sql.select_rows("SELECT id, salt FROM tracker_trial WHERE stopped_at IS NULL")
    return _load_experiment(*rows[0]) if rows else None


@lru_cache(maxsize=1)
def _load_experiment(experiment_id: int, salt: str) -> Experiment | None:
    """Load an experiment once. `salt` is in the cache key because a restored database can reuse an ID."""
    return Experiment.objects.filter(id=experiment_id, salt=salt).first()


def get_latest_experiment() -> Experiment | None:
    return Experiment.objects.order_by("id").last()


def start_experiment(share: float = DEFAULT_SHARE, at: datetime | None = None) -> Experiment:
    """Start an experiment with `share` of the visitors in the text-only arm, or return the running one."""
    if not MIN_SHARE <= share <= MAX_SHARE:
        valid_range = f"{MIN_SHARE:.0%} to {MAX_SHARE:.0%}"
        raise UserError(f"The share of visitors must be from {valid_range}, got {share:.0%}.")
    # The counters' lock keeps two requests from each starting one.
    with counters.update_counters():
        return get_running_experiment() or Experiment.objects.create(
            share=share, started_at=at or timezone.now()
        )


def stop_experiment() -> None:
    Experiment.objects.filter(stopped_at=None).update(stopped_at=timezone.now())


def is_text_only_visitor(visitor_id: str | None) -> bool:
    if not visitor_id:
        return False
    experiment = get_running_experiment()
    return experiment is not None and is_in_text_arm(experiment, visitor_id)


def is_in_text_arm(experiment: Experiment, visitor_id: str) -> bool:
    return keys.hash_to_int(experiment.salt + visitor_id) < experiment.share * 2**63


def compare_experiment_arms(experiment: Experiment) -> Comparison:
    """Compare the arms of `experiment`, over the searches that `tracker.rollup` has processed."""
    return compare_arms(
        learning=_load_arm(experiment, is_text_only=False), text_only=_load_arm(experiment, is_text_only=True)
    )


def get_results(experiments: Iterable[Experiment]) -> list[tuple[Experiment, Comparison]]:
    """Return each of `experiments` with its result."""
    return [(experiment, compare_experiment_arms(experiment)) for experiment in experiments]


def _load_arm(experiment: Experiment, is_text_only: bool) -> Arm:
    sums = counters.get_series(rollup.get_arm_series_name(experiment.pk, is_text_only))
    return Arm(*(sums[slot] for slot in range(len(Arm._fields))))
