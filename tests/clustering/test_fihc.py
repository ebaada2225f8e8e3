"""FIHC on eight pages, with each step computed explicitly.

Each frequent term is in three pages, so its weight is tf · (log₂8 − log₂4) = tf, and its global
support is 3/8.
"""

import math
import random
from itertools import combinations

import numpy as np
import pytest

from clustering.algorithms.fihc.clusters import build_disjoint_clusters, find_frequent_terms
from clustering.algorithms.fihc.itemsets import find_frequent_itemsets
from clustering.algorithms.fihc.tree import build_fihc_tree, build_tree, compute_similarities, prune_children
from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.topics.presets import cluster_corpus
from clustering.algorithms.types import UNSORTED, ClusteringParams
from tests.clustering.synthetic_pages import get_top_level_names, make_pages

APPLE, BERRY, CAR, DIESEL = range(4)
CORPUS = build_corpus(
    make_pages(
        "apples apples berries",
        "apples berries berries",
        "apples apples apples",
        "cars cars diesel",
        "cars diesel diesel",
        "cars cars cars",
        "berries diesel diesel diesel",
        "zebra",
    )
)


@pytest.fixture
def terms():
    return find_frequent_terms(CORPUS.counts, global_support=0.25, cluster_support=0.5)


@pytest.fixture
def clusters(terms):
    return build_disjoint_clusters(terms)


def to_nested_dict(nodes):
    return {node.label: (sorted(node.pages), to_nested_dict(node.children)) for node in nodes}


def test_frequent_terms_are_kept_and_weighted(terms):
    assert [CORPUS.words[column] for column in terms.columns] == ["apples", "berries", "cars", "diesel"]
    assert terms.global_support.tolist() == [3 / 8] * 4
    assert terms.weights[[0, 6, 7]].tolist() == [[2, 1, 0, 0], [0, 1, 0, 3], [0, 0, 0, 0]]


def test_a_weight_is_rounded_up():
    counts = build_corpus(make_pages("cars cars cars", "cars", *["zebra"] * 6)).counts
    # 3 · (log₂8 − log₂3) = 4.25
    assert find_frequent_terms(counts, 0.25, 0.5).weights[0, 0] == 5


def test_each_frequent_itemset_labels_a_cluster(clusters):
    assert set(clusters.labels) == {(APPLE,), (BERRY,), (CAR,), (DIESEL,), (APPLE, BERRY), (CAR, DIESEL)}


def test_a_term_scores_its_cluster_support_or_minus_its_global_support(terms):
    with_berries = terms.is_present[[0, 1, 6]]
    term_scores = terms.compute_term_scores(with_berries.sum(axis=0), 3)
    assert term_scores == pytest.approx([2 / 3, 1, -3 / 8, -3 / 8])
    assert terms.weights[6] @ term_scores == pytest.approx(1 - 3 * 3 / 8)


def test_a_page_is_assigned_to_its_best_cluster(clusters):
    # Page 0 scores 2⅔ in {apple}, 2⅓ in {berry} and 3 in {apple, berry}.
    # Page 6 scores −⅛ in {berry} and 2⅝ in {diesel}.
    labels = [clusters.labels[cluster] for cluster in clusters.assignment[:7]]
    assert labels == [
        (APPLE, BERRY),
        (APPLE, BERRY),
        (APPLE,),
        (CAR, DIESEL),
        (CAR, DIESEL),
        (CAR,),
        (DIESEL,),
    ]
    assert clusters.assignment[7] == UNSORTED


def test_a_cluster_is_attached_to_its_best_parent_and_empty_leaves_are_dropped(clusters):
    # {apple, berry} sums to (3, 3, 0, 0): it scores 5 in {apple}, and 1⅞ in the now empty {berry}.
    assert to_nested_dict(build_tree(clusters)) == {
        (APPLE,): ([2], {(APPLE, BERRY): ([0, 1], {})}),
        (CAR,): ([5], {(CAR, DIESEL): ([3, 4], {})}),
        (DIESEL,): ([6], {}),
    }


def test_a_child_similar_to_its_parent_is_pruned(clusters):
    apple = build_tree(clusters)[0]
    assert compute_similarities([apple], apple.children)[0, 0] == pytest.approx(math.sqrt(5 / 6 * 1))
    prune_children(apple)
    assert to_nested_dict([apple]) == {(APPLE,): ([0, 1, 2], {})}


def test_similarity_is_negative_if_either_score_is(clusters):
    apple, car, diesel = build_tree(clusters)
    # In {diesel}, both others score (3 − 6 · ⅜) / 9.
    # It scores (2 − ⅜) / 4 in {car}, (⅔ − 9/8) / 4 in {apple}.
    expected = [math.sqrt(1 / 12 * 13 / 32), -math.sqrt(1 / 12 * 11 / 96)]
    assert compute_similarities([diesel], [car, apple])[0] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("topics", "expected"),
    [
        (3, {(APPLE,): [0, 1, 2], (CAR,): [3, 4, 5], (DIESEL,): [6]}),
        (None, {(APPLE,): [0, 1, 2], (CAR,): [3, 4, 5, 6]}),
        (1, {(CAR,): [0, 1, 2, 3, 4, 5, 6]}),
    ],
)
def test_similar_siblings_are_merged_before_the_smallest(clusters, topics, expected):
    assert {node.label: sorted(node.pages) for node in build_fihc_tree(clusters, topics)} == expected


def test_the_preset_names_clusters_with_words_not_stems():
    clustering = cluster_corpus(
        CORPUS, ClusteringParams(preset="paper", global_support=0.25, cluster_support=0.5)
    )
    assert get_top_level_names(clustering) == ["Apples"] * 3 + ["Cars"] * 4 + [None]


@pytest.mark.parametrize("seed", range(10))
def test_apriori_matches_brute_force(seed):
    rng = random.Random(seed)
    is_present = np.array([[rng.random() < 0.6 for _ in range(7)] for _ in range(30)])
    sets = [terms for size in range(1, 8) for terms in combinations(range(7), size)]
    assert find_frequent_itemsets(is_present, 5) == [
        terms for terms in sets if is_present[:, terms].all(axis=1).sum() >= 5
    ]


def test_mining_is_bounded_when_pages_share_many_terms():
    itemsets = find_frequent_itemsets(np.ones((20, 40), dtype=bool), 2, max_itemsets=1000)
    assert len(itemsets) == 1000
    assert all(subset in set(itemsets) for subset in combinations(itemsets[-1], len(itemsets[-1]) - 1))
