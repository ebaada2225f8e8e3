"""Order the candidates of a query by their text scores, then rescore the best with dwell time feedback."""

from typing import NamedTuple

import numpy as np

from clustering.algorithms.types import BoolArray, FloatArray, IntArray
from geniusfilter.embeddings.model import normalize_vectors
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.query.builder import Matches
from geniusfilter.search.query.expansion import MIN_LONG_QUERY_WORDS
from geniusfilter.search.ranking.dwell_statistics import ACCESS_LOGS, DwellStatistics
from geniusfilter.search.ranking.query_feedback import QueryFeedback
from geniusfilter.search.ranking.scores import (
    ComponentScores,
    Ranking,
    ScoreComponent,
    compute_link_penalties,
    exclude_pages,
    sort_by_score,
    sum_components,
)
from geniusfilter.search.ranking.semantic import SemanticQuery
from geniusfilter.search.ranking.text_scorer import PAGE_HIT_COUNT, TextScorer
from geniusfilter.search.ranking.versions import VersionChooser, find_related_pairs

# This many top candidates are rescored. The other candidates follow them, then the rest in BM25 order.
RESCORE_WINDOW = 100
# Feedback that one network could have given alone raises a result by at most this many positions.
MAX_UNCONFIRMED_RISE = 3

# It applies in full to a long query. One or two words name a page rather than describe it, and get less.
PSEUDO_RELEVANCE_WEIGHT = 0.3
# Pseudo-relevance feedback averages this many top hits, weighted by a softmax of their scores.
PSEUDO_RELEVANCE_HITS = 10
PSEUDO_RELEVANCE_TEMPERATURE = 0.1
PAGE_FEEDBACK_WEIGHT = 0.08
LOG_FEEDBACK_WEIGHT = 0.04
_PENALIZED_COMPONENTS = (
    ScoreComponent.BM25,
    ScoreComponent.SIMILARITY,
    ScoreComponent.EXACT_MATCH,
    ScoreComponent.PSEUDO_RELEVANCE,
)


class _Window(NamedTuple):
    """The hits to rescore, with everything about them that does not depend on feedback."""

    page_ids: IntArray
    text_scores: ComponentScores
    # The near-duplicates and versions. Row indexes into `page_ids`, as `find_related_pairs` returns them.
    duplicate_pairs: IntArray
    # The hits below the window, in order.
    tail_ids: IntArray


class RescoredHits(NamedTuple):
    # None if there are no hits.
    window: _Window | None
    scores: ComponentScores
    # The rows of `window`, best first.
    order: IntArray
    total: int

    def to_ranking(self, version_chooser: VersionChooser | None) -> Ranking:
        """Return the hits in order. With `version_chooser`, collapse near-duplicates and versions."""
        if self.window is None:
            return Ranking()
        page_ids, order, pairs, duplicates = self.window.page_ids, self.order, self.window.duplicate_pairs, {}
        if version_chooser and pairs.size:
            rows, leading_rows = version_chooser.collapse_rows(
                page_ids, order, pairs, self.scores[ScoreComponent.BM25]
            )
            duplicates = {page_ids.item(row): page_ids.item(kept) for row, kept in leading_rows.items()}
            order = np.array(rows)
        ranked_ids = np.concatenate([page_ids[order], self.window.tail_ids])
        return Ranking(ranked_ids, self.total - len(duplicates), [(page_ids, self.scores)], duplicates)


class Rescorer:
    """The top hits of one query. Their text scores are computed once and shared by all visitors."""

    def __init__(
        self,
        matches: Matches,
        semantic_query: SemanticQuery | None,
        allowed: PageSet,
        result_count: int,
        reader: IndexReader,
        feedback_ids: IntArray,
    ) -> None:
        """Retrieve the hits for the first `result_count` results in `allowed`, a subset of the matches.

        The allowed `feedback_ids` join the window whatever their text score. They must be candidates.
        """
        self._total, self._reader = len(allowed), reader
        self._pseudo_relevance_weight = (
            PSEUDO_RELEVANCE_WEIGHT * min(1, len(matches.clauses) / MIN_LONG_QUERY_WORDS) ** 2
        )
        self._window: _Window | None = None
        if not self._total:
            return
        page_hits = _retrieve_page_hits(matches, allowed, PAGE_HIT_COUNT + result_count, reader)
        scorer = TextScorer(matches, semantic_query, allowed, page_hits, reader)
        candidate_ids = scorer.candidate_ids
        scores = scorer.score_pages(candidate_ids)
        order = sort_by_score(candidate_ids, scores | _score_link_penalties(candidate_ids, scores, reader))
        is_in_window = np.arange(len(order)) < RESCORE_WINDOW
        if len(order) > RESCORE_WINDOW and len(feedback_ids):
            is_in_window |= (candidate_ids[order, None] == feedback_ids).any(axis=1)
        top_rows, lower_ids = order[is_in_window], candidate_ids[order[~is_in_window]]
        self._window = _Window(
            candidate_ids[top_rows],
            {component: values[top_rows] for component, values in scores.items()},
            find_related_pairs(candidate_ids[top_rows], reader.features),
            np.append(lower_ids, exclude_pages(page_hits[0][PAGE_HIT_COUNT:], candidate_ids)),
        )

    def rescore_hits(
        self, statistics: DwellStatistics | None, feedback: QueryFeedback | None
    ) -> RescoredHits:
        """Score and sort the window. Without `statistics`, only the text components apply."""
        if (window := self._window) is None:
            return RescoredHits(None, {}, np.zeros(0, dtype=np.int64), 0)
        page_ids, scores, unconfirmed_scores = window.page_ids, dict(window.text_scores), np.zeros(0)
        if statistics and feedback:
            own_scores, similar_scores, unconfirmed_scores = statistics.reliability * feedback.get_scores(
                page_ids
            )
            scores[ScoreComponent.QUERY_FEEDBACK] = own_scores
            scores[ScoreComponent.SIMILAR_QUERY_FEEDBACK] = similar_scores
        # Hits with good feedback raise similar hits, which visitors may never have scrolled to.
        scores = self._add_pseudo_relevance(page_ids, scores)
        if statistics and len(statistics.score_sums):
            page_weight = PAGE_FEEDBACK_WEIGHT * statistics.reliability
            scores[ScoreComponent.PAGE_FEEDBACK] = page_weight * statistics.get_page_scores(page_ids)
            scores[ScoreComponent.LOG_FEEDBACK] = LOG_FEEDBACK_WEIGHT * statistics.get_page_scores(
                page_ids, ACCESS_LOGS
            )
        order = sort_by_score(page_ids, scores)
        if (unconfirmed_scores > 0).any():
            order = _limit_rises(
                order, (sum_components(scores) + unconfirmed_scores)[order], unconfirmed_scores[order] > 0
            )
        return RescoredHits(window, scores, order, self._total)

    def _add_pseudo_relevance(self, page_ids: IntArray, scores: ComponentScores) -> ComponentScores:
        """Return `scores` with the similarity to the top hits, and the link penalty, which depends on it."""
        reader = self._reader
        if ScoreComponent.SIMILARITY in scores:
            totals = sum_components(scores | _score_link_penalties(page_ids, scores, reader))
            top_rows = (-totals).argsort(kind="stable")[:PSEUDO_RELEVANCE_HITS]
            weights = np.exp((totals[top_rows] - totals[top_rows[0]]) / PSEUDO_RELEVANCE_TEMPERATURE)
            vectors = reader.features.get_vectors(page_ids)
            cosines = vectors @ normalize_vectors(weights @ vectors[top_rows])
            # A page that lacks an identifier of the query has no similarity, and gets none here either.
            is_comparable = scores[ScoreComponent.SIMILARITY] > 0
            scores[ScoreComponent.PSEUDO_RELEVANCE] = (
                self._pseudo_relevance_weight * is_comparable * cosines.clip(0)
            )
        return scores | _score_link_penalties(page_ids, scores, reader)


def _limit_rises(order: IntArray, new_scores: FloatArray, may_rise: BoolArray) -> IntArray:
    """Return `order` after the rows that `may_rise` have moved up towards their rank by `new_scores`.

    Both arrays are aligned with `order`. No row moves more than `MAX_UNCONFIRMED_RISE` positions, up or down.
    """
    ranks = np.arange(len(order))
    new_ranks = (-new_scores).argsort(kind="stable").argsort()
    # A row passes only rows whose rank its sort key undercuts. Those of one target rank keep the new order.
    rises = (ranks - new_ranks).clip(0, MAX_UNCONFIRMED_RISE) + 0.5
    return order[np.lexsort((new_ranks, ranks - may_rise * rises))]


def _retrieve_page_hits(
    matches: Matches, allowed: PageSet, hit_count: int, reader: IndexReader
) -> tuple[IntArray, FloatArray]:
    """Return the ids and BM25 scores of the `hit_count` best pages in `allowed` that have the words."""
    allowed &= matches.word_matches
    if not (allowed_count := len(allowed)):
        return np.zeros(0, dtype=np.int64), np.zeros(0)
    hit_count, match_count = min(hit_count, allowed_count), len(matches.word_matches)
    # The hits are filtered after retrieval, so fetch more the fewer of the matches are allowed.
    limit = 2 * hit_count * match_count // allowed_count if allowed_count < match_count else hit_count
    return reader.search_within(matches.page_query, allowed, hit_count, limit)


def _score_link_penalties(
    page_ids: IntArray, scores: ComponentScores, reader: IndexReader
) -> ComponentScores:
    penalized_scores = sum(scores[component] for component in _PENALIZED_COMPONENTS if component in scores)
    return {ScoreComponent.LINK_PENALTY: -compute_link_penalties(page_ids, reader) * penalized_scores}
