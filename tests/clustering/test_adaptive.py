import random
import string
from collections import Counter
from dataclasses import replace

import pytest

from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.topics.presets import cluster_corpus
from clustering.algorithms.types import ClusteringParams, Document
from tests.clustering.synthetic_pages import (
    SUBJECTS,
    generate_page,
    generate_pages,
    get_top_level_names,
    is_same_partition,
)

UNEQUAL_SIZES = {"astronomy": 120, "baking": 40, "football": 25, "sailing": 20}


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("topics", [None, 4])
def test_finds_subjects_of_unequal_size(topics, seed):
    pages, subjects = generate_pages(UNEQUAL_SIZES, seed)
    assert is_same_partition(
        subjects, get_top_level_names(cluster_corpus(build_corpus(pages), ClusteringParams(topics=topics)))
    )


@pytest.mark.parametrize("pages_per_subject", [3, 8, 30])
@pytest.mark.parametrize("subject_count", [2, 3, 5])
def test_automatic_topic_count_equals_the_subject_count(subject_count, pages_per_subject):
    pages, subjects = generate_pages(dict.fromkeys(list(SUBJECTS)[:subject_count], pages_per_subject))
    assert is_same_partition(
        subjects, get_top_level_names(cluster_corpus(build_corpus(pages), ClusteringParams()))
    )


@pytest.mark.parametrize("topics", [1, 2, 7, 20])
def test_returns_the_requested_topic_count(topics):
    corpus = build_corpus(generate_pages(UNEQUAL_SIZES)[0])
    assert len(set(get_top_level_names(cluster_corpus(corpus, ClusteringParams(topics=topics))))) == topics


def test_topic_count_above_the_page_count_gives_one_topic_per_page():
    pages = generate_pages({"astronomy": 1, "baking": 1, "sailing": 1})[0]
    assert sorted(cluster_corpus(build_corpus(pages), ClusteringParams(topics=10)).assignment) == [0, 1, 2]


def test_a_large_topic_gets_subtopics():
    rng = random.Random(0)
    kinds = ["bread rye sourdough spelt", "cakes icing sponge cherry", "pies filling pork gravy"]
    baking = [generate_page(n, f"{kinds[n % 3]} baking oven flour butter".split(), rng) for n in range(45)]
    clustering = cluster_corpus(
        build_corpus(baking + generate_pages({"sailing": 45, "football": 45})[0]), ClusteringParams(topics=3)
    )
    subtopics = [clustering.topics[topic] for topic in clustering.assignment[:45]]
    assert len({node.parent for node in subtopics} - {None}) == 1
    assert is_same_partition([n % 3 for n in range(45)], subtopics)
    assert [node.name.split()[0] for node in subtopics[:3]] == ["Bread", "Cakes", "Pies"]


def test_a_to_z_index_pages_stay_unsorted():
    pages, subjects = generate_pages({"astronomy": 20, "baking": 20, "sailing": 20})
    words = " ".join(SUBJECTS.values())
    index = [
        Document(
            f"https://example.org/index-{letter}",
            f"Index – {letter}",
            "\n".join(f"{letter}{a}{b}x" for a in "bcdfghjklm" for b in "aeiou") + f"\n{words}",
        )
        for letter in string.ascii_uppercase[:12]
    ]
    names = get_top_level_names(cluster_corpus(build_corpus(pages + index), ClusteringParams()))
    assert is_same_partition(subjects, names[:60])
    assert names[60:] == [None] * 12


@pytest.mark.parametrize("preset", ["adaptive", "paper"])
class TestSeededTopics:
    def count_assignments(self, preset, *names, transform=None):
        documents, subjects = generate_pages(UNEQUAL_SIZES)
        clustering = cluster_corpus(
            build_corpus(map(transform, documents, subjects) if transform else documents),
            ClusteringParams(preset, names=names),
        )
        return Counter(zip(subjects, get_top_level_names(clustering), strict=True))

    def test_each_name_gets_the_pages_of_its_subject(self, preset):
        assert self.count_assignments(preset, "Yachts", "Bread and cakes", "Football", "Astro") == {
            ("astronomy", "Astro"): 120,
            ("baking", "Bread and cakes"): 40,
            ("football", "Football"): 25,
            ("sailing", "Yachts"): 20,
        }

    def test_unrelated_pages_stay_unsorted(self, preset):
        counts = self.count_assignments(preset, "Baking", "Sailing", "Opera")
        assert set(counts) == {
            ("astronomy", None),
            ("baking", "Baking"),
            ("football", None),
            ("sailing", "Sailing"),
        }

    def test_a_one_letter_name_is_matched_verbatim(self, preset):
        def set_title(page, subject):
            return replace(page, title="Notes on C") if subject == "football" else page

        assert self.count_assignments(preset, "C", "Baking", transform=set_title)["football", "C"] == 25


def test_a_long_series_does_not_merge_the_other_subjects():
    rng = random.Random(0)
    agenda = "committee apologies motion seconded treasurer quorum agenda chair resolved ballot"
    minutes = [
        replace(generate_page(n, agenda.split(), rng), title=f"Minutes of meeting {n}") for n in range(90)
    ]
    subjects = list(SUBJECTS)[:4] * 20
    shared = "guide beginner lesson exercise chapter tip advice practice skill course " * 2
    guides = [
        generate_page(n, f"{SUBJECTS[subject]} {shared}".split(), rng) for n, subject in enumerate(subjects)
    ]
    assert is_same_partition(
        ["minutes"] * 90 + subjects,
        get_top_level_names(cluster_corpus(build_corpus(minutes + guides), ClusteringParams())),
    )


def test_pages_with_one_series_title_are_clustered_by_subject():
    pages, subjects = generate_pages(UNEQUAL_SIZES)
    scans = [replace(page, title=f"Scan {n}") for n, page in enumerate(pages)]
    assert is_same_partition(
        subjects, get_top_level_names(cluster_corpus(build_corpus(scans), ClusteringParams()))
    )


def test_a_part_without_a_good_name_is_no_subtopic():
    """The third part has a vocabulary of its own, but no word that is in most of its pages or its titles."""
    rng = random.Random(0)
    shared = ["baking", "oven", "flour", "butter"]
    kinds = ["bread rye sourdough spelt", "cakes icing sponge cherry"]
    named = [generate_page(n, [*kinds[n % 2].split(), *shared], rng) for n in range(30)]
    rare_words = [f"{a}{b}ling" for a in "bcdfg" for b in "aeiou"]
    unnamed = [
        replace(generate_page(n, ["baking", *rng.sample(rare_words, 8), *shared], rng), title=f"Baking {n}")
        for n in range(15)
    ]
    corpus = build_corpus(named + unnamed + generate_pages({"sailing": 45})[0])
    clustering = cluster_corpus(corpus, ClusteringParams(topics=2))
    names = [clustering.topics[topic].name for topic in clustering.assignment]
    assert names[:45] == ["Bread", "Cakes"] * 15 + ["Baking"] * 15


def test_pages_that_document_one_identifier_each_get_no_subtopics_from_their_text():
    pages, subjects = generate_pages({"astronomy": 15, "baking": 15})
    items = [replace(page, title=f"get_{n} in {subjects[n]}::api") for n, page in enumerate(pages)]
    assert len(cluster_corpus(build_corpus(pages), ClusteringParams(topics=1)).topics) > 1
    assert len(cluster_corpus(build_corpus(items), ClusteringParams(topics=1)).topics) == 1
