"""Selects the key pages of each topic, and the sentence with which the site introduces it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from clustering.algorithms.labeling.site_sections import find_matching_sections
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.topics.tree import get_subtree_pages
from clustering.algorithms.types import Clustering, IntArray
from clustering.algorithms.vectors.lsa import get_tfidf

# More than are shown, since some may be removed or moved before the next build.
MAX_KEY_PAGES = 6
# The weight of the logarithm of the number of links to a page from within its topic.
LINK_WEIGHT = 0.3


class TopicSummary(NamedTuple):
    # The first sentence of the topic's index page. Empty if it has none.
    introduction: str
    # Best first: the index page, then pages that are typical of the topic and often linked to.
    key_pages: list[int]


def summarize_topics(corpus: Corpus, clustering: Clustering) -> list[TopicSummary]:
    return [_summarize_pages(corpus, pages) for pages in get_subtree_pages(clustering)]


def _summarize_pages(corpus: Corpus, pages: IntArray) -> TopicSummary:
    sections = find_matching_sections(corpus, pages) if len(pages) else []
    index_pages = [
        each.index_page for each in sections if each.index_page is not None and each.index_page in pages
    ][:1]
    page_by_title: dict[str, int] = {}
    for page in (*index_pages, *_iter_typical_pages(corpus, pages)):
        page_by_title.setdefault(corpus.titles[page], page)
        if len(page_by_title) == MAX_KEY_PAGES:
            break
    introduction = corpus.introductions[index_pages[0]].sentence if index_pages else ""
    return TopicSummary(introduction, list(page_by_title.values()))


def _iter_typical_pages(corpus: Corpus, pages: IntArray) -> Iterator[int]:
    pages = pages[np.argsort(corpus.url_ranks[pages])]
    rows = get_tfidf(corpus)[pages]
    link_counts = np.bincount(corpus.links[pages].indices, minlength=len(corpus))[pages]
    scores = (rows @ rows.sum(axis=0)) * (1 + LINK_WEIGHT * np.log1p(link_counts))
    return iter(pages[np.argsort(-scores, kind="stable")].tolist())
