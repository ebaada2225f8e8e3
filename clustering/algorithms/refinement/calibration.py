"""Estimates the dwell time threshold that separates rejections from relevant visits on a site.

The web process imports this module, so it must not import SciPy.
"""

import numpy as np

from clustering.algorithms.types import ClusteringParams, FloatArray, IntArray

PAPER_THRESHOLD_SECONDS = 40.0
# The range in seconds, and the bin count, of the logarithmic dwell time histogram.
MIN_SECONDS, MAX_SECONDS = 1.0, 300.0
BIN_COUNT = 64
EM_ITERATIONS = 60
# The prior: 3 visitors who leave after about 8 s, and 7 who stay for about 40 s.
PRIOR_LOG_MEDIANS = np.log([8.0, 40.0])
PRIOR_COUNTS = np.array([3.0, 7.0])
# Without a minimum gap, the two components would split a site that has no rejections.
MIN_LOG_GAP = np.log(4)
MIN_SIGMA = 0.5


def calibrate_threshold(
    seconds: FloatArray, visitor_counts: IntArray | FloatArray, params: ClusteringParams
) -> float:
    """Return the threshold in seconds, where `visitor_counts[i]` visitors had the dwell time `seconds[i]`.

    `params.threshold` and the `paper` preset's constant take precedence over the estimate.
    """
    if params.threshold is not None:
        return float(params.threshold)
    if params.preset == "paper":
        return PAPER_THRESHOLD_SECONDS
    # Equally weighted components of equal variance intersect midway between their log medians.
    return round(float(np.exp(_fit_mixture(seconds, visitor_counts).mean())), 1)


def _fit_mixture(seconds: FloatArray, visitor_counts: IntArray | FloatArray) -> FloatArray:
    """Fit two log-normal components with a shared sigma by EM, and return their log medians, lower first."""
    log_seconds = np.log(np.clip(seconds, MIN_SECONDS, MAX_SECONDS))
    log_range = (np.log(MIN_SECONDS), np.log(MAX_SECONDS))
    counts, edges = np.histogram(log_seconds, BIN_COUNT, log_range, weights=visitor_counts)
    centers = (edges[:-1] + edges[1:])[:, None] / 2
    means, weights, sigma = PRIOR_LOG_MEDIANS, PRIOR_COUNTS, 1.0
    for _ in range(EM_ITERATIONS):
        density = weights * np.exp(-0.5 * ((centers - means) / sigma) ** 2)
        responsibilities = counts[:, None] * density / density.sum(axis=1, keepdims=True)
        weights = responsibilities.sum(axis=0) + PRIOR_COUNTS
        means = ((responsibilities * centers).sum(axis=0) + PRIOR_COUNTS * PRIOR_LOG_MEDIANS) / weights
        gap_deficit = max(0.0, MIN_LOG_GAP - (means[1] - means[0]))
        means = means + gap_deficit * np.array([-weights[1], weights[0]]) / weights.sum()
        squared_error = (responsibilities * (centers - means) ** 2).sum() + PRIOR_COUNTS.sum()
        sigma = max(MIN_SIGMA, np.sqrt(squared_error / weights.sum()))
    return means
