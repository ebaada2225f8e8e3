"""Labels a group of pages with the title of its table of contents (TOC), which the site's authors chose."""

from collections.abc import Collection, Iterator, Sequence

import numpy as np

from clustering.algorithms.text.citations import normalize_title
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.text.language import UNSPACED, extract_terms, is_navigation_phrase
from clustering.algorithms.types import FloatArray, IntArray

# The minimum F-measure of a TOC's cited pages against the group's pages.
MIN_TOC_SCORE = 0.5
MIN_CITATIONS = 3
MAX_TITLE_WORDS = 6
MAX_TITLE_LENGTH = 48


def find_toc_titles(
    corpus: Corpus, groups: Sequence[IntArray], distinctive_stems: Sequence[Collection[int]]
) -> Iterator[list[str]]:
    """Yield, per group, the titles of the pages that cite much of it and little else, best first.

    `distinctive_stems` holds each group's distinctive stem IDs.
    """
    scores = np.array([_score_toc_pages(corpus, pages) for pages in groups]).reshape(len(groups), len(corpus))
    # A page labels only the group for which it scores highest.
    scores[scores < scores.max(axis=0, initial=MIN_TOC_SCORE)] = 0
    for pages, row, stem_ids in zip(groups, scores, distinctive_stems, strict=True):
        toc_pages = sorted(np.flatnonzero(row), key=lambda page: (-row[page], corpus.url_ranks[page]))
        titles = (normalize_title(corpus.titles[page]) for page in toc_pages)
        yield [
            title
            for title in titles
            if _is_valid_label(corpus, title, stem_ids) and not _is_templated_title(corpus, title, pages)
        ]


def _score_toc_pages(corpus: Corpus, pages: IntArray) -> FloatArray:
    """Score every page of `corpus` from 0 to 1 as a table of contents of `pages`."""
    membership = np.zeros(len(corpus))
    membership[pages] = 1
    all_citations, group_citations = np.diff(corpus.citations.indptr), corpus.citations @ membership
    # A list that most of the group's pages have is a menu or a "see also" section.
    median_citations = np.median(group_citations[pages] if len(pages) else 0)
    is_candidate = (group_citations >= MIN_CITATIONS) & (group_citations > 2 * median_citations)
    # A site-wide TOC cites every group, so citations of other pages are penalized.
    outside_ratios = (all_citations - group_citations) / max(1, len(corpus) - len(pages))
    overlaps = group_citations + membership
    return is_candidate * (1 - outside_ratios) * 2 * overlaps / (all_citations + 1 + len(pages))


def _is_valid_label(corpus: Corpus, title: str, distinctive_stem_ids: Collection[int]) -> bool:
    words = title.split()
    if len(words) > MAX_TITLE_WORDS or len(title) > MAX_TITLE_LENGTH or is_navigation_phrase(words):
        return False
    if len(words) > 1 or UNSPACED.match(title):
        return True
    # A single word may be generic, like "Overview", so it must be distinctive of the group.
    stems = {corpus.stems[stem_id] for stem_id in distinctive_stem_ids}
    return not stems.isdisjoint(extract_terms(title, corpus.language))


def _is_templated_title(corpus: Corpus, title: str, pages: IntArray) -> bool:
    """Return True if many titles outside `pages` share the prefix of `title`, like "Uses of Class …"."""
    prefix = " ".join(title.split()[:2]) + " "
    has_prefix = np.array([other.startswith(prefix) for other in corpus.titles])
    return bool(has_prefix.sum() - has_prefix[pages].sum() > len(pages))
