"""Rank the pages of a topic without a query."""

from collections.abc import Callable
from functools import cache, lru_cache, partial

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from clustering.snapshot_cache import PublishedSnapshot
from geniusfilter.search.context import SearchContext
from geniusfilter.search.ranking.dwell_statistics import ACCESS_LOGS, DwellStatistics
from geniusfilter.search.ranking.rescorer import LOG_FEEDBACK_WEIGHT
from geniusfilter.search.ranking.scores import (
    ComponentScores,
    Ranking,
    ScoreComponent,
    compute_link_penalties,
    sort_by_score,
)
from geniusfilter.search.ranking.versions import sort_versions
from geniusfilter.search.similarity import compare_with_centroid
from geniusfilter.search.translations import MemberSelector
from tracker import keys

# Feedback dominates. Similarity to the topic only orders pages with equal or no feedback.
TOPIC_SIMILARITY_WEIGHT = 0.02
PAGE_FEEDBACK_WEIGHT = 0.3
# These 1-based positions are filled with pages sampled from beyond the first `FIRST_PAGE_SIZE`.
EXPLORATION_POSITIONS = (5, 9)
FIRST_PAGE_SIZE = 10
# Among this many top pages, the newest version of a document precedes the others.
VERSION_WINDOW = 200


def rank_topic_pages(
    topic_id: int,
    context: SearchContext,
    statistics: DwellStatistics | None,
    exploration_seed: str | None,
    selector: MemberSelector,
) -> Ranking:
    """Rank all pages of a topic or pseudo-topic. With `exploration_seed`, a topic gets exploration slots."""
    page_ids, scores, exploration_weights = _get_topic_scorer(context, statistics)(topic_id)
    ranked_ids = page_ids = selector.select_members(page_ids)
    if exploration_seed and topic_id >= 0:
        ranked_ids = _fill_exploration_slots(page_ids, exploration_weights, exploration_seed)
    return Ranking(ranked_ids, len(ranked_ids), [(page_ids, scores)])


def sample_little_read_pages(
    topic_id: int,
    context: SearchContext,
    statistics: DwellStatistics | None,
    seed: str,
    selector: MemberSelector,
) -> IntArray:
    """Return the pages that would fill the topic's exploration slots."""
    page_ids, _, exploration_weights = _get_topic_scorer(context, statistics)(topic_id)
    return selector.select_members(page_ids[_sample_rows(page_ids, exploration_weights, seed)])


# One entry is for the text-only group of an experiment.
@lru_cache(maxsize=2)
def _get_topic_scorer(
    context: SearchContext, statistics: DwellStatistics | None
) -> Callable[[int], tuple[IntArray, ComponentScores, FloatArray]]:
    return cache(partial(_score_topic_pages, context=context, statistics=statistics))


def _score_topic_pages(
    topic_id: int, context: SearchContext, statistics: DwellStatistics | None
) -> tuple[IntArray, ComponentScores, FloatArray]:
    """Return the page ids by descending score, with their scores and their exploration weights.

    An original stands for its translations, with the mean score of the members that have feedback.
    """
    page_ids, similarities = _get_similarity_loader(context)(topic_id)
    scores: ComponentScores = {
        ScoreComponent.TOPIC_SIMILARITY: TOPIC_SIMILARITY_WEIGHT * similarities,
        ScoreComponent.LINK_PENALTY: -TOPIC_SIMILARITY_WEIGHT
        * compute_link_penalties(page_ids, context.reader),
    }
    topic_scores, visitor_counts = np.zeros(len(page_ids)), np.zeros(len(page_ids))
    if statistics:
        member_ids = context.get_topic_pages(topic_id).to_ids()
        rows = np.searchsorted(page_ids, context.translations.groups.to_original_ids(member_ids))

        def average_by_group(values: FloatArray) -> FloatArray:
            return np.asarray(np.bincount(rows, values) / np.bincount(rows, values != 0).clip(1), dtype=float)

        page_scores = statistics.get_page_scores(member_ids)
        scores[ScoreComponent.PAGE_FEEDBACK] = PAGE_FEEDBACK_WEIGHT * average_by_group(page_scores)
        log_scores = statistics.get_page_scores(member_ids, ACCESS_LOGS)
        scores[ScoreComponent.LOG_FEEDBACK] = LOG_FEEDBACK_WEIGHT * average_by_group(log_scores)
        related_ids = _find_related_topics(topic_id, statistics.topic_ids, context.snapshot)
        member_scores, member_counts = statistics.compute_topic_scores(related_ids, member_ids)
        topic_scores = average_by_group(member_scores)
        visitor_counts += np.bincount(rows, member_counts)
        scores[ScoreComponent.TOPIC_FEEDBACK] = topic_scores
    # Favor pages with few visitors, especially those unlike their topic or with negative feedback.
    exploration_weights = (1 + 2 * (1 - similarities) + 4 * (topic_scores < 0)) / (1 + visitor_counts) ** 1.5
    order = sort_by_score(page_ids, scores)
    top_rows, dates = order[:VERSION_WINDOW], context.attributes.date_numbers
    order[:VERSION_WINDOW] = top_rows[sort_versions(page_ids[top_rows], context.reader.features, dates)]
    sorted_scores = {component: values[order] for component, values in scores.items()}
    return page_ids[order], sorted_scores, exploration_weights[order]


@lru_cache(maxsize=1)
def _get_similarity_loader(context: SearchContext) -> Callable[[int], tuple[IntArray, FloatArray]]:
    """Return a function from a topic id to its page ids and their similarities to its centroid."""

    @cache
    def load_similarities(topic_id: int) -> tuple[IntArray, FloatArray]:
        member_ids = context.get_topic_pages(topic_id).to_ids()
        page_ids = np.unique(context.translations.groups.to_original_ids(member_ids))
        return page_ids, compare_with_centroid(page_ids, context.reader)

    return load_similarities


def _find_related_topics(topic_id: int, candidate_ids: list[int], snapshot: PublishedSnapshot) -> list[int]:
    """Return the `candidate_ids` that are, or were succeeded by, the topic, an ancestor or a descendant."""
    if topic_id < 0:
        return []
    topic = snapshot.topics[topic_id]
    return [
        candidate_id
        for candidate_id in candidate_ids
        if (successor := snapshot.find_successor(candidate_id))
        and successor.id in topic.subtree + topic.lineage
    ]


def _fill_exploration_slots(page_ids: IntArray, weights: FloatArray, seed: str) -> IntArray:
    """Move a weighted sample to `EXPLORATION_POSITIONS`. A fixed `seed` keeps paging consistent."""
    sampled_rows = _sample_rows(page_ids, weights, seed)
    if not len(sampled_rows):
        return page_ids
    insert_indexes = [position - 1 - earlier for earlier, position in enumerate(EXPLORATION_POSITIONS)]
    return np.insert(np.delete(page_ids, sampled_rows), insert_indexes, page_ids[sampled_rows])


def _sample_rows(page_ids: IntArray, weights: FloatArray, seed: str) -> IntArray:
    """Return a row beyond the first page for each exploration position, or none if there are too few."""
    sample_size = len(EXPLORATION_POSITIONS)
    if len(page_ids) < FIRST_PAGE_SIZE + sample_size:
        return np.zeros(0, dtype=np.int64)
    # Weighted sampling without replacement: take the smallest ratios of exponential variate to weight.
    variates = np.random.default_rng(keys.hash_to_int(seed)).exponential(size=np.ptp(page_ids) + 1)
    sort_keys = (variates[page_ids - page_ids.min()] / weights)[FIRST_PAGE_SIZE:]
    return FIRST_PAGE_SIZE + np.sort(np.argpartition(sort_keys, sample_size - 1)[:sample_size])
