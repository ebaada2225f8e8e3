"""Cluster sessions by intent (Hofgesang 2006, section 6.1): sample, MDS, then k-means.

The baseline clusters by frequency alone, with the mixture of multinomials of Cadez et al. (2001).
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.special import logsumexp
from sklearn.cluster import KMeans
from sklearn.metrics import silhouette_score
from sklearn.utils.extmath import randomized_svd

from clustering.algorithms.types import FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import build_membership_matrix, compact_labels
from tracker.access_logs.algorithms.similarity import Similarities, compute_similarities, normalize_rows

SAMPLE_SIZE = 5000
MAX_AUTO_CLUSTERS = 10
# Kaufman and Rousseeuw's bound, below which a clustering shows no substantial structure.
MIN_SILHOUETTE = 0.25
_SILHOUETTE_TOLERANCE = 0.03
_SILHOUETTE_SAMPLE_SIZE = 2000
_ASSIGNMENT_BATCH_SIZE = 100_000

MIXTURE_RESTARTS = 3
MIXTURE_ITERATIONS = 30
_MIXTURE_SMOOTHING = 0.01


@dataclass(frozen=True)
class SessionClustering:
    # The cluster label of every session. The largest cluster is 0.
    labels: IntArray
    # The indexes of the sampled sessions, and their MDS coordinates.
    sample_indexes: IntArray
    points: FloatArray


def cluster_sessions(
    composites: sparse.csr_array,
    groups: int | None = None,
    *,
    dimensions: int = 10,
    printed: bool = False,
    seed: int = 0,
) -> SessionClustering:
    """Cluster the rows of `composites` into `groups` clusters, or into a number chosen by silhouette.

    There are fewer clusters only if the sample has fewer distinct sessions. `printed` selects the form of
    `compute_similarities`.
    """
    sample_indexes = np.sort(np.random.default_rng(seed).permutation(composites.shape[0])[:SAMPLE_SIZE])
    sample = composites[sample_indexes]
    points = compute_mds(compute_similarities(sample, sample, printed), dimensions, seed)
    sample_labels = _fit_kmeans(points, groups, seed) if groups else _select_kmeans(points, seed)
    labels = _assign_to_centroids(composites, sample, sample_labels, printed)
    labels[sample_indexes] = sample_labels
    return SessionClustering(sort_labels_by_size(labels), sample_indexes, points)


def compute_mds(similarities: Similarities, dimensions: int, seed: int) -> FloatArray:
    """Run classical multidimensional scaling on squared distances of 1 − `similarities`, overwriting it."""
    similarities -= similarities.mean(axis=0, dtype=np.float64).astype(np.float32)
    similarities -= similarities.mean(axis=1, dtype=np.float64).astype(np.float32)[:, None]
    session_count = len(similarities)
    vectors, values, _ = randomized_svd(similarities, min(dimensions, session_count), random_state=seed)
    # Drop the components that are rounding errors, which would separate identical sessions.
    points = vectors * np.sqrt(np.where(values > 1e-5 * session_count, values, 0) / 2)
    return np.pad(points.astype(float), [(0, 0), (0, dimensions - points.shape[1])]).round(3)


def sort_labels_by_size(labels: IntArray) -> IntArray:
    """Renumber the clusters of `labels` in descending order of size."""
    return np.argsort(np.argsort(-np.bincount(labels), kind="stable"))[labels]


def _fit_kmeans(points: FloatArray, cluster_count: int, seed: int) -> IntArray:
    cluster_count = min(cluster_count, len(np.unique(points, axis=0)))
    return compact_labels(KMeans(cluster_count, n_init=10, random_state=seed).fit_predict(points))


def _select_kmeans(points: FloatArray, seed: int) -> IntArray:
    """Return the labels with the fewest clusters whose silhouette is near the best, or one cluster."""
    scored_rows = np.random.default_rng(seed).permutation(len(points))[:_SILHOUETTE_SAMPLE_SIZE]
    cluster_counts = range(2, min(MAX_AUTO_CLUSTERS + 1, len(points)))
    candidates = [_fit_kmeans(points, cluster_count, seed) for cluster_count in cluster_counts]
    scores = [
        silhouette_score(points[scored_rows], labels[scored_rows]) if labels[scored_rows].any() else 0
        for labels in candidates
    ]
    min_score = max(max(scores, default=0) - _SILHOUETTE_TOLERANCE, MIN_SILHOUETTE)
    accepted = (labels for labels, score in zip(candidates, scores, strict=True) if score >= min_score)
    return next(accepted, np.zeros(len(points), dtype=np.int64))


def _assign_to_centroids(
    composites: sparse.csr_array, sample: sparse.csr_array, labels: IntArray, is_printed_form: bool
) -> IntArray:
    """Label each row of `composites` with the nearest centroid of `sample`, which has the given `labels`."""
    sizes = np.bincount(labels)
    centroids = (
        sparse.diags_array(1 / sizes)
        @ build_membership_matrix(labels)
        @ (sample if is_printed_form else normalize_rows(sample))
    )
    # As in kernel k-means, a cohesive cluster requires a higher similarity than a diffuse one.
    member_similarities = compute_similarities(sample, centroids, is_printed_form)[
        np.arange(len(labels)), labels
    ]
    cohesion = np.bincount(labels, member_similarities) / sizes
    batch_similarities = (
        compute_similarities(composites[start : start + _ASSIGNMENT_BATCH_SIZE], centroids, is_printed_form)
        for start in range(0, composites.shape[0], _ASSIGNMENT_BATCH_SIZE)
    )
    return np.concatenate([(2 * batch - cohesion).argmax(axis=1) for batch in batch_similarities])


def group_by_frequency(
    view_counts: sparse.csr_array, sample_indexes: IntArray, cluster_count: int, seed: int = 0
) -> IntArray:
    """Fit the mixture to the rows `sample_indexes`, and return the most probable component of every row."""
    rng = np.random.default_rng(seed)
    # The model has no probabilities for columns that are absent from the sample.
    view_counts = view_counts[:, np.unique(view_counts[sample_indexes].indices)]
    fits = (
        _fit_mixture(view_counts[sample_indexes], rng.dirichlet(np.ones(cluster_count), len(sample_indexes)))
        for _ in range(MIXTURE_RESTARTS)
    )
    _, log_priors, log_probabilities = max(fits, key=lambda fit: fit[0])
    return (view_counts @ log_probabilities + log_priors).argmax(axis=1)


def _fit_mixture(
    counts: sparse.csr_array, responsibilities: FloatArray
) -> tuple[float, FloatArray, FloatArray]:
    """Run expectation-maximization. Return the log-likelihood, log priors and feature log probabilities."""
    for _ in range(MIXTURE_ITERATIONS):
        expected_counts = counts.T @ responsibilities + _MIXTURE_SMOOTHING
        log_probabilities = np.log(expected_counts / expected_counts.sum(axis=0))
        log_priors = np.log((responsibilities.sum(axis=0) + _MIXTURE_SMOOTHING) / len(responsibilities))
        log_joint = counts @ log_probabilities + log_priors
        log_likelihoods = logsumexp(log_joint, axis=1, keepdims=True)
        responsibilities = np.exp(log_joint - log_likelihoods)
    return float(log_likelihoods.sum()), log_priors, log_probabilities
