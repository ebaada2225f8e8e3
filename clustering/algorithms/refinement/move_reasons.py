"""Builds the reason that the admin sees for each page move."""

from collections.abc import Iterator

import numpy as np

from clustering.algorithms.refinement.feedback_scores import FeedbackScores, count_visitors
from clustering.algorithms.types import IRRELEVANT, Clustering, FloatArray, IntArray, PageMove
from clustering.common.formatting import format_count


def format_duration(seconds: float) -> str:
    return f"{round(seconds, 1 if seconds < 10 else 0):g} s"


def describe_similar_pages(agreeing_count: int, neighbor_count: int, topic_name: str) -> str:
    verb = "is" if agreeing_count == 1 else "are"
    return f"{agreeing_count} of {format_count(neighbor_count, 'similar page')} {verb} in {topic_name}"


def describe_url_label(topic_name: str) -> str:
    return f"its address names {topic_name}"


class MoveExplainer:
    """Converts the `adaptive` preset's change from `clustering` to `new_assignment` into explained moves."""

    def __init__(
        self,
        clustering: Clustering,
        new_assignment: IntArray,
        scores: FeedbackScores,
        neighbors: IntArray,
        url_topics: IntArray,
        search_visitor_counts: FloatArray,
    ) -> None:
        """`search_visitor_counts` is 0 except for the pages whose move typed searches support."""
        self._search_visitor_counts = search_visitor_counts
        self._clustering, self._new_assignment, self._scores = clustering, new_assignment, scores
        self._neighbors, self._url_topics = neighbors, url_topics
        self._rows_by_page = np.argsort(scores.page, kind="stable")
        self._offsets = np.searchsorted(scores.page[self._rows_by_page], np.arange(len(new_assignment) + 1))

    def iter_moves(self, page: int) -> Iterator[PageMove]:
        source, target = int(self._clustering.assignment[page]), int(self._new_assignment[page])
        source_lineage, target_lineage = self._get_lineage(source), self._get_lineage(target)
        if source_lineage:
            reason = self._explain_filter(page, source_lineage, target_lineage)
            yield PageMove(page, "filter", source, IRRELEVANT, reason)
        if target_lineage:
            # The reason names the highest-level topic that is new to the page.
            topic = next((topic for topic in reversed(target_lineage) if topic not in source_lineage), target)
            yield PageMove(page, "recluster", IRRELEVANT, target, self._explain_recluster(page, topic))

    def _explain_filter(self, page: int, source_lineage: list[int], target_lineage: list[int]) -> str:
        topic = [topic for topic in source_lineage if topic not in target_lineage][-1]
        rows = self._find_feedback_rows(page, topic)
        if not len(rows):
            name = self._get_topic_name(topic)
            if self._search_visitor_counts[page]:
                return f"the searches that it satisfies lead to another topic than {name}"
            return f"readers left it early elsewhere, and its text no longer suits {name} best"
        reason = self._describe_feedback(page, topic, rows)
        if not target_lineage:
            return f"{reason}; it fits no other topic"
        if self._is_positive(rows):
            return f"{reason}; not enough to outweigh its text and the readers of similar pages"
        return reason

    def _explain_recluster(self, page: int, topic: int) -> str:
        name, reasons = self._get_topic_name(topic), []
        neighbor_topics = self._new_assignment[self._neighbors[page]].tolist()
        agreeing_count = sum(topic in self._get_lineage(other) for other in neighbor_topics)
        if 2 * agreeing_count > len(neighbor_topics):
            reasons.append(describe_similar_pages(agreeing_count, len(neighbor_topics), name))
        if self._url_topics[page] == topic:
            reasons.append(describe_url_label(name))
        if count := round(self._search_visitor_counts[page]):
            reasons.append(
                f"{format_count(count, 'reader')} after typed searches, whose best-read pages are in {name}"
            )
        rows = self._find_feedback_rows(page, topic)
        if self._is_positive(rows):
            reasons.append(self._describe_feedback(page, topic, rows))
        return (
            "; ".join(reasons) or f"of the topics that readers have not ruled out, its words suit {name} best"
        )

    def _describe_feedback(self, page: int, topic: int, rows: IntArray) -> str:
        scores = self._scores
        columns = scores.page[rows] - page, scores.visitor[rows], scores.visitor_count[rows]
        count = int(count_visitors(*columns, page_count=1)[0])
        median = format_duration(np.median(np.repeat(scores.seconds[rows], scores.visitor_count[rows])))
        return f"{format_count(count, 'reader')}, median {median} under {self._get_topic_name(topic)}"

    def _is_positive(self, rows: IntArray) -> bool:
        return bool(self._scores.value[rows] @ self._scores.weight[rows] > 0)

    def _get_topic_name(self, topic: int) -> str:
        return self._clustering.topics[topic].name

    def _find_feedback_rows(self, page: int, topic: int) -> IntArray:
        """Return the rows of `page` that were recorded under `topic` or one of its descendants."""
        rows = self._rows_by_page[self._offsets[page] : self._offsets[page + 1]]
        row_topics = self._scores.topic[rows]
        subtree = [other for other in set(row_topics.tolist()) if topic in self._get_lineage(other)]
        return rows[np.isin(row_topics, subtree)]

    def _get_lineage(self, topic: int) -> list[int]:
        return self._clustering.get_lineage(topic) if topic >= 0 else []
