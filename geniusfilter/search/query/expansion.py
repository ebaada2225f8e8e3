"""Expand the terms of a parsed query into clauses, each with its stems, synonyms and spelling variants."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby, pairwise

from geniusfilter.search.context import SearchContext
from geniusfilter.search.index.analysis import (
    DOTTED_NUMBER_PATTERN,
    UNSPACED_PATTERN,
    WORD_PATTERN,
    normalize_text,
    normalize_word,
)
from geniusfilter.search.index.reader import IndexReader, Phrase
from geniusfilter.search.query.affixes import strip_korean_particle
from geniusfilter.search.query.compounds import split_compound
from geniusfilter.search.query.parser import ParsedQuery, QueryTerm, is_bare_term
from geniusfilter.search.query.variants import (
    PART_WEIGHT,
    Variants,
    estimate_frequency,
    find_pair_variants,
    find_variants,
)

# A query with this many words or more is a long query: a page need not contain all of them.
MIN_LONG_QUERY_WORDS = 4
MAX_SYNONYM_WORDS = 4
MAX_UNSPACED_WORD_LENGTH = 4
MAX_SPLIT_COMPOUND_PAGES = 10
MIN_SELECTIVE_PREFIX_LENGTH = 4

_HIRAGANA_PATTERN = re.compile("[\u3041-\u309f]+")
_KATAKANA_PATTERN = re.compile("[\u30a1-\u30fc\uff66-\uff9f]+")


@dataclass(frozen=True)
class QueryClause:
    """One unit of the query. A page matches it if it contains any of `variants`."""

    variants: tuple[str, ...] = field(compare=False)
    # The terms of `variants`, in every language of the index.
    phrases: tuple[Phrase, ...]
    # One score multiplier for each of `phrases`: 1 for the typed form, less for a looser variant.
    weights: tuple[float, ...] = field(compare=False)
    # True for a quoted phrase or an OR group.
    is_required: bool = False
    # A stop word contributes to the score, but a page need not contain it.
    is_stop_word: bool = False


@dataclass
class _Unit:
    """A clause under construction."""

    text: str
    variants: Variants
    is_stop_word: bool = False


def expand_query(parsed: ParsedQuery, context: SearchContext) -> list[QueryClause]:
    """Return the distinct clauses of `parsed`, each with its stems, synonyms and spelling variants."""
    clauses: list[QueryClause] = []
    for is_bare, groups in groupby(parsed.groups, is_bare_term):
        if is_bare:
            clauses += _expand_bare_terms([group[0] for group in groups], context, len(parsed.groups))
        else:
            clauses += [_expand_required_group(group, context) for group in groups]
    if all(clause.is_stop_word for clause in clauses):
        clauses = [replace(clause, is_stop_word=False) for clause in clauses]
    return [clause for clause in dict.fromkeys(clauses) if clause.phrases]


def _expand_required_group(group: list[QueryTerm], context: SearchContext) -> QueryClause:
    variants = _merge_variants(*(_list_variants(term, context) for term in group))
    return _build_clause(variants, context.reader, is_required=True)


def _expand_bare_terms(terms: list[QueryTerm], context: SearchContext, term_count: int) -> list[QueryClause]:
    """Return the clauses for consecutive `terms` of a query with `term_count` terms in all."""
    reader, is_long_query = context.reader, term_count >= MIN_LONG_QUERY_WORDS
    units = list(_iter_units(terms, context, is_long_query))
    # A word that spans two units is a variant of both, so that it alone matches both clauses.
    for left, right in pairwise(units):
        shared = find_pair_variants(left.text, right.text, reader, has_identifiers=not is_long_query)
        left.variants = _merge_variants(left.variants, shared)
        right.variants = _merge_variants(right.variants, shared)
    # Splitting a compound must not make a short query long, which would make its words optional.
    spare_count = len(units) if is_long_query else MIN_LONG_QUERY_WORDS - 1 - max(term_count, len(units))
    clauses = []
    for unit in units:
        constituents = _find_constituents(unit, reader) if spare_count > 0 else []
        spare_count -= bool(constituents)
        for variants in [{word: PART_WEIGHT} for word in constituents] or [{}]:
            variants = _merge_variants(unit.variants, variants)
            clauses.append(_build_clause(variants, reader, is_stop_word=unit.is_stop_word))
    return clauses


def _iter_units(terms: list[QueryTerm], context: SearchContext, is_long_query: bool) -> Iterator[_Unit]:
    """Yield one unit for each longest run of `terms` that has synonyms, and for each other word."""
    synonyms = context.synonyms
    while terms:
        texts = [term.text for term in terms[:MAX_SYNONYM_WORDS]]
        lengths = range(len(texts), 0, -1) if synonyms else ()
        length = next((n for n in lengths if context.normalize_phrase(" ".join(texts[:n])) in synonyms), 0)
        if length:
            term = replace(terms[length - 1], text=" ".join(texts[:length]))
            yield _Unit(term.text, _list_variants(term, context))
        else:
            yield from _split_term(terms[0], context, is_long_query)
        terms = terms[length or 1 :]


def _split_term(term: QueryTerm, context: SearchContext, is_long_query: bool) -> Iterator[_Unit]:
    """Keep `term` whole, as for `os.path` or `図書館`, unless no page contains it or the query is long."""
    reader, text = context.reader, term.text
    words, variants = WORD_PATTERN.findall(text), _list_variants(term, context)
    base = strip_korean_particle(text)
    is_sentence = UNSPACED_PATTERN.search(text) and len(WORD_PATTERN.findall(base)) > MAX_UNSPACED_WORD_LENGTH
    is_number = text.isascii() and DOTTED_NUMBER_PATTERN.search(text)
    can_stay_whole = not is_sentence and (not is_long_query or base != text)
    if len(words) == 1 or is_number or (can_stay_whole and reader.find_pages_containing(*variants)):
        yield _Unit(text, variants, _is_stop_word(term, reader))
        return
    segments: list[str] = []
    for script, run in groupby(WORD_PATTERN.findall(base), _find_unspaced_script):
        run_words = list(run)
        segments += run_words if script is None else _split_unspaced_run("".join(run_words), script, reader)
    shared = {variant: weight for variant, weight in variants.items() if variant not in (text, base)}
    for number, segment in enumerate(segments, 1):
        segment_term = QueryTerm(segment, is_prefix=term.is_prefix and number == len(segments))
        segment_variants = _merge_variants(_list_variants(segment_term, context), shared)
        yield _Unit(segment, segment_variants, _is_stop_word(segment_term, reader))


def _is_stop_word(term: QueryTerm, reader: IndexReader) -> bool:
    if term.is_option or _HIRAGANA_PATTERN.fullmatch(term.text):
        return True
    # `back*` stands for backup and backend too.
    is_selective_prefix = term.is_prefix and len(term.text) >= MIN_SELECTIVE_PREFIX_LENGTH
    return normalize_text(term.text) in reader.stop_words and not is_selective_prefix


def _find_constituents(unit: _Unit, reader: IndexReader) -> list[str]:
    """Return the constituents of a rare compound. A frequent one is a word with a meaning of its own."""
    if not reader.vocabulary.has_compounding_words or unit.is_stop_word or not unit.text.isalpha():
        return []
    is_rare = estimate_frequency(unit.text, reader) <= MAX_SPLIT_COMPOUND_PAGES
    return split_compound(normalize_word(unit.text), reader) if is_rare else []


def _build_clause(
    variants: Variants, reader: IndexReader, is_required: bool = False, is_stop_word: bool = False
) -> QueryClause:
    weights: dict[Phrase, float] = {}
    for variant, weight in variants.items():
        for phrase in reader.find_indexed_phrases(variant):
            weights[phrase] = max(weight, weights.get(phrase, 0))
    return QueryClause(tuple(variants), tuple(weights), tuple(weights.values()), is_required, is_stop_word)


def _list_variants(term: QueryTerm, context: SearchContext) -> Variants:
    """Return the text of `term`, then its synonyms and spelling variants unless it is quoted."""
    if term.is_quoted:
        return {term.text: 1.0}
    synonyms = context.synonyms.get(context.normalize_phrase(term.text), ()) if context.synonyms else ()
    typed = dict.fromkeys([term.text, *synonyms], 1.0)
    return _merge_variants(typed, find_variants(term.text, context.reader, term.is_prefix))


def _merge_variants(*groups: Variants) -> Variants:
    """Return the union of `groups` in order, with the highest weight of each variant."""
    merged: Variants = {}
    for variants in groups:
        merged |= {text: max(weight, merged.get(text, 0)) for text, weight in variants.items()}
    return merged


def _find_unspaced_script(word: str) -> re.Pattern[str] | None:
    scripts = (_HIRAGANA_PATTERN, _KATAKANA_PATTERN, UNSPACED_PATTERN)
    return next((script for script in scripts if script.match(word)), None)


def _split_unspaced_run(run: str, script: re.Pattern[str], reader: IndexReader) -> list[str]:
    """Split `run` into character bigrams, unless it is likely to be one word, as a run of katakana is."""
    can_be_word = script is _KATAKANA_PATTERN or len(run) <= MAX_UNSPACED_WORD_LENGTH
    if len(run) < 3 or script is _HIRAGANA_PATTERN or (can_be_word and reader.find_pages_containing(run)):
        return [run]
    return [run[start : start + 2] for start in range(len(run) - 1)]
