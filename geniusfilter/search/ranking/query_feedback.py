"""Score pages by the visits that followed a query, and those that followed similar queries."""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.ranking import feedback_scoring
from geniusfilter.search.ranking.similar_queries import (
    TERMS_DTYPE,
    SimilarQueryIndex,
    build_term_table,
    hash_terms,
    sum_by_key,
)
from tracker import keys
from tracker.feedback import DwellFeedback

QUERY_FEEDBACK_WEIGHT = 2.5
# The weight of the mean feedback score, relative to that of a click.
DWELL_WEIGHT = 0.7
# A negative sum of feedback scores has this further weight, beyond the tolerated amount.
REJECTION_WEIGHT = 1.5
TOLERATED_NEGATIVE_SCORE = 3.0
# A query's clicks are scaled down to this total, so that a new page can compete on a popular query.
MAX_QUERY_CLICKS = 15
# Smoothing: each result has this many extra visitors with a feedback score of 0.
PRIOR_VISITOR_COUNT = 2
# Position bias: a click counts (position / NEUTRAL_POSITION) ** POSITION_EXPONENT times.
NEUTRAL_POSITION = 3
MAX_POSITION = 10
POSITION_EXPONENT = 0.07
# The weight of a visit for the first wording of the search that led to it.
REFORMULATION_WEIGHT = 0.25
# A similar query weighs this power of its cosine, and all of them together at most `MAX_SIMILAR_WEIGHT`.
SIMILARITY_EXPONENT = 3
MAX_SIMILAR_WEIGHT = 2.0
# Bounds the score that a query shares, so that a popular query does not swamp the loosely similar ones.
MAX_SHARED_SCORE = 4.0
# Only this many queries, those with the most clicks, share their feedback with others.
MAX_SHARING_QUERIES = 50_000
# Lower absolute scores are dropped, which bounds the rows of a popular query.
MIN_SCORE = 0.02

# The sums of clicks, weights and weighted feedback scores: of the confirmed weight, and of all weight.
# The column names are stored in the statistics file.
_SUMS_DTYPE = np.dtype(
    [("page", np.int64), ("query", np.int64), ("confirmed", np.float32, 3), ("all", np.float32, 3)]
)

# Returns the known texts of the given query keys.
TextLoader = Callable[[list[int]], dict[int, str]]


class QueryFeedback(NamedTuple):
    """The feedback for one query. `scores` has one row for each of `page_ids`, which are sorted."""

    page_ids: IntArray
    # Three columns: the score from this query, the score from similar queries, and what the weight that
    # `compute_confirmed_weights` removes would add to the first.
    scores: FloatArray
    own_keys: list[int]
    # The cosine of each similar query, by key.
    similarities: dict[int, float]

    def get_scores(self, page_ids: IntArray) -> FloatArray:
        """Return the three columns of `scores` for `page_ids`, with 0 for a page without feedback."""
        rows = self.page_ids.searchsorted(page_ids)
        is_found = self.page_ids.take(rows, mode="clip") == page_ids
        return self.scores.take(rows, axis=0, mode="clip").T * is_found


def sum_query_feedback(visits: DwellFeedback, threshold: float, word_counts: IntArray) -> np.ndarray:
    """Return one row of sums for each (page, query) in `visits`. `word_counts` is indexed by page id."""
    first_rows, groups = feedback_scoring.group_by_subject(visits)
    scores = feedback_scoring.score_feedback(visits, threshold, word_counts)
    positions = np.where(visits.position > 0, visits.position.clip(max=MAX_POSITION), NEUTRAL_POSITION)
    clicks = (positions / NEUTRAL_POSITION) ** POSITION_EXPONENT
    discounts = feedback_scoring.compute_decay(visits.last_at) * REFORMULATION_WEIGHT**visits.reformulation
    sums = [
        np.column_stack([np.bincount(groups, weights * discounts * values) for values in (clicks, 1, scores)])
        for weights in (feedback_scoring.compute_confirmed_weights(visits, groups), visits.weight)
    ]
    return feedback_scoring.build_table(
        _SUMS_DTYPE, visits.page[first_rows], visits.subject[first_rows], *sums
    )


class QueryFeedbackIndex:
    """The score of each (query, page), and the terms of the queries. Immutable."""

    def __init__(self, sums: np.ndarray, terms: np.ndarray) -> None:
        """`sums` is a result of `sum_query_feedback`, and `terms` one of `build_term_table`."""
        self.sums, self.terms = sums, terms
        self._similar_queries = SimilarQueryIndex(terms)
        query_indexes = np.unique(sums["query"], return_inverse=True)[1]
        confirmed, total = (_score_results(sums[name], query_indexes) for name in ("confirmed", "all"))
        rows = np.flatnonzero(np.maximum(abs(confirmed), abs(total)) >= MIN_SCORE)
        rows = rows[query_indexes[rows].argsort(kind="stable")]
        self._query_keys, self._page_ids = sums["query"][rows], sums["page"][rows]
        shared = MAX_SHARED_SCORE * np.tanh(confirmed / MAX_SHARED_SCORE)
        # The columns are those of `QueryFeedback.scores`. Each search weighs them.
        self._scores = np.column_stack([confirmed, shared, total - confirmed])[rows]

    @classmethod
    def from_sums(cls, sums: np.ndarray, load_texts: TextLoader, reader: IndexReader) -> Self:
        return cls(sums[:0], np.zeros(0, dtype=TERMS_DTYPE)).replace_pages([], sums, load_texts, reader)

    def replace_pages(
        self, page_ids: list[int], new_sums: np.ndarray, load_texts: TextLoader, reader: IndexReader
    ) -> Self:
        """Return a copy in which `new_sums` replace the rows of `page_ids`."""
        sums = np.append(self.sums[~np.isin(self.sums["page"], page_ids)], new_sums)
        query_keys, query_indexes = np.unique(sums["query"], return_inverse=True)
        clicks = np.bincount(query_indexes, sums["confirmed"][:, 0])
        # Without confirmed clicks a query is not indexed, so that one client cannot displace the others.
        sharing_rows = (-clicks).argsort(kind="stable")[: min(np.count_nonzero(clicks), MAX_SHARING_QUERIES)]
        sharing_keys = query_keys[sharing_rows]
        terms = self.terms[np.isin(self.terms["query"], sharing_keys)]
        new_keys = np.setdiff1d(np.intersect1d(new_sums["query"], sharing_keys), terms["query"])
        return type(self)(sums, np.append(terms, build_term_table(load_texts(new_keys.tolist()), reader)))

    def find_feedback(self, query: str, text: str, reader: IndexReader) -> QueryFeedback | None:
        """Return the feedback for the typed `query`, or None if there is none.

        `text` is the query after spelling correction, without operators.
        """
        if not len(self._query_keys):
            return None
        own_keys = list(dict.fromkeys(key for form in {query, text} for key in keys.list_query_keys(form)))
        similar = self._similar_queries.find_similar(hash_terms(text, reader))
        similarities = {key: cosine for key, cosine in similar if key not in own_keys}
        weights = [cosine**SIMILARITY_EXPONENT for cosine in similarities.values()]
        scale = MAX_SIMILAR_WEIGHT / max(sum(weights), MAX_SIMILAR_WEIGHT)
        column_weights = [(1.0, 0.0, 1.0)] * len(own_keys) + [
            (0.0, scale * weight, 0.0) for weight in weights
        ]

        source_keys = np.array([*own_keys, *similarities], dtype=np.int64)
        starts = self._query_keys.searchsorted(source_keys)
        lengths = self._query_keys.searchsorted(source_keys, side="right") - starts
        if not lengths.any():
            return None
        offsets = lengths.cumsum()
        rows = np.arange(offsets[-1]) + (starts + lengths - offsets).repeat(lengths)
        weighted_scores = self._scores[rows] * np.array(column_weights).repeat(lengths, axis=0)
        return QueryFeedback(*sum_by_key(self._page_ids[rows], weighted_scores), own_keys, similarities)


def _score_results(sums: FloatArray, query_indexes: IntArray) -> FloatArray:
    """Return a score for each row of `sums`: it grows with the clicks, and is negative if most were short."""
    clicks, weights, score_sums = sums.T.astype(np.float64)
    query_clicks = np.bincount(query_indexes, clicks)[query_indexes]
    popularity = np.log1p(clicks * MAX_QUERY_CLICKS / np.maximum(query_clicks, MAX_QUERY_CLICKS))
    # In a real log, a result with one or two short visits is still likelier to be useful than one with none.
    rejections = (-score_sums - TOLERATED_NEGATIVE_SCORE).clip(0)
    dwell_scores = (DWELL_WEIGHT * score_sums - REJECTION_WEIGHT * rejections) / (
        weights + PRIOR_VISITOR_COUNT
    )
    return QUERY_FEEDBACK_WEIGHT * popularity * (1 + dwell_scores)
