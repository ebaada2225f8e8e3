"""The same pages give the same topics on any processor, whose rounding and eigenvector signs differ."""

import random

import numpy as np
import pytest

from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.topics.presets import cluster_corpus
from clustering.algorithms.types import ClusteringParams, Embeddings
from clustering.algorithms.vectors.kmeans import normalize_rows
from clustering.algorithms.vectors.nearest_neighbors import find_nearest
from tests.clustering.synthetic_pages import SUBJECTS, generate_page

WORDS = " ".join(SUBJECTS.values()).split()


def cluster_ambiguous_pages():
    """Cluster pages whose subjects overlap on a ring, so that many partitions are almost equally good."""
    rng = random.Random(0)
    pages = [generate_page(n, (WORDS * 2)[n % len(WORDS) :][:14], rng) for n in range(300)]
    vectors = np.random.default_rng(0).integers(-20, 20, (len(pages), 32))
    embeddings = Embeddings(vectors, lambda texts: np.ones((len(texts), 32)))
    return cluster_corpus(build_corpus(pages, embeddings), ClusteringParams())


@pytest.mark.parametrize("seed", range(3))
def test_topics_do_not_depend_on_the_linear_algebra_library(monkeypatch, seed):
    expected = cluster_ambiguous_pages()
    rng, eigh = np.random.default_rng(seed), np.linalg.eigh

    def compute_perturbed_eigh(matrix):
        noise = rng.standard_normal(matrix.shape) * 8 * np.finfo(matrix.dtype).eps
        eigenvalues, eigenvectors = eigh(matrix + matrix * (noise + noise.T).astype(matrix.dtype))
        return eigenvalues, eigenvectors * rng.choice([-1, 1], len(matrix))

    monkeypatch.setattr(np.linalg, "eigh", compute_perturbed_eigh)
    perturbed = cluster_ambiguous_pages()
    assert len(expected.topics) > 2
    assert perturbed.topics == expected.topics
    assert perturbed.assignment.tolist() == expected.assignment.tolist()


def test_cosines_do_not_depend_on_the_order_of_summation():
    rng = np.random.default_rng(0)
    vectors = normalize_rows(rng.standard_normal((200, 250)))
    shuffled, exact = vectors[:, rng.permutation(250)], vectors.astype(np.float64)
    assert np.array_equal(vectors @ vectors.T, shuffled @ shuffled.T)
    assert np.array_equal(vectors @ vectors.T, exact @ exact.T)


def test_equally_near_candidates_are_chosen_in_index_order():
    candidates = np.eye(2, dtype=np.float32)[np.arange(500) % 2]
    assert find_nearest(candidates[:2], candidates, 3)[0].tolist() == [[0, 2, 4], [1, 3, 5]]
