"""FIHC's cluster tree: construction, child pruning and sibling merging."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np

from clustering.algorithms.fihc.clusters import Clusters
from clustering.algorithms.fihc.itemsets import Itemset, iter_subsets
from clustering.algorithms.types import FloatArray

# A child that is more similar to its parent than this is pruned.
MAX_CHILD_SIMILARITY = 0.2


@dataclass(eq=False)
class ClusterNode:
    """A cluster and its subtree."""

    label: Itemset
    # Excludes the pages of descendants.
    pages: list[int]
    # The term weights, summed over the pages of the subtree.
    weights: FloatArray
    # As in the reference implementation, merges do not update these: a cluster that grew would otherwise
    # lose its frequent terms and absorb every other cluster.
    term_scores: FloatArray
    children: list["ClusterNode"] = field(default_factory=list)

    def get_subtree_pages(self) -> list[int]:
        return [page for node in self.iter_subtree() for page in node.pages]

    def count_subtree_pages(self) -> int:
        return sum(len(node.pages) for node in self.iter_subtree())

    def iter_subtree(self) -> Iterator["ClusterNode"]:
        """Yield this node and its descendants in pre-order."""
        yield self
        for child in self.children:
            yield from child.iter_subtree()


def build_fihc_tree(clusters: Clusters, max_topics: int | None) -> list[ClusterNode]:
    """Return the top-level nodes: at most `max_topics`, or if None, all that remain dissimilar."""
    roots = build_tree(clusters)
    for root in roots:
        prune_children(root)
    return merge_siblings(roots, max_topics)


def build_tree(clusters: Clusters) -> list[ClusterNode]:
    """Attach each non-empty cluster, bottom-up, to the best cluster whose label is one term shorter."""
    terms = clusters.terms
    pages: dict[Itemset, list[int]] = defaultdict(list)
    for page in np.flatnonzero(clusters.assignment >= 0).tolist():
        pages[clusters.labels[clusters.assignment[page]]].append(page)
    parent_scores = _compute_parent_term_scores(clusters, pages)
    children: dict[Itemset, list[ClusterNode]] = defaultdict(list)
    for label in sorted(clusters.labels, key=len, reverse=True):
        subtree_pages = pages[label] + [
            page for child in children[label] for page in child.get_subtree_pages()
        ]
        if subtree_pages:
            weights = terms.weights[subtree_pages].sum(axis=0, dtype=np.float64)
            scores = terms.compute_term_scores(
                terms.is_present[subtree_pages].sum(axis=0), len(subtree_pages)
            )
            parent = max(iter_subsets(label), key=lambda key: parent_scores[key] @ weights if key else 0)
            children[parent].append(ClusterNode(label, pages[label], weights, scores, children[label]))
    return children[()]


def compute_similarities(first: list[ClusterNode], second: list[ClusterNode]) -> FloatArray:
    """Return the inter-cluster similarity of each node of `first` (rows) with each of `second` (columns).

    It is the geometric mean of the two directed scores, negated if either is negative.
    """
    forward, backward = _score_subtrees(first, second), _score_subtrees(second, first).T
    return np.sqrt(np.abs(forward * backward)) * np.where((forward < 0) | (backward < 0), -1, 1)


def prune_children(parent: ClusterNode) -> None:
    """Merge, bottom-up, each child that is similar to its parent into that parent."""
    children, parent.children = parent.children, []
    for child in children:
        prune_children(child)
        if compute_similarities([parent], [child])[0, 0] > MAX_CHILD_SIMILARITY:
            parent.pages += child.pages
            parent.children += child.children
        else:
            parent.children.append(child)


def merge_siblings(siblings: list[ClusterNode], max_topics: int | None) -> list[ClusterNode]:
    """Merge the most similar pair while its similarity is positive, then the smallest node.

    Both stages stop when `max_topics` nodes remain. If `max_topics` is None, the second is skipped.
    """
    nodes = list(siblings)
    if not nodes:
        return nodes
    similarities = compute_similarities(nodes, nodes)
    np.fill_diagonal(similarities, -np.inf)
    while len(nodes) > (max_topics or 1) and similarities.max() > 0:
        pair = map(int, np.unravel_index(similarities.argmax(), similarities.shape))
        target, source = sorted(pair, key=lambda index: -nodes[index].count_subtree_pages())
        _merge_nodes(nodes[target], nodes[source])
        similarities[target] = similarities[:, target] = compute_similarities([nodes[target]], nodes)[0]
        similarities[target, target] = -np.inf
        similarities = np.delete(np.delete(similarities, source, axis=0), source, axis=1)
        del nodes[source]
    while max_topics and len(nodes) > max_topics:
        nodes.sort(key=ClusterNode.count_subtree_pages, reverse=True)
        smallest = nodes.pop()
        _merge_nodes(nodes[_score_subtrees(nodes, [smallest]).argmax()], smallest)
    return nodes


def _compute_parent_term_scores(
    clusters: Clusters, pages_by_label: dict[Itemset, list[int]]
) -> dict[Itemset, FloatArray]:
    """Return each cluster's term scores over its own pages and those of clusters with a superset label.

    Supersets stand in for descendants before the tree exists. As in the reference implementation, only
    supersets that start with the same term count.
    """
    terms = clusters.terms
    frequencies = {label: np.zeros(len(terms.columns)) for label in clusters.labels}
    sizes = dict.fromkeys(clusters.labels, 0)
    for (first, *rest), pages in pages_by_label.items():
        own_frequencies = terms.is_present[pages].sum(axis=0)
        for length in range(len(rest) + 1):
            for suffix in combinations(rest, length):
                frequencies[first, *suffix] += own_frequencies
                sizes[first, *suffix] += len(pages)
    scores = {label: terms.compute_term_scores(frequencies[label], sizes[label]) for label in clusters.labels}
    for label, row in scores.items():
        row[list(label)] = 1
    return scores


def _score_subtrees(targets: list[ClusterNode], sources: list[ClusterNode]) -> FloatArray:
    """Return the (targets, sources) scores of each source's `weights` in each target, per unit of weight."""
    weights = np.array([source.weights for source in sources])
    term_scores = np.array([target.term_scores for target in targets])
    return term_scores @ weights.T / np.maximum(weights.sum(axis=1), 1)


def _merge_nodes(target: ClusterNode, source: ClusterNode) -> None:
    target.pages += source.pages
    target.children += source.children
    target.weights = target.weights + source.weights
