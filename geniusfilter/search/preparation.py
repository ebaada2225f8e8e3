"""The stages of a search that depend on neither the visitor nor the page number, and their cache."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import NamedTuple

from clustering.algorithms.types import IntArray
from clustering.snapshot_cache import PublishedTopic
from geniusfilter.search.context import SearchContext
from geniusfilter.search.highlighting.excerpts import ExcerptCache
from geniusfilter.search.highlighting.snippets import Highlighter
from geniusfilter.search.query.builder import Matches, find_matches
from geniusfilter.search.query.correction import CheckedQuery, check_spelling
from geniusfilter.search.query.expansion import expand_query
from geniusfilter.search.query.parser import FieldFilter, ParsedQuery, parse_query
from geniusfilter.search.ranking.passage_ranking import choose_passages
from geniusfilter.search.ranking.query_ranker import QueryRanker
from geniusfilter.search.ranking.semantic import SemanticQuery, retrieve_by_meaning
from geniusfilter.search.topic_matching import get_topic_matcher
from geniusfilter.search.translations import MemberSelector

QUERY_CACHE_BYTES = 64_000_000
# The approximate size of a cache entry, without its page sets.
QUERY_CACHE_ENTRY_BYTES = 100_000
CACHED_RESULT_COUNT = 20


class SearchRequest(NamedTuple):
    # The output of `normalize_query`.
    query: str
    topic_slug: str | None = None
    page: int = 1
    limit: int = 10
    should_correct: bool = True
    should_collapse: bool = True
    # Seeds the exploration slots of a topic listing. None disables exploration.
    exploration_seed: str | None = None
    # Seeds `SearchResponse.exploration` in the same way.
    exploration_block_seed: str | None = None
    # The page ids in the order in which the visitor has seen them.
    saved_order: IntArray | None = None
    # True if the last word of `query` may be unfinished.
    is_incomplete: bool = False
    # The language tags that the visitor accepts, the preferred one first.
    browser_languages: tuple[str, ...] = ()
    # Those from parameters. `query` may have more.
    filters: tuple[FieldFilter, ...] = ()
    should_sort_by_date: bool = False


class PreparedQuery(NamedTuple):
    """The part of a search that depends on neither the visitor nor the page number."""

    query: CheckedQuery
    # The topic that the query names, or else one that it means.
    named_topic: PublishedTopic | None
    similar_topic: PublishedTopic | None
    pinned_ids: list[int]
    # None if the query has no terms and no filters.
    matches: Matches | None
    # None without an embedding model.
    semantic_query: SemanticQuery | None
    excerpts: ExcerptCache
    # These choose between translations: in a topic listing, and among the matches.
    listing_selector: MemberSelector
    match_selector: MemberSelector


@dataclass
class QueryCacheEntry:
    prepared: PreparedQuery | None = None
    # Holds the hits for the first `CACHED_RESULT_COUNT` results.
    ranker: QueryRanker | None = None


def get_cache_entry(request: SearchRequest, scope_id: int | None, context: SearchContext) -> QueryCacheEntry:
    # Without translations, visitors of all languages share an entry.
    languages = request.browser_languages if context.translations.groups.members else ()
    options = (request.should_correct, request.is_incomplete, request.filters, languages)
    return get_query_cache(context)(request.query, scope_id, *options)


@lru_cache(maxsize=1)
def get_query_cache(context: SearchContext) -> Callable[..., QueryCacheEntry]:
    """Return a function from the parameters that determine a `PreparedQuery` to an LRU cache entry.

    It is empty on a miss. A few queries make up much of a site's traffic, and paging repeats a query.
    """
    entry_bytes = 5 * context.live_pages.words.nbytes + QUERY_CACHE_ENTRY_BYTES
    entry_bytes += 2 * context.translations.groups.page_ids.nbytes
    return lru_cache(QUERY_CACHE_BYTES // entry_bytes)(lambda *_key: QueryCacheEntry())


def prepare_query(request: SearchRequest, context: SearchContext) -> PreparedQuery:
    # 1. Parse, and correct the spelling.
    checked = _parse_and_correct(request, context)
    parsed = checked.parsed
    # 2. Expand each word to its stems, synonyms and spelling variants.
    clauses = expand_query(parsed, context)
    # 3. Filter: compute the exact set of live pages that match.
    matches = None if parsed.is_empty else find_matches(parsed, clauses, context)
    listing_selector, match_selector = _build_selectors(request.browser_languages, matches, context)
    # 4. Retrieve further pages by meaning.
    semantic_query = SemanticQuery.from_matches(matches, context.reader) if matches else None
    if matches and semantic_query:
        similar_ids = retrieve_by_meaning(semantic_query, matches)
        matches = matches.add_similar_pages(match_selector.select_members(similar_ids, matches.eligible))
    named_topic, similar_topic = _match_topics(parsed, matches, context)
    pin_selector = listing_selector if named_topic else match_selector
    return PreparedQuery(
        checked,
        named_topic,
        similar_topic,
        pin_selector.select_members(_find_pinned_ids(parsed, context)).tolist(),
        matches,
        semantic_query,
        _create_excerpt_cache(matches, semantic_query, context),
        listing_selector,
        match_selector,
    )


def _build_selectors(
    languages: Sequence[str], matches: Matches | None, context: SearchContext
) -> tuple[MemberSelector, MemberSelector]:
    """Return the selectors of a `PreparedQuery`. A member with the query's words is the better match."""
    variants = [clause.variants for clause in matches.clauses] if matches else []
    selector = context.translations.build_selector(languages, variants)
    return selector, selector.prefer_pages(matches.word_matches) if matches else selector


def _create_excerpt_cache(
    matches: Matches | None, semantic_query: SemanticQuery | None, context: SearchContext
) -> ExcerptCache:
    reader = context.reader
    if not (matches and matches.clauses):
        return ExcerptCache(reader, max_size=CACHED_RESULT_COUNT)
    chooser = partial(choose_passages, matches=matches, semantic_query=semantic_query, reader=reader)
    return ExcerptCache(
        reader, Highlighter(matches.highlight_phrases, matches.full_phrase), chooser, CACHED_RESULT_COUNT
    )


def _parse_and_correct(request: SearchRequest, context: SearchContext) -> CheckedQuery:
    parsed = parse_query(request.query)
    parsed.filters += request.filters
    if request.is_incomplete:
        parsed = parsed.mark_incomplete()
    # A topic name or a query with a pinned page is not a typo.
    named_topic = get_topic_matcher(context).find_named_topic(parsed)
    if not request.should_correct or named_topic or _find_pinned_ids(parsed, context):
        return CheckedQuery(parsed)
    checked = check_spelling(parsed, context)
    # A corrected query is parsed anew from its text.
    checked.parsed.filters = parsed.filters
    return checked


def _match_topics(
    parsed: ParsedQuery, matches: Matches | None, context: SearchContext
) -> tuple[PublishedTopic | None, PublishedTopic | None]:
    """Return the named and the similar topic. A query that is the title of a page means no topic."""
    matcher = get_topic_matcher(context)
    named_topic = matcher.find_named_topic(parsed)
    if named_topic or not matches or len(matches.name_match_ids):
        return named_topic, None
    return None, matcher.find_similar_topic(parsed)


def _find_pinned_ids(parsed: ParsedQuery, context: SearchContext) -> list[int]:
    if parsed.filters or parsed.excluded or not context.pins:
        return []
    return context.pins.get(context.normalize_phrase(parsed.text), [])
