"""Refines cluster labels with leave-one-out naive Bayes over the full vocabulary.

LSA keeps only the leading components, and so discards the rare terms that decide borderline pages.
"""

import numpy as np
from scipy import sparse

from clustering.algorithms.types import FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import build_membership_matrix

MAX_ITERATIONS = 4
# Jelinek-Mercer smoothing: the weight of a topic's term distribution against the collection's.
TOPIC_MODEL_WEIGHT = 0.5


def refine_labels(
    tfidf: sparse.csr_array, graph: sparse.csr_array, labels: IntArray, min_pages: int = 1
) -> IntArray:
    """Reassign each page to the most likely topic for its terms and those of its neighbors in `graph`.

    A topic that would shrink below `min_pages` keeps its pages.
    """
    for _ in range(MAX_ITERATIONS):
        scores = _score_pages(tfidf, labels)
        new_labels = (scores + graph @ scores).argmax(axis=1)
        min_sizes = np.minimum(np.bincount(labels), min_pages)
        while (is_too_small := np.bincount(new_labels, minlength=len(min_sizes)) < min_sizes).any():
            new_labels = np.where(is_too_small[labels], labels, new_labels)
        if np.array_equal(new_labels, labels):
            break
        labels = new_labels
    return labels


def _score_pages(tfidf: sparse.csr_array, labels: IntArray) -> FloatArray:
    """Return the (pages, topics) mean log-likelihood ratio of a page's terms: topic against collection."""
    page_sums = tfidf.sum(axis=1)
    background = tfidf.sum(axis=0) / page_sums.sum() + np.float32(1e-12)
    topic_terms = (build_membership_matrix(labels) @ tfidf).toarray()
    topic_sums = topic_terms.sum(axis=1)
    scores = tfidf @ _compute_log_ratio(topic_terms / topic_sums[:, None], background).T
    # Leave-one-out: a page is excluded from the model of its own topic.
    term_counts = np.diff(tfidf.indptr)
    held_out = topic_terms[np.repeat(labels, term_counts), tfidf.indices] - tfidf.data
    held_out = held_out.clip(0) / np.repeat((topic_sums[labels] - page_sums).clip(1e-3), term_counts)
    term_scores = tfidf.data * _compute_log_ratio(held_out, background[tfidf.indices])
    scores[np.arange(len(labels)), labels] = np.add.reduceat(term_scores, tfidf.indptr[:-1])
    return scores / page_sums[:, None]


def _compute_log_ratio(probabilities: np.ndarray, background: np.ndarray) -> np.ndarray:
    ratios = TOPIC_MODEL_WEIGHT * probabilities / background + (1 - TOPIC_MODEL_WEIGHT)
    # The last bit of a float32 logarithm depends on the instruction set.
    return np.log(ratios, dtype=np.float64).astype(np.float32)
