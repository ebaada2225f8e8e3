"""Partitions centered vectors: spherical k-means into fine clusters, then agglomerative merging.

The objective is the sum over groups of ‖sum of the group's vectors‖ ** exponent. With exponent 1 it is
that of spherical k-means, which favors equal sizes and always improves with another group. A higher
exponent rewards size, so that large subjects stay whole and the group count has an optimum.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import (
    Vectors,
    assign_nearest_centroid,
    build_membership_matrix,
    cluster_from_seeds,
    compact_labels,
    normalize_rows,
    run_kmeans,
)

# The objective's exponent when choosing a merge or a restart, and when choosing the group count.
MERGE_EXPONENT = 1.25
GROUP_COUNT_EXPONENT = 1.5
# The merge exponent when more groups than this are requested, for which the usual one merges too much.
MAX_COARSE_GROUPS = 12
FINE_MERGE_EXPONENT = 1.2
MAX_FINE_CLUSTERS = 100
ROWS_PER_FINE_CLUSTER = 5
MAX_SAMPLE_ROWS = 10_000


class _MergeLevel(NamedTuple):
    labels: IntArray
    # With GROUP_COUNT_EXPONENT.
    objective: float


# The levels of a merge hierarchy, by group count.
Hierarchy = dict[int, _MergeLevel]


@dataclass(frozen=True)
class PartitionLimits:
    restarts: int
    # These two apply only when the group count is chosen automatically.
    min_rows: int
    max_groups: int


def split_vectors(
    vectors: Vectors, group_count: int | None, limits: PartitionLimits, initial_seeds: Vectors | None = None
) -> IntArray:
    """Return a group label for each row of `vectors`.

    There are `group_count` groups if enough rows differ; if it is None, the best count within `limits`.
    A row's norm, at most 1, is its weight.
    The first restart is seeded with `initial_seeds`, and the others with deterministically sampled rows.
    """
    rng = np.random.default_rng(0)
    sample = vectors[np.sort(rng.permutation(len(vectors))[:MAX_SAMPLE_ROWS])]
    fine_count = max(min(MAX_FINE_CLUSTERS, len(sample) // ROWS_PER_FINE_CLUSTER), 3 * (group_count or 4))
    # Seeds are chosen by row index. Coordinates would not do: the sign of an SVD component is arbitrary.
    distinct_rows = sorted({row.tobytes(): index for index, row in enumerate(sample)}.values())
    seed_sets = [
        normalize_rows(sample[rng.permutation(distinct_rows)[:fine_count]]) for _ in range(limits.restarts)
    ]
    if initial_seeds is not None:
        seed_sets[0] = np.vstack([initial_seeds, seed_sets[0]])[:fine_count]
    max_groups = group_count or limits.max_groups
    exponent = FINE_MERGE_EXPONENT if (group_count or 0) > MAX_COARSE_GROUPS else MERGE_EXPONENT
    hierarchies = [
        dict(
            _iter_merge_levels(sample, cluster_from_seeds(sample, seeds, iterations=6), max_groups, exponent)
        )
        for seeds in seed_sets
    ]
    target_count = group_count or _choose_group_count(hierarchies)
    candidates = [
        run_kmeans(sample, hierarchy[min(target_count, max(hierarchy))].labels, max_iterations=15)
        for hierarchy in hierarchies
    ]
    labels = max(candidates, key=lambda each: (each.max(), _compute_objective(sample, each, exponent)))
    sums = build_membership_matrix(labels) @ sample
    if group_count is None:
        sizes = np.bincount(labels)
        sums = sums[sizes >= min(limits.min_rows, sizes.max())]
    elif len(sample) == len(vectors):
        return labels
    return compact_labels(assign_nearest_centroid(vectors, normalize_rows(sums)))


def _compute_objective(vectors: Vectors, labels: IntArray, exponent: float) -> float:
    sums = (build_membership_matrix(labels) @ vectors).astype(np.float64)
    return float((np.linalg.norm(sums, axis=1) ** exponent).sum())


def _choose_group_count(hierarchies: list[Hierarchy]) -> int:
    """Return the group count that maximizes the objective, summed over `hierarchies`."""

    def sum_objectives(count: int) -> float:
        return sum(levels[count].objective for levels in hierarchies)

    return max(range(1, min(map(max, hierarchies)) + 1), key=sum_objectives)


def _iter_merge_levels(
    vectors: Vectors, labels: IntArray, max_groups: int, exponent: float
) -> Iterator[tuple[int, _MergeLevel]]:
    """Merge the cheapest pair repeatedly, yielding (group count, level) from `max_groups` down to 1."""
    sums = (build_membership_matrix(labels) @ vectors).astype(np.float64)
    gram = sums @ sums.T
    groups = np.arange(len(sums))
    costs = _compute_merge_costs(gram, np.arange(len(sums)), exponent)
    np.fill_diagonal(costs, np.inf)
    for group_count in range(len(sums), 0, -1):
        if group_count <= max_groups:
            squared_norms = np.diag(gram)[np.unique(groups)]
            yield (
                group_count,
                _MergeLevel(groups[labels], (squared_norms ** (GROUP_COUNT_EXPONENT / 2)).sum()),
            )
        target, source = np.unravel_index(costs.argmin(), costs.shape)
        groups[groups == source] = target
        gram[target] += gram[source]
        gram[:, target] += gram[:, source]
        costs[source] = costs[:, source] = np.inf
        is_active = np.isfinite(costs[target])
        new_costs = _compute_merge_costs(gram, np.array([target]), exponent)[0]
        costs[target] = costs[:, target] = np.where(is_active, new_costs, np.inf)


def _compute_merge_costs(gram: FloatArray, rows: IntArray, exponent: float) -> FloatArray:
    """Return the cost of merging each of `rows` with each cluster, from the `gram` matrix of their sums."""
    squared_norms = np.diag(gram).clip(0)
    separate = squared_norms ** (exponent / 2)
    merged = (squared_norms[rows, None] + squared_norms + 2 * gram[rows]).clip(0) ** (exponent / 2)
    return separate[rows, None] + separate - merged
