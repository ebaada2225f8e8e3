"""Tokenize, normalize and stem text into index terms. Pages and queries use the same analysis."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache

import Stemmer

from clustering.algorithms.text.language import DEFAULT_LANGUAGE, get_stop_words, make_stemmer, strip_clitics
from geniusfilter.search.index.vocabulary import (
    format_compounding_entry,
    format_identifier_entry,
    format_joined_entry,
)
from geniusfilter.search.index.word_parts import iter_joined_words, split_identifier

MAX_WORD_LENGTH = 64
MAX_CACHED_CHUNKS = 400_000
# These languages write a compound as one word.
COMPOUNDING_LANGUAGES = frozenset({"da", "de", "et", "fi", "hu", "nl", "no", "sv"})
# Replaces a word that normalizes to nothing, so that terms and words stay aligned one to one.
_PLACEHOLDER_TERM = "_"

# Thai, Lao, Myanmar and Khmer without their digits, kana, Han and Hangul. Each character is a term, so a word
# is a phrase.
_UNSPACED_RANGES = (
    "\u0e01-\u0e4f\u0e5a-\u0ecf\u0eda-\u0eff\u1000-\u103f\u104a-\u109f\u1780-\u17df\u17ea-\u17ff"
    "\u3041-\u30fa\u30fc\u3400-\u9fff\uac00-\ud7a3\uf900-\ufaff\uff66-\uff9d\U00020000-\U0002ffff"
)
# Combining accents, Hebrew points, Arabic vowel marks and the tatweel, the Devanagari nukta, and invisible
# characters: the soft hyphen, joiners and direction marks.
_ACCENT_RANGES = (
    "\u0300-\u036f\u0591-\u05bd\u05bf\u05c1\u05c2\u05c4\u05c5\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670"
    "\u06d6-\u06dc\u06df-\u06e8\u06ea-\u06ed\u093c\u00ad\u200c-\u200f\u2060"
)
_LETTER = rf"[^\W_{_UNSPACED_RANGES}]"
# Combining marks and Indic vowel signs are part of a word, although `\w` does not match them.
_MARK = rf"[{_ACCENT_RANGES}\u0900-\u0963\u0966-\u0dff]"
WORD_PATTERN = re.compile(
    rf"([A-Za-z](?:\+\+|#(?!\w))|{_LETTER}++(?:{_MARK}{_LETTER}*+|['’]{_LETTER}++)*+"
    rf"|[{_UNSPACED_RANGES}][\u3099\u309a\uff9e\uff9f]?)"
)
# Equivalent to `WORD_PATTERN` on ASCII text, and twice as fast.
_ASCII_WORD_PATTERN = re.compile(r"([A-Za-z](?:\+\+|#(?![A-Za-z0-9_]))|[A-Za-z0-9]++(?:'[A-Za-z0-9]++)*+)")
# One or two digits after the dot of a version or a decimal. The year of a date does not match.
DOTTED_NUMBER_PATTERN = re.compile(r"(?<=\d[.\u066b\uff0e])\d\d?(?!\d)")
UNSPACED_PATTERN = re.compile(f"[{_UNSPACED_RANGES}]")
# Keeps the breve of й, which Russian stemming depends on.
_ACCENT_PATTERN = re.compile(f"(?!(?<=и)\u0306)[{_ACCENT_RANGES}]")
_FOOTNOTE_MARKERS = "⁰¹²³⁴-⁹ᵃᵇᶜᵈᵉᶠ①-⑳"
# Next to fewer than three characters, a superscript is an exponent or a mass number: m², 10³, ¹⁴C.
_FOOTNOTE_PATTERN = re.compile(
    rf"(?<=[^{_FOOTNOTE_MARKERS}]{{3}})[{_FOOTNOTE_MARKERS}]+$|^[{_FOOTNOTE_MARKERS}]++(?=.{{3}})"
)
_NON_ASCII_DIGIT_PATTERN = re.compile(r"[^\D0-9]")
_LETTER_FOLDING = str.maketrans(
    {
        **dict.fromkeys("’ʼʻ", "'"),
        **dict(zip("ıøłđðħ", "iolddh", strict=True)),
        **{"æ": "ae", "œ": "oe", "þ": "th"},
        # Arabic, Persian and Urdu forms of the same letters.
        **dict.fromkeys("ةەہ", "ه"),
        **dict.fromkeys("ىی", "ي"),
        **{"ک": "ك", "ٱ": "ا"},
        # Hebrew final forms, which a prefix or a suffix changes.
        **dict(zip("ךםןףץ", "כמנפצ", strict=True)),
        # The Devanagari candrabindu is often typed as an anusvara.
        "\u0901": "\u0902",
    }
)
_APOSTROPHE_SUFFIX_PATTERN = re.compile(r"(?<=\w\w)['’].*")


def normalize_word(word: str) -> str:
    """Fold case and digits in `word`. Remove its accents, footnote marker, clitics and apostrophes."""
    if not word.isascii():
        word = unicodedata.normalize("NFKD", _FOOTNOTE_PATTERN.sub("", word)).casefold()
        word = _ACCENT_PATTERN.sub("", word).translate(_LETTER_FOLDING)
        word = _NON_ASCII_DIGIT_PATTERN.sub(lambda digit: str(int(digit[0])), word)
        word = unicodedata.normalize("NFC", word).replace(" ", "")
    return strip_clitics(word.lower()).replace("'", "")[:MAX_WORD_LENGTH]


def split_parts(word: str) -> list[str]:
    """Return the normalized parts of `word`: `kx` and `450` for KX450. Most words have one part."""
    return list(filter(None, map(normalize_word, split_identifier(word))))


def get_word_pattern(text: str) -> re.Pattern[str]:
    return _ASCII_WORD_PATTERN if text.isascii() else WORD_PATTERN


def split_words(text: str) -> list[str]:
    if text.isascii() and "'" not in text:
        return _ASCII_WORD_PATTERN.findall(text.lower())
    return list(filter(None, map(normalize_word, WORD_PATTERN.findall(text))))


def normalize_text(text: str) -> str:
    """Return a form of `text` that ignores case, accents and punctuation."""
    return " ".join(split_words(text))


@cache
def get_normalized_stop_words(language: str) -> frozenset[str]:
    """Return the stop words of `language` and of English, which occurs in pages of every language."""
    return frozenset(map(normalize_word, get_stop_words(language) | get_stop_words(DEFAULT_LANGUAGE)))


@cache
def get_stemmer_language(language_tag: str) -> str | None:
    """Return the primary subtag, such as `pt` for `pt-BR`, or None if it has no stemmer."""
    code = re.split("[-_]", language_tag.lower())[0]
    code = {"nb": "no", "nn": "no"}.get(code, code)
    try:
        return code if len(code) == 2 and code.isascii() and Stemmer.Stemmer(code) else None
    except KeyError:
        return None


def detect_page_language(text: str, languages: Sequence[str]) -> str:
    """Return `languages[0]`, unless the start of `text` has clearly more stop words of another one."""
    if len(languages) == 1:
        return languages[0]
    words = {word for word in text[:1000].lower().split() if len(word) > 1}
    overlap_counts = [len(words & get_stop_words(language)) for language in languages]
    is_other_language = max(overlap_counts) > 1.5 * overlap_counts[0] + 2
    return languages[overlap_counts.index(max(overlap_counts)) if is_other_language else 0]


class Analyzer(dict[str, str]):
    """A memoizing map from a space-delimited chunk of text to its terms, each followed by a space.

    Most chunks repeat, so analyzing a page consists almost entirely of dictionary lookups.
    """

    def __init__(self, language: str, vocabulary: set[str] | None = None) -> None:
        """If `vocabulary` is given, the entries for `write_vocabulary` are added to it."""
        self.language, self.vocabulary = language, vocabulary
        self.stem_words = make_stemmer(get_stemmer_language(language) or DEFAULT_LANGUAGE)

    def __missing__(self, chunk: str) -> str:
        if chunk.isascii() and chunk.isalnum():
            terms = self._analyze_word(chunk, chunk.lower()[:MAX_WORD_LENGTH])
        elif (words := get_word_pattern(chunk).findall(chunk)) == [chunk]:
            # Turkish separates the suffixes of a proper noun with an apostrophe.
            word = _APOSTROPHE_SUFFIX_PATTERN.sub("", chunk) if self.language == "tr" else chunk
            terms = self._analyze_word(word, normalize_word(word))
        else:
            terms = self._analyze_words(chunk, words)
            # URLs and paths would add more entries than all other text.
            if self.vocabulary is not None and len(words) > 1 and chunk.count("/") < 2:
                for run in iter_joined_words(words, get_word_pattern(chunk).split(chunk)[2:-1:2]):
                    self.vocabulary.add(format_joined_entry(list(map(normalize_word, run))))
        if len(self) > MAX_CACHED_CHUNKS:
            self.clear()
        if len(chunk) <= MAX_WORD_LENGTH:
            self[chunk] = terms
        return terms

    def _analyze_words(self, chunk: str, words: list[str]) -> str:
        if not DOTTED_NUMBER_PATTERN.search(chunk):
            return "\n " if chunk == "\n" else "".join(map(self.__getitem__, words))
        # Keep the dot in the term, so that "3.2" matches 3.2.1 but not 1.3.2.
        return "".join(
            "." * bool(DOTTED_NUMBER_PATTERN.match(chunk, word.start())) + self[word[0]]
            for word in WORD_PATTERN.finditer(chunk)
        )

    def _analyze_word(self, word: str, normalized: str) -> str:
        if self.vocabulary is not None:
            self.vocabulary.add(normalized)
            if self.language in COMPOUNDING_LANGUAGES and normalized.isalpha():
                self.vocabulary.add(format_compounding_entry(normalized))
            if len(parts := split_identifier(word)) > 1:
                parts = list(map(normalize_word, parts))
                # They differ if the word has a clitic, or is too long.
                if "".join(parts) == normalized:
                    self.vocabulary.update(parts, [format_identifier_entry(parts)])
        return f"{self.stem_words([normalized])[0] or _PLACEHOLDER_TERM} "

    def analyze_lines(self, text: str) -> str:
        """Return the terms of `text`, each between spaces, keeping its line breaks."""
        return " " + "".join(map(self.__getitem__, text.replace("\n", " \n ").split(" ")))

    def extract_terms(self, text: str) -> tuple[str, ...]:
        return tuple(self.analyze_lines(text).split())


@cache
def get_analyzer(language: str) -> Analyzer:
    return Analyzer(language)
