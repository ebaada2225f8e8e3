"""Topics and names from what the site knows: breadcrumbs, directories, folders, tags and links."""

import random
from dataclasses import replace

import numpy as np
import pytest

from clustering.algorithms.text.corpus import build_corpus
from clustering.algorithms.text.site_tree import get_site_tree
from clustering.algorithms.topics.presets import cluster_corpus
from clustering.algorithms.topics.summaries import summarize_topics
from clustering.algorithms.types import Breadcrumb, ClusteringParams, Document
from clustering.descriptions import compose_description
from tests.clustering.synthetic_pages import (
    FILLER_WORDS,
    generate_page,
    generate_pages,
    get_top_level_names,
    is_same_partition,
)

SECTIONS = {"astronomy": "The Night Sky", "baking": "From the Kitchen", "sailing": "Out on the Water"}
PAGES, SUBJECTS = generate_pages(dict.fromkeys(SECTIONS, 12))
EXPECTED_NAMES = [SECTIONS[subject] for subject in SUBJECTS]


def cluster_names(pages, **params):
    return get_top_level_names(cluster_corpus(build_corpus(pages), ClusteringParams(**params)))


def add_breadcrumbs(page, subject):
    home = Breadcrumb("Home", "https://example.org/")
    return replace(page, breadcrumbs=(home, Breadcrumb(SECTIONS[subject], f"https://example.org/{subject}")))


def add_directory(page, subject):
    return replace(page, url=page.url.replace(".org/", f".org/{SECTIONS[subject].replace(' ', '-')}/"))


def add_folder(page, subject):
    return replace(page, breadcrumbs=(Breadcrumb("Bookmarks bar"), Breadcrumb(SECTIONS[subject])))


def add_tag(page, subject):
    return replace(page, tags=("read later", SECTIONS[subject]))


def add_book_title(page, subject):
    url = page.url.replace(".org/", f".org/{subject[:2]}/")
    return replace(page, url=url, title=f"{page.title} - {SECTIONS[subject]}")


@pytest.mark.parametrize("topics", [None, 3])
@pytest.mark.parametrize("annotate", [add_breadcrumbs, add_directory, add_folder, add_tag, add_book_title])
def test_topics_take_the_names_of_the_sites_sections(annotate, topics):
    assert cluster_names(list(map(annotate, PAGES, SUBJECTS)), topics=topics) == EXPECTED_NAMES


@pytest.mark.parametrize("annotate", [add_breadcrumbs, add_directory, add_folder])
def test_the_result_is_independent_of_page_order(annotate):
    assert cluster_names(list(map(annotate, PAGES, SUBJECTS))[::-1]) == EXPECTED_NAMES[::-1]


def file_by_month():
    months = ["January", "February", "March", "April"]
    return [replace(page, url=f"https://example.org/{months[n % 4]}/{n}") for n, page in enumerate(PAGES)]


def test_sections_that_are_not_subjects_are_ignored():
    assert is_same_partition(SUBJECTS, cluster_names(file_by_month()))


def test_starting_from_directories_takes_them_as_they_are():
    pages = list(map(add_breadcrumbs, file_by_month(), SUBJECTS))
    assert cluster_names(pages, start_from="directories") == [page.url.split("/")[3] for page in pages]
    assert cluster_names(pages, start_from="navigation") == EXPECTED_NAMES


def test_a_page_outside_the_navigation_joins_the_nearest_section():
    pages = [PAGES[0], *list(map(add_breadcrumbs, PAGES, SUBJECTS))[1:]]
    assert cluster_names(pages, start_from="navigation") == EXPECTED_NAMES


def test_starting_from_a_site_without_sections_is_refused():
    with pytest.raises(ValueError, match="directories cannot be the topics"):
        cluster_names(PAGES, start_from="directories")


@pytest.mark.parametrize("relation", ["links", "anchor_text", "tags"])
def test_a_page_without_a_subject_of_its_own_follows_the_sites_relations(relation):
    vague = generate_page(99, FILLER_WORDS.split(), random.Random(0))
    for subject in SECTIONS:
        urls = tuple(page.url for page, each in zip(PAGES, SUBJECTS, strict=True) if each == subject)
        values = {"links": urls, "anchor_text": f"{subject}\nmore {subject}", "tags": (subject,)}
        pages = [replace(page, tags=(each,)) for page, each in zip(PAGES, SUBJECTS, strict=True)]
        names = cluster_names([*pages, replace(vague, **{relation: values[relation]})], topics=3)
        assert names[-1] == names[SUBJECTS.index(subject)]


@pytest.mark.parametrize("seed", range(20))
def test_any_breadcrumbs_give_a_tree(seed):
    """Cycles, folders and URLs outside the corpus included."""
    rng = random.Random(seed)
    urls = [
        f"https://example.org/{rng.choice(['', 'a/', 'a/b/'])}{name}" for name in ("", *"abcdefghijklmnop")
    ]
    targets = [*urls, "", "", "https://example.org/gone"]

    def make_breadcrumbs():
        return tuple(Breadcrumb(rng.choice("xy"), url) for url in rng.sample(targets, rng.randrange(4)))

    root = get_site_tree(build_corpus(Document(url, "", "", make_breadcrumbs()) for url in urls))
    assert root.pages.tolist() == list(range(len(urls)))
    for section in (root, *root.list_descendants()):
        child_pages = [page for child in section.children for page in child.pages]
        assert len(set(child_pages)) == len(child_pages)
        assert set(child_pages) <= set(section.pages)


@pytest.mark.parametrize(
    ("title", "text", "name", "introduction"),
    [
        ("Chapter 2. Stars", "2.1. Comets\nHow to watch the sky. Second.", "Stars", "How to watch the sky."),
        ("sky — Star charts", "sky\nThis module draws the sky.", "Star charts", "This module draws the sky."),
        ("core::sky", "Module core::sky\nNight-time observation.", "Night-time observation", ""),
    ],
)
def test_an_index_page_names_and_introduces_its_topic(title, text, name, introduction):
    members = [replace(page, url=f"https://example.org/x/{n}") for n, page in enumerate(PAGES[:12])]
    index_page = Document("https://example.org/x/", title, text, links=tuple(page.url for page in members))
    corpus = build_corpus([index_page, *members, *PAGES[12:]])
    clustering = cluster_corpus(corpus, ClusteringParams(start_from="directories"))
    assert [node.name for node in clustering.topics] == [name]
    assignment = np.where(np.arange(len(corpus)) < 13, 0, -1)
    [summary] = summarize_topics(corpus, replace(clustering, assignment=assignment))
    assert summary.introduction == introduction
    assert summary.key_pages[0] == 0
    assert set(summary.key_pages) < set(range(13))


@pytest.mark.parametrize(
    ("subtopic_names", "keywords", "language", "expected"),
    [
        ([], ["tax", "VAT", "payroll", "returns"], "en", "Covers VAT, payroll and returns."),
        (["VAT"], ["payroll"], "en", "Covers VAT."),
        (["Gifts and legacies", "VAT"], [], "en", "Covers Gifts and legacies; VAT."),
        ([], ["Lohn", "Zoll"], "de", "Behandelt Lohn und Zoll."),
        ([], ["moms", "tull"], "sv", "moms, tull"),
        ([], ["tax"], "en", ""),
    ],
)
def test_compose_description(subtopic_names, keywords, language, expected):
    assert compose_description("Tax", subtopic_names, keywords, language) == expected


def test_a_directory_with_an_index_page_refines_an_up_link_that_skips_it():
    up_link = (Breadcrumb("Reference", "https://example.org/ref/"),)
    paths = ["", "models/", "models/fields", "models/queries", "2020/notes"]
    corpus = build_corpus(Document(f"https://example.org/ref/{path}", "", "", up_link) for path in paths)
    sections = get_site_tree(corpus).list_descendants()
    assert [section.pages.tolist() for section in sections[-2:]] == [[0, 1, 2, 3, 4], [1, 2, 3]]
