"""Lays out pages in two dimensions, and finds those that lie among the pages of another topic."""

import numpy as np
from threadpoolctl import threadpool_limits

from clustering.algorithms.types import UNSORTED, FloatArray, IntArray

MAX_PERPLEXITY = 30
ITERATION_COUNT = 400
# With fewer pages, t-SNE has too few neighbors to work with.
MIN_TSNE_PAGE_COUNT = 5
# A page has no rival topic if its own has this ratio of its nearest neighbors.
MIN_OWN_TOPIC_RATIO = 0.4
VOTING_NEIGHBOR_COUNT = 10


def compute_layout(vectors: np.ndarray) -> FloatArray:
    """Return an (x, y) row for each of `vectors`, by t-SNE. Both coordinates span 0 to 1."""
    if len(vectors) < MIN_TSNE_PAGE_COUNT or not vectors.any():
        angles = np.linspace(0, 2 * np.pi, len(vectors), endpoint=False)
        return (1 + np.column_stack([np.cos(angles), np.sin(angles)])) / 2
    # This import takes a second.
    from sklearn.manifold import TSNE

    # The noise separates equal rows, such as those of blank pages, and gives PCA at least two columns.
    padded = np.pad(vectors, ((0, 0), (0, 2)))
    jittered = padded + np.random.default_rng(0).normal(scale=1e-3, size=padded.shape)
    perplexity = min(MAX_PERPLEXITY, len(vectors) / 4)
    # OpenMP threads spin while they wait, which costs ten times the CPU time on a busy host.
    with threadpool_limits(1):
        points = TSNE(perplexity=perplexity, max_iter=ITERATION_COUNT, random_state=0).fit_transform(jittered)
    return np.asarray((points - points.min(axis=0)) / np.ptp(points, axis=0).clip(1e-9), dtype=np.float64)


def find_rival_topics(topics: IntArray, neighbors: IntArray, similarities: np.ndarray) -> IntArray:
    """Return, for each page, the other topic that leads among its nearest neighbors, or UNSORTED.

    `neighbors` and `similarities` have a row for each of `topics`, nearest first.
    """
    labels, indexes = np.unique(topics, return_inverse=True)
    weights = similarities[:, :VOTING_NEIGHBOR_COUNT].clip(0)
    rows, votes = np.arange(len(topics)), np.zeros((len(topics), len(labels)))
    np.add.at(votes, (rows[:, None], indexes[neighbors[:, :VOTING_NEIGHBOR_COUNT]]), weights)
    ratios = votes / votes.sum(axis=1, keepdims=True).clip(1e-9)
    is_outvoted = (ratios[rows, indexes] < MIN_OWN_TOPIC_RATIO) & (ratios[rows, indexes] < ratios.max(axis=1))
    return np.where(is_outvoted, labels[ratios.argmax(axis=1)].clip(UNSORTED), UNSORTED)
