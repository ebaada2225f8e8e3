"""Spherical k-means (k-means with cosine similarity) and its vector primitives."""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from clustering.algorithms.types import IntArray

Vectors = NDArray[np.float32]

# A shorter row is rounding noise, which normalization must not amplify.
MIN_NORM = 1e-5
# The components of a unit vector are multiples of the inverse. Every partial sum of a dot product is then a
# multiple of 2**-22 below 4, which is exact in float32: the result does not depend on the BLAS kernel.
FIXED_POINT_SCALE = 2**11


def normalize_rows(vectors: NDArray[np.floating]) -> Vectors:
    """Scale the rows of `vectors` to unit L2 norm, in fixed point. Rows up to `MIN_NORM` become zero."""
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True)
    return scale_rows(vectors, 1 / np.where(norms > MIN_NORM, norms, np.inf))


def scale_rows(vectors: NDArray[np.floating], factors: NDArray[np.floating]) -> Vectors:
    """Multiply the rows of `vectors` by the column `factors`, and round the result to fixed point."""
    scaled = vectors * (FIXED_POINT_SCALE * factors)
    return np.rint(scaled, out=scaled).astype(np.float32, copy=False) / np.float32(FIXED_POINT_SCALE)


def center_rows(vectors: NDArray[np.floating]) -> Vectors:
    """Subtract the mean row and renormalize, so that unrelated rows have a cosine near 0."""
    return normalize_rows(vectors - vectors.mean(axis=0, dtype=np.float64).astype(vectors.dtype))


def build_membership_matrix(labels: IntArray, cluster_count: int | None = None) -> sparse.csr_array:
    """Return the (clusters, rows) indicator matrix of `labels`. A negative label is in no cluster.

    Its product with a matrix is the sum of each cluster's rows.
    """
    shape = (labels.max(initial=-1) + 1 if cluster_count is None else cluster_count, len(labels))
    rows = np.flatnonzero(labels >= 0)
    indptr = np.append(0, np.bincount(labels[rows], minlength=shape[0]).cumsum())
    indices = rows[np.argsort(labels[rows], kind="stable")]
    return sparse.csr_array((np.ones(len(rows), dtype=np.float32), indices, indptr), shape=shape)


def compute_centroids(vectors: Vectors, labels: IntArray, cluster_count: int | None = None) -> Vectors:
    """Return the unit centroid of each cluster in `labels`, or a zero row for an empty cluster."""
    return normalize_rows(build_membership_matrix(labels, cluster_count) @ vectors)


def compact_labels(labels: IntArray) -> IntArray:
    """Renumber `labels` consecutively from 0, preserving their order."""
    return np.cumsum(np.bincount(labels) > 0)[labels] - 1


def assign_nearest_centroid(vectors: Vectors, centroids: Vectors) -> IntArray:
    return (vectors @ centroids.T).argmax(axis=1)


def run_kmeans(vectors: Vectors, labels: IntArray, max_iterations: int) -> IntArray:
    """Refine the initial `labels` until convergence, stopping before an iteration that empties a cluster."""
    labels = compact_labels(labels)
    for _ in range(max_iterations):
        new_labels = assign_nearest_centroid(vectors, compute_centroids(vectors, labels))
        has_empty_cluster = not np.bincount(new_labels, minlength=labels.max() + 1).all()
        if has_empty_cluster or np.array_equal(new_labels, labels):
            break
        labels = new_labels
    return labels


def cluster_from_seeds(vectors: Vectors, seeds: Vectors, iterations: int) -> IntArray:
    """Run k-means with `seeds` as the initial centroids, dropping clusters that become empty."""
    labels = compact_labels(assign_nearest_centroid(vectors, seeds))
    for _ in range(iterations):
        labels = compact_labels(assign_nearest_centroid(vectors, compute_centroids(vectors, labels)))
    return labels
