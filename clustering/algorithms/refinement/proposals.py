"""Proposes new topics by average-linkage clustering of the irrelevant and unsorted pages."""

import numpy as np
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.spatial.distance import squareform

from clustering.algorithms.labeling.labels import generate_labels
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.types import BoolArray, Clustering, IntArray, TopicProposal
from clustering.algorithms.vectors.lsa import VectorSpace, get_vector_space

MAX_CANDIDATE_PAGES = 3000
MAX_PROPOSALS = 10
MIN_GROUP_PAGES = 3
# A group's minimum mean cosine, on a scale from the corpus's mean cosine (0) to identical pages (1).
MIN_COHESION = 0.03
# The ratio of the pages' nearest neighbors that must be inside their group.
MIN_INTERNAL_NEIGHBOR_RATIO = 0.6


def propose_topics(corpus: Corpus, clustering: Clustering, is_locked: BoolArray) -> tuple[TopicProposal, ...]:
    """Return labeled groups of the unlocked pages that have no topic in `clustering`, largest first."""
    # A larger corpus has more pages that are similar by chance.
    min_pages = max(MIN_GROUP_PAGES, round(len(corpus) ** 0.25))
    pages = np.flatnonzero((clustering.assignment < 0) & ~is_locked)
    if len(pages) < min_pages:
        return ()
    space = get_vector_space(corpus)
    pages = pages[~space.is_blank[pages]]
    # Irrelevant pages take precedence over unsorted ones, because they have feedback.
    pages = pages[np.lexsort((corpus.url_ranks[pages], clustering.assignment[pages]))][:MAX_CANDIDATE_PAGES]
    groups = [
        group
        for group in _cluster_pages(space, pages)
        if len(group) >= min_pages and _is_isolated(space, group)
    ]
    groups = sorted(groups, key=len, reverse=True)[:MAX_PROPOSALS]
    if not groups:
        return ()
    nodes = generate_labels(corpus, groups, [node.name for node in clustering.topics])
    return tuple(
        TopicProposal(node, tuple(sorted(group.tolist()))) for node, group in zip(nodes, groups, strict=True)
    )


def _cluster_pages(space: VectorSpace, pages: IntArray) -> list[IntArray]:
    if len(pages) < 2:
        return []
    rows = space.tfidf[pages]
    distances = (1 - squareform((rows @ rows.T).toarray(), checks=False)).clip(0)
    mean_cosine = float(((space.column_sums / len(space.is_blank)) ** 2).sum())
    labels = fcluster(linkage(distances, "average"), (1 - mean_cosine) * (1 - MIN_COHESION), "distance")
    return [pages[labels == label] for label in np.unique(labels)]


def _is_isolated(space: VectorSpace, group: IntArray) -> bool:
    """Return True if most nearest neighbors of `group` are inside it; otherwise an existing topic fits it."""
    is_internal = np.isin(space.neighbors[group, : MIN_GROUP_PAGES - 1], group)
    return bool(is_internal.mean() > MIN_INTERNAL_NEIGHBOR_RATIO)
