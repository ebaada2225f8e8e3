"""Invariants that every clustering preset must hold for every input."""

import json
import random
from dataclasses import replace
from functools import cache

import pytest

from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.topics.nearest_centroid import assign_topics, build_topic_profiles
from clustering.algorithms.topics.presets import cluster_corpus
from clustering.algorithms.types import UNSORTED, ClusteringParams, Document
from tests.clustering.synthetic_pages import generate_pages, make_pages

pytestmark = pytest.mark.filterwarnings("error")

PAGES = generate_pages({"astronomy": 30, "baking": 15, "sailing": 8})[0]
PARAM_SETS = [
    ClusteringParams(),
    ClusteringParams(topics=1),
    ClusteringParams(topics=4),
    ClusteringParams(preset="paper"),
    ClusteringParams(preset="paper", topics=2, global_support=0.2),
    ClusteringParams(names=("Baking", "Astronomy")),
    ClusteringParams(preset="paper", names=("Baking", "Astronomy")),
]
INPUTS = {
    "none": [],
    "one": PAGES[:1],
    "three": PAGES[:2] + PAGES[30:31],
    "blank": make_pages("", " \n", "the and of", "42 ?!"),
    "some blank": PAGES + make_pages("", "\0"),
    "identical": make_pages(*[PAGES[0].text] * 40),
    "repeated": [replace(page, url=f"{page.url}/{copy}") for page in PAGES[::17] for copy in range(21)],
    "one title": [replace(page, title="Untitled") for page in PAGES],
    "nothing shared": make_pages("baking", *(f"word{number}" for number in range(15))),
    "ordinary": PAGES,
}
parametrize_params = pytest.mark.parametrize("params", PARAM_SETS)
parametrize_inputs = pytest.mark.parametrize("name", INPUTS)


@cache
def cluster_input(name, params):
    corpus = build_corpus(INPUTS[name])
    return INPUTS[name], corpus, cluster_corpus(corpus, params)


@parametrize_params
@parametrize_inputs
def test_the_result_is_a_tree_with_distinct_names(name, params):
    pages, _, clustering = cluster_input(name, params)
    assert len(clustering.assignment) == len(pages)
    assert all(UNSORTED <= topic < len(clustering.topics) for topic in clustering.assignment)
    assert all(node.parent is None or node.parent < topic for topic, node in enumerate(clustering.topics))
    assert all(node.name.strip() for node in clustering.topics)
    assert len({(node.parent, node.name.casefold()) for node in clustering.topics}) == len(clustering.topics)
    top_level_names = [node.name for node in clustering.topics if node.parent is None]
    if params.names:
        assert top_level_names == list(params.names)
    else:
        assert len(top_level_names) <= (params.topics or len(pages))
        used = {
            ancestor
            for topic in clustering.assignment
            if topic >= 0
            for ancestor in clustering.get_lineage(topic)
        }
        assert used == set(range(len(clustering.topics)))


@parametrize_params
@parametrize_inputs
def test_the_result_is_independent_of_page_order(name, params):
    pages, _, expected = cluster_input(name, params)
    order = random.Random(1).sample(range(len(pages)), len(pages))
    shuffled = cluster_corpus(build_corpus(pages[index] for index in order), params)
    assert shuffled.topics == expected.topics
    assert shuffled.assignment.tolist() == expected.assignment[order].tolist()


@parametrize_params
@pytest.mark.parametrize("name", ["identical", "repeated"])
def test_duplicates_share_a_topic(name, params):
    pages, _, clustering = cluster_input(name, params)
    assert len({(p.text, t) for p, t in zip(pages, clustering.assignment, strict=True)}) == len(
        {p.text for p in pages}
    )


@parametrize_params
def test_blank_pages_are_unsorted(params):
    assert cluster_input("blank", params)[2].assignment.tolist() == [UNSORTED] * 4
    assert cluster_input("some blank", params)[2].assignment[-2:].tolist() == [UNSORTED] * 2


@parametrize_params
@parametrize_inputs
def test_profiles_are_json_serializable_and_usable(name, params):
    _, corpus, clustering = cluster_input(name, params)
    stored = json.loads(json.dumps(build_topic_profiles(corpus, clustering), allow_nan=False))
    parents = [node.parent for node in clustering.topics]
    assert assign_topics([Document("u", "", "")], stored, parents, corpus.language).tolist() == [UNSORTED]


@pytest.mark.parametrize(
    ("params", "message"),
    [
        (ClusteringParams(preset="best"), "no preset “best”"),
        (ClusteringParams(topics=0), "between 1 and 200"),
        (ClusteringParams(topics=201), "between 1 and 200, got 201"),
        (ClusteringParams(global_support=5), "global_support must be .* at most 1, got 5"),
        (ClusteringParams(cluster_support=0), "cluster_support must be greater than 0 .* got 0"),
        (ClusteringParams(names=("Baking", " ")), "cannot be blank"),
        (ClusteringParams(names=("Baking", "baking ")), "“baking” is given twice"),
        (ClusteringParams(names=("Opera", "Chess")), "No page mentions Opera or Chess"),
    ],
)
def test_invalid_params_raise_a_descriptive_error(params, message):
    with pytest.raises(ValueError, match=message):
        cluster_corpus(build_corpus(PAGES), params)
