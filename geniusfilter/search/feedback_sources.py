"""Describe the visits behind a result's query feedback. The text quotes visitors' queries: admins only."""

import numpy as np

from clustering.algorithms.types import BoolArray
from clustering.common.formatting import format_count
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.query.parser import parse_query
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from geniusfilter.search.ranking.rescorer import MAX_UNCONFIRMED_RISE
from geniusfilter.search.responses import SearchResponse
from tracker.feedback import load_feedback_for_pages, load_query_texts

MAX_QUOTED_QUERIES = 3


class FeedbackSources:
    """The stored visits to the results in `response`, after its query and similar ones."""

    def __init__(
        self, response: SearchResponse, statistics: DwellStatistics | None, reader: IndexReader
    ) -> None:
        text = parse_query(response.corrected or response.query).text
        self._feedback = statistics and statistics.queries.find_feedback(response.query, text, reader)
        self._threshold = statistics.threshold if statistics else 0
        page_ids = [result.page_id for result in response.results] if self._feedback else []
        self._visits = load_feedback_for_pages(page_ids).query
        self._own_keys = self._feedback.own_keys if self._feedback else []
        self._similarities = self._feedback.similarities if self._feedback else {}
        self._texts = load_query_texts(self._similarities, page_ids)

    def describe_own_visits(self, page_id: int) -> str:
        visits, rows = self._visits, self._select_rows(page_id, self._own_keys)
        if not rows.any():
            return ""
        sentences = [f"{self._summarize_rows(rows)}; a read on this site is {self._threshold:.0f} s or more."]
        if count := visits.visitor_count[rows & (visits.reformulation > 0)].sum():
            sentences.append(f"{count} of them reached it by rewording this search.")
        if count := visits.visitor_count[rows & (visits.visitor < 0)].sum():
            sentences.append(f"{count} of them came before the retention period.")
        if (weight := visits.weight[rows].sum()) < 0.99 * visits.visitor_count[rows].sum():
            sentences.append(f"New cookies share their network's weight, so they count as {weight:.1f}.")
        return " ".join(sentences)

    def describe_similar_queries(self, page_id: int) -> str:
        sentences = [
            f"“{self._texts[key]}” ({similarity:.0%} similar): {self._summarize_rows(rows)}."
            for key, similarity in self._similarities.items()
            if key in self._texts and (rows := self._select_rows(page_id, [key])).any()
        ]
        if (omitted_count := len(sentences) - MAX_QUOTED_QUERIES) > 0:
            sentences[MAX_QUOTED_QUERIES:] = [f"And {omitted_count} more."]
        return " ".join(sentences)

    def describe_unconfirmed_visits(self, page_id: int) -> str:
        if not self._feedback:
            return ""
        own_score, _, unconfirmed_score = self._feedback.get_scores(np.array([page_id]))[:, 0]
        if own_score or unconfirmed_score <= 0:
            return ""
        return (
            "Only new cookies have opened it after this search, too few to count in its score. "
            f"They raise it by at most {MAX_UNCONFIRMED_RISE} positions."
        )

    def _select_rows(self, page_id: int, query_keys: list[int]) -> BoolArray:
        return (self._visits.page == page_id) & np.isin(self._visits.subject, query_keys)

    def _summarize_rows(self, rows: BoolArray) -> str:
        seconds = np.repeat(self._visits.longest_seconds[rows], self._visits.visitor_count[rows])
        return f"{format_count(len(seconds), 'reader')}, median {np.median(seconds):.0f} s"
