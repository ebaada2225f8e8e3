import numpy as np
import pytest

from clustering.algorithms.topics.matching import match_topics
from clustering.algorithms.types import IRRELEVANT, UNSORTED, Clustering, TopicNode


def make_clustering(assignment, parents=None):
    parents = parents or [None] * (max(assignment, default=-1) + 1)
    return Clustering(
        tuple(TopicNode(str(n), parent) for n, parent in enumerate(parents)), np.array(assignment, dtype=int)
    )


@pytest.mark.parametrize("seed", range(5))
def test_renumbered_topics_match_although_some_pages_moved(seed):
    rng = np.random.default_rng(seed)
    old, order = rng.integers(6, size=300), rng.permutation(6)
    new = np.where(rng.random(300) < 0.2, rng.integers(6, size=300), order[old])
    assert match_topics(make_clustering(old), make_clustering(new)) == {
        order[topic]: topic for topic in range(6)
    }


def test_the_larger_part_of_a_split_topic_matches():
    assert match_topics(make_clustering([0] * 10), make_clustering([0] * 4 + [1] * 6)) == {1: 0}


def test_a_topic_includes_its_subtopics():
    assert match_topics(
        make_clustering([0, 0, 0, 0, 1]), make_clustering([2, 2, 3, 3, 0], [None, None, 1, 1])
    ) == {
        1: 0,
        0: 1,
    }


def test_a_chance_overlap_does_not_match():
    assert match_topics(make_clustering(np.repeat(range(4), 4)), make_clustering(np.tile(range(4), 4))) == {}


def test_added_and_filtered_pages_do_not_affect_a_match():
    assert match_topics(make_clustering([0, 0, IRRELEVANT] + [UNSORTED] * 20), make_clustering([0] * 23)) == {
        0: 0
    }


def test_a_clustering_without_topics_has_no_matches():
    assert (
        match_topics(make_clustering([UNSORTED] * 2), make_clustering([0, 1]))
        == match_topics(make_clustering([]), make_clustering([]))
        == {}
    )
