"""Finds the stems that distinguish a group of pages from its siblings, and selects its keywords."""

import numpy as np

from clustering.algorithms.labeling.candidates import LabelCandidate
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.types import IntArray
from clustering.algorithms.vectors.lsa import get_vector_space

MAX_KEYWORDS = 8
# Keywords whose stems share a prefix of this length count as duplicates.
STEM_PREFIX_LENGTH = 4
MAX_DISTINCTIVE_STEMS = 60
# The multiple of a stem's mean weight outside the group that is subtracted from its weight inside.
BACKGROUND_PENALTY = 1.5


class StemWeigher:
    def __init__(self, corpus: Corpus, parent_pages: IntArray) -> None:
        self._space, self._page_count, self._parent_size = (
            get_vector_space(corpus),
            len(corpus),
            len(parent_pages),
        )
        self._parent_sums = self._space.tfidf[parent_pages].sum(axis=0)

    def find_distinctive_stems(self, pages: IntArray) -> dict[int, float]:
        """Return the IDs of the stems that weigh more in `pages` than in their siblings and elsewhere.

        The mapping is in descending order of weight, scaled to a maximum of 1.
        """
        space, other_page_count = self._space, self._page_count - len(pages)
        rows = space.tfidf[pages]
        frequencies = np.bincount(rows.indices)
        stem_ids = np.flatnonzero(frequencies)
        frequencies, sums = frequencies[stem_ids], np.bincount(rows.indices, rows.data)[stem_ids]
        sibling_means = (self._parent_sums[stem_ids] - sums) / max(1, self._parent_size - len(pages))
        corpus_means = (space.column_sums[stem_ids] - sums) / max(1, other_page_count)
        scores = sums / max(1, len(pages)) - BACKGROUND_PENALTY * np.maximum(sibling_means, corpus_means)
        # Discount stems that few of `pages` contain, or that most other pages contain.
        outside_ratios = (space.document_frequencies[stem_ids] - frequencies) / (other_page_count + 1)
        scores *= np.sqrt(frequencies) * (1 - outside_ratios)
        positive = np.flatnonzero(scores > 0)
        top = positive[np.argsort(-scores[positive], kind="stable")[:MAX_DISTINCTIVE_STEMS]]
        return dict(zip(stem_ids[top].tolist(), (scores[top] / scores[top[:1]]).tolist(), strict=True))


def select_keywords(
    corpus: Corpus, phrases: list[LabelCandidate], stem_weights: dict[int, float]
) -> tuple[str, ...]:
    """Return the best `phrases`, then distinctive words, skipping any that repeats a stem prefix."""
    candidates = [(phrase.text, phrase.stem_ids) for phrase in phrases if not phrase.is_coordination]
    candidates += [(corpus.words[stem_id], frozenset([stem_id])) for stem_id in stem_weights]
    keywords, used_prefixes = [], set[str]()
    for text, stem_ids in candidates:
        prefixes = {corpus.stems[stem_id][:STEM_PREFIX_LENGTH] for stem_id in stem_ids}
        if used_prefixes.isdisjoint(prefixes):
            keywords.append(text)
            used_prefixes |= prefixes
    return tuple(keywords[:MAX_KEYWORDS])
