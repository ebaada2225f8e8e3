"""Retrieve the candidates of a query by words, meaning and name, and fuse these into text scores."""

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from clustering.assignments import find_indexes
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.index.features import hash_name
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.query.builder import Matches
from geniusfilter.search.query.expansion import MIN_LONG_QUERY_WORDS
from geniusfilter.search.ranking.scores import ComponentScores, ScoreComponent
from geniusfilter.search.ranking.semantic import SemanticQuery

# The number of top hits by BM25 that are scored. Each retriever's best score is then scaled to 1.
PAGE_HIT_COUNT = 100
PASSAGE_HIT_COUNT = 200
# In a narrow scope, more passages are fetched, because they are filtered afterwards.
MAX_PASSAGE_HIT_COUNT = 3000
MAX_NAME_HIT_COUNT = 100
# BM25 has the weight 1. Cosines of the first and the 100th hit differ by about half as much as it does.
SIMILARITY_WEIGHT = 2
TITLE_BONUS = 0.5
# For a query that equals the whole title, the title or its first segment, and the file name.
PAGE_NAME_BONUSES = np.array([0.1, TITLE_BONUS, 0.25])
PHRASE_MATCH_BONUS = 0.8
ALL_WORDS_BONUS = 0.2


class TextScorer:
    """Scores any eligible page for one query, from the top hits within `allowed`."""

    def __init__(
        self,
        matches: Matches,
        semantic_query: SemanticQuery | None,
        allowed: PageSet,
        page_hits: tuple[IntArray, FloatArray],
        reader: IndexReader,
    ) -> None:
        self._matches, self._semantic_query, self._reader = matches, semantic_query, reader
        self._page_scores = _HitScores(*page_hits, PAGE_HIT_COUNT)
        limit = min(MAX_PASSAGE_HIT_COUNT, PASSAGE_HIT_COUNT * len(matches.pages) // max(1, len(allowed)))
        limit = max(limit, PASSAGE_HIT_COUNT)
        passage_hits = reader.passages.search_passages(matches.passage_query, limit)
        self._passage_scores = _HitScores(passage_hits.page_ids, passage_hits.scores, limit)
        name_hits = reader.passages.search_passages(matches.name_query, MAX_NAME_HIT_COUNT)
        self._section_bonuses = _HitScores(name_hits.page_ids, name_hits.scores, MAX_NAME_HIT_COUNT + 1)
        page_ids = np.unique(
            np.concatenate(
                [
                    *(self._page_scores.page_ids, self._passage_scores.page_ids, name_hits.page_ids),
                    *(matches.name_match_ids[:MAX_NAME_HIT_COUNT], matches.phrase_match_ids),
                    *(matches.all_words_match_ids, matches.similar_ids),
                ]
            )
        )
        self.candidate_ids = page_ids[allowed.contains_pages(page_ids)]
        self._best_bm25 = self._compute_bm25(self.candidate_ids).max(initial=0) or 1

    def score_pages(self, page_ids: IntArray) -> ComponentScores:
        matches = self._matches
        scores = {ScoreComponent.BM25: self._compute_bm25(page_ids) / self._best_bm25}
        if self._semantic_query:
            scores[ScoreComponent.SIMILARITY] = SIMILARITY_WEIGHT * self._semantic_query.compare_pages(
                page_ids
            )
        if len(matches.phrase_match_ids) or len(matches.all_words_match_ids):
            scores[ScoreComponent.EXACT_MATCH] = _score_exact_matches(page_ids, matches)
        if len(matches.name_match_ids):
            scores[ScoreComponent.NAME_MATCH] = compute_name_bonuses(page_ids, matches.text, self._reader)
        if len(self._section_bonuses.page_ids):
            scores[ScoreComponent.SECTION_MATCH] = self._section_bonuses.get_scores(page_ids)
        return scores

    def _compute_bm25(self, page_ids: IntArray) -> FloatArray:
        """Return the sum of the scores of the page and its best passage, or 0 if it lacks the words."""
        scores = self._page_scores.get_scores(page_ids) + self._passage_scores.get_scores(page_ids)
        return scores * self._matches.word_matches.contains_pages(page_ids)


class _HitScores:
    """The best score of each page among the first `limit` hits, which are in descending order."""

    def __init__(self, page_ids: IntArray, scores: FloatArray, limit: int) -> None:
        self.page_ids, first_rows = np.unique(page_ids[:limit], return_index=True)
        # A page that the limit cut off scores at most as much as the last hit.
        self._scores = np.append(scores[first_rows], scores[limit - 1] if len(scores) >= limit else 0)

    def get_scores(self, page_ids: IntArray) -> FloatArray:
        return self._scores[find_indexes(page_ids, self.page_ids)]


def _score_exact_matches(page_ids: IntArray, matches: Matches) -> FloatArray:
    def split_bonus(match_ids: IntArray) -> FloatArray:
        """Return 1 / sqrt(`len(match_ids)`) for the pages in `match_ids`, and 0 for the others."""
        return (page_ids[:, None] == match_ids).any(axis=1) / max(1, len(match_ids)) ** 0.5

    phrase_bonus = PHRASE_MATCH_BONUS * min(1, (len(matches.full_phrase) - 1) / MIN_LONG_QUERY_WORDS)
    phrase_scores = phrase_bonus * split_bonus(matches.phrase_match_ids)
    return phrase_scores + ALL_WORDS_BONUS * split_bonus(matches.all_words_match_ids)


def compute_name_bonuses(page_ids: IntArray, text: str, reader: IndexReader) -> FloatArray:
    """Return, for each page, the sum of `PAGE_NAME_BONUSES` over its names that equal `text`."""
    name_hashes = reader.features.names[page_ids]
    is_equal = np.zeros(name_hashes.shape, dtype=bool)
    for terms in reader.analyze_text(text):
        is_equal |= name_hashes == hash_name(terms)
    is_equal[:, 1] |= is_equal[:, 0]
    return is_equal @ PAGE_NAME_BONUSES
