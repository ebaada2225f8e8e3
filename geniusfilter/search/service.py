"""Execute a search. The results page, the API and the `search` command all call `search_pages`."""

import math
from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from clustering.snapshot_cache import PublishedTopic
from geniusfilter.search.answers import find_answer
from geniusfilter.search.context import SearchContext, open_search_context
from geniusfilter.search.highlighting.excerpts import ExcerptCache
from geniusfilter.search.highlighting.section_feedback import rerank_excerpts
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.index.version_markers import VersionMarkers
from geniusfilter.search.preparation import (
    CACHED_RESULT_COUNT,
    PreparedQuery,
    QueryCacheEntry,
    SearchRequest,
    get_cache_entry,
    prepare_query,
)
from geniusfilter.search.query.parser import FieldFilter, normalize_query
from geniusfilter.search.ranking import reordering
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from geniusfilter.search.ranking.query_ranker import QueryRanker
from geniusfilter.search.ranking.scores import Ranking
from geniusfilter.search.ranking.statistics_cache import load_dwell_statistics
from geniusfilter.search.ranking.topic_listing import rank_topic_pages, sample_little_read_pages
from geniusfilter.search.ranking.versions import VersionChooser
from geniusfilter.search.responses import SearchResponse, SearchResult, build_results
from geniusfilter.search.stable_order import OrderCookie
from geniusfilter.search.topic_previews import count_leading_subtopics, preview_topic
from geniusfilter.search.translations import MemberSelector
from tracker import experiments, feedback, keys

MAX_RESULTS = 1000


class SearchOutcome(NamedTuple):
    """A response, with the intermediate values that explain it."""

    response: SearchResponse
    ranking: Ranking
    named_topic: PublishedTopic | None


def search_pages(
    query: str,
    topic: str | None = None,
    page: int = 1,
    limit: int = 10,
    visitor: str | None = None,
    correct: bool = True,
    fold: bool = True,
    explore: bool = True,
    exploration_block: bool = False,
    order_cookie: OrderCookie | None = None,
    is_incomplete: bool = False,
    browser_languages: Sequence[str] = (),
    filters: tuple[FieldFilter, ...] = (),
    sort_by_date: bool = False,
) -> SearchResponse:
    """Return one page of results for `query`, restricted to the topic with the slug `topic` if given.

    `correct` enables spelling correction and `fold` collapses near-duplicates. With `explore`, the first page
    of a topic listing includes pages with little feedback, sampled for `visitor`. It must have the same value
    for every page of one listing. With `exploration_block`, they are in `SearchResponse.exploration` instead.
    `order_cookie` keeps the order between pages. With `is_incomplete`, the last word also matches as a
    prefix and is not corrected, unless a space follows it. A page with translations is returned once, in
    the language of `query`, or else in the first of `browser_languages` that it has. `filters` add to the
    operators in `query`.

    Raises `UserError` if `query` is too long, and its subclass `UnknownTopicError` for an unknown `topic`.
    """
    page, limit = max(page, 1), min(max(limit, 1), MAX_RESULTS)
    query, is_incomplete = normalize_query(query), is_incomplete and not query[-1:].isspace()
    request = SearchRequest(query, topic, page, limit, correct, fold, is_incomplete=is_incomplete)
    request = request._replace(
        browser_languages=tuple(browser_languages), filters=filters, should_sort_by_date=sort_by_date
    )
    if exploration_block:
        request = request._replace(exploration_block_seed=f"{visitor} {keys.get_time_ms() // keys.DAY_MS}")
    elif explore:
        request = request._replace(exploration_seed=visitor)
    list_name = repr(request._replace(page=0, limit=0, exploration_block_seed=None))
    if order_cookie:
        request = request._replace(saved_order=order_cookie.load_order(list_name, page))
    response, ranking, _ = execute_search(request, *load_search_inputs(visitor))
    if order_cookie and request.saved_order is None and response.last_page > 1:
        order_cookie.save_order(list_name, ranking.page_ids)
    return response


def load_search_inputs(visitor: str | None = None) -> tuple[SearchContext, DwellStatistics | None]:
    """Return the request's only snapshot of the collection, and the statistics of its feedback.

    The statistics are None if `visitor` is in the text-only group of an experiment.
    """
    version = feedback.get_cache_version()
    context = open_search_context(version.collection)
    if version.has_experiment and experiments.is_text_only_visitor(visitor):
        return context, None
    return context, load_dwell_statistics(version, context)


def execute_search(
    request: SearchRequest, context: SearchContext, statistics: DwellStatistics | None
) -> SearchOutcome:
    """Run the stages of a search in order, reading the collection only through `context`."""
    scope_id = context.resolve_slug(request.topic_slug) if request.topic_slug else None
    scope = context.live_pages if scope_id is None else context.get_topic_pages(scope_id)
    cached = get_cache_entry(request, scope_id, context)
    # 1-4. Parse, expand, filter, and retrieve by meaning.
    prepared = cached.prepared = cached.prepared or prepare_query(request, context)
    named_topic, seed, selector = prepared.named_topic, request.exploration_seed, prepared.listing_selector

    if prepared.matches:
        # 5. Retrieve by BM25, and fuse the scores.
        ranker = _get_ranker(request, cached, scope, context)
        # 6. Add the pages that feedback retrieves, and rescore the top hits with it.
        matches, rescored = ranker.rank_matches(statistics)
        prepared = prepared._replace(matches=matches)
        # 7. Collapse near-duplicates and versions.
        chooser = VersionChooser(
            VersionMarkers.from_name(matches.text), context.reader.features, context.attributes.date_numbers
        )
        ranking = rescored.to_ranking(chooser if request.should_collapse else None)
        # 8. Promote the pages of a named topic, then pinned pages.
        if named_topic:
            listing = rank_topic_pages(named_topic.id, context, statistics, seed, selector)
            ranking = reordering.merge_listing(listing, ranking, scope, matches.text, context)
        if prepared.pinned_ids:
            reordering.apply_pins(
                ranking, prepared.pinned_ids, scope, _get_result_set(request, prepared, context)
            )
    elif scope_id is not None and not request.query:
        ranking = rank_topic_pages(scope_id, context, statistics, seed, selector)
    else:
        ranking = Ranking()
    if request.should_sort_by_date and ranking.total:
        results = _collapse_pages(_get_result_set(request, prepared, context) & scope, prepared, ranking)
        is_complete = len(ranking.page_ids) >= ranking.total
        reordering.sort_by_date(
            ranking, context.reader.empty_set if is_complete else results, context.attributes.date_numbers
        )
    reordering.restore_order(ranking, request.saved_order)

    # 9. Choose and highlight the passages of the requested page of results, and count facets.
    response = _build_response(request, prepared, ranking, scope_id, context, statistics)
    return SearchOutcome(response, ranking, named_topic)


def _get_ranker(
    request: SearchRequest, cached: QueryCacheEntry, scope: PageSet, context: SearchContext
) -> QueryRanker:
    prepared, result_count = cached.prepared, max(request.page * request.limit, CACHED_RESULT_COUNT)
    assert prepared and prepared.matches
    is_cacheable = result_count == CACHED_RESULT_COUNT
    if cached.ranker and is_cacheable:
        return cached.ranker
    # The pages of a named topic are listed separately.
    if prepared.named_topic:
        scope -= context.get_topic_pages(prepared.named_topic.id)
    collapse = prepared.match_selector.collapse_pages
    ranker = QueryRanker(
        request.query,
        prepared.matches,
        prepared.semantic_query,
        scope,
        collapse,
        result_count,
        context.reader,
    )
    if is_cacheable:
        cached.ranker = ranker
    return ranker


def _build_response(
    request: SearchRequest,
    prepared: PreparedQuery,
    ranking: Ranking,
    scope_id: int | None,
    context: SearchContext,
    statistics: DwellStatistics | None,
) -> SearchResponse:
    checked, named_topic, similar_topic, pinned_ids, matches, _, excerpts, listing_selector, _ = prepared
    reader, snapshot, start = context.reader, context.snapshot, (request.page - 1) * request.limit
    page_ids = ranking.page_ids[start : start + request.limit].tolist()
    loaded = excerpts.load_excerpts(page_ids)
    page_excerpts = {page_id: rerank_excerpts(page_id, loaded[page_id], statistics) for page_id in page_ids}
    topic = named_topic if scope_id is None else snapshot.topics.get(scope_id)
    results = build_results(
        page_ids,
        page_excerpts,
        context,
        first_position=start + 1,
        query=request.query,
        listed_topic=topic,
        pinned_ids=ranking.pinned_ids,
        canonical_ids=list(ranking.duplicates.values()),
    )
    answer = None
    if (
        matches
        and results
        and not (start or request.should_sort_by_date or named_topic or ranking.pinned_ids)
    ):
        best_excerpt = page_excerpts[page_ids[0]][0]
        answer = find_answer(request.query, results[0], best_excerpt, ranking, matches, reader)
    result_set = _get_result_set(request, prepared, context)
    if pinned_ids:
        result_set |= result_set.make_same_size(pinned_ids)
    collapse = partial(_collapse_pages, prepared=prepared, ranking=ranking)
    facet_pages = collapse(result_set)
    scoped_set = result_set if scope_id is None else result_set & context.get_topic_pages(scope_id)
    is_unscoped_first_page = scope_id is None and not start
    return SearchResponse(
        query=request.query,
        total=ranking.total,
        results=results,
        answer=answer,
        topics=_count_topic_facets(request, facet_pages, topic, context),
        facets=context.attributes.count_facets(scoped_set, collapse),
        subtopics=[] if topic else count_leading_subtopics(ranking.page_ids, facet_pages, context),
        suggested_topic=preview_topic(similar_topic, context, statistics, listing_selector)
        if similar_topic and is_unscoped_first_page
        else None,
        page=request.page,
        last_page=max(1, math.ceil(ranking.total / request.limit)),
        snapshot=snapshot,
        topic=topic,
        corrected=checked.corrected_query,
        suggested_query=checked.suggested_query,
        excluded_terms=[term.text for term in checked.parsed.excluded],
        query_without_exclusions=checked.parsed.source_without_exclusions,
        partial=bool(matches and matches.is_partial and ranking.total and not named_topic),
        exploration=_build_exploration_block(request, topic, page_ids, context, statistics, listing_selector),
    )


def _get_result_set(request: SearchRequest, prepared: PreparedQuery, context: SearchContext) -> PageSet:
    """Return all results before the topic restriction, pinning and collapsing."""
    if not prepared.matches:
        return context.reader.empty_set if request.query else context.live_pages
    if prepared.named_topic:
        return prepared.matches.pages | context.get_topic_pages(prepared.named_topic.id)
    return prepared.matches.pages


def _collapse_pages(pages: PageSet, prepared: PreparedQuery, ranking: Ranking) -> PageSet:
    """Return `pages` without the translations, near-duplicates and versions of others among them."""
    pages = prepared.match_selector.collapse_pages(pages)
    if ranking.duplicates:
        duplicate_ids, leading_ids = np.array(list(ranking.duplicates.items())).T
        pages -= pages.make_same_size(duplicate_ids[pages.contains_pages(leading_ids)])
    return pages


def _build_exploration_block(
    request: SearchRequest,
    topic: PublishedTopic | None,
    shown_ids: list[int],
    context: SearchContext,
    statistics: DwellStatistics | None,
    selector: MemberSelector,
) -> list[SearchResult]:
    is_text_search_in_topic = request.query and request.topic_slug
    if not (topic and request.exploration_block_seed) or request.page > 1 or is_text_search_in_topic:
        return []
    sampled_ids = sample_little_read_pages(
        topic.id, context, statistics, request.exploration_block_seed, selector
    )
    page_ids = [page_id for page_id in sampled_ids.tolist() if page_id not in shown_ids]
    excerpts = ExcerptCache(context.reader).load_excerpts(page_ids)
    return build_results(page_ids, excerpts, context, first_position=len(shown_ids) + 1, listed_topic=topic)


def _count_topic_facets(
    request: SearchRequest, pages: PageSet, topic: PublishedTopic | None, context: SearchContext
) -> list[tuple[PublishedTopic, int]]:
    """Return the top-level topics, then the subtopics of `topic`, each with its count of `pages`."""
    top_level_counts = context.count_by_subtopic(None, pages) if request.query or request.filters else []
    return top_level_counts + (context.count_by_subtopic(topic.id, pages) if topic else [])
