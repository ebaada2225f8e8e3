"""Match compounds with their constituents, in languages that write them as one word, such as German.

Only the words of pages in those languages are considered, so English words are never split.
"""

import re

from clustering.algorithms.text.language import DEFAULT_LANGUAGE
from geniusfilter.search.index.analysis import COMPOUNDING_LANGUAGES, get_analyzer
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.index.vocabulary import Vocabulary
from geniusfilter.search.query.dictionary import is_dictionary_word

MIN_CONSTITUENT_LENGTH = 3
# A shorter string occurs inside too many words by chance, so the rest of the compound must be a known word.
MIN_UNVERIFIED_LENGTH = 4
# A known word that extends up to this many letters across a boundary disproves the boundary.
MAX_OVERLAP_LENGTH = 3
# The substring search also finds derivations, so it is verified for the shortest candidates only.
MAX_VERIFIED_COMPOUNDS = 150

# Linking elements, as in Arbeit-s-zeit and Straße-n-bahn.
_LINKS = ("", "s", "e", "n", "en", "es", "er")
_INFLECTION_PATTERN = re.compile("(?:[aeo]?(?:[nrst]|rn|rna|rne|ne|ns)?)")
# Prefixes and suffixes that derive a word with another meaning: Ent-schluss, Wirt-schaft.
_PREFIX_PATTERN = re.compile(
    "(?:un|on)?(?:ab|an|auf|aus|bei|durch|ein|mit|nach|um|vor|zu|aan|uit|voor|for|til|till)?"
    "(?:be|ent|er|ge|miss|ver|zer|ont|her)?"
)
_SUFFIX_PATTERN = re.compile(
    "(?:e?[nrs]|e)?(?:bar|end|haft|heit|ier|ig|igkeit|in|inn|isch|ismus|keit|lein|chen|lich|lichkeit|ling|los"
    "|nis|sam|schaft|tum|ung|baar|heid|hed|het|ing|lig|lijk|ning|schap|skab|skap)(?:e[mnrst]?|s|t)?"
)
_VOWEL_PATTERN = re.compile("[aeiouy]")


def find_compounds(word: str, reader: IndexReader) -> list[str]:
    """Return the indexed compounds of which the normalized `word` is a constituent."""
    vocabulary = reader.vocabulary
    if not vocabulary.has_compounding_words or _SUFFIX_PATTERN.fullmatch(word):
        return []
    # A modifier often loses its ending: Schule, Schul-sekretariat.
    base = _find_base(word, reader)
    if len(base) < MIN_CONSTITUENT_LENGTH:
        return []
    candidates = sorted(vocabulary.find_compounding_words(base), key=len)
    candidates = [
        candidate for candidate in candidates if len(candidate) >= len(base) + MIN_CONSTITUENT_LENGTH
    ]
    return [
        compound
        for compound in candidates[:MAX_VERIFIED_COMPOUNDS]
        if any(
            _has_constituent(compound, form, form == word, vocabulary)
            for form in {word, base}
            if form in compound
        )
    ]


def split_compound(word: str, reader: IndexReader) -> list[str]:
    """Return the modifier and the head of the normalized `word`, or an empty list unless both are indexed."""
    vocabulary = reader.vocabulary
    if not vocabulary.has_compounding_words or (
        vocabulary.has_word(word) and not vocabulary.has_compounding_word(word)
    ):
        return []
    for index in range(MIN_CONSTITUENT_LENGTH, len(word) - MIN_UNVERIFIED_LENGTH + 1):
        start, head = word[:index], word[index:]
        if _PREFIX_PATTERN.fullmatch(start) or _SUFFIX_PATTERN.fullmatch(head):
            continue
        if vocabulary.has_compounding_word(head) and (modifier := _find_modifier(start, vocabulary)):
            # An English page may declare another language.
            is_rejected = {modifier, head} & reader.stop_words or is_dictionary_word(word, DEFAULT_LANGUAGE)
            return [] if is_rejected else [modifier, head]
    return []


def _find_base(word: str, reader: IndexReader) -> str:
    """Return the stem of `word` in a compounding language if it is a long prefix of `word`, else `word`."""
    languages = [language for language in reader.manifest.languages if language in COMPOUNDING_LANGUAGES]
    stems = (get_analyzer(language).stem_words([word])[0] for language in languages)
    bases = (stem for stem in stems if word.startswith(stem) and len(stem) >= MIN_UNVERIFIED_LENGTH)
    return next(bases, word)


def _has_constituent(compound: str, form: str, is_whole_word: bool, vocabulary: Vocabulary) -> bool:
    """Return True if `form`, which is a word or else its stem, is a constituent of `compound`."""
    before, _, after = compound.partition(form)
    is_head = bool(_INFLECTION_PATTERN.fullmatch(after))
    if not before:
        return not is_head and _is_boundary_after(form, after, vocabulary)
    # The stem of Rente is no constituent of transparent.
    if not is_whole_word and not (is_head and vocabulary.has_compounding_word(form + after)):
        return False
    return _is_boundary_before(form, before, vocabulary) and (
        is_head or _is_boundary_after(form, after, vocabulary)
    )


def _is_boundary_before(form: str, before: str, vocabulary: Vocabulary) -> bool:
    """Return True for Fahrrad|schloss, and False for Kaufp|reis if Preis is a known word."""
    if len(before) < MIN_CONSTITUENT_LENGTH or _PREFIX_PATTERN.fullmatch(before):
        return False
    if len(before) >= MIN_UNVERIFIED_LENGTH and _find_modifier(before, vocabulary):
        return True
    overlaps = (before[-length:] + form for length in range(1, min(MAX_OVERLAP_LENGTH + 1, len(before))))
    return _is_plausible(form, before) and not any(map(vocabulary.has_compounding_word, overlaps))


def _is_boundary_after(form: str, after: str, vocabulary: Vocabulary) -> bool:
    """Return True for Schul|sekretariat, and False for Schul|denberg if Schuld is a known word."""
    if _SUFFIX_PATTERN.fullmatch(after):
        return False
    heads = (after.removeprefix(link) for link in _LINKS if after.startswith(link))
    if any(len(head) >= MIN_UNVERIFIED_LENGTH and vocabulary.has_compounding_word(head) for head in heads):
        return True
    endings = (after[:length] for length in range(1, MAX_OVERLAP_LENGTH + 1))
    overlaps = (form + ending for ending in endings if ending not in _LINKS)
    return (
        (len(after) >= MIN_UNVERIFIED_LENGTH or vocabulary.has_compounding_word(after))
        and _is_plausible(form, after)
        and not any(map(vocabulary.has_compounding_word, overlaps))
    )


def _is_plausible(form: str, remainder: str) -> bool:
    return len(form) >= MIN_UNVERIFIED_LENGTH and bool(_VOWEL_PATTERN.search(remainder))


def _find_modifier(text: str, vocabulary: Vocabulary) -> str | None:
    """Return the known word that `text` is, with a linking element or without its final vowel."""
    forms = [*(text.removesuffix(link) for link in _LINKS if text.endswith(link)), f"{text}e", f"{text}a"]
    long_forms = (form for form in forms if len(form) >= MIN_CONSTITUENT_LENGTH)
    return next(filter(vocabulary.has_compounding_word, long_forms), None)
