"""The queries and clicks of simulated visitors who type a search."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer

from clustering.algorithms.text.corpus import Corpus, wrap_with_corpus_cache
from clustering.algorithms.types import IntArray
from geniusfilter.evaluation.simulated_visitors import POSITION_BIAS_EXPONENT

QUERY_TERM_COUNT = 2
RESULT_COUNT = 10
NO_RESULT = -1
# The probability of a click on the first result, if it is of the visitor's class and if it is not.
CLICK_PROBABILITIES = (0.6, 0.3)
_QUERY_BATCH_SIZE = 500


class SearchClicks(NamedTuple):
    """One row for each click. A query is identified by the page that its terms were drawn from."""

    queries: IntArray
    pages: IntArray


@wrap_with_corpus_cache
def build_result_lists(corpus: Corpus) -> IntArray:
    """Return the TF-IDF results of one query for each page, padded with `NO_RESULT`.

    A query has `QUERY_TERM_COUNT` of its page's terms, sampled in proportion to their TF-IDF weights.
    """
    rng = np.random.default_rng(0)
    weights = sparse.csr_array(TfidfTransformer(sublinear_tf=True).fit_transform(corpus.counts))
    queries = weights.copy()
    for start, end in zip(queries.indptr[:-1], queries.indptr[1:], strict=True):
        sort_keys = rng.exponential(size=end - start) / queries.data[start:end]
        queries.data[start:end] = sort_keys.argsort().argsort() < QUERY_TERM_COUNT
    queries.eliminate_zeros()
    postings, batches = weights.T.tocsr(), []
    for start in range(0, len(corpus), _QUERY_BATCH_SIZE):
        scores = (queries[start : start + _QUERY_BATCH_SIZE] @ postings).toarray()
        pages = np.argsort(-scores, axis=1, kind="stable")[:, :RESULT_COUNT]
        batches.append(np.where(np.take_along_axis(scores, pages, axis=1) > 0, pages, NO_RESULT))
    return np.concatenate(batches)


def sample_search_clicks(
    result_lists: IntArray, classes: IntArray, click_count: int, rng: np.random.Generator
) -> SearchClicks:
    """Sample position-biased clicks on `result_lists`. A visitor wants the class of their query's page."""
    position_bias = np.arange(1, result_lists.shape[1] + 1) ** -POSITION_BIAS_EXPONENT
    weights = np.where(classes[result_lists] == classes[:, None], *CLICK_PROBABILITIES) * position_bias
    weights *= result_lists != NO_RESULT
    if not weights.any():
        return SearchClicks(classes[:0], classes[:0])
    cells = rng.choice(weights.size, click_count, p=weights.ravel() / weights.sum())
    return SearchClicks(cells // result_lists.shape[1], result_lists.ravel()[cells])
