"""Assigns a page to a subtopic within its top-level topic."""

from collections import Counter, defaultdict

import numpy as np

from clustering.algorithms.refinement.feedback_scores import FeedbackScores
from clustering.algorithms.refinement.reliability import FeedbackReliability
from clustering.algorithms.refinement.tree import get_root_topics, is_ancestor_or_self
from clustering.algorithms.types import BoolArray, Clustering, IntArray

# Log-likelihood ratios.
MAX_REJECTED_EVIDENCE = -2.0
MIN_RELEVANT_EVIDENCE = 2.0
# A page fits its top-level topic if this ratio of its neighbors is in other branches of that topic.
MIN_SIBLING_NEIGHBOR_RATIO = 0.4


def find_rejected_subtopics(
    clustering: Clustering,
    scores: FeedbackScores,
    reliability: FeedbackReliability,
    neighbor_origins: IntArray,
) -> tuple[dict[int, set[int]], BoolArray]:
    """Find the pages that are rejected under a subtopic although they fit its top-level topic.

    `neighbor_origins` holds the original topics of each page's neighbors. Return the rejected subtopics by
    page, and a mask of the rows of `scores` that must not count against the top-level topic.
    """
    topic_count = len(clustering.topics)
    pairs, first_rows, pair_indexes = np.unique(
        scores.page * topic_count + scores.topic, return_index=True, return_inverse=True
    )
    score_sums, weights = scores.sum_by_group(pair_indexes)
    evidence = reliability.compute_evidence(score_sums, weights)
    pages, topics = np.divmod(pairs, topic_count)
    roots = get_root_topics(clustering, scores.topic)[first_rows]
    origins = neighbor_origins[pages]
    is_in_root = is_ancestor_or_self(clustering, roots[:, None], origins)
    sibling_counts = (is_in_root & ~is_ancestor_or_self(clustering, topics[:, None], origins)).sum(axis=1)
    root_pairs = pages * topic_count + roots
    is_relevant_in_root = np.isin(root_pairs, root_pairs[evidence >= MIN_RELEVANT_EVIDENCE])
    has_sibling_neighbors = sibling_counts >= max(1, MIN_SIBLING_NEIGHBOR_RATIO * origins.shape[1])
    is_subtopic_only = (topics != roots) & (evidence < 0) & (is_relevant_in_root | has_sibling_neighbors)
    rejected = defaultdict(set)
    for index in np.flatnonzero(is_subtopic_only & (evidence <= MAX_REJECTED_EVIDENCE) & (weights > 1)):
        rejected[int(pages[index])].add(int(topics[index]))
    return dict(rejected), is_subtopic_only[pair_indexes]


def choose_subtopic(clustering: Clustering, root: int, neighbor_topics: IntArray, excluded: set[int]) -> int:
    """Descend from `root` by a plurality vote of `neighbor_topics` at each level, skipping `excluded`."""
    paths = [clustering.get_lineage(topic)[::-1] for topic in neighbor_topics.tolist() if topic >= 0]
    topic, depth = root, 0
    while True:
        paths = [path for path in paths if path[depth] == topic and len(path) > depth + 1]
        depth += 1
        votes = Counter(path[depth] for path in paths if path[depth] not in excluded)
        if not votes:
            return topic
        topic = votes.most_common(1)[0][0]
