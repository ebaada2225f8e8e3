"""Compare the search success rates of the two arms of an experiment.

One visitor's searches are correlated, so the visitor is the sampling unit: the variance of a rate is that
of a ratio of two sums over visitors (the delta method).
"""

import math
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

# 99% instead of 95%, because an admin checks repeatedly and each check risks a false positive.
CONFIDENCE = 0.99
_Z_SCORE = 2.576
# Below these counts, in either arm, the normal approximation is unreliable.
MIN_VISITORS = 50
MIN_OUTCOME_COUNT = 10


class Arm(NamedTuple):
    """Sums over the visitors of one arm. The index of each field is stored, as a counter's slot."""

    visitors: int = 0
    searches: int = 0
    # Successful searches: those that led to a long visit.
    reads: int = 0
    searches_squared: int = 0
    reads_squared: int = 0
    searches_times_reads: int = 0

    @classmethod
    def from_visitor(cls, searches: int, reads: int) -> Self:
        return cls(int(searches > 0), searches, reads, searches**2, reads**2, searches * reads)

    @property
    def share(self) -> float | None:
        """The success rate."""
        return self.reads / self.searches if self.searches else None

    @property
    def has_enough_data(self) -> bool:
        rarer_outcome_count = min(self.reads, self.searches - self.reads)
        return self.visitors >= MIN_VISITORS and rarer_outcome_count >= MIN_OUTCOME_COUNT

    @property
    def interval(self) -> tuple[float, float] | None:
        """The confidence interval of the success rate."""
        if not self.has_enough_data:
            return None
        low, high = _compute_interval(self.reads / self.searches, _estimate_variance(self))
        return max(low, 0), min(high, 1)


@dataclass(frozen=True)
class Comparison:
    learning: Arm
    text_only: Arm
    verdict: Literal["too little data", "better", "worse", "no clear difference"]
    # The success rate of `learning` minus that of `text_only`. None with too little data.
    gain: float | None = None
    interval: tuple[float, float] | None = None


def compare_arms(learning: Arm, text_only: Arm) -> Comparison:
    if not (learning.has_enough_data and text_only.has_enough_data):
        return Comparison(learning, text_only, "too little data")
    gain = learning.reads / learning.searches - text_only.reads / text_only.searches
    low, high = interval = _compute_interval(
        gain, _estimate_variance(learning) + _estimate_variance(text_only)
    )
    if low <= 0 <= high:
        return Comparison(learning, text_only, "no clear difference", gain, interval)
    return Comparison(learning, text_only, "better" if gain > 0 else "worse", gain, interval)


def _estimate_variance(arm: Arm) -> float:
    rate = arm.reads / arm.searches
    squared_residuals = (
        arm.reads_squared - 2 * rate * arm.searches_times_reads + rate**2 * arm.searches_squared
    )
    return max(squared_residuals, 0) / arm.searches**2 * arm.visitors / (arm.visitors - 1)


def _compute_interval(estimate: float, variance: float) -> tuple[float, float]:
    margin = _Z_SCORE * math.sqrt(variance)
    return estimate - margin, estimate + margin
