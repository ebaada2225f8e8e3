"""Rank the matches of one query with feedback, caching each stage until its inputs change."""

import weakref
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from clustering.algorithms.types import IntArray
from clustering.common.cache import VersionedCache
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.query.builder import Matches
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from geniusfilter.search.ranking.query_feedback import QueryFeedback
from geniusfilter.search.ranking.rescorer import RescoredHits, Rescorer
from geniusfilter.search.ranking.semantic import SemanticQuery

# Feedback retrieves up to this many pages, with or without the query's words, if they score this much.
MAX_RETRIEVED_PAGES = 30
MIN_RETRIEVAL_SCORE = 0.4


class RankedMatches(NamedTuple):
    # Includes the pages that feedback retrieved.
    matches: Matches
    hits: RescoredHits


class QueryRanker:
    def __init__(
        self,
        query: str,
        matches: Matches,
        semantic_query: SemanticQuery | None,
        scope: PageSet,
        collapse_groups: Callable[[PageSet], PageSet],
        result_count: int,
        reader: IndexReader,
    ) -> None:
        """Rank the first `result_count` results within `scope`. `query` is the text that was typed.

        `collapse_groups` reduces a set of pages to one member of each group, such as a page's translations.
        """
        self._collapse_groups = collapse_groups
        self._query, self._matches, self._semantic_query = query, matches, semantic_query
        self._scope, self._result_count, self._reader = scope, result_count, reader
        self._ranked: VersionedCache[RankedMatches] = VersionedCache()
        # Keyed by the ids that feedback retrieved, which change far less often than the statistics.
        self._retrieved: VersionedCache[tuple[Matches, Rescorer]] = VersionedCache()

    def rank_matches(self, statistics: DwellStatistics | None) -> RankedMatches:
        """Without `statistics`, rank by the text alone."""
        # A strong reference would keep outdated statistics in memory for as long as the query is cached.
        version = statistics and weakref.ref(statistics)
        return self._ranked.get_or_compute(version, lambda _: self._compute_ranking(statistics))

    def _compute_ranking(self, statistics: DwellStatistics | None) -> RankedMatches:
        feedback = (
            statistics.queries.find_feedback(self._query, self._matches.text, self._reader)
            if statistics
            else None
        )
        page_ids = _select_retrieved_pages(feedback, self._matches.eligible)
        matches, rescorer = self._retrieved.get_or_compute(
            page_ids.tolist(), lambda _: self._retrieve_hits(page_ids)
        )
        return RankedMatches(matches, rescorer.rescore_hits(statistics, feedback))

    def _retrieve_hits(self, feedback_ids: IntArray) -> tuple[Matches, Rescorer]:
        matches = self._matches
        if len(feedback_ids):
            matches = matches.add_similar_pages(np.union1d(matches.similar_ids, feedback_ids))
        allowed = self._collapse_groups(matches.pages & self._scope)
        rescorer = Rescorer(
            matches, self._semantic_query, allowed, self._result_count, self._reader, feedback_ids
        )
        return matches, rescorer


def _select_retrieved_pages(feedback: QueryFeedback | None, eligible: PageSet) -> IntArray:
    """Return the sorted ids of the `eligible` pages with the best feedback."""
    if feedback is None:
        return np.zeros(0, dtype=np.int64)
    scores = feedback.scores[:, :2].sum(axis=1) * eligible.contains_pages(feedback.page_ids)
    count = min(np.count_nonzero(scores >= MIN_RETRIEVAL_SCORE), MAX_RETRIEVED_PAGES)
    return np.sort(feedback.page_ids[(-scores).argsort(kind="stable")[:count]])
