"""Translate the clauses of a query into its exact match set, and the queries that score it."""

from dataclasses import dataclass, replace
from functools import reduce
from operator import and_

import numpy as np
from tantivy import Occur, Query

from clustering.algorithms.types import IntArray
from geniusfilter.ingest.parsers.media_types import resolve_kinds
from geniusfilter.search.context import SearchContext
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.index.documents import make_site_term
from geniusfilter.search.index.reader import Phrase
from geniusfilter.search.index.schemas import PAGE_SCHEMA
from geniusfilter.search.query.expansion import MIN_LONG_QUERY_WORDS, QueryClause
from geniusfilter.search.query.filters import INDEXED_FIELDS, apply_filters
from geniusfilter.search.query.parser import FieldFilter, ParsedQuery
from geniusfilter.search.query.scoring_queries import BooleanClause, ScoringQueries, build_name_query

# A long query's minimum-should-match starts at no more than this, and falls until this many pages match.
MAX_MIN_SHOULD_MATCH = 2
MIN_LONG_QUERY_MATCHES = 100
# An exact match that more pages than this share does not discriminate between them.
MAX_EXACT_MATCHES = 30

_NO_PAGE_IDS = np.zeros(0, dtype=np.int64)


@dataclass(frozen=True)
class Matches:
    clauses: list[QueryClause]
    # The query without its operators.
    text: str
    # The terms of `text` in order. Empty if no page is known to contain that phrase.
    full_phrase: Phrase
    # In ascending order of document frequency.
    highlight_phrases: list[Phrase]
    # The live pages that pass the phrases, OR groups, exclusions and filters.
    eligible: PageSet
    # Those of them with enough of the other words.
    word_matches: PageSet
    # All results: `word_matches` and `similar_ids`.
    pages: PageSet
    # Scores `word_matches`, and may match other pages too.
    page_query: Query
    # These two run on the passage index.
    passage_query: Query
    name_query: Query | None
    # True if no page contains all words of a short query.
    is_partial: bool
    # Pages with `full_phrase`, and pages with all words of a long query. Empty above `MAX_EXACT_MATCHES`.
    phrase_match_ids: IntArray
    all_words_match_ids: IntArray
    # Pages whose title or file name is `text`, whether or not they are in `pages`.
    name_match_ids: IntArray
    # The pages retrieved by meaning.
    similar_ids: IntArray

    def add_similar_pages(self, page_ids: IntArray) -> "Matches":
        pages = self.pages | self.pages.make_same_size(page_ids)
        is_partial = self.is_partial or not self.word_matches
        return replace(self, pages=pages, similar_ids=page_ids, is_partial=is_partial)


def find_matches(parsed: ParsedQuery, clauses: list[QueryClause], context: SearchContext) -> Matches:
    """Return the live pages that match `clauses` and the filters of `parsed`, with their scoring query."""
    reader, text = context.reader, parsed.text
    required = [clause for clause in clauses if clause.is_required]
    optional = [clause for clause in clauses if not clause.is_required and not clause.is_stop_word]
    filter_clauses = _build_filter_clauses(parsed.filters)

    candidates = apply_filters(parsed.filters, context)
    for term in parsed.excluded:
        candidates -= reader.find_pages_containing(term.text)
    for clause in required:
        candidates &= reader.find_pages_containing(*clause.variants)
    for occur, filter_query in filter_clauses:
        filtered = reader.find_matching_pages(filter_query)
        candidates = candidates & filtered if occur == Occur.Must else candidates - filtered

    clause_matches = [reader.find_pages_containing(*clause.variants) for clause in optional]
    all_words_matches = reduce(and_, clause_matches, candidates)
    is_long_query = len(clauses) >= MIN_LONG_QUERY_WORDS
    if all_words_matches and not is_long_query:
        min_should_match, pages = len(optional), all_words_matches
    else:
        min_should_match, pages = _choose_min_should_match(clause_matches, candidates, is_long_query)

    full_phrase, phrase_matches = context.normalize_phrase(text), reader.empty_set
    if len(full_phrase) > 2:
        phrase_matches = reader.find_pages_containing(text) if all_words_matches else phrase_matches
        full_phrase = full_phrase if phrase_matches else ()
    queries = ScoringQueries(clauses, full_phrase, reader)
    phrases = [phrase for clause in required + optional for phrase in clause.phrases]
    return Matches(
        clauses=clauses,
        text=text,
        full_phrase=full_phrase,
        highlight_phrases=sorted(phrases, key=reader.estimate_phrase_frequency),
        eligible=candidates,
        word_matches=pages,
        pages=pages,
        page_query=Query.boolean_query(queries.build_page_clauses(min_should_match) + filter_clauses),
        passage_query=queries.build_passage_query(),
        name_query=build_name_query(text, reader),
        is_partial=min_should_match < len(optional) and not is_long_query,
        phrase_match_ids=_list_if_rare(phrase_matches),
        all_words_match_ids=_list_if_rare(all_words_matches)
        if min_should_match < len(optional)
        else _NO_PAGE_IDS,
        name_match_ids=reader.find_pages_by_name(text),
        similar_ids=_NO_PAGE_IDS,
    )


def _build_filter_clauses(filters: list[FieldFilter]) -> list[BooleanClause]:
    """Return non-scoring clauses for `site:` and `type:`. Several values of one field are joined by OR."""
    terms_by_field: dict[tuple[str, bool], list[str]] = {}
    for field_filter in filters:
        if field_filter.field not in INDEXED_FIELDS:
            continue
        value = field_filter.value
        terms = [make_site_term(value)] if field_filter.field == "site" else resolve_kinds(value)
        terms_by_field.setdefault((field_filter.field, field_filter.is_negated), []).extend(terms)
    return [
        (
            Occur.MustNot if is_negated else Occur.Must,
            Query.const_score_query(Query.term_set_query(PAGE_SCHEMA, field_name, terms), 0),
        )
        for (field_name, is_negated), terms in terms_by_field.items()
    ]


def _choose_min_should_match(
    clause_matches: list[PageSet], candidates: PageSet, is_long_query: bool
) -> tuple[int, PageSet]:
    """Return how many of `clause_matches` a page must be in, and the `candidates` that are.

    It is the highest that leaves one match for a short query, or `MIN_LONG_QUERY_MATCHES` for a long one.
    """
    clause_count = len(clause_matches)
    if not is_long_query:
        upper_bound, min_matches = clause_count, 1
    else:
        upper_bound, min_matches = min(clause_count, MAX_MIN_SHOULD_MATCH), MIN_LONG_QUERY_MATCHES
    # `at_least[n]` holds the candidates that match at least n clauses.
    at_least = [candidates] + [candidates - candidates] * upper_bound
    for seen_count, pages in enumerate(clause_matches, 1):
        for n in range(min(seen_count, upper_bound), 0, -1):
            at_least[n] |= at_least[n - 1] & pages
    feasible = (n for n in range(upper_bound, 1, -1) if len(at_least[n]) >= min_matches)
    min_should_match = next(feasible, min(clause_count, 1))
    return min_should_match, at_least[min_should_match]


def _list_if_rare(pages: PageSet) -> IntArray:
    return pages.to_ids() if pages and len(pages) <= MAX_EXACT_MATCHES else _NO_PAGE_IDS
