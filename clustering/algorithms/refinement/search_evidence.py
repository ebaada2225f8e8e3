"""Infers evidence about top-level topics from the visits that followed typed queries.

The results of a query cannot tell its topic: they repeat the mistakes of the text. The pages that its
visitors stayed on can. Each query gets a distribution over topics from the dwell times of its pages, and
passes that to each page without the page's own contribution (loopy belief propagation).

This assumes that visitors stay on the pages of one topic. Where they look for one particular page instead, a
short visit says nothing about topics. The assumption is therefore tested on the site's own visits.
"""

from typing import NamedTuple

import numpy as np
from scipy import sparse, special

from clustering.algorithms.refinement.feedback_scores import FeedbackScores
from clustering.algorithms.types import FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import Vectors

ITERATION_COUNT = 2
# The bounds of one result's log-likelihood ratio. A short visit has many causes other than the topic.
LOG_RATIO_RANGE = (-0.7, 4.0)
# A page of the query's topic is clicked this many times as often as another one.
CLICK_RATIO = 2.0
MAX_SEARCH_EVIDENCE = 10.0
# The correlation between the scores of two visitors of one result, as in THUIR's usefulness study.
RESULT_CORRELATION = 0.12
# The topic correlation must exceed this many standard errors, and by this margin for the full weight.
# The margin is at least two standard errors, so that a chance result on a small site has little weight.
MIN_STANDARD_ERRORS = 2
FULL_WEIGHT_CORRELATION = 0.03


class _Results(NamedTuple):
    """One row for each (query, page) with a visit. The scores are centered on the site's mean."""

    query: IntArray
    page: IntArray
    score_sum: FloatArray
    weight: FloatArray


def compute_search_evidence(scores: FeedbackScores, prior: Vectors, origin_columns: IntArray) -> Vectors:
    """Return the log-likelihood ratio that each page belongs to each topic, in the shape of `prior`.

    `scores.topic` identifies the query. `prior` is proportional to the topic probabilities.
    `origin_columns` holds the topic that clustering chose for each page, or -1.
    """
    evidence = np.zeros_like(prior)
    if not len(scores.page):
        return evidence
    results, deviation = _sum_by_result(scores)
    slope = _estimate_slope(results, origin_columns, deviation)
    if not slope:
        return evidence
    ratios = np.exp(np.clip(slope * results.score_sum, *LOG_RATIO_RANGE), dtype=np.float32)[:, None]
    by_query = _build_sum_matrix(results.query, results.query.max() + 1)
    by_page = _build_sum_matrix(results.page, len(prior))
    log_prior, page_messages = (
        np.log(prior / prior.sum(axis=1, keepdims=True) + 1e-6),
        np.zeros((1, 1), dtype=np.float32),
    )
    for _ in range(ITERATION_COUNT):
        page_beliefs = special.softmax((log_prior + evidence)[results.page] - page_messages, axis=1)
        query_messages = np.log1p(page_beliefs * (CLICK_RATIO * ratios - 1))
        query_beliefs = special.softmax((by_query @ query_messages)[results.query] - query_messages, axis=1)
        page_messages = np.log1p(query_beliefs * (ratios - 1))
        evidence = by_page @ page_messages
    # Shifting before clipping keeps the differences between the likeliest topics of a popular page.
    evidence -= (evidence.max(axis=1, keepdims=True) - MAX_SEARCH_EVIDENCE).clip(0)
    return evidence.clip(-MAX_SEARCH_EVIDENCE)


def has_topic_signal(scores: FeedbackScores, origin_topics: IntArray) -> bool:
    """Return False if `compute_search_evidence` would ignore `scores`. This needs no page text."""
    results, deviation = _sum_by_result(scores)
    return _estimate_slope(results, origin_topics.clip(-1), deviation) > 0


def _sum_by_result(scores: FeedbackScores) -> tuple[_Results, float]:
    """Return the results of the queries with several, and the standard deviation of a score."""
    stride = scores.page.max() + 1
    keys = np.unique(scores.topic, return_inverse=True)[1] * stride + scores.page
    result_keys, result_indexes = np.unique(keys, return_inverse=True)
    queries, pages = np.divmod(result_keys, stride)
    score_sums, weights = scores.sum_by_group(result_indexes)
    mean = score_sums.sum() / weights.sum()
    deviation = np.average((scores.value - mean) ** 2, weights=scores.weight) ** 0.5
    rows = np.bincount(queries)[queries] > 1
    return _Results(queries[rows], pages[rows], (score_sums - mean * weights)[rows], weights[rows]), deviation


def _estimate_slope(results: _Results, origin_columns: IntArray, deviation: float) -> float:
    """Return the weight of a score, from 0 to 1.

    It is positive only if the scores of two results of one query correlate more within a topic than across
    topics. A slow visitor or an easy query raises both correlations alike.
    """
    scales = np.sqrt(results.weight + RESULT_CORRELATION * results.weight**2)
    values, weights = results.score_sum / scales / max(deviation, 0.1), results.weight / scales
    topic_keys = results.query * (origin_columns.max() + 2) + origin_columns[results.page] + 1
    topic_groups = np.unique(topic_keys, return_inverse=True)[1]
    columns = (values, weights, weights**2)
    within = np.array([_sum_pair_products(topic_groups, column) for column in columns])
    across = np.array([_sum_pair_products(results.query, column) for column in columns]) - within
    if within[2] < 1 or across[2] < 1:
        return 0.0
    correlation = within[0] / within[1] - max(across[0] / across[1], 0)
    standard_error = np.sqrt(1 / within[2] + 1 / across[2])
    margin = max(FULL_WEIGHT_CORRELATION, 2 * standard_error)
    return float(np.clip((correlation - MIN_STANDARD_ERRORS * standard_error) / margin, 0, 1))


def _sum_pair_products(groups: IntArray, values: FloatArray) -> float:
    """Return the sum of `values[i] * values[j]` over the pairs of rows in the same group."""
    return float((np.bincount(groups, values) ** 2).sum() - values @ values) / 2


def _build_sum_matrix(groups: IntArray, group_count: int) -> sparse.csr_array:
    """Return the matrix whose product with another one sums that one's rows by `groups`."""
    entries = (np.ones(len(groups), dtype=np.float32), (groups, np.arange(len(groups))))
    return sparse.csr_array(entries, shape=(group_count, len(groups)))
