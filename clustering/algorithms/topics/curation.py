"""Revises text clusters so that each topic is a subject that has a name."""

import re
from collections.abc import Callable, Sequence

import numpy as np

from clustering.algorithms.labeling.labels import Labeler, PageGroup
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.topics.site_topics import add_to_nearest_groups, select_sections, sort_by_size
from clustering.algorithms.types import IntArray

# A name is good from this confidence: about the ratio of its topic that it describes.
MIN_CONFIDENCE = 0.47
# A cluster without a good name is split if this ratio of its pages ends up in parts that have one.
MIN_NAMED_RATIO = 0.6
# A cluster with more of the collection is a broad subject, such as sport, even if no phrase covers it.
MAX_SPLIT_RATIO = 0.1
# The site's sections become top-level topics only if they hold this ratio of the pages.
MIN_SECTIONS_RATIO = 0.5
# A topic gets no subtopics from its text if sections hold this ratio of its pages.
SUFFICIENT_SECTIONS_RATIO = 0.7
MIN_GROUP_PAGES = 4
MAX_TOP_LEVEL_TOPICS = 30
MAX_SUBTOPICS = 40

_IDENTIFIER_TITLE = re.compile(r"^[a-z0-9]*_\w+(?: |$)|\w::\w")

# Returns the text clusters within the given pages, or an empty list if they are one cluster or too few.
Splitter = Callable[[IntArray], list[IntArray]]


def curate_top_level(
    corpus: Corpus, clusters: Sequence[IntArray], labeler: Labeler, split_pages: Splitter
) -> list[PageGroup]:
    """Return groups that hold every page of `clusters`."""
    pages = np.sort(np.concatenate(clusters))
    sections = select_sections(corpus, pages, clusters)[:MAX_TOP_LEVEL_TOPICS]
    if _count_pages(sections) < MIN_SECTIONS_RATIO * len(pages):
        sections = []
    clusters = _subtract_sections(clusters, sections)
    groups, spare_count = list(sections), MAX_TOP_LEVEL_TOPICS - len(sections) - len(clusters)
    for cluster in clusters:
        is_broad = len(cluster) > MAX_SPLIT_RATIO * len(pages)
        parts = [cluster] if is_broad else _find_named_parts(cluster, labeler, split_pages)
        is_named = sum(map(len, parts)) >= MIN_NAMED_RATIO * len(cluster)
        if is_named and len(parts) - 1 <= max(spare_count, 0):
            spare_count -= len(parts) - 1
        else:
            parts = [cluster]
        groups += map(PageGroup, parts)
    return sort_by_size(add_to_nearest_groups(corpus, sort_by_size(groups)[:MAX_TOP_LEVEL_TOPICS]))


def curate_subtopics(
    corpus: Corpus, pages: IntArray, labeler: Labeler, split_pages: Splitter
) -> list[PageGroup]:
    """Return the groups within `pages` that have a good name. The other pages stay in the parent."""
    groups = select_sections(corpus, pages)[:MAX_SUBTOPICS]
    needs_clusters = _count_pages(groups) < SUFFICIENT_SECTIONS_RATIO * len(pages)
    clusters = split_pages(pages) if needs_clusters and not _has_identifier_titles(corpus, pages) else []
    for cluster in _subtract_sections(clusters, groups):
        groups += map(PageGroup, _find_named_parts(cluster, labeler, split_pages))
    groups = sort_by_size(groups)[:MAX_SUBTOPICS]
    # A sibling may have taken a group's best name.
    labels = labeler.label_with_confidence(groups)
    groups = [
        group for group, (_, confidence) in zip(groups, labels, strict=True) if confidence >= MIN_CONFIDENCE
    ]
    return groups if len(groups) > 1 else []


def _has_identifier_titles(corpus: Corpus, pages: IntArray) -> bool:
    """Return True for API items such as "vadd_s32". Their clusters could be named only by fragments."""
    return (
        sum(bool(_IDENTIFIER_TITLE.search(corpus.titles[page])) for page in pages.tolist()) > len(pages) / 2
    )


def _count_pages(groups: Sequence[PageGroup]) -> int:
    return sum(len(group.pages) for group in groups)


def _subtract_sections(clusters: Sequence[IntArray], sections: Sequence[PageGroup]) -> list[IntArray]:
    """Return `clusters` without the pages of `sections`, omitting those of which little remains."""
    if not sections:
        return list(clusters)
    section_pages = np.concatenate([section.pages for section in sections])
    remainders = ((cluster, np.setdiff1d(cluster, section_pages)) for cluster in clusters)
    return [rest for cluster, rest in remainders if len(rest) >= max(MIN_GROUP_PAGES, len(cluster) / 2)]


def _find_named_parts(pages: IntArray, labeler: Labeler, split_pages: Splitter) -> list[IntArray]:
    """Return `[pages]` if they have a good name, or else those of their parts that have one."""

    def has_good_name(group: IntArray) -> bool:
        [(_, confidence)] = labeler.label_with_confidence([PageGroup(group)])
        return confidence >= MIN_CONFIDENCE

    return [pages] if has_good_name(pages) else list(filter(has_good_name, split_pages(pages)))
