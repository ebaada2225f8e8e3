"""Leave-one-out prediction of each page's topic from its text and its URL section.

The text model is kernel ridge regression on TF-IDF. It is exact along the kernel's leading eigenvectors and
uses one constant weight for the remainder, so a prediction costs two sparse products.
"""

from collections import Counter

import numpy as np
from scipy import sparse

from clustering.algorithms.refinement.url_labels import split_path
from clustering.algorithms.text.corpus import Corpus, wrap_with_corpus_cache
from clustering.algorithms.types import IntArray
from clustering.algorithms.vectors.kmeans import Vectors
from clustering.algorithms.vectors.lsa import get_vector_space

RIDGE_ALPHA = 3.0
# The weight of the residual subspace, which holds the rare terms that separate similar topics.
RESIDUAL_WEIGHT = 0.22
# Also the pseudo-count that shrinks a section's mean.
MIN_SECTION_PAGES = 5
MAX_SECTION_DEPTH = 4


class RidgePredictor:
    def __init__(self, corpus: Corpus) -> None:
        space = get_vector_space(corpus)
        self._features = space.tfidf[:, space.document_frequencies > 1]
        initial_basis = np.column_stack([np.ones(len(corpus), dtype=np.float32), space.vectors])
        basis = np.linalg.qr(self._apply_kernel(initial_basis))[0]
        image = self._apply_kernel(basis)
        eigenvalues, eigenvectors = np.linalg.eigh(basis.T @ image)
        self._basis, eigenvalues = basis @ eigenvectors, eigenvalues.clip(0)
        self._shrinkage = eigenvalues / (eigenvalues + RIDGE_ALPHA)
        # The residual eigenvalues grow with the corpus, so their weight must shrink.
        self._residual_weight = RESIDUAL_WEIGHT / max(1.0, float(eigenvalues[0]) / 7)
        squared_basis = self._basis**2
        residual_diagonal = (
            self._features.power(2).sum(axis=1)
            - 2 * (image * basis).sum(axis=1)
            + squared_basis @ eigenvalues
        )
        # The diagonal of the hat matrix: the weight of a page's own target in its fitted value.
        self._leverage = squared_basis @ self._shrinkage + self._residual_weight * residual_diagonal
        sections = _assign_sections(corpus.urls)
        pages = np.arange(len(corpus))
        self._sections = sparse.csr_array((np.ones(len(corpus), dtype=np.float32), (pages, sections)))
        self._section_sizes = np.bincount(sections)[sections].astype(np.float32)

    def predict_from_text(self, targets: Vectors) -> Vectors:
        """Predict each row of the centered (pages, topics) `targets` from the other rows, by text."""
        coefficients = self._basis.T @ targets
        residual = self._residual_weight * self._apply_kernel(targets - self._basis @ coefficients)
        fitted = self._basis @ (self._shrinkage[:, None] * coefficients - self._basis.T @ residual) + residual
        return fitted - self._leverage[:, None] * targets

    def predict_from_section(self, targets: Vectors) -> Vectors:
        """Predict each row of `targets` as the shrunken mean of the other rows in its URL section."""
        other_sums = self._sections @ (self._sections.T @ targets) - targets
        return other_sums / (self._section_sizes[:, None] + MIN_SECTION_PAGES)

    def _apply_kernel(self, matrix: Vectors) -> Vectors:
        return self._features @ (self._features.T @ matrix)


@wrap_with_corpus_cache
def get_ridge_predictor(corpus: Corpus) -> RidgePredictor:
    return RidgePredictor(corpus)


def _assign_sections(urls: tuple[str, ...]) -> IntArray:
    """Return a section ID per URL: that of its longest path prefix that `MIN_SECTION_PAGES` URLs share."""
    paths = [tuple(word for word in split_path(url) if word.isalpha())[:MAX_SECTION_DEPTH] for url in urls]
    prefix_counts = Counter(path[:depth] for path in paths for depth in range(1, len(path) + 1))
    section_ids: dict[tuple[str, ...], int] = {}
    sections = []
    for prefix in paths:
        while prefix and prefix_counts[prefix] < MIN_SECTION_PAGES:
            prefix = prefix[:-1]
        sections.append(section_ids.setdefault(prefix, len(section_ids)))
    return np.array(sections, dtype=np.int64)
