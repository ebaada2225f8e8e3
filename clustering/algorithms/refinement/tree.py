"""Array operations on the topic tree and its page assignment."""

from collections.abc import Iterable

import numpy as np

from clustering.algorithms.types import BoolArray, Clustering, FloatArray, IntArray, PageMove


def get_root_topics(clustering: Clustering, topics: IntArray) -> IntArray:
    """Return the top-level ancestor of each of `topics`. UNSORTED and IRRELEVANT are passed through."""
    return Clustering(clustering.topics, topics).get_top_level_topics()


def is_ancestor_or_self(clustering: Clustering, ancestors: IntArray | int, topics: IntArray) -> BoolArray:
    """Test elementwise, with broadcasting, whether `ancestors` is in the lineage of `topics`."""
    # UNSORTED and IRRELEVANT index the two extra rows and columns, which stay False.
    size = len(clustering.topics) + 2
    table = np.zeros((size, size), dtype=np.bool_)
    for topic in range(len(clustering.topics)):
        table[clustering.get_lineage(topic), topic] = True
    return table[ancestors, topics]


def select_top_per_topic(topics: IntArray, scores: FloatArray, ranks: IntArray, count: int) -> IntArray:
    """Return the `count` pages with the highest non-negative `scores` in each topic. `ranks` breaks ties."""
    ranking = np.lexsort((ranks, -scores))
    ranking = ranking[(scores[ranking] >= 0) & (topics[ranking] >= 0)]
    selected = [ranking[topics[ranking] == topic][:count] for topic in np.unique(topics[ranking])]
    return np.concatenate([ranking[:0], *selected])


def apply_moves(moves: Iterable[PageMove], clustering: Clustering) -> IntArray:
    """Return a copy of the assignment of `clustering` with `moves` applied in order."""
    assignment = clustering.assignment.copy()
    for move in moves:
        assignment[move.page] = move.target
    return assignment
