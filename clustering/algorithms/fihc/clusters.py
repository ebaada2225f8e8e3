"""The flat clusters of Frequent Itemset-based Hierarchical Clustering (Fung, Wang and Ester, SDM 2003).

`fihc.tree` arranges them in a tree.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from clustering.algorithms.fihc.itemsets import MAX_ITEMSETS, Itemset, find_frequent_itemsets
from clustering.algorithms.types import UNSORTED, BoolArray, FloatArray, IntArray

DEFAULT_GLOBAL_SUPPORT = 0.05
MAX_TERMS = 500
BATCH_SIZE = 1000


@dataclass(frozen=True)
class FrequentTerms:
    """The globally frequent terms and their occurrence in each page."""

    # The terms' columns in the document-term matrix.
    columns: IntArray
    # Both have the shape (pages, terms).
    is_present: BoolArray
    weights: np.ndarray
    # Per term: the ratio of pages that contain it.
    global_support: FloatArray
    min_pages: int
    cluster_support: float

    def compute_term_scores(
        self, document_frequencies: np.ndarray, cluster_size: np.ndarray | int
    ) -> FloatArray:
        """Return each term's score in a cluster of `cluster_size` pages with these `document_frequencies`.

        A cluster-frequent term scores its cluster support; any other term scores minus its global support.
        """
        support = document_frequencies / np.maximum(cluster_size, 1)
        return np.where(support >= self.cluster_support, support, -self.global_support)


@dataclass(frozen=True)
class Clusters:
    terms: FrequentTerms
    labels: list[Itemset]
    # Per page: an index into `labels`, or UNSORTED if it has no frequent term.
    assignment: IntArray


def find_frequent_terms(
    counts: sparse.csr_array, global_support: float | None, cluster_support: float
) -> FrequentTerms:
    """Select the terms that occur in at least `global_support` of the pages, up to the top `MAX_TERMS`.

    If `global_support` is None, use `DEFAULT_GLOBAL_SUPPORT` with a minimum of two pages.
    """
    page_count = counts.shape[0]
    document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    support, lower_bound = (DEFAULT_GLOBAL_SUPPORT, 2) if global_support is None else (global_support, 1)
    min_pages = max(lower_bound, math.ceil(support * page_count - 1e-9))
    most_frequent = np.argsort(-document_frequencies, kind="stable")[:MAX_TERMS]
    columns = np.sort(most_frequent[document_frequencies[most_frequent] >= min_pages])
    weights = counts[:, columns].astype(np.float32).toarray()
    is_present = weights > 0
    weights *= np.log2(page_count / (document_frequencies[columns] + 1)).astype(np.float32)
    np.ceil(weights, out=weights)
    supports = document_frequencies[columns] / max(page_count, 1)
    return FrequentTerms(columns, is_present, weights, supports, min_pages, cluster_support)


def build_disjoint_clusters(terms: FrequentTerms, max_itemsets: int = MAX_ITEMSETS) -> Clusters:
    """Create a cluster per frequent itemset, and assign each page to the best whose label it contains."""
    itemsets = find_frequent_itemsets(terms.is_present, terms.min_pages, max_itemsets)
    # Ties go to the earlier label, so the order matches the reference implementation.
    labels = sorted(itemsets, key=lambda label: label[0])
    assignment = np.full(len(terms.is_present), UNSORTED, dtype=np.int64)
    if not labels:
        return Clusters(terms, labels, assignment)
    document_frequencies = np.zeros((len(labels), len(terms.columns)))
    sizes = np.zeros((len(labels), 1))
    for batch, is_member in _iter_memberships(terms, labels):
        document_frequencies += is_member.T.astype(np.float32) @ terms.is_present[batch].astype(np.float32)
        sizes += is_member.sum(axis=0)[:, None]
    term_scores = terms.compute_term_scores(document_frequencies, sizes).astype(np.float32)
    for batch, is_member in _iter_memberships(terms, labels):
        scores = np.where(is_member, terms.weights[batch] @ term_scores.T, -np.inf)
        assignment[batch] = np.where(is_member.any(axis=1), scores.argmax(axis=1), UNSORTED)
    return Clusters(terms, labels, assignment)


def _build_label_matrix(labels: list[Itemset], term_count: int) -> sparse.csr_array:
    """Return the (clusters, terms) indicator matrix of `labels`."""
    indptr = np.cumsum([0, *map(len, labels)])
    indices = np.array([term for label in labels for term in label], dtype=np.int64)
    return sparse.csr_array(
        (np.ones(len(indices), dtype=np.int8), indices, indptr), shape=(len(labels), term_count)
    )


def _iter_memberships(terms: FrequentTerms, labels: list[Itemset]) -> Iterator[tuple[slice, BoolArray]]:
    """Yield each batch of pages with a (pages, labels) mask of the pages that contain a whole label."""
    label_matrix = _build_label_matrix(labels, len(terms.columns))
    label_lengths = np.diff(label_matrix.indptr)
    for start in range(0, len(terms.is_present), BATCH_SIZE):
        batch = slice(start, start + BATCH_SIZE)
        yield batch, terms.is_present[batch].astype(np.int8) @ label_matrix.T == label_lengths
