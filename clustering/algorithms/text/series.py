"""Detects multi-part documents that would distort clustering: A-Z indexes and numbered series."""

import re
from collections import Counter

import numpy as np

from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.types import BoolArray, IntArray

MIN_STEMS = 80
# The margin by which one initial's ratio of a page's stems must exceed its ratio in the corpus.
MIN_EXCESS_RATIO = 0.12
MIN_PARTS = 5
MAX_SAMPLE_PAGES = 100

_WORD = re.compile(r"[^\W\d_]{2,}")


def find_index_pages(corpus: Corpus) -> BoolArray:
    """Return a mask of the pages that belong to an A-Z index.

    Such pages share a series title, and most are dominated by one initial that differs between pages.
    They contain terms of every subject, and would make unrelated subjects similar.
    """
    is_index_page = np.zeros(len(corpus), dtype=bool)
    pages_by_series: dict[str, list[int]] = {}
    for page, title in enumerate(corpus.titles):
        pages_by_series.setdefault(_get_series_title(title), []).append(page)
    pages_by_series.pop("", None)
    initials = np.unique([stem[0] for stem in corpus.stems], return_inverse=True)[1]
    document_frequencies = np.bincount(corpus.counts.indices, minlength=len(initials))
    corpus_ratios = np.bincount(initials, document_frequencies) / max(1, corpus.counts.nnz)
    for pages in pages_by_series.values():
        if len(pages) < MIN_PARTS:
            continue
        sample = corpus.counts[pages[:: 1 + len(pages) // MAX_SAMPLE_PAGES]]
        dominant_initials = []
        for stem_ids in np.split(sample.indices, sample.indptr[1:-1]):
            ratios = np.bincount(initials[stem_ids], minlength=len(corpus_ratios)) / max(1, len(stem_ids))
            excess = ratios - corpus_ratios
            if len(stem_ids) >= MIN_STEMS and excess.max() >= MIN_EXCESS_RATIO:
                dominant_initials.append(excess.argmax())
        is_majority = len(dominant_initials) > sample.shape[0] / 2
        is_varied = len(set(dominant_initials)) >= max(MIN_PARTS, len(dominant_initials) / 4)
        is_index_page[pages] = is_majority and is_varied
    return is_index_page


def is_series(corpus: Corpus, pages: IntArray) -> bool:
    """Return True if more than half of `pages` share a series title."""
    [(title, page_count)] = Counter(_get_series_title(corpus.titles[page]) for page in pages).most_common(1)
    return bool(title) and page_count > len(pages) / 2


def _get_series_title(title: str) -> str:
    """Strip the numbers and single letters that distinguish the parts of a series from `title`."""
    return " ".join(_WORD.findall(title))
