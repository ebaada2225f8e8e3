"""Find the other spellings of a query term that occur in the collection."""

import heapq
import re
from collections.abc import Callable, Iterable
from functools import lru_cache, partial
from itertools import chain, pairwise, starmap

from geniusfilter.search.index.analysis import UNSPACED_PATTERN, WORD_PATTERN, split_parts, split_words
from geniusfilter.search.index.reader import IndexReader, Phrase
from geniusfilter.search.index.word_parts import can_concatenate
from geniusfilter.search.query.affixes import list_affixed_forms, strip_korean_particle
from geniusfilter.search.query.compounds import find_compounds

# The same word with other separators or affixes, or the completion of a prefix.
SPELLING_WEIGHT = 0.7
# A longer word that contains the term: an identifier or a compound.
PART_WEIGHT = 0.45
# For one term and one weight. The most frequent variants are kept.
MAX_VARIANTS = 50
MAX_CANDIDATES = 400
VARIANT_CACHE_SIZE = 2000
MIN_PREFIX_LENGTH = 2
# A word that this many pages contain by itself is not looked up inside identifiers.
MIN_COMMON_WORD_PAGES = 100
MIN_PART_LENGTH = 3
# A shorter word splits into two others by chance: car-pet, leg-end.
MIN_OPEN_COMPOUND_LENGTH = 7

# The only words that are also written with a stop word as their second half.
_PHRASAL_VERB_PATTERN = re.compile(r"[a-z]{3,} (?:up|out|off)|(?:log|sign|check|plug|opt) in")
# A Turkish proper noun with its suffixes, but not an English contraction.
_SUFFIXED_NAME_PATTERN = re.compile(r"(\w{3,})['’](?!(?:[dmst]|ll|re|ve)$)\w+")
_UMLAUT_TRANSLITERATION = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "ø": "oe", "å": "aa"})

# Maps the text of each variant to its weight.
Variants = dict[str, float]


def find_variants(text: str, reader: IndexReader, is_prefix: bool = False) -> Variants:
    """Return the variants of the term `text` that the index contains, without `text` itself."""
    return _get_variant_cache(reader)(text, is_prefix)


@lru_cache(maxsize=1)
def _get_variant_cache(reader: IndexReader) -> Callable[[str, bool], Variants]:
    return lru_cache(VARIANT_CACHE_SIZE)(partial(_compute_variants, reader))


def _compute_variants(reader: IndexReader, text: str, is_prefix: bool) -> Variants:
    if not text.isascii() and UNSPACED_PATTERN.search(text):
        # The long vowel mark at the end of a katakana word is optional.
        spellings = [strip_korean_particle(text), text.removesuffix("ー") if len(text) > 3 else text]
        return _weigh_variants(text, spellings, [], reader)
    words = split_words(text)
    parts = [part for word in WORD_PATTERN.findall(text) for part in split_parts(word)]
    if not parts or not all(starmap(can_concatenate, pairwise(words))):
        return {}
    joined = "".join(words)
    spellings, containers = [], []
    if is_prefix and len(joined) >= MIN_PREFIX_LENGTH:
        spellings += list_completions(joined, reader) + _list_name_completions(joined, reader)
        if len(joined) >= MIN_PART_LENGTH and len(spellings) < MAX_VARIANTS:
            containers += reader.vocabulary.find_identifiers(parts, is_prefix=True)
    if len(parts) > 1 or joined not in reader.stop_words:
        splits = [parts] if len(parts) > 1 else _split_open_compound(joined, reader)
        # NotAble is not "not able". If a page has is_valid, `_list_respellings` finds it for isValid.
        phrases = [
            " ".join(split) for split in splits if not text.isascii() or _can_form_compound(split, reader)
        ]
        spellings += [joined, *phrases, *_list_respellings(text, joined, reader)]
        if len(joined) >= MIN_PART_LENGTH:
            if estimate_frequency(text, reader) < MIN_COMMON_WORD_PAGES:
                for sequence in [parts] if len(parts) > 1 else [parts, *splits]:
                    containers += _find_identifiers(sequence, reader)
            containers += find_compounds(joined, reader)
    return _weigh_variants(text, spellings, containers, reader)


def find_pair_variants(left: str, right: str, reader: IndexReader, has_identifiers: bool) -> Variants:
    """Return the single words that match the adjacent terms `left` and `right`: `wifi` for `wi fi`."""
    words = split_words(text := f"{left} {right}")
    if len(words) != 2 or UNSPACED_PATTERN.search(text) or not can_concatenate(*words):
        return {}
    joined, is_compound = "".join(words), _can_form_compound(words, reader)
    # "Model S" is not "models".
    is_inflection = reader.analyze_text(joined).keys() & reader.analyze_text(left).keys()
    spellings = [joined] if is_compound and not is_inflection else []
    return _weigh_variants(
        text, spellings, _find_identifiers(words, reader) if has_identifiers else [], reader
    )


def list_completions(prefix: str, reader: IndexReader) -> list[str]:
    """Return the words that start with the normalized `prefix`. Of too many, return the frequent ones."""
    words = reader.vocabulary.list_completions(prefix)
    if len(words) <= MAX_CANDIDATES:
        return words
    # Stemming a term may change it, so each term is also represented by the first words that start with it.
    return [
        word
        for term in reader.find_frequent_terms(prefix, MAX_VARIANTS)
        for word in [term, *heapq.nsmallest(2, reader.vocabulary.list_completions(term), key=len)]
    ]


def _list_name_completions(prefix: str, reader: IndexReader) -> list[str]:
    """Return `os path` for `ospa`. A name whose first word starts with `prefix` matches through that word."""
    names = reader.vocabulary.list_separated_spellings(prefix, is_prefix=True)
    return heapq.nsmallest(MAX_VARIANTS, (name for name in names if not name.startswith(prefix)), key=len)


def estimate_frequency(text: str, reader: IndexReader) -> int:
    """Return an upper bound on the number of pages that contain `text` in one language."""
    return max(map(reader.estimate_phrase_frequency, reader.analyze_text(text)), default=0)


def _list_respellings(text: str, joined: str, reader: IndexReader) -> list[str]:
    vocabulary = reader.vocabulary
    spellings = [*chain(*map(vocabulary.list_separated_spellings, _list_inflections(joined, reader)))]
    if not text.isascii():
        spellings += [
            text.lower().translate(_UMLAUT_TRANSLITERATION),
            *list_affixed_forms(joined, vocabulary),
        ]
    if match := _SUFFIXED_NAME_PATTERN.fullmatch(text):
        spellings.append(match[1])
    return spellings


def _list_inflections(word: str, reader: IndexReader) -> list[str]:
    """Return `word`, and its English singular or plural. Vocabulary entries are not stemmed."""
    other = word[:-1] if word.endswith("s") else f"{word}s"
    return [word, other] if reader.analyze_text(other).keys() & reader.analyze_text(word).keys() else [word]


def _find_identifiers(parts: list[str], reader: IndexReader) -> list[str]:
    *leading_parts, last_part = parts
    forms = _list_inflections(last_part, reader)
    return [name for form in forms for name in reader.vocabulary.find_identifiers([*leading_parts, form])]


def _split_open_compound(word: str, reader: IndexReader) -> list[list[str]]:
    """Return the ways to write `word` as two words of the collection: `web site` for `website`."""
    splits = [[word[:index], word[index:]] for index in range(MIN_PART_LENGTH, len(word) - 1)]
    return [
        split
        for split in splits
        if word.isalpha()
        and (
            _PHRASAL_VERB_PATTERN.fullmatch(" ".join(split))
            or (
                len(word) >= MIN_OPEN_COMPOUND_LENGTH
                and len(split[1]) >= MIN_PART_LENGTH
                and _can_form_compound(split, reader)
                and all(map(reader.vocabulary.has_word, split))
            )
        )
    ]


def _can_form_compound(words: list[str], reader: IndexReader) -> bool:
    """Return False for "the rapist" and "not able"."""
    return reader.stop_words.isdisjoint(words) or bool(_PHRASAL_VERB_PATTERN.fullmatch(" ".join(words)))


def _weigh_variants(text: str, spellings: list[str], containers: list[str], reader: IndexReader) -> Variants:
    return {
        **dict.fromkeys(select_most_frequent(containers, text, reader), PART_WEIGHT),
        **dict.fromkeys(select_most_frequent(spellings, text, reader), SPELLING_WEIGHT),
    }


def select_most_frequent(candidates: Iterable[str], text: str, reader: IndexReader) -> list[str]:
    """Return up to `MAX_VARIANTS` indexed `candidates`, with distinct terms other than those of `text`."""
    candidates_by_phrase: dict[Phrase, str] = {}
    for candidate in [text, *sorted(dict.fromkeys(candidates), key=len)[:MAX_CANDIDATES]]:
        phrase = max(reader.analyze_text(candidate), key=reader.estimate_phrase_frequency, default=())
        if phrase and reader.estimate_phrase_frequency(phrase):
            candidates_by_phrase.setdefault(phrase, candidate)
    phrases = sorted(candidates_by_phrase, key=reader.estimate_phrase_frequency, reverse=True)
    variants = [candidates_by_phrase[phrase] for phrase in phrases if candidates_by_phrase[phrase] != text]
    return list(filter(reader.find_pages_containing, variants[:MAX_VARIANTS]))
