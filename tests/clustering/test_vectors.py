import subprocess
import sys

import numpy as np
import pytest
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import normalize

from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.vectors import nearest_neighbors
from clustering.algorithms.vectors.kmeans import normalize_rows
from clustering.algorithms.vectors.lsa import (
    LSA_COMPONENTS,
    MIN_IDF,
    compute_tfidf,
    get_vector_space,
    project_lsa,
)
from tests.clustering.synthetic_pages import generate_pages


def test_neighbors_share_the_subject_of_their_page():
    pages, subjects = generate_pages({"astronomy": 20, "baking": 20, "sailing": 20})
    neighbors = get_vector_space(build_corpus(pages)).neighbors
    assert (np.array(subjects)[neighbors] == np.array(subjects)[:, None]).all()
    assert (neighbors != np.arange(60)[:, None]).all()


def test_the_vector_space_is_independent_of_page_order():
    pages = generate_pages({"astronomy": 20, "baking": 20})[0]
    original, reversed_order = (
        get_vector_space(build_corpus(pages)),
        get_vector_space(build_corpus(pages[::-1])),
    )
    assert np.array_equal(original.smoothed, reversed_order.smoothed[::-1])
    assert np.array_equal(original.neighbors, 39 - reversed_order.neighbors[::-1])


def generate_blobs(row_count, seed=0):
    rng = np.random.default_rng(seed)
    return normalize_rows(
        rng.normal(size=(60, 20))[rng.integers(60, size=row_count)] + rng.normal(size=(row_count, 20)) / 2
    )


def test_approximate_search_has_high_recall():
    vectors = generate_blobs(nearest_neighbors.MAX_EXACT_ROWS + 1000)
    indexes, cosines = nearest_neighbors.find_neighbors(vectors, 5)
    expected = nearest_neighbors.find_nearest(vectors[:500], vectors, 6)[0][:, 1:]
    assert (indexes[:500] == expected).mean() > 0.97
    assert cosines[:500] == pytest.approx(
        np.einsum("id,ikd->ik", vectors[:500], vectors[indexes[:500]]), abs=1e-5
    )


def test_approximate_search_handles_identical_rows():
    indexes, cosines = nearest_neighbors.find_neighbors(
        np.repeat(generate_blobs(1), nearest_neighbors.MAX_EXACT_ROWS + 1, axis=0), 3
    )
    assert (indexes != np.arange(len(indexes))[:, None]).all()
    assert cosines == pytest.approx(1, abs=2e-3)


def test_tfidf_matches_scikit_learn():
    counts = build_corpus(generate_pages({"astronomy": 20, "baking": 10})[0]).counts
    transformer = TfidfTransformer(sublinear_tf=True).fit(counts)
    # scikit-learn adds 1 to every IDF, where `compute_idf` adds MIN_IDF.
    transformer.idf_ = transformer.idf_ - 1 + MIN_IDF
    expected = transformer.transform(counts).toarray()
    np.testing.assert_allclose(compute_tfidf(counts).toarray(), expected, atol=1e-6)


def test_lsa_matches_the_exact_truncated_svd_of_scikit_learn():
    rng = np.random.default_rng(0)
    # The decaying column scale gives the decaying spectrum of a document-term matrix.
    values = rng.normal(size=(300, 400)) * (rng.random((300, 400)) < 0.2) * 0.98 ** np.arange(400)
    matrix = sparse.csr_array(values)
    expected = normalize(
        TruncatedSVD(LSA_COMPONENTS, algorithm="arpack", random_state=0).fit_transform(matrix)
    )
    actual = project_lsa(matrix.astype(np.float32))
    assert actual.shape == expected.shape
    # Singular vectors are defined up to sign, so compare the inner products of the rows.
    np.testing.assert_allclose(actual @ actual.T, expected @ expected.T, atol=0.005)


def test_exact_search_matches_scikit_learn():
    vectors = generate_blobs(300)
    distances, expected = NearestNeighbors(n_neighbors=5, metric="cosine").fit(vectors).kneighbors()
    indexes, cosines = nearest_neighbors.find_neighbors(vectors, 5)
    # The norms are 1 only within the fixed-point precision, which can swap almost equally near rows.
    assert (indexes == expected).mean() > 0.9
    np.testing.assert_allclose(cosines, 1 - distances, atol=2e-3)


def test_row_normalization_matches_scikit_learn_but_zeroes_rounding_noise():
    vectors = np.array([[3, -4], [0, 0], [1e-3, 0]])
    np.testing.assert_allclose(normalize_rows(vectors), normalize(vectors), atol=2**-12)
    assert not normalize_rows(np.array([[1e-6, 0]])).any()


def test_clustering_does_not_import_scikit_learn():
    script = "import sys, clustering.algorithms.topics.presets; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
