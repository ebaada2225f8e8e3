"""The `adaptive` clustering preset: FIHC's fine-grained clusters, merged in the LSA space."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from clustering.algorithms.fihc.clusters import build_disjoint_clusters, find_frequent_terms
from clustering.algorithms.labeling.labels import Labeler, PageGroup
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.text.series import is_series
from clustering.algorithms.topics.curation import (
    MAX_TOP_LEVEL_TOPICS,
    Splitter,
    curate_subtopics,
    curate_top_level,
)
from clustering.algorithms.topics.naive_bayes import refine_labels
from clustering.algorithms.topics.partition import (
    MAX_FINE_CLUSTERS,
    MAX_SAMPLE_ROWS,
    PartitionLimits,
    split_vectors,
)
from clustering.algorithms.topics.tree import Subtree, group_by_label
from clustering.algorithms.types import ClusteringParams, IntArray, TopicNode
from clustering.algorithms.vectors.kmeans import (
    Vectors,
    build_membership_matrix,
    center_rows,
    compact_labels,
    normalize_rows,
    scale_rows,
)
from clustering.algorithms.vectors.lsa import build_neighbor_graph, get_vector_space

TOPIC_LIMITS = PartitionLimits(restarts=6, min_rows=5, max_groups=MAX_TOP_LEVEL_TOPICS)
SUBTOPIC_LIMITS = PartitionLimits(restarts=2, min_rows=4, max_groups=10)
MAX_SEED_ITEMSETS = 600
# A page has full weight from this quantile of the pages' numbers of distinct terms.
FULL_WEIGHT_QUANTILE = 0.75
MIN_PAGE_WEIGHT = 0.1
# Series that make up this ratio of the pages mask the differences between the other pages.
MIN_SERIES_RATIO = 0.15
# By depth: the page count at which a topic is split into subtopics.
MIN_PAGES_TO_SPLIT = (20, 300, 3000)


def build_adaptive_topics(corpus: Corpus, params: ClusteringParams) -> list[Subtree]:
    clusters = _cluster_top_level(corpus, params)
    if not clusters:
        return []
    labeler, split_pages = Labeler(corpus, np.concatenate(clusters)), _make_splitter(corpus)
    groups = list(map(PageGroup, clusters))
    if params.topics is None:
        groups = curate_top_level(corpus, clusters, labeler, split_pages)
    return _build_subtrees(
        corpus, labeler.label_groups(groups), [group.pages for group in groups], split_pages
    )


def add_subtopics(corpus: Corpus, nodes: Sequence[TopicNode], groups: Sequence[IntArray]) -> list[Subtree]:
    """Return a subtree for each of `nodes`, whose pages are in `groups`."""
    return _build_subtrees(corpus, nodes, groups, _make_splitter(corpus))


def _cluster_top_level(corpus: Corpus, params: ClusteringParams) -> list[IntArray]:
    """Return the pages of each top-level topic. Blank pages are omitted."""
    space = get_vector_space(corpus)
    pages = np.flatnonzero(~space.is_blank)
    if not len(pages):
        return []
    stride = -(-len(pages) // MAX_SAMPLE_ROWS)
    seeds = _compute_fihc_seeds(corpus, pages[::stride], params)
    # In a tiny corpus, one or two pages are enough for a topic.
    limits = replace(TOPIC_LIMITS, min_rows=min(TOPIC_LIMITS.min_rows, 1 + len(pages) // 20))
    labels = split_vectors(_weigh_by_length(corpus, pages), params.topics, limits, seeds)
    if params.topics is None:
        labels = _cluster_outside_series(corpus, pages, labels, limits)
    labels = refine_labels(space.tfidf[pages], build_neighbor_graph(space, pages), labels, limits.min_rows)
    return group_by_label(pages, labels)


def _weigh_by_length(corpus: Corpus, pages: IntArray) -> Vectors:
    """Return the smoothed vectors of `pages`, scaled down for those with few distinct terms.

    Short pages from one template are very similar, and would otherwise get a topic for each template.
    """
    term_counts = np.diff(corpus.counts.indptr)[pages]
    weights = (term_counts / np.quantile(term_counts, FULL_WEIGHT_QUANTILE)).clip(MIN_PAGE_WEIGHT, 1)
    return scale_rows(get_vector_space(corpus).smoothed[pages], weights.astype(np.float32)[:, None])


def _cluster_outside_series(
    corpus: Corpus, pages: IntArray, labels: IntArray, limits: PartitionLimits
) -> IntArray:
    """Return `labels` with the pages outside any series re-centered and clustered again.

    Relative to a long series, such as release notes or minutes, all other pages are similar to each other.
    """
    series_labels = [label for label in np.unique(labels) if is_series(corpus, pages[labels == label])]
    is_outside = ~np.isin(labels, series_labels)
    if not MIN_SERIES_RATIO <= 1 - is_outside.mean() < 1:
        return labels
    limits = replace(limits, max_groups=limits.max_groups - len(series_labels))
    vectors = center_rows(get_vector_space(corpus).smoothed[pages[is_outside]])
    labels = labels.copy()
    labels[is_outside] = labels.max() + 1 + split_vectors(vectors, None, limits)
    return compact_labels(labels)


def _build_subtrees(
    corpus: Corpus,
    nodes: Sequence[TopicNode],
    groups: Sequence[IntArray],
    split_pages: Splitter,
    reserved_names: Collection[str] = (),
    depth: int = 0,
) -> list[Subtree]:
    """Split each of `groups` recursively while it is large. No subtopic has a name from a higher level."""
    reserved_names = [*reserved_names, *(node.name for node in nodes)]
    subtrees = []
    for node, pages in zip(nodes, groups, strict=True):
        children = []
        if depth < len(MIN_PAGES_TO_SPLIT) and len(pages) >= MIN_PAGES_TO_SPLIT[depth]:
            labeler = Labeler(corpus, pages, reserved_names, node.name)
            subgroups = curate_subtopics(corpus, pages, labeler, split_pages)
            child_nodes, child_pages = labeler.label_groups(subgroups), [group.pages for group in subgroups]
            children = _build_subtrees(
                corpus, child_nodes, child_pages, split_pages, reserved_names, depth + 1
            )
        subtrees.append(Subtree(node, pages, children))
    return subtrees


def _make_splitter(corpus: Corpus) -> Splitter:
    """Return a memoizing `Splitter`: a topic's parts are needed to name it, and again for its subtopics."""
    space, cache = get_vector_space(corpus), dict[bytes, list[IntArray]]()

    def split_pages(pages: IntArray) -> list[IntArray]:
        if len(pages) >= MIN_PAGES_TO_SPLIT[0] and pages.tobytes() not in cache:
            # The smoothed vectors alone, as at the top level, would blur small subtopics.
            vectors = center_rows(space.vectors[pages] + space.smoothed[pages])
            parts = group_by_label(pages, split_vectors(vectors, None, SUBTOPIC_LIMITS))
            cache[pages.tobytes()] = parts if len(parts) > 1 else []
        return cache.get(pages.tobytes(), [])

    return split_pages


def _compute_fihc_seeds(corpus: Corpus, pages: IntArray, params: ClusteringParams) -> Vectors:
    """Return the centroids of the largest disjoint FIHC clusters of `pages`."""
    terms = find_frequent_terms(corpus.counts[pages], params.global_support, params.cluster_support)
    membership = build_membership_matrix(build_disjoint_clusters(terms, MAX_SEED_ITEMSETS).assignment)
    sizes = membership.sum(axis=1)
    largest = np.argsort(-sizes, kind="stable")[: min(MAX_FINE_CLUSTERS, np.count_nonzero(sizes))]
    return normalize_rows(membership[largest] @ get_vector_space(corpus).smoothed[pages])
