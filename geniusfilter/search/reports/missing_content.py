"""Group the queries that mostly fail by their meaning. A large group suggests a page that the site lacks."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np

from clustering.algorithms.types import FloatArray
from geniusfilter.search.context import SearchContext
from geniusfilter.search.index.analysis import split_words
from tracker import statistics
from tracker.models import QueryTotal

MAX_QUERIES = 500
# A query that fails less often has an answer on the site.
MIN_FAILURE_RATIO = 0.5
# The mean cosine between the queries of two groups at which they merge.
MIN_SIMILARITY = 0.3


@dataclass(frozen=True)
class QueryGroup:
    # Most failures first.
    queries: list[QueryTotal]

    @property
    def failure_count(self) -> int:
        return sum(total.failed for total in self.queries)

    @property
    def no_results_count(self) -> int:
        return sum(total.no_results for total in self.queries)


def group_failed_searches(context: SearchContext) -> list[QueryGroup]:
    """Return the groups with more than one failure, most failures first."""
    totals = [
        total
        for total in statistics.get_failed_searches()[:MAX_QUERIES]
        if total.failed >= MIN_FAILURE_RATIO * total.searches
    ]
    totals_by_label = defaultdict(list)
    for label, total in zip(cluster_queries([total.query for total in totals], context), totals, strict=True):
        totals_by_label[label].append(total)
    groups = (group for group in map(QueryGroup, totals_by_label.values()) if group.failure_count > 1)
    return sorted(groups, key=lambda group: -group.failure_count)


def cluster_queries(queries: list[str], context: SearchContext) -> list[int]:
    """Return a cluster label for each of `queries`, by average linkage."""
    # Imported here because SciPy is slow to load.
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(queries) < 2:
        return [0] * len(queries)
    stop_words = context.reader.stop_words
    word_lists = [[word for word in split_words(query) if word not in stop_words] for query in queries]
    similarities = _compare_terms([set(context.normalize_phrase(" ".join(words))) for words in word_lists])
    if model := context.reader.model:
        # The vector of an unknown word is noise, so queries with one are compared by their terms alone.
        is_known = np.array(
            [bool(words) and all(map(model.can_represent_word, words)) for words in word_lists]
        )
        vectors = model.embed_texts([" ".join(words) for words in word_lists])
        similarities = np.where(np.outer(is_known, is_known), vectors @ vectors.T, similarities)
    distances = (1 - similarities[np.triu_indices(len(queries), 1)]).clip(0)
    return fcluster(linkage(distances, "average"), 1 - MIN_SIMILARITY, "distance").tolist()


def _compare_terms(term_sets: list[set[str]]) -> FloatArray:
    """Return the matrix of cosines between `term_sets`, as binary vectors."""
    shared_counts = np.array([[len(terms & other) for other in term_sets] for terms in term_sets])
    sizes = shared_counts.diagonal().clip(1)
    return shared_counts / np.sqrt(np.outer(sizes, sizes))
