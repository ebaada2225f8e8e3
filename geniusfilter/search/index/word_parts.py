"""Find the parts of identifiers, and the words that punctuation joins into one name."""

import re
from collections.abc import Iterator
from itertools import pairwise

# A word with more parts is a hash or encoded data.
MAX_PART_COUNT = 8
MAX_NUMBER_COUNT = 2
# `1,000` and `555-1234` are also written without a separator. `1-2` and `3.14` are not.
MIN_DIGIT_GROUP_LENGTH = 3

# An acronym with an optional plural ending, a word, or a number.
_PART_PATTERN = re.compile(r"[A-Z]+s?(?![a-z])|[A-Z]?[a-z]+|[0-9]+")
_CONTRACTION_PATTERN = re.compile(r"(?i)['’](?:[dmst]|ll|re|ve)$")
# The zero-width non-joiner separates the parts of a Persian word, and an apostrophe a Turkish suffix.
_PART_SEPARATORS = "\u200c'’"
# Hyphens, the Hebrew maqaf and abbreviation marks, the middle dot, and the punctuation of names and numbers.
_JOINERS = frozenset('-\u2010\u2011\u2013\uff0d\u05be\u05f3\u05f4"\u00b7._/,\u066c')


def split_identifier(word: str) -> list[str]:
    """Split `word` at changes of case, between letters and digits, and at `_PART_SEPARATORS`."""
    if word.isalpha() and word[1:] == word[1:].lower():
        return [word]
    if word.isascii() and word.isalnum():
        parts = _PART_PATTERN.findall(word)
    else:
        shape = "".join(map(_classify_character, _CONTRACTION_PATTERN.sub("", word)))
        parts = [word[match.start() : match.end()] for match in _PART_PATTERN.finditer(shape)]
    is_identifier = 1 < len(parts) <= MAX_PART_COUNT and sum(map(str.isdecimal, parts)) <= MAX_NUMBER_COUNT
    return parts if is_identifier else [word]


def _classify_character(character: str) -> str:
    """Return an ASCII character that `_PART_PATTERN` treats as it should treat `character`."""
    if character in _PART_SEPARATORS:
        return " "
    return "0" if character.isdecimal() else "A" if character.isupper() else "a"


def can_concatenate(left: str, right: str) -> bool:
    """Return False if `left + right` would merge two numbers into an unrelated one."""
    return not (left[-1:].isdecimal() and right[:1].isdecimal()) or len(right) >= MIN_DIGIT_GROUP_LENGTH


def iter_joined_words(words: list[str], separators: list[str]) -> Iterator[list[str]]:
    """Yield each maximal run of `words` that `_JOINERS` connect, and each adjacent pair within it.

    `separators[n]` is the text between `words[n]` and `words[n + 1]`.
    """
    start = 0
    for end, (separator, pair) in enumerate(zip(separators, pairwise(words), strict=True), 1):
        if separator in _JOINERS and can_concatenate(*pair):
            yield list(pair)
        else:
            if 2 < end - start <= MAX_PART_COUNT:
                yield words[start:end]
            start = end
    if 2 < len(words) - start <= MAX_PART_COUNT:
        yield words[start:]
