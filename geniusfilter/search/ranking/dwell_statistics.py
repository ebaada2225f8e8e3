"""The sums of implicit feedback that ranking needs, so that a search reads no visits.

Every value is a sum over pages. A time report therefore recomputes only its own page, and the result equals a
full recomputation, whenever the process started.
"""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from clustering.algorithms.refinement import calibration
from clustering.algorithms.types import ClusteringParams, FloatArray, IntArray
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.ranking import feedback_scoring
from geniusfilter.search.ranking.feedback_scoring import build_table
from geniusfilter.search.ranking.query_feedback import QueryFeedbackIndex, TextLoader, sum_query_feedback
from tracker import feedback
from tracker.access_logs import page_times
from tracker.feedback import NO_TOPIC, DwellFeedback, FeedbackByKind

# Smoothing: each page has this many extra visitors with a score of 0, and the site this many such pages.
PRIOR_VISITOR_COUNT = 5
PRIOR_PAGE_COUNT = 20
# In the "topic" column of `score_sums`, marks the rows from imported access logs.
ACCESS_LOGS = -2

# The column names of these dtypes are stored in the statistics file.
_SCORE_SUMS_DTYPE = np.dtype([("page", np.int64), ("topic", np.int64), ("votes", float), ("readers", float)])
_HISTOGRAM_DTYPE = np.dtype([("page", np.int32), ("bin", np.uint8), ("readers", float)])
_AGREEMENTS_DTYPE = np.dtype([("page", np.int64), ("moments", float, 4)])
_SECTION_SCORES_DTYPE = np.dtype([("page", np.int64), ("section", np.int64), ("score", float)])
# The keys of `DwellStatistics.to_arrays`, in field order.
_ARRAY_KEYS = ("threshold", "sums", "times", "agreements", "sections", "queries", "query_terms")

_LOG_BIN_EDGES = np.linspace(
    np.log(calibration.MIN_SECONDS), np.log(calibration.MAX_SECONDS), calibration.BIN_COUNT + 1
)
_BIN_CENTERS = np.exp((_LOG_BIN_EDGES[:-1] + _LOG_BIN_EDGES[1:]) / 2)


@dataclass(frozen=True, eq=False)
class DwellStatistics:
    """The feedback on each page: overall, and by topic, section and query. Immutable."""

    # The dwell time in seconds that scores 0.
    threshold: float
    # For each page and topic, the weighted sum of feedback scores ("votes") and of weights ("readers").
    # The topic `NO_TOPIC` covers all of a page's visits, and `ACCESS_LOGS` those from imported logs.
    score_sums: np.ndarray
    # Each page's contribution to the histogram that `threshold` is fitted to, and to `reliability`.
    histogram: np.ndarray
    agreements: np.ndarray
    # Sorted by page.
    section_scores: np.ndarray
    queries: QueryFeedbackIndex

    @classmethod
    def compute_all(cls, reader: IndexReader) -> Self:
        """Aggregate every stored visit, and the imported access logs."""
        statistics = cls.from_feedback(feedback.load_feedback_for_pages(), feedback.load_query_texts, reader)
        return replace(statistics, score_sums=np.append(statistics.score_sums, _sum_log_scores()))

    @classmethod
    def from_feedback(cls, visits: FeedbackByKind, load_texts: TextLoader, reader: IndexReader) -> Self:
        histogram, word_counts = _build_histogram(visits.page), reader.features.lengths
        threshold = _fit_threshold(histogram)
        query_sums = sum_query_feedback(visits.query, threshold, word_counts)
        return cls(
            threshold,
            np.concatenate(
                [_sum_scores(kind, threshold, word_counts) for kind in (visits.page, visits.topic)]
            ),
            histogram,
            _compute_agreements(visits.query, threshold),
            _score_sections(visits.section, threshold, word_counts),
            QueryFeedbackIndex.from_sums(query_sums, load_texts, reader),
        )

    @classmethod
    def from_arrays(cls, arrays: dict[str, Any]) -> Self:
        threshold, sums, histogram, agreements, sections, *query_tables = (arrays[key] for key in _ARRAY_KEYS)
        return cls(threshold, sums, histogram, agreements, sections, QueryFeedbackIndex(*query_tables))

    def to_arrays(self) -> dict[str, Any]:
        tables = (self.score_sums, self.histogram, self.agreements, self.section_scores)
        return dict(
            zip(_ARRAY_KEYS, (self.threshold, *tables, self.queries.sums, self.queries.terms), strict=True)
        )

    def update_pages(self, page_ids: list[int], reader: IndexReader) -> "DwellStatistics":
        """Return a copy with `page_ids` aggregated again, or with all pages if that moves `threshold`."""

        def replace_rows(table: np.ndarray, *new_rows: np.ndarray) -> np.ndarray:
            return np.concatenate([table[~np.isin(table["page"], page_ids)], *new_rows])

        visits, word_counts = feedback.load_feedback_for_pages(page_ids), reader.features.lengths
        histogram, threshold = replace_rows(self.histogram, _build_histogram(visits.page)), self.threshold
        if _fit_threshold(histogram) != threshold:
            return self.compute_all(reader)
        is_unchanged = ~np.isin(self.score_sums["page"], page_ids) | (self.score_sums["topic"] == ACCESS_LOGS)
        new_sums = [_sum_scores(kind, threshold, word_counts) for kind in (visits.page, visits.topic)]
        sections = replace_rows(self.section_scores, _score_sections(visits.section, threshold, word_counts))
        query_sums = sum_query_feedback(visits.query, threshold, word_counts)
        load_texts = partial(feedback.load_query_texts, page_ids=page_ids)
        return DwellStatistics(
            threshold,
            np.concatenate([self.score_sums[is_unchanged], *new_sums]),
            histogram,
            replace_rows(self.agreements, _compute_agreements(visits.query, threshold)),
            sections[sections["page"].argsort(kind="stable")],
            self.queries.replace_pages(page_ids, query_sums, load_texts, reader),
        )

    def get_page_scores(self, page_ids: IntArray, source: int = NO_TOPIC) -> FloatArray:
        """Return mean scores relative to the average page. `source` is `NO_TOPIC` or `ACCESS_LOGS`."""
        return self._scores_by_source[source].take(page_ids, mode="clip")

    def compute_topic_scores(self, topic_ids: list[int], page_ids: IntArray) -> tuple[FloatArray, FloatArray]:
        """Return relative mean scores and weighted visitor counts, for the visits made from `topic_ids`."""
        scores, visitor_counts = _compute_means(self.score_sums[np.isin(self.score_sums["topic"], topic_ids)])
        return scores.take(page_ids, mode="clip"), visitor_counts.take(page_ids, mode="clip")

    def get_section_scores(self, page_id: int) -> dict[int, float]:
        """Return the smoothed mean score of each section of the page that was opened, by section key."""
        start, end = self._section_page_ids.searchsorted([page_id, page_id + 1])
        return {section: score for _, section, score in self.section_scores[start:end].tolist()}

    @cached_property
    def _section_page_ids(self) -> IntArray:
        return self.section_scores["page"].copy()

    @cached_property
    def reliability(self) -> float:
        return feedback_scoring.estimate_reliability(self.agreements["moments"])

    @cached_property
    def topic_ids(self) -> list[int]:
        return [topic_id for topic_id in np.unique(self.score_sums["topic"]).tolist() if topic_id >= 0]

    @cached_property
    def _scores_by_source(self) -> dict[int, FloatArray]:
        return {
            source: _compute_means(self.score_sums[self.score_sums["topic"] == source])[0]
            for source in (NO_TOPIC, ACCESS_LOGS)
        }


def _compute_means(score_sums: np.ndarray) -> tuple[FloatArray, FloatArray]:
    """Return centered, smoothed mean scores and visitor counts by page id.

    The last row covers all higher ids. A page without visits scores 0, like the average page.
    """
    size = score_sums["page"].max(initial=0) + 2
    totals = np.bincount(score_sums["page"], score_sums["votes"], minlength=size)
    counts = np.bincount(score_sums["page"], score_sums["readers"], minlength=size)
    site_mean = (totals / (counts + PRIOR_VISITOR_COUNT)).sum() / (
        np.count_nonzero(counts) + PRIOR_PAGE_COUNT
    )
    return (totals - site_mean * counts) / (counts + PRIOR_VISITOR_COUNT), counts.astype(np.float64)


def _build_histogram(visits: DwellFeedback) -> np.ndarray:
    bins = np.digitize(np.log(visits.longest_seconds.clip(calibration.MIN_SECONDS)), _LOG_BIN_EDGES[1:-1])
    cells, cell_indexes = np.unique(visits.page * calibration.BIN_COUNT + bins, return_inverse=True)
    visitor_counts = np.bincount(cell_indexes, visits.weight)
    return build_table(_HISTOGRAM_DTYPE, *np.divmod(cells, calibration.BIN_COUNT), visitor_counts)


def _fit_threshold(histogram: np.ndarray) -> float:
    visitor_counts = np.bincount(histogram["bin"], histogram["readers"], minlength=calibration.BIN_COUNT)
    return calibration.calibrate_threshold(_BIN_CENTERS, visitor_counts, ClusteringParams())


def _compute_agreements(visits: DwellFeedback, threshold: float) -> np.ndarray:
    rows = np.flatnonzero((visits.visitor >= 0) & (visits.weight == 1) & (visits.reformulation == 0))
    _, first_rows, result_indexes = np.unique(
        (visits.subject ^ visits.page)[rows], return_index=True, return_inverse=True
    )
    scores = feedback_scoring.score_dwell_time(visits.longest_seconds[rows], threshold)
    moments = feedback_scoring.compute_moments(result_indexes, scores)
    page_ids, page_indexes = np.unique(visits.page[rows[first_rows]], return_inverse=True)
    page_moments = np.column_stack([np.bincount(page_indexes, column) for column in moments.T])
    return build_table(_AGREEMENTS_DTYPE, page_ids, page_moments)


def _sum_scores(visits: DwellFeedback, threshold: float, word_counts: IntArray) -> np.ndarray:
    first_rows, groups = feedback_scoring.group_by_subject(visits)
    weights = feedback_scoring.compute_confirmed_weights(visits, groups)
    weights *= feedback_scoring.compute_decay(visits.last_at)
    totals = np.bincount(groups, weights * feedback_scoring.score_feedback(visits, threshold, word_counts))
    page_ids, topic_ids = visits.page[first_rows], visits.topic[first_rows]
    return build_table(_SCORE_SUMS_DTYPE, page_ids, topic_ids, totals, np.bincount(groups, weights))


def _score_sections(visits: DwellFeedback, threshold: float, word_counts: IntArray) -> np.ndarray:
    first_rows, groups = feedback_scoring.group_by_subject(visits)
    weights = visits.weight * feedback_scoring.compute_decay(visits.last_at)
    totals = np.bincount(groups, weights * feedback_scoring.score_feedback(visits, threshold, word_counts))
    scores = totals / (np.bincount(groups, weights) + PRIOR_VISITOR_COUNT)
    return build_table(_SECTION_SCORES_DTYPE, visits.page[first_rows], visits.subject[first_rows], scores)


def _sum_log_scores() -> np.ndarray:
    """Score logged pages against their geometric mean, because request gaps are longer than focused time."""
    times = page_times.load_page_times()
    weights = times.visitor_count * feedback_scoring.compute_decay(
        times.last_at, int(times.last_at.max(initial=0))
    )
    threshold = np.exp(np.log(times.seconds).mean()) if len(weights) else 1
    totals = weights * feedback_scoring.score_dwell_time(times.seconds, threshold)
    return build_table(_SCORE_SUMS_DTYPE, times.page, ACCESS_LOGS, totals, weights)
