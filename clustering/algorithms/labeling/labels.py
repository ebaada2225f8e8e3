"""Generates a name and keywords for each group of pages."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from clustering.algorithms.labeling.candidates import LabelCandidate, rank_candidates
from clustering.algorithms.labeling.keywords import StemWeigher, select_keywords
from clustering.algorithms.labeling.label_search import FALLBACK_NAME
from clustering.algorithms.labeling.phrases import get_phrase_statistics
from clustering.algorithms.labeling.site_sections import find_matching_sections, iter_section_names
from clustering.algorithms.labeling.table_of_contents import find_toc_titles
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.text.language import extract_terms
from clustering.algorithms.types import IntArray, TopicNode

_PLAIN_WORD = re.compile(r"[^\s._:]+(?:\s|$)")
_NUMBER_OR_LETTER = re.compile(r"\d+|\b[B-Z]\b")


class PageGroup(NamedTuple):
    pages: IntArray
    # The site's names for the section that the group was made from, best first.
    names: Sequence[str] = ()


class _GroupAnalysis(NamedTuple):
    stem_weights: dict[int, float]
    phrases: list[LabelCandidate]


def to_sentence_case(name: str) -> str:
    """Capitalize `name`, unless its first word has a fixed spelling, like "iPod" or "os.path"."""
    return name[:1].upper() + name[1:] if _PLAIN_WORD.match(name) and name.split()[0].islower() else name


def generate_labels(
    corpus: Corpus, groups: Sequence[IntArray], reserved_names: Collection[str] = ()
) -> list[TopicNode]:
    """Return a node for each of the sibling `groups`, with a unique name that is not in `reserved_names`."""
    parent_pages = np.concatenate([np.zeros(0, dtype=np.int64), *groups])
    return Labeler(corpus, parent_pages, reserved_names).label_groups(list(map(PageGroup, groups)))


class Labeler:
    """Labels groups of `parent_pages`, contrasting each with the rest of them.

    In order of preference, a name is that of a site section, a table of contents or a phrase.
    """

    def __init__(
        self,
        corpus: Corpus,
        parent_pages: IntArray,
        reserved_names: Collection[str] = (),
        parent_name: str = "",
    ) -> None:
        self._corpus = corpus
        self._weigher = StemWeigher(corpus, self._sort_by_url(parent_pages))
        self._reserved_keys = {self._get_name_key(name) for name in reserved_names}
        self._parent_key = self._get_name_key(parent_name)
        self._analyses: dict[bytes, _GroupAnalysis] = {}

    def label_groups(self, groups: Sequence[PageGroup]) -> list[TopicNode]:
        return [node for node, _ in self.label_with_confidence(groups)]

    def label_with_confidence(self, groups: Sequence[PageGroup]) -> list[tuple[TopicNode, float]]:
        """Return a node for each of `groups`, and the confidence in its name, from 0 to 1."""
        corpus, used_keys = self._corpus, set(self._reserved_keys)
        analyses = [self._analyze_pages(group.pages) for group in groups]
        toc_titles = list(
            find_toc_titles(
                corpus, [group.pages for group in groups], [each.stem_weights for each in analyses]
            )
        )
        labels = {}
        # A section has the first claim to its name.
        for index in sorted(range(len(groups)), key=lambda index: not groups[index].names):
            stem_weights, phrases = analyses[index]
            keywords = select_keywords(corpus, phrases, stem_weights)
            site_names = self._iter_site_names(groups[index].pages, toc_titles[index]) if stem_weights else ()
            name, confidence = next(
                (name, confidence)
                for name, confidence in _iter_names(chain(groups[index].names, site_names), phrases, keywords)
                if self._get_name_key(name) not in used_keys
            )
            used_keys.add(self._get_name_key(name))
            has_fixed_case = stem_weights and get_phrase_statistics(corpus).has_fixed_case(name.split()[0])
            node = TopicNode(name if has_fixed_case else to_sentence_case(name), keywords=keywords)
            labels[index] = node, confidence
        return [labels[index] for index in range(len(groups))]

    def _analyze_pages(self, pages: IntArray) -> _GroupAnalysis:
        pages = self._sort_by_url(pages)
        if (key := pages.tobytes()) not in self._analyses:
            stem_weights = self._weigher.find_distinctive_stems(pages)
            phrases = rank_candidates(self._corpus, pages, stem_weights) if stem_weights else []
            # A part of the parent's name describes every sibling.
            phrases = [phrase for phrase in phrases if not self._is_in_parent_name(phrase)]
            self._analyses[key] = _GroupAnalysis(stem_weights, phrases)
        return self._analyses[key]

    def _is_in_parent_name(self, phrase: LabelCandidate) -> bool:
        return self._parent_key.issuperset(self._corpus.stems[stem_id] for stem_id in phrase.stem_ids)

    def _iter_site_names(self, pages: IntArray, toc_titles: list[str]) -> Iterator[str]:
        for section in find_matching_sections(self._corpus, pages):
            yield from iter_section_names(self._corpus, section)
        yield from toc_titles

    def _sort_by_url(self, pages: IntArray) -> IntArray:
        return pages[np.argsort(self._corpus.url_ranks[pages])]

    def _get_name_key(self, name: str) -> frozenset[str]:
        """Return one key for all variants of `name`, like "Film and music" and "Music and films"."""
        numbers = _NUMBER_OR_LETTER.findall(name)
        return frozenset(extract_terms(name, self._corpus.language) or [name.casefold()]).union(numbers)


def _iter_names(
    site_names: Iterable[str], phrases: list[LabelCandidate], keywords: Sequence[str]
) -> Iterator[tuple[str, float]]:
    """Yield (name, confidence), best first. It ends with infinitely many numbered fallback names."""
    yield from ((name, 1) for name in site_names)
    yield from ((phrase.text, phrase.confidence) for phrase in phrases)
    yield from ((name, 0) for name in keywords or [FALLBACK_NAME])
    yield from ((f"{(*keywords, FALLBACK_NAME)[0]} {number}", 0) for number in count(2))
