"""Find translations by multilingual embeddings, as mutual nearest neighbors with a wide margin."""

import numpy as np

from clustering.algorithms.types import IntArray
from geniusfilter.embeddings.model import Vectors, normalize_vectors

MIN_COSINE = 0.7
# Over the second-nearest page, in both directions.
MIN_MARGIN = 0.1
# With fewer pages in a language, neither its mean vector nor a margin is meaningful.
MIN_PAGE_COUNT = 10
# Bounds the matrix of cosines to 100 MB.
MAX_PAIR_COUNT = 25_000_000


def match_vectors(vectors: Vectors, other_vectors: Vectors) -> tuple[IntArray, IntArray]:
    """Return the row indexes of the matching pairs. Each argument holds all pages of one language."""
    sizes = len(vectors), len(other_vectors)
    if min(sizes) < MIN_PAGE_COUNT or sizes[0] * sizes[1] > MAX_PAIR_COUNT:
        return np.zeros(0, dtype=np.int64), np.zeros(0, dtype=np.int64)
    # The mean vector encodes the language and the site's subject, which all pages share.
    left, right = (normalize_vectors(each - each.mean(axis=0)) for each in (vectors, other_vectors))
    cosines = left @ right.T
    rows, columns = np.arange(len(left)), cosines.argmax(axis=1)
    best = cosines[rows, columns]
    is_match = best >= MIN_COSINE
    rows, columns, rival_limits = rows[is_match], columns[is_match], best[is_match] - MIN_MARGIN
    is_unrivaled = (np.count_nonzero(cosines[rows] > rival_limits[:, None], axis=1) == 1) & (
        np.count_nonzero(cosines[:, columns] > rival_limits, axis=0) == 1
    )
    return rows[is_unrivaled], columns[is_unrivaled]
