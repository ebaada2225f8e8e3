"""Convert visits into feedback scores and weights."""

import numpy as np

from clustering.algorithms import dwell_scoring
from clustering.algorithms.types import FloatArray, IntArray
from tracker import keys
from tracker.feedback import DwellFeedback
from tracker.networks import MAX_NETWORK_WEIGHT

# Bounds the absolute feedback score of one visitor, however long or often they stay.
MAX_FEEDBACK_SCORE = 2.0
HALF_LIFE_DAYS = 90
# A page that can be read at this speed in less than the threshold gets a lower one, down to half.
FAST_READING_WORDS_PER_SECOND = 5
# The factors by which the session signals scale a dwell time. A click that ends a search is a last click too.
LAST_CLICK_FACTOR = 1.2
SEARCH_END_FACTOR = 1.4
QUICK_RETURN_FACTOR = 0.8
# A visitor's pace also reflects how useful their pages were, so it is divided out only in part.
PACE_EXPONENT = 0.5
# The correlation between two visitors' scores for one result where dwell time predicts usefulness, as in
# THUIR's usefulness study. It is a prior with the weight of `PRIOR_VISITOR_COUNT` visitors.
PRIOR_AGREEMENT = 0.12
PRIOR_VISITOR_COUNT = 100
# Over this range of that correlation, the reliability grows from `MIN_RELIABILITY` to 1.
AGREEMENT_RANGE = (0.04, 0.08)
MIN_RELIABILITY = 0.04


def score_dwell_time(seconds: FloatArray, threshold: FloatArray | float) -> FloatArray:
    """Return scores within ±`MAX_FEEDBACK_SCORE` that are positive where `seconds` exceeds `threshold`."""
    return MAX_FEEDBACK_SCORE * dwell_scoring.score_dwell_time(
        seconds, threshold, min_seconds=1, log_scale=MAX_FEEDBACK_SCORE, is_smooth=True
    )


def score_feedback(visits: DwellFeedback, threshold: float, word_counts: IntArray) -> FloatArray:
    """Score each row by its longest dwell time and its session. `word_counts` is indexed by page id."""
    seconds = (
        visits.longest_seconds
        * LAST_CLICK_FACTOR**visits.last_click
        * SEARCH_END_FACTOR**visits.search_end
        * QUICK_RETURN_FACTOR**visits.quick_return
        / visits.pace**PACE_EXPONENT
    )
    reading_seconds = word_counts.take(visits.page, mode="clip") / FAST_READING_WORDS_PER_SECOND
    return score_dwell_time(seconds, reading_seconds.clip(threshold / 2, threshold))


def compute_decay(times_ms: IntArray, now_ms: int | None = None) -> FloatArray:
    """Return exponential decay weights. Ages are in whole days, so that rankings are stable within a day."""
    age_days = (now_ms or keys.get_time_ms()) // keys.DAY_MS - times_ms // keys.DAY_MS
    return 0.5 ** (age_days.clip(0) / HALF_LIFE_DAYS)


def compute_moments(result_indexes: IntArray, scores: FloatArray) -> FloatArray:
    """Return additive statistics for `estimate_reliability`: one row per result, all zeros for one visitor.

    `result_indexes` gives the (query, page) result that each of `scores` belongs to.
    """
    counts, sums, squares = (np.bincount(result_indexes, scores**power) for power in range(3))
    # The sum of each score times the mean of the result's other scores.
    products = (sums**2 - squares) / np.maximum(counts - 1, 1)
    return np.column_stack([counts, sums, squares, products]) * (counts > 1)[:, None]


def estimate_reliability(moments: FloatArray) -> float:
    """Return the site's weight for feedback scores, up to 1. It is low if visitors of one result disagree."""
    count, total, squares, products = moments.sum(axis=0)
    mean_correction = total**2 / max(count, 1)
    covariance = products - mean_correction + PRIOR_AGREEMENT * PRIOR_VISITOR_COUNT
    agreement = covariance / (squares - mean_correction + PRIOR_VISITOR_COUNT)
    return float(np.interp(agreement, AGREEMENT_RANGE, (MIN_RELIABILITY, 1)))


def group_by_subject(visits: DwellFeedback) -> tuple[IntArray, IntArray]:
    """Return the first row of each (page, subject) group, sorted by page, and the group of each row."""
    subject_indexes = np.unique(visits.subject, return_inverse=True)[1]
    return np.unique((visits.page << 32) + subject_indexes, return_index=True, return_inverse=True)[1:]


def compute_confirmed_weights(visits: DwellFeedback, groups: IntArray) -> FloatArray:
    """Return the row weights, less the most that the new cookies of one network can add to each group.

    Text scores can tie, so no weight is small enough to bound how far one client moves a result.
    """
    new_cookie_totals = np.bincount(groups, visits.new_cookie_weight)[groups]
    # Stored weights are rounded, so those of one network can sum to slightly more than its bound.
    is_confirmed = new_cookie_totals > MAX_NETWORK_WEIGHT * 1.001
    unconfirmed_ratios = MAX_NETWORK_WEIGHT / np.where(is_confirmed, new_cookie_totals, MAX_NETWORK_WEIGHT)
    return visits.weight - visits.new_cookie_weight * unconfirmed_ratios


def build_table(dtype: np.dtype, page_ids: IntArray, *columns: np.ndarray | int) -> np.ndarray:
    """Return a structured array of `dtype`, whose first column is `page_ids`."""
    table = np.zeros(len(page_ids), dtype=dtype)
    for name, column in zip(dtype.names or (), (page_ids, *columns), strict=True):
        table[name] = column
    return table
