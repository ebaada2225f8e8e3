"""Matches the topics of a new clustering to their predecessors in an old one."""

from collections.abc import Collection

import numpy as np

from clustering.algorithms.types import Clustering

# The minimum Jaccard index of two topics' pages.
MIN_OVERLAP = 0.3
# The ratio of a new topic's pages that a preferred old topic must supply to match with less overlap.
MIN_PRECISION = 0.5


def match_topics(
    old: Clustering,
    new: Clustering,
    preferred: Collection[int] = (),
    excluded_old: Collection[int] = (),
    excluded_new: Collection[int] = (),
) -> dict[int, int]:
    """Map topics of `new` one-to-one to topics of `old`, greedily by the Jaccard index of their subtrees.

    Only pages that have a topic in both clusterings count, so added and filtered pages do not affect a match.
    The old topics in `preferred` are matched first, and also match their largest part if they were split.
    Topics in `excluded_old` and `excluded_new` are never matched.
    """
    is_assigned = (old.assignment >= 0) & (new.assignment >= 0)
    contingency = np.zeros((len(new.topics), len(old.topics)))
    np.add.at(contingency, (new.assignment[is_assigned], old.assignment[is_assigned]), 1)
    new_sizes = _sum_over_subtrees(contingency.sum(axis=1), new)
    old_sizes = _sum_over_subtrees(contingency.sum(axis=0), old)
    intersections = _sum_over_subtrees(_sum_over_subtrees(contingency, new).T, old).T
    jaccard = intersections / np.maximum(new_sizes[:, None] + old_sizes - intersections, 1)
    is_part = intersections >= np.maximum(MIN_PRECISION * new_sizes[:, None], 1)
    is_preferred = np.isin(np.arange(len(old.topics)), list(preferred))
    is_eligible = (jaccard >= MIN_OVERLAP) | (is_part & is_preferred)
    is_eligible[list(excluded_new)] = is_eligible[:, list(excluded_old)] = False
    pairs = np.argwhere(is_eligible).tolist()
    matches: dict[int, int] = {}
    for new_topic, old_topic in sorted(pairs, key=lambda pair: (pair[1] not in preferred, -jaccard[*pair])):
        if new_topic not in matches and old_topic not in matches.values():
            matches[new_topic] = old_topic
    return matches


def _sum_over_subtrees(rows: np.ndarray, clustering: Clustering) -> np.ndarray:
    """Return each topic's row of `rows` plus the rows of all its descendants."""
    totals = rows.copy()
    for topic in reversed(range(len(clustering.topics))):
        if (parent := clustering.topics[topic].parent) is not None:
            totals[parent] += totals[topic]
    return totals
