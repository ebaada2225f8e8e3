import numpy as np

from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.topics.nearest_centroid import assign_topics, build_topic_profiles
from clustering.algorithms.types import UNSORTED, Clustering, TopicNode
from tests.clustering.synthetic_pages import generate_pages, make_pages

TREE = (
    TopicNode("Baking"),
    TopicNode("Sport"),
    TopicNode("Empty"),
    TopicNode("Football", parent=1),
    TopicNode("Sailing", parent=1),
)


def assign_pages(pages):
    corpus = build_corpus(generate_pages({"baking": 10, "football": 10, "sailing": 10})[0])
    profiles = build_topic_profiles(corpus, Clustering(TREE, np.repeat([0, 3, 4], 10)))
    return assign_topics(iter(pages), profiles, [node.parent for node in TREE], corpus.language).tolist()


def test_new_pages_are_assigned_to_the_deepest_matching_topic():
    assert (
        assign_pages(generate_pages({"sailing": 5, "baking": 5, "football": 5}, seed=1)[0])
        == [4] * 5 + [0] * 5 + [3] * 5
    )


def test_inflected_forms_match():
    assert assign_pages(make_pages("Yachts anchored in harbours")) == [4]


def test_an_unrelated_page_is_unsorted():
    assert assign_pages(make_pages("A violin sonata in three movements", "")) == [UNSORTED, UNSORTED]
