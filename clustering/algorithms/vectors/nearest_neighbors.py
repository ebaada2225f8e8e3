"""Exact and approximate k-nearest-neighbor search over unit vectors, by cosine similarity."""

import numpy as np

from clustering.algorithms.types import IntArray
from clustering.algorithms.vectors.kmeans import Vectors, cluster_from_seeds, compute_centroids

# Bounds the memory of one batch of the similarity matrix.
MAX_BATCH_ELEMENTS = 2_000_000
# Above this row count, the search is approximate and uses an inverted file (IVF) index.
MAX_EXACT_ROWS = 8000
ROWS_PER_CELL = 250
PROBED_CELLS = 10
TRAINING_ROWS_PER_CELL = 40


def find_nearest(queries: Vectors, candidates: Vectors, k: int) -> tuple[IntArray, Vectors]:
    """Return the indexes and cosines of each query's `k` nearest `candidates`, nearest first."""
    k = min(k, len(candidates))
    indexes = np.zeros((len(queries), k), dtype=np.int64)
    cosines = np.zeros((len(queries), k), dtype=np.float32)
    if k:
        batch_size = max(1, MAX_BATCH_ELEMENTS // len(candidates))
        for start in range(0, len(queries), batch_size):
            batch = slice(start, start + batch_size)
            indexes[batch], cosines[batch] = _select_top_k(queries[batch] @ candidates.T, k)
    return indexes, cosines


def find_neighbors(vectors: Vectors, k: int) -> tuple[IntArray, Vectors]:
    """Return the indexes and cosines of each row's `k` nearest other rows, nearest first."""
    if len(vectors) <= MAX_EXACT_ROWS:
        indexes, cosines = find_nearest(vectors, vectors, k + 1)
    else:
        indexes, cosines = _search_inverted_file(vectors, k + 1)
    # Drop the row itself, or else the last hit: among duplicates, a row need not rank first or at all.
    others = np.argsort(indexes == np.arange(len(vectors))[:, None], axis=1, kind="stable")[:, :-1]
    return np.take_along_axis(indexes, others, axis=1), np.take_along_axis(cosines, others, axis=1)


def _select_top_k(scores: Vectors, k: int) -> tuple[IntArray, Vectors]:
    """Return the columns and values of the `k` highest `scores` in each row, in descending order.

    Ties go to the lower column. `argpartition` would break them differently for each SIMD instruction set.
    """
    thresholds = np.partition(scores, -k, axis=1)[:, [-k]]
    is_selected = scores >= thresholds
    # A row can have thousands of ties, if there are many duplicates.
    tied_rows = np.flatnonzero(np.count_nonzero(is_selected, axis=1) > 2 * k)
    is_tied = scores[tied_rows] == thresholds[tied_rows]
    is_selected[tied_rows] &= ~is_tied | (is_tied.cumsum(axis=1, dtype=np.int32) <= k)
    rows, columns = np.divmod(np.flatnonzero(is_selected), scores.shape[1])
    order = np.lexsort((-scores[rows, columns], rows))
    top_columns = columns[order][np.searchsorted(rows, np.arange(len(scores)))[:, None] + np.arange(k)]
    return top_columns, np.take_along_axis(scores, top_columns, axis=1)


def _search_inverted_file(vectors: Vectors, k: int) -> tuple[IntArray, Vectors]:
    """Index each row in its nearest k-means cell, and search its `PROBED_CELLS` nearest cells."""
    cell_count = len(vectors) // ROWS_PER_CELL
    sample_size = cell_count * TRAINING_ROWS_PER_CELL
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[:sample_size]]
    centroids = compute_centroids(sample, cluster_from_seeds(sample, sample[:cell_count], iterations=4))
    probes = find_nearest(vectors, centroids, PROBED_CELLS)[0]
    # A row with fewer than `k` hits is padded with itself at cosine -1, which has no weight in the graph.
    indexes = np.repeat(np.arange(len(vectors))[:, None], k, axis=1)
    cosines = np.full(indexes.shape, -1, dtype=np.float32)
    rows_by_cell = np.argsort(probes, axis=None, kind="stable") // probes.shape[1]
    for cell, rows in enumerate(np.split(rows_by_cell, np.cumsum(np.bincount(probes.ravel()))[:-1])):
        # Thousands of duplicates can share one cell; a subset of them gives equivalent hits.
        members = rows[probes[rows, 0] == cell][:MAX_EXACT_ROWS]
        hits, hit_cosines = find_nearest(vectors[rows], vectors[members], k)
        best, cosines[rows] = _select_top_k(np.hstack([cosines[rows], hit_cosines]), k)
        indexes[rows] = np.take_along_axis(np.hstack([indexes[rows], members[hits]]), best, axis=1)
    return indexes, cosines
