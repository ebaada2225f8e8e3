"""Turns the site's own sections into topics: all of them, or those that the text confirms."""

from collections.abc import Iterator, Sequence

import numpy as np

from clustering.algorithms.labeling.labels import Labeler, PageGroup
from clustering.algorithms.labeling.site_sections import get_directory_name, iter_section_names
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.text.site_tree import (
    LARGE_SECTION_RATIO,
    SiteSection,
    build_directory_tree,
    get_site_tree,
)
from clustering.algorithms.topics.tree import MAX_DEPTH, MAX_TOPICS, Subtree
from clustering.algorithms.types import UNSORTED, ClusteringParams, IntArray
from clustering.algorithms.vectors.kmeans import assign_nearest_centroid, compute_centroids
from clustering.algorithms.vectors.lsa import get_vector_space

# A section with this ratio of its parent's pages is replaced by its subsections.
MAX_SECTION_RATIO = 0.9
MIN_SECTION_PAGES = 3
# The minimum mean cosine of a section's pages. That of a random set, such as a month's posts, is 0.
MIN_COHESION = 0.02
# A large section may span only this many text clusters more than it has subsections.
MAX_EXTRA_CLUSTERS = 2


def build_site_topics(corpus: Corpus, params: ClusteringParams) -> list[Subtree]:
    """Return the site's navigation or directories as topics. A page in no section joins the nearest one.

    Raises ValueError if the site has no sections.
    """
    root = build_directory_tree(corpus) if params.start_from == "directories" else get_site_tree(corpus)
    subtrees = _build_subtrees(corpus, root, ancestor_names=())
    if len(corpus) and not subtrees:
        raise ValueError(f"The pages' {params.start_from} cannot be the topics: no section has two pages.")
    return subtrees


def select_sections(corpus: Corpus, pages: IntArray, clusters: Sequence[IntArray] = ()) -> list[PageGroup]:
    """Return the outermost sections within `pages` that are subjects, largest first.

    A section is a subject if it has a name, its pages are similar and, if it is large, the site divides it
    as finely as the text `clusters` do. So "Blog" is not one if it holds many clusters.
    """
    vectors = get_vector_space(corpus).vectors
    is_member, labels = np.zeros(len(corpus), dtype=bool), label_pages(len(corpus), clusters)
    is_member[pages] = True
    parent_mean = vectors[pages].mean(axis=0, dtype=np.float64)
    cluster_sizes = np.bincount(labels + 1, minlength=len(clusters) + 1)[1:]

    def is_subject(section: SiteSection, members: IntArray) -> bool:
        overlaps = np.bincount(labels[members] + 1, minlength=len(clusters) + 1)[1:]
        extra_count = (overlaps > cluster_sizes / 2).sum() - len(section.list_descendants())
        if extra_count > MAX_EXTRA_CLUSTERS and len(members) > LARGE_SECTION_RATIO * len(pages):
            return False
        centered = vectors[members] - parent_mean
        pair_sum = np.square(centered.sum(axis=0)).sum() - np.square(centered).sum()
        # Centering on the parent shrinks the mean of a section in proportion to its share of the parent.
        scale = len(members) * (len(members) - 1) * (1 - len(members) / len(pages)) ** 2
        return bool(pair_sum >= MIN_COHESION * scale)

    def iter_groups(parent: SiteSection) -> Iterator[PageGroup]:
        for section in parent.children:
            members = section.pages[is_member[section.pages]]
            if len(members) < MIN_SECTION_PAGES:
                continue
            is_part = len(section.pages) / 2 <= len(members) < MAX_SECTION_RATIO * len(pages)
            names = list(iter_section_names(corpus, section)) if is_part else []
            if names and is_subject(section, members):
                yield PageGroup(members, names)
            else:
                yield from iter_groups(section)

    return sort_by_size(list(iter_groups(get_site_tree(corpus))))


def add_to_nearest_groups(corpus: Corpus, groups: Sequence[PageGroup]) -> list[PageGroup]:
    """Return `groups` with each other page of `corpus` added to the nearest, unless it is blank."""
    space, labels = get_vector_space(corpus), label_pages(len(corpus), [group.pages for group in groups])
    others = np.flatnonzero((labels == UNSORTED) & ~space.is_blank)
    if groups:
        centroids = compute_centroids(space.smoothed, labels, len(groups))
        labels[others] = assign_nearest_centroid(space.smoothed[others], centroids)
    return [group._replace(pages=np.flatnonzero(labels == label)) for label, group in enumerate(groups)]


def label_pages(page_count: int, groups: Sequence[IntArray]) -> IntArray:
    """Return the index in `groups` of each page, or UNSORTED."""
    labels = np.full(page_count, UNSORTED)
    for label, pages in enumerate(groups):
        labels[pages] = label
    return labels


def sort_by_size(groups: Sequence[PageGroup]) -> list[PageGroup]:
    return sorted(groups, key=lambda group: -len(group.pages))


def _build_subtrees(corpus: Corpus, parent: SiteSection, ancestor_names: tuple[str, ...]) -> list[Subtree]:
    sections = sorted(_iter_parts(parent, len(parent.pages)), key=lambda each: -len(each.pages))[:MAX_TOPICS]
    if not sections or len(ancestor_names) == MAX_DEPTH:
        return []
    groups = [
        PageGroup(
            section.pages,
            [*iter_section_names(corpus, section), *filter(None, [get_directory_name(section)])],
        )
        for section in sections
    ]
    if not ancestor_names:
        groups = add_to_nearest_groups(corpus, groups)
    nodes = Labeler(corpus, parent.pages, ancestor_names).label_groups(groups)
    return [
        Subtree(node, group.pages, _build_subtrees(corpus, section, (*ancestor_names, node.name)))
        for node, group, section in zip(nodes, groups, sections, strict=True)
    ]


def _iter_parts(parent: SiteSection, page_count: int) -> Iterator[SiteSection]:
    for section in parent.children:
        is_dominant = section.children and len(section.pages) >= MAX_SECTION_RATIO * page_count
        if is_dominant or len(section.pages) == page_count:
            yield from _iter_parts(section, page_count)
        else:
            yield section
