"""Lead from a search or a page to a topic. The links carry the topic, so their visits inform refinement."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from clustering.algorithms.types import IntArray
from clustering.snapshot_cache import PublishedTopic
from geniusfilter.search.context import SearchContext
from geniusfilter.search.highlighting.excerpts import ExcerptCache
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from geniusfilter.search.ranking.topic_listing import rank_topic_pages, sample_little_read_pages
from geniusfilter.search.responses import TopicPreview, build_results
from geniusfilter.search.translations import MemberSelector
from tracker import keys

BEST_PAGE_COUNT = 3
# The leading subtopics are up to this many of those of the first `VOTING_RESULT_COUNT` results.
MAX_LEADING_SUBTOPICS = 4
VOTING_RESULT_COUNT = 10
EXCERPT_CACHE_SIZE = 2000


def preview_topic(
    topic: PublishedTopic,
    context: SearchContext,
    statistics: DwellStatistics | None,
    selector: MemberSelector,
) -> TopicPreview | None:
    """Return the best pages of `topic`."""
    page_ids = rank_topic_pages(topic.id, context, statistics, None, selector).page_ids[:BEST_PAGE_COUNT]
    return _build_preview(topic, page_ids.tolist(), context)


def preview_page_topic(
    page_id: int, related_ids: Collection[int], context: SearchContext, statistics: DwellStatistics | None
) -> TopicPreview | None:
    """Return the best pages in the topic of `page_id`, then some that need feedback, except `related_ids`."""
    if (topic := context.snapshot.get_page_topic(page_id)) is None:
        return None
    selector = context.translations.build_page_selector(page_id)
    shown_ids = {page_id, *related_ids}
    ranked_ids = rank_topic_pages(topic.id, context, statistics, None, selector).page_ids[
        : len(shown_ids) + BEST_PAGE_COUNT
    ]
    best_ids = [other_id for other_id in ranked_ids.tolist() if other_id not in shown_ids][:BEST_PAGE_COUNT]
    seed = f"{page_id} {keys.get_time_ms() // keys.DAY_MS}"
    sampled_ids = sample_little_read_pages(topic.id, context, statistics, seed, selector).tolist()
    # In a small topic every other page may be a related one. It is then listed again, with its topic.
    page_ids = (
        best_ids or [other_id for other_id in ranked_ids.tolist() if other_id != page_id][:BEST_PAGE_COUNT]
    )
    page_ids += [other_id for other_id in sampled_ids if other_id not in shown_ids]
    return _build_preview(topic, page_ids, context)


def count_leading_subtopics(
    ranked_ids: IntArray, results: PageSet, context: SearchContext
) -> list[tuple[PublishedTopic, int]]:
    """Return the subtopics of the first `ranked_ids` by reciprocal rank, each with its count of `results`."""
    votes: Counter[int] = Counter()
    for rank, page_id in enumerate(ranked_ids[:VOTING_RESULT_COUNT].tolist(), 1):
        if (topic := context.snapshot.get_page_topic(page_id)) and topic.parent is not None:
            votes[topic.id] += 1000 // rank
    return [
        (context.snapshot.topics[topic_id], len(results & context.get_topic_pages(topic_id)))
        for topic_id, _ in votes.most_common(MAX_LEADING_SUBTOPICS)
    ]


def _build_preview(topic: PublishedTopic, page_ids: list[int], context: SearchContext) -> TopicPreview | None:
    excerpts = _get_excerpt_cache(context).load_excerpts(page_ids)
    results = build_results(page_ids, excerpts, context, listed_topic=topic)
    return TopicPreview(topic, results) if results else None


@lru_cache(maxsize=1)
def _get_excerpt_cache(context: SearchContext) -> ExcerptCache:
    return ExcerptCache(context.reader, max_size=EXCERPT_CACHE_SIZE)
