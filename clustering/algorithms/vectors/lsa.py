"""The vector space of a corpus: TF-IDF, latent semantic analysis (LSA) and the nearest-neighbor graph.

This package does not import scikit-learn: the import alone adds about half to the time of `cluster` on a
small collection, and its SVD and neighbor search take about twice as long. The tests use it as the oracle.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from clustering.algorithms.text.corpus import Corpus, wrap_with_corpus_cache
from clustering.algorithms.text.series import find_index_pages
from clustering.algorithms.types import BoolArray, FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import Vectors, center_rows, normalize_rows
from clustering.algorithms.vectors.nearest_neighbors import find_neighbors
from clustering.algorithms.vectors.site_context import add_site_context

LSA_COMPONENTS = 150
SVD_OVERSAMPLES = 10
SVD_POWER_ITERATIONS = 3
# The components are fitted to an evenly spaced sample of at most this many pages.
MAX_FIT_ROWS = 10_000
PROJECTION_BATCH_ROWS = 5000
EMBEDDING_COMPONENTS = 100
# Whitening as many components as there are pages would make all pages orthogonal.
MIN_PAGES_PER_COMPONENT = 7
# The norm of a page's embedding, relative to that of its LSA vector.
EMBEDDING_WEIGHT = 0.8
NEIGHBOR_COUNT = 15
SMOOTHING_ITERATIONS = 3
MIN_IDF = 0.3
# In a larger corpus, terms with a document frequency of 1 are excluded from LSA.
MAX_SMALL_CORPUS_PAGES = 20


@dataclass(frozen=True)
class VectorSpace:
    """Vector representations with one row per page. Rows have unit norm, or are zero for a blank page."""

    # Sublinear TF-IDF, with the columns of `Corpus.counts`.
    tfidf: sparse.csr_array
    # Centered LSA vectors and embeddings, and the same averaged over the site and the neighbor graph.
    vectors: Vectors
    smoothed: Vectors
    # Up to NEIGHBOR_COUNT other pages, nearest first, and their cosines in `vectors` with the site's context.
    neighbors: IntArray
    similarities: Vectors
    # The page has no subject: it shares no term with another page, or is part of an A-Z index.
    is_blank: BoolArray
    # Per stem: the sum of its `tfidf` column, and the number of pages that contain it.
    column_sums: Vectors
    document_frequencies: IntArray


@wrap_with_corpus_cache
def get_vector_space(corpus: Corpus) -> VectorSpace:
    """Return the cached vector space of `corpus`. The vectors are independent of its row order."""
    sorted_corpus = corpus.sort_by_url()
    if sorted_corpus is corpus:
        return _build_vector_space(corpus)
    return _permute_rows(get_vector_space(sorted_corpus), corpus.url_ranks)


@wrap_with_corpus_cache
def get_tfidf(corpus: Corpus) -> sparse.csr_array:
    return compute_tfidf(corpus.counts)


def compute_idf(counts: sparse.csr_array) -> Vectors:
    """Return the smoothed inverse document frequency of each column of `counts`."""
    document_frequencies = np.bincount(counts.indices, minlength=counts.shape[1])
    return (MIN_IDF + np.log((1 + counts.shape[0]) / (1 + document_frequencies))).astype(np.float32)


def compute_tfidf(counts: sparse.csr_array) -> sparse.csr_array:
    """Return the L2-normalized rows of (1 + log tf) · idf for the term frequencies in `counts`."""
    tfidf = counts.astype(np.float32)
    tfidf.data = (1 + np.log(counts.data, dtype=np.float64).astype(np.float32)) * compute_idf(counts)[
        tfidf.indices
    ]
    tfidf.data /= np.repeat(np.sqrt(tfidf.power(2).sum(axis=1)), np.diff(tfidf.indptr))
    return tfidf


def project_lsa(matrix: sparse.csr_array) -> Vectors:
    """Return the unit rows of U · Σ of a randomized SVD of `matrix`, with up to `LSA_COMPONENTS` columns.

    It is computed in float64, so that the rounding errors of BLAS vanish in the fixed-point result.
    """
    sample = matrix[:: 1 + matrix.shape[0] // MAX_FIT_ROWS]
    columns = np.flatnonzero(np.bincount(sample.indices))
    sample = sample[:, columns].astype(np.float64)
    rank = min(LSA_COMPONENTS + SVD_OVERSAMPLES, *sample.shape)
    if not rank:
        return np.zeros((matrix.shape[0], 1), dtype=np.float32)
    basis = np.random.default_rng(0).standard_normal((sample.shape[0], rank))
    for _ in range(SVD_POWER_ITERATIONS):
        basis = _compute_orthonormal_basis(sample @ (sample.T @ basis))
    components = _compute_orthonormal_basis(sample.T @ basis)[:, ::-1][:, :LSA_COMPONENTS]
    matrix, components = matrix[:, columns], np.ascontiguousarray(components)
    starts = range(0, matrix.shape[0], PROJECTION_BATCH_ROWS)
    return np.vstack(
        [normalize_rows(matrix[start : start + PROJECTION_BATCH_ROWS] @ components) for start in starts]
    )


def build_neighbor_graph(space: VectorSpace, pages: IntArray) -> sparse.csr_array:
    """Return the neighbor graph restricted to `pages`, symmetrized and with rows that sum to 1.

    Its product with a matrix is the weighted mean over each page's neighbors.
    """
    adjacency = _build_adjacency_matrix(space.neighbors, space.similarities)[pages][:, pages]
    adjacency = adjacency + adjacency.T
    return sparse.csr_array(adjacency / np.maximum(adjacency.sum(axis=1), 1e-6)[:, None])


def _build_vector_space(corpus: Corpus) -> VectorSpace:
    tfidf = get_tfidf(corpus)
    document_frequencies = np.bincount(tfidf.indices, minlength=tfidf.shape[1])
    min_document_frequency = 2 if len(corpus) > MAX_SMALL_CORPUS_PAGES else 1
    features = tfidf[:, document_frequencies >= min_document_frequency]
    features.data[np.repeat(find_index_pages(corpus), np.diff(features.indptr))] = 0
    features.eliminate_zeros()
    is_blank = np.diff(features.indptr) == 0
    vectors = _center_pages(project_lsa(features), is_blank)
    if corpus.embeddings and len(corpus):
        embeddings = _center_pages(_project_embeddings(corpus.embeddings.vectors), is_blank)
        vectors = normalize_rows(np.hstack([vectors, EMBEDDING_WEIGHT * embeddings]))
    smoothed = add_site_context(corpus, vectors) * ~is_blank[:, None]
    neighbors, similarities = find_neighbors(smoothed, NEIGHBOR_COUNT)
    adjacency = _build_adjacency_matrix(neighbors, similarities)
    for _ in range(SMOOTHING_ITERATIONS):
        smoothed = normalize_rows(smoothed + adjacency @ smoothed)
    return VectorSpace(
        tfidf, vectors, smoothed, neighbors, similarities, is_blank, tfidf.sum(axis=0), document_frequencies
    )


def _center_pages(vectors: Vectors, is_blank: BoolArray) -> Vectors:
    """Center the rows of `vectors` in place. Zero rows stay zero, and the rows in `is_blank` become zero."""
    vectors[is_blank] = 0
    if (rows := np.flatnonzero(vectors.any(axis=1))).size:
        vectors[rows] = center_rows(vectors[rows])
    return vectors


def _project_embeddings(embeddings: np.ndarray) -> Vectors:
    """Return the whitened principal components of `embeddings`, as unit rows.

    Without whitening, a few components of style, such as formality, would outweigh the subject.
    """
    sample = embeddings[:: 1 + len(embeddings) // MAX_FIT_ROWS]
    sample = normalize_rows(sample.astype(np.float32)).astype(np.float64)
    sample -= sample.mean(axis=0)
    component_count = min(EMBEDDING_COMPONENTS, 1 + len(sample) // MIN_PAGES_PER_COMPONENT)
    components = _compute_whitening(sample)[:, -component_count:]
    starts = range(0, len(embeddings), PROJECTION_BATCH_ROWS)
    batches = (embeddings[start : start + PROJECTION_BATCH_ROWS].astype(np.float32) for start in starts)
    projected = np.vstack([normalize_rows(batch) @ components for batch in batches])
    has_embedding = embeddings.any(axis=1)
    if has_embedding.any():
        projected[has_embedding] -= projected[has_embedding].mean(axis=0)
    return normalize_rows(projected)


def _build_adjacency_matrix(neighbors: IntArray, similarities: Vectors) -> sparse.csr_array:
    """Weight the edges by cosine, because the last neighbors are unrelated pages in a small corpus."""
    page_count, neighbor_count = neighbors.shape
    indptr = np.arange(page_count + 1) * neighbor_count
    return sparse.csr_array(
        (similarities.clip(0).ravel(), neighbors.flatten(), indptr), shape=(page_count, page_count)
    )


def _compute_orthonormal_basis(matrix: FloatArray) -> FloatArray:
    """Orthonormalize the columns of `matrix` via its Gram matrix: much faster than QR on a tall matrix."""
    return matrix @ _compute_whitening(matrix)


def _compute_whitening(matrix: FloatArray) -> FloatArray:
    """Return the right singular vectors of `matrix`, each divided by its singular value, smallest first.

    Directions that are numerically rank-deficient become zero columns.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(matrix.T @ matrix)
    return eigenvectors / np.sqrt(
        np.where(eigenvalues > max(eigenvalues[-1], 1e-6) * 1e-11, eigenvalues, np.inf)
    )


def _permute_rows(space: VectorSpace, permutation: IntArray) -> VectorSpace:
    """Return the space whose row `i` is row `permutation[i]` of `space`."""
    return replace(
        space,
        tfidf=space.tfidf[permutation],
        vectors=space.vectors[permutation],
        smoothed=space.smoothed[permutation],
        neighbors=np.argsort(permutation)[space.neighbors[permutation]],
        similarities=space.similarities[permutation],
        is_blank=space.is_blank[permutation],
    )
