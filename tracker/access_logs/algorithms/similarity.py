"""Composite sessions and their similarity (Hofgesang 2006, definitions 1 to 3).

A session is a vector with one feature for each page, section or topic. Two sessions a and b have the
baseline session (a + b) / S, where S is the sum of both. Their similarity is the sum of its components
after subtracting the deviation |a − b| / 2 from each, with a floor of zero.

The paper says that sessions with nothing in common score 0; as printed they score 1 − S / 2. With each
session scaled to sum 1 the claim holds, and the measure becomes the sum of the component-wise minima.
"""

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from clustering.algorithms.types import FloatArray, IntArray

Similarities = NDArray[np.float32]


def sum_by_session(
    sessions: IntArray, features: IntArray, values: FloatArray, feature_count: int
) -> sparse.csr_array:
    """Return the sums of `values` as a matrix of sessions by features."""
    return sparse.csr_array(
        (values, (sessions, features)), shape=(sessions.max(initial=-1) + 1, feature_count)
    )


def build_composites(view_counts: sparse.csr_array, seconds: sparse.csr_array) -> sparse.csr_array:
    """Multiply `view_counts` by `seconds`, each divided by its row maximum.

    A session without any dwell time is represented by its view counts alone.
    """
    seconds = seconds + _scale_rows(view_counts.sign(), seconds.sum(axis=1) == 0)
    factors = 1 / (view_counts.max(axis=1).toarray() * seconds.max(axis=1).toarray())
    return _scale_rows(view_counts.multiply(seconds), factors)


def normalize_rows(matrix: sparse.csr_array) -> sparse.csr_array:
    """Scale each row to sum 1."""
    return _scale_rows(matrix, 1 / matrix.sum(axis=1))


def compute_similarities(
    left: sparse.csr_array, right: sparse.csr_array, is_printed_form: bool = False
) -> Similarities:
    """Return the similarity of each row of `left` to each row of `right`."""
    # Start as if no feature were shared, then correct for those that are, because sessions are sparse.
    if is_printed_form:
        pair_sums = np.add.outer(left.sum(axis=1), right.sum(axis=1), dtype=np.float32)
        result = _compute_component(pair_sums, pair_sums, pair_sums)
    else:
        left, right = normalize_rows(left), normalize_rows(right)
        result = np.zeros((left.shape[0], right.shape[0]), np.float32)
    left_columns, right_columns = left.astype(np.float32).tocsc(), right.astype(np.float32).tocsc()
    is_shared = (np.diff(left_columns.indptr) > 0) & (np.diff(right_columns.indptr) > 0)
    for feature in np.flatnonzero(is_shared).tolist():
        (left_rows, a), (right_rows, b) = (
            _get_column(left_columns, feature),
            _get_column(right_columns, feature),
        )
        pairs, a = np.ix_(left_rows, right_rows), a[:, None]
        if is_printed_form:
            sums = pair_sums[pairs]
            result[pairs] += _compute_component(a + b, abs(a - b), sums) - _compute_component(
                a + b, a + b, sums
            )
        else:
            result[pairs] += np.minimum(a, b)
    return result.clip(0, 1, out=result)


def _compute_component(
    total: Similarities, difference: Similarities, pair_sums: Similarities
) -> Similarities:
    """Return a component of the baseline session minus its penalty."""
    return np.maximum(total / pair_sums - difference / 2, 0)


def _get_column(matrix: sparse.csc_array, index: int) -> tuple[IntArray, Similarities]:
    """Return the row indexes and values of the nonzero entries in column `index`."""
    span = slice(matrix.indptr[index], matrix.indptr[index + 1])
    return matrix.indices[span], matrix.data[span]


def _scale_rows(matrix: sparse.csr_array, factors: FloatArray) -> sparse.csr_array:
    return sparse.csr_array(sparse.diags_array(factors.astype(float)) @ matrix)
