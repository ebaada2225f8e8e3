"""The `paper` clustering preset: the FIHC tree, with each cluster named by the terms of its itemset."""

from collections.abc import Sequence

import numpy as np

from clustering.algorithms.fihc.clusters import build_disjoint_clusters, find_frequent_terms
from clustering.algorithms.fihc.tree import ClusterNode, build_fihc_tree
from clustering.algorithms.labeling.keywords import MAX_KEYWORDS
from clustering.algorithms.labeling.labels import to_sentence_case
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.topics.tree import Subtree
from clustering.algorithms.types import ClusteringParams, TopicNode


def build_paper_topics(corpus: Corpus, params: ClusteringParams) -> list[Subtree]:
    terms = find_frequent_terms(corpus.counts, params.global_support, params.cluster_support)
    words = [corpus.words[column] for column in terms.columns]
    roots = build_fihc_tree(build_disjoint_clusters(terms), params.topics)
    return _build_subtrees(roots, words, parent_label=())


def _build_subtrees(
    clusters: list[ClusterNode], words: list[str], parent_label: Sequence[int]
) -> list[Subtree]:
    subtrees = []
    for cluster in sorted(clusters, key=ClusterNode.count_subtree_pages, reverse=True):
        # The terms that distinguish the cluster from its parent come first.
        label = sorted(cluster.label, key=lambda term: term in parent_label)
        scores = cluster.weights * cluster.term_scores
        top_terms = np.argsort(-scores, kind="stable")[:MAX_KEYWORDS]
        node = TopicNode(
            name=to_sentence_case(", ".join(words[term] for term in label)),
            keywords=tuple(words[term] for term in top_terms if scores[term] > 0),
        )
        children = _build_subtrees(cluster.children, words, label)
        subtrees.append(Subtree(node, np.array(cluster.get_subtree_pages()), children))
    return subtrees
