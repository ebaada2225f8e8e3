"""Correct the spelling of a query, or suggest a correction where replacing a word would be unsafe."""

from collections.abc import Iterator
from typing import NamedTuple

from clustering.algorithms.text.language import DEFAULT_LANGUAGE
from geniusfilter.search.context import SearchContext
from geniusfilter.search.index.analysis import WORD_PATTERN, normalize_word
from geniusfilter.search.query.compounds import split_compound
from geniusfilter.search.query.dictionary import DICTIONARY_LANGUAGES, is_dictionary_word
from geniusfilter.search.query.expansion import MIN_LONG_QUERY_WORDS
from geniusfilter.search.query.parser import ParsedQuery, apply_corrections, parse_query
from geniusfilter.search.query.variants import (
    estimate_frequency,
    find_variants,
    list_completions,
    select_most_frequent,
)

MAX_CHECKED_WORDS = 4
MIN_WORD_LENGTH = 4
MAX_WORD_LENGTH = 30
# A shorter word is within one edit of too many others, so only a transposition is corrected.
MIN_ONE_EDIT_LENGTH = 5
MIN_TWO_EDITS_LENGTH = 8
# A word on this many pages or fewer may be a typo of their authors.
MAX_TYPO_PAGES = 2
# How many times as frequent a suggestion must be, unless it is a dictionary word.
MIN_SUGGESTION_RATIO = 5
# Limits the word lists in memory, for a collection in many languages.
MAX_DICTIONARIES = 3


class CheckedQuery(NamedTuple):
    # The query to search for.
    parsed: ParsedQuery
    # The source of `parsed`, if words were replaced.
    corrected_query: str | None = None
    # A spelling to offer as "did you mean".
    suggested_query: str | None = None


class _Correction(NamedTuple):
    word: str
    is_safe: bool
    is_completion: bool = False


def check_spelling(parsed: ParsedQuery, context: SearchContext) -> CheckedQuery:
    """Replace the evident typos of `parsed`, complete an unfinished last word, and suggest the rest."""
    rare_words = list(dict.fromkeys(_iter_rare_words(parsed, context)))[:MAX_CHECKED_WORDS]
    is_long_query = len(parsed.groups) >= MIN_LONG_QUERY_WORDS
    corrections = {
        word: found for word in rare_words if (found := _find_correction(word, context, is_long_query))
    }
    last_word = parsed.groups[-1][-1].text if parsed.ends_with_term else ""
    is_incomplete = parsed.ends_with_term and parsed.groups[-1][-1].is_prefix
    if last_word in corrections and _should_match_as_prefix(last_word, corrections[last_word], context):
        is_incomplete = True
        del corrections[last_word]

    replacements = {word: found.word for word, found in corrections.items() if found.is_safe}
    corrected_query = suggested_query = None
    if len(replacements) < len(corrections):
        suggestions = {word: found.word for word, found in corrections.items()}
        suggested_query = apply_corrections(parsed.source, suggestions)
    if replacements:
        corrected_query = apply_corrections(parsed.source, replacements)
        parsed = parse_query(corrected_query)
    return CheckedQuery(
        parsed.mark_incomplete() if is_incomplete else parsed, corrected_query, suggested_query
    )


def _iter_rare_words(parsed: ParsedQuery, context: SearchContext) -> Iterator[str]:
    """Yield the words that may be misspelled, because hardly any live page contains them."""
    reader, terms = context.reader, parsed.correctable_terms
    for index, term in enumerate(terms):
        for word in WORD_PATTERN.findall(term):
            if (
                MIN_WORD_LENGTH <= len(word) <= MAX_WORD_LENGTH
                and word.isalpha()
                and len(normalized := normalize_word(word)) >= MIN_WORD_LENGTH
                and normalized not in reader.stop_words
                and _count_matches(word, context) <= MAX_TYPO_PAGES
                and not context.is_synonym_word(word)
                and not split_compound(normalized, reader)
                and not _is_part_of_match(word, terms, index, context)
            ):
                yield word


def _count_matches(text: str, context: SearchContext) -> int:
    """Return the number of live pages that contain the term `text` or a variant of it."""
    pages = context.reader.find_pages_containing(text, *find_variants(text, context.reader))
    return len(pages & context.live_pages)


def _is_part_of_match(word: str, terms: list[str], index: int, context: SearchContext) -> bool:
    """Return True if `word` belongs to a longer spelling that matches, as `covid` does in `covid 19`."""
    pairs = [terms[max(0, index - 1) : index + 1], terms[index : index + 2]]
    joined_pairs = ("".join(pair) for pair in pairs if len(pair) == 2)
    has_term_match = terms[index] != word and _count_matches(terms[index], context)
    return bool(has_term_match or context.reader.find_pages_containing(*joined_pairs))


def _find_correction(word: str, context: SearchContext, is_long_query: bool) -> _Correction | None:
    normalized, match_count = normalize_word(word), _count_matches(word, context)
    is_real = _is_in_dictionary(word, context)
    if is_real and (match_count or is_long_query):
        return None
    for candidate in _iter_candidates(normalized, context):
        is_transposition = sorted(candidate) == sorted(normalized)
        is_completion = candidate.startswith(normalized)
        if is_real:
            # `trail` may be meant as `trial` and `photo` as `photon`, but `lunch` is not meant as `launch`.
            if is_transposition or is_completion:
                return _Correction(candidate, is_safe=False)
        elif match_count:
            ratio = 1 if is_completion or _is_in_dictionary(candidate, context) else MIN_SUGGESTION_RATIO
            if _count_matches(candidate, context) >= ratio * match_count:
                return _Correction(candidate, is_safe=False, is_completion=is_completion)
            return None
        else:
            return _Correction(candidate, _can_replace(word, candidate, context), is_completion)
    return None


def _iter_candidates(word: str, context: SearchContext) -> Iterator[str]:
    """Yield the corrections of the normalized `word` that a live page contains, the most probable first."""
    reader = context.reader

    def get_sort_key(candidate: str) -> tuple[bool, bool, int, int]:
        is_transposition = sorted(candidate) == sorted(word)
        return (
            # First letters are rarely mistyped.
            candidate[0] == word[0] or is_transposition,
            is_transposition or candidate.startswith(word) or len(word) >= MIN_ONE_EDIT_LENGTH,
            estimate_frequency(candidate, reader),
            -abs(len(candidate) - len(word)),
        )

    def rank_candidates(candidates: list[str]) -> Iterator[str]:
        others = (other for other in candidates if reader.analyze_text(other) != reader.analyze_text(word))
        for candidate in sorted(others, key=get_sort_key, reverse=True):
            if reader.find_pages_containing(candidate) & context.live_pages:
                yield candidate

    completions = select_most_frequent(
        filter(reader.vocabulary.has_word, list_completions(word, reader)), word, reader
    )
    yield from rank_candidates(reader.vocabulary.find_similar_words(word, max_edits=1) + completions)
    if len(word) >= MIN_TWO_EDITS_LENGTH:
        yield from rank_candidates(reader.vocabulary.find_similar_words(word, max_edits=2))


def _should_match_as_prefix(word: str, correction: _Correction, context: SearchContext) -> bool:
    """Return True if `word` is unfinished, and replacing it with one completion would lose matches."""
    if not correction.is_completion:
        return False
    completions = select_most_frequent(
        list_completions(normalize_word(word), context.reader), word, context.reader
    )
    return len(completions) > 1 or not correction.is_safe


def _can_replace(word: str, candidate: str, context: SearchContext) -> bool:
    """Return True if `word`, which is in no page and no dictionary, very probably stands for `candidate`."""
    normalized, model = normalize_word(word), context.reader.model
    has_dictionary = context.reader.manifest.languages[0] in DICTIONARY_LANGUAGES
    is_transposition, is_long = (
        sorted(candidate) == sorted(normalized),
        len(normalized) >= MIN_TWO_EDITS_LENGTH,
    )
    if model and model.is_known_word(word):
        # The model knows names and the words of other languages, but also common misspellings.
        return has_dictionary and (is_transposition or is_long) and _is_in_dictionary(candidate, context)
    is_distinctive = is_long or (has_dictionary and len(normalized) >= MIN_ONE_EDIT_LENGTH)
    return is_distinctive or is_transposition or candidate.startswith(normalized)


def _is_in_dictionary(word: str, context: SearchContext) -> bool:
    main_language, *other_languages = context.reader.manifest.languages
    candidates = dict.fromkeys([main_language, DEFAULT_LANGUAGE, *other_languages])
    languages = [language for language in candidates if language in DICTIONARY_LANGUAGES]
    return any(is_dictionary_word(word, language) for language in languages[:MAX_DICTIONARIES])
