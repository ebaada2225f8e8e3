"""Estimates from a site's own feedback how informative a feedback score is.

The scores of pages that belong to their topic are modeled as the site's score distribution with a positive
exponential tilt, and those of other pages as the same with a negative tilt. The tilts are fitted by maximum
likelihood, so they reflect how well visitors agree with each other and with the text. If the agreement is no
better than chance, feedback is ignored, except on pages whose scores are significant negative outliers.
"""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize

from clustering.algorithms.refinement.feedback_scores import FeedbackScores
from clustering.algorithms.types import BoolArray, FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import Vectors

SCORE_LEVELS = np.linspace(-1, 1, 21)
# Pseudo-counts at the scores -1 and 1.
PRIOR_NEGATIVE_COUNT, PRIOR_POSITIVE_COUNT = 2, 6
PRIOR_SLOPE = 1.2
# The margin by which the tilted model's log-likelihood must exceed the untilted model's.
MIN_LOG_LIKELIHOOD_GAIN = 1.5
# The negative log p-value of an outlier, after Bonferroni correction.
MIN_OUTLIER_SURPRISAL = 3.0
# Less feedback cannot show that scores are uninformative, so PRIOR_SLOPE is used without fitting.
MIN_WEIGHT_TO_FIT = 50
# The text prior is noisy, which attenuates the fitted tilts.
ATTENUATION_CORRECTION = 1.3
MAX_EVIDENCE = 25.0
# With a fixed threshold, this total weight with at most this mean score is a rejection.
MIN_UNANIMOUS_WEIGHT, MAX_UNANIMOUS_SCORE = 4, -0.8


@dataclass(frozen=True)
class FeedbackReliability:
    """A linear map from feedback scores to evidence."""

    slope: float
    offset: float
    # The ratio of the site's scores at each of SCORE_LEVELS.
    distribution: FloatArray
    # The Bonferroni correction: the log of the number of (page, topic) pairs with feedback.
    log_test_count: float
    is_threshold_fixed: bool

    def compute_evidence(self, score_sums: FloatArray, weights: FloatArray) -> FloatArray:
        """Return the log-likelihood ratio that a page belongs to a topic, for each score sum and weight."""
        evidence = self.slope * score_sums + self.offset * weights
        is_rejected = self._is_negative_outlier(score_sums, weights)
        if self.is_threshold_fixed:
            # The admin's threshold applies even if the rest of the site is below it too.
            is_rejected |= (weights >= MIN_UNANIMOUS_WEIGHT) & (score_sums <= MAX_UNANIMOUS_SCORE * weights)
        default_evidence = ATTENUATION_CORRECTION * PRIOR_SLOPE * score_sums
        evidence = np.where(is_rejected, np.minimum(evidence, default_evidence), evidence)
        # A positive score sum is never evidence against a page, however long visits to other pages are.
        return np.clip(evidence, np.where(score_sums > 0, 0, -MAX_EVIDENCE), MAX_EVIDENCE)

    def _is_negative_outlier(self, score_sums: FloatArray, weights: FloatArray) -> BoolArray:
        """Test, with a Chernoff bound, whether no page of the site would score this low by chance."""
        is_outlier, is_negative = np.zeros(score_sums.shape, dtype=np.bool_), score_sums < 0
        for tilt in (0.5, 1, 2, 4):
            cumulant = _compute_cumulant(self.distribution, -tilt)
            surprisal = -tilt * score_sums[is_negative] - cumulant * weights[is_negative]
            is_outlier[is_negative] |= surprisal > self.log_test_count + MIN_OUTLIER_SURPRISAL
        return is_outlier


def fit_reliability(scores: FeedbackScores, columns: IntArray, prior: Vectors) -> FeedbackReliability:
    """Fit the model to `scores`.

    `prior` holds the (pages, topics) probabilities by text, and `columns` the topic column of each score.
    """
    pairs, pair_indexes = np.unique(scores.page * prior.shape[1] + columns, return_inverse=True)
    pair_pages = np.unique(pairs // prior.shape[1], return_inverse=True)[1]
    score_sums, weights = scores.sum_by_group(pair_indexes)
    pair_priors = prior.ravel()[pairs].astype(np.float64)
    # Per page: the prior of the topics under which it has no feedback.
    other_priors = np.maximum(1 - np.bincount(pair_pages, pair_priors), 0.01)
    distribution, log_test_count = _estimate_distribution(scores), float(np.log(max(len(pairs), 1)))

    def build_model(slope: float, offset: float) -> FeedbackReliability:
        return FeedbackReliability(slope, offset, distribution, log_test_count, scores.is_threshold_fixed)

    if weights.sum() < MIN_WEIGHT_TO_FIT:
        return build_model(ATTENUATION_CORRECTION * PRIOR_SLOPE, 0)

    def convert_tilts(positive_tilt: float, negative_tilt: float) -> tuple[float, float, float]:
        """Return the slope, the offset, and the cumulant of `negative_tilt`."""
        positive_cumulant = _compute_cumulant(distribution, positive_tilt)
        negative_cumulant = _compute_cumulant(distribution, -negative_tilt)
        return positive_tilt + negative_tilt, negative_cumulant - positive_cumulant, negative_cumulant

    def compute_loss(parameters: FloatArray) -> float:
        # `prior_shift` allows the site's topics to be more or less accurate than `prior` implies.
        positive_tilt, negative_tilt, prior_shift = parameters
        slope, offset, negative_cumulant = convert_tilts(positive_tilt, negative_tilt)
        odds = pair_priors * np.exp(prior_shift)
        ratios = np.exp(np.minimum(slope * score_sums + offset * weights, 600))
        normalizers = other_priors + np.bincount(pair_pages, odds)
        mixture = (other_priors + np.bincount(pair_pages, odds * ratios)) / normalizers
        gain = np.log(mixture).sum() - negative_tilt * score_sums.sum() - negative_cumulant * weights.sum()
        return np.log(slope / PRIOR_SLOPE) ** 2 / 2 + prior_shift**2 / 4 - gain

    result = minimize(
        compute_loss, [0.2, 0.8, 0], bounds=[(0, 3), (0.1, 6), (-4, 10)], options={"ftol": 1e-5}
    )
    slope, offset, _ = convert_tilts(*result.x[:2])
    scale = ATTENUATION_CORRECTION if -result.fun >= MIN_LOG_LIKELIHOOD_GAIN else 0
    return build_model(scale * slope, scale * offset)


def _compute_cumulant(distribution: FloatArray, tilt: float) -> float:
    """Evaluate the cumulant-generating function of `distribution` at `tilt`."""
    return float(np.log(distribution @ np.exp(tilt * SCORE_LEVELS)))


def _estimate_distribution(scores: FeedbackScores) -> FloatArray:
    """Return the smoothed ratio of `scores` at each of SCORE_LEVELS."""
    levels = np.rint((scores.value + 1) / 2 * (len(SCORE_LEVELS) - 1)).astype(np.int64)
    counts = np.bincount(levels, scores.weight, len(SCORE_LEVELS))
    counts[[0, -1]] += PRIOR_NEGATIVE_COUNT, PRIOR_POSITIVE_COUNT
    return counts / counts.sum()
