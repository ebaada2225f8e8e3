"""Converts dwell times to weighted feedback scores, from -1 (a rejection) to 1 (a relevant visit)."""

from dataclasses import dataclass

import numpy as np

from clustering.algorithms.dwell_scoring import score_dwell_time
from clustering.algorithms.refinement.calibration import calibrate_threshold
from clustering.algorithms.types import BoolArray, ClusteringParams, Feedback, FloatArray, IntArray

# A score saturates at this multiple or fraction of the threshold.
SATURATION_FACTOR = 3.5
# A threshold that the admin set is meant as a cutoff, so the slope around it is steeper.
FIXED_SATURATION_FACTOR = 1.5
MIN_SECONDS = 0.01
# A visit that is long enough to read the whole page scores at least MIN_FULL_READ_SCORE.
WORDS_PER_SECOND = 4.0
MIN_FULL_READ_SECONDS = 3.0
MIN_FULL_READ_SCORE = 0.5
# The cap on one visitor's total weight. The median row count per visitor replaces it if that is higher.
MAX_VISITOR_WEIGHT = 30
MIN_REJECTION_WEIGHT = 0.5


@dataclass(frozen=True)
class FeedbackScores:
    """The rows of `Feedback`, each with a score (`value`) and a weight."""

    page: IntArray
    topic: IntArray
    visitor: IntArray
    visitor_count: IntArray
    # The row's weight in `Feedback`. `weight` also caps the total of each visitor.
    visitor_weight: FloatArray
    seconds: FloatArray
    value: FloatArray
    weight: FloatArray
    threshold: float
    # The admin set the threshold.
    is_threshold_fixed: bool

    def sum_by_group(self, groups: IntArray, group_count: int = 0) -> tuple[FloatArray, FloatArray]:
        """Return each group's weighted score sum and total weight. `groups` holds each row's group index."""
        score_sums = np.bincount(groups, self.weight * self.value, group_count)
        weights = np.bincount(groups, self.weight, group_count)
        return score_sums.astype(np.float64), weights.astype(np.float64)


def score_feedback(feedback: Feedback, word_counts: IntArray, params: ClusteringParams) -> FeedbackScores:
    """Score each row by the visitor's longest visit, so that repeat visits add nothing.

    `word_counts` holds the length of each page.
    """
    seconds, weights = feedback.longest, feedback.get_weights() * _compute_visitor_weights(feedback.visitor)
    threshold = calibrate_threshold(seconds, weights, params)
    is_fixed = params.threshold is not None
    values = score_dwell_time(
        seconds,
        max(threshold, MIN_SECONDS),
        min_seconds=MIN_SECONDS,
        log_scale=np.log(FIXED_SATURATION_FACTOR if is_fixed else SATURATION_FACTOR),
        is_smooth=False,
    )
    is_full_read = seconds >= np.maximum(word_counts[feedback.page] / WORDS_PER_SECOND, MIN_FULL_READ_SECONDS)
    values[is_full_read] = np.maximum(values[is_full_read], MIN_FULL_READ_SCORE)
    columns = feedback.page, feedback.topic, feedback.visitor, feedback.visitor_count, feedback.get_weights()
    return FeedbackScores(*columns, seconds, values, weights, threshold, is_fixed)


def count_visitors(
    pages: IntArray, visitors: IntArray, weights: IntArray | FloatArray, page_count: int
) -> FloatArray:
    """Return the total weight of the distinct visitors of each of `page_count` pages.

    A visitor who reached a page through both a topic and its subtopic has two rows but counts once.
    """
    row_visitors = np.where(visitors < 0, -1 - np.arange(len(visitors)), visitors)
    visitor_ids, visitor_indexes = np.unique(row_visitors, return_inverse=True)
    _, first_rows = np.unique(pages * len(visitor_ids) + visitor_indexes, return_index=True)
    # Rounded, so that three weights of 1/3 are one visitor.
    return np.bincount(pages[first_rows], weights[first_rows], page_count).astype(np.float64).round(4)


def count_rejections(scores: FeedbackScores, neighbors: IntArray) -> tuple[IntArray, BoolArray]:
    """Return, per page, the number of whole visitors with a negative score, and whether it is corroborated.

    One visitor never moves a page: a second must have rejected the same page or one of its `neighbors`.
    """
    rows, page_count = np.flatnonzero(scores.value < 0), len(neighbors)
    pages, visitors = scores.page[rows], scores.visitor[rows]
    counts = count_visitors(pages, visitors, scores.visitor_weight[rows], page_count).astype(np.int64)
    # Valid where `counts` is 1. Each anonymous row gets a unique negative ID.
    sole_visitors = np.zeros(page_count, dtype=np.int64)
    sole_visitors[pages] = np.where(visitors < 0, -1 - rows, visitors)
    is_other_visitor = sole_visitors[neighbors] != sole_visitors[:, None]
    is_neighbor_rejected = (counts[neighbors] > 1) | ((counts[neighbors] == 1) & is_other_visitor)
    has_min_weight = np.bincount(pages, scores.weight[rows], page_count) >= MIN_REJECTION_WEIGHT
    return counts, has_min_weight & (counts > 0) & ((counts > 1) | is_neighbor_rejected.any(axis=1))


def _compute_visitor_weights(visitors: IntArray) -> FloatArray:
    """Return a weight in (0, 1] for each row that caps the total of each identified visitor."""
    weights = np.ones(len(visitors))
    is_identified = visitors >= 0
    if is_identified.any():
        _, inverse, row_counts = np.unique(visitors[is_identified], return_inverse=True, return_counts=True)
        max_weight = max(MAX_VISITOR_WEIGHT, np.median(row_counts))
        weights[is_identified] = np.minimum(1, max_weight / row_counts)[inverse]
    return weights
