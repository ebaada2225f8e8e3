"""Language-dependent text analysis: tokenization, stop words, stemming and language detection.

The search and web processes import this module, so it must not import SciPy.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache

import Stemmer
import stopwordsiso

from clustering.algorithms.text import english

DEFAULT_LANGUAGE = "en"
LANGUAGE_SAMPLE_LENGTH = 2000
# The ratio of all tokens that must indicate a language, and the distinct indicators of a secondary one.
MIN_PRIMARY_RATIO = 0.04
MIN_SECONDARY_RATIO = 0.01
MIN_SECONDARY_WORDS = 20
# In characters. This prefix is enough to determine a page's subject, and bounds the cost of a book.
MAX_TEXT_LENGTH = 30_000
MAX_WORD_LENGTH = 40

_HAN = "\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff"
_THAI = "\u0e00-\u0e7f"
_HIRAGANA = "\u3041-\u309f"
_KATAKANA = "\u30a1-\u30fa\u30fc"
_HANGUL = "\uac00-\ud7a3"
# Combining marks and joiners are part of a word, but `\w` does not match them.
_MARKS = "\u0300-\u036f\u0591-\u05c7\u064b-\u065f\u0900-\u0963\u0966-\u0dff\u200c"
_WORD = r"{0}+(?:'{0}+)?(?:\+\+|#(?!\w))?"
_LETTER = rf"(?:[^\W_{_HAN}{_THAI}{_HIRAGANA}{_KATAKANA}]|[{_MARKS}])"
_TOKEN = re.compile(rf"([{_HAN}{_THAI}]+)|({_WORD.format(_LETTER)}|[{_KATAKANA}]+|[{_HIRAGANA}]+|[\W_]+)")
_ASCII_TOKEN = re.compile(_WORD.format("[A-Za-z0-9]") + "|[^A-Za-z0-9]+")
_CLITIC = re.compile(r"^(?:[cdjlmnst]|qu|un|all|dell|nell|sull|dall)'(?=\w\w)|'s$")
# Japanese inflections, and Chinese bigrams that contain a particle.
_FUNCTION_TOKEN = re.compile(rf"[{_HIRAGANA}]+$|.?[的了是在和与这那们]")
_SCRIPTS = {
    "ja": re.compile(f"[{_HIRAGANA}]"),
    "ko": re.compile(f"[{_HANGUL}]"),
    "th": re.compile(f"[{_THAI}]"),
    "zh": re.compile(f"[{_HAN}]"),
}
# A character of a script that is written without spaces.
UNSPACED = re.compile(f"[{_HAN}{_THAI}{_HIRAGANA}{_KATAKANA}]")


def tokenize_chunk(chunk: str) -> list[str]:
    """Split `chunk`, which contains no whitespace, into words and punctuation, preserving case.

    Scripts that are written without spaces yield overlapping character bigrams.
    """
    if chunk.isascii():
        return [chunk] if chunk.isalnum() else _ASCII_TOKEN.findall(chunk)
    tokens = []
    for unspaced, other in _TOKEN.findall(unicodedata.normalize("NFKC", chunk).replace("’", "'")):
        tokens += [other] if other else [unspaced[i : i + 2] for i in range(max(1, len(unspaced) - 1))]
    return tokens


def _tokenize_text(text: str) -> list[str]:
    return [token for chunk in text.split() for token in tokenize_chunk(chunk)]


def join_tokens(tokens: Sequence[str]) -> str:
    """Join `tokens` with spaces, merging overlapping character bigrams."""
    text = tokens[0]
    for token in tokens[1:]:
        is_unspaced = UNSPACED.match(token) and UNSPACED.match(text[-1])
        text += token.removeprefix(text[-1]) if is_unspaced else f" {token}"
    return text


def strip_clitics(token: str) -> str:
    """Remove a possessive suffix or an elided article from `token`."""
    return token if "'" not in token else _CLITIC.sub("", token)


@cache
def get_stop_words(language: str) -> frozenset[str]:
    """Return the lowercase stop words of `language`, or an empty set if it is unknown."""
    return english.STOP_WORDS if language == "en" else frozenset(stopwordsiso.stopwords(language))


def make_stemmer(language: str) -> Callable[[list[str]], list[str]]:
    """Return a function that maps lowercase words to stems. It is not thread-safe.

    Words are returned unchanged if `language` has no stemmer.
    """
    try:
        return Stemmer.Stemmer(language, 0).stemWords
    except KeyError:
        return list


def stem_tokens(tokens: Iterable[str], language: str, other_languages: Iterable[str] = ()) -> list[str]:
    """Return the stem of each token, or "" for punctuation, numbers and stop words.

    Stop words are those of `language`, `other_languages` and English, which occurs in pages of any language.
    """
    stop_words = frozenset().union(*map(get_stop_words, {language, DEFAULT_LANGUAGE, *other_languages}))
    words = [strip_clitics(token.lower()) for token in tokens]
    return make_stemmer(language)([word if _is_content_word(word, stop_words) else "" for word in words])


def _is_content_word(word: str, stop_words: frozenset[str]) -> bool:
    return (
        1 < len(word) <= MAX_WORD_LENGTH
        and word[0].isalpha()
        and word not in stop_words
        and not _FUNCTION_TOKEN.match(word)
    )


def extract_terms(text: str, language: str) -> list[str]:
    """Return the stems of `text` in order, without stop words."""
    return [stem for stem in stem_tokens(_tokenize_text(text), language) if stem]


def detect_language(texts: Iterable[str]) -> str:
    """Return the ISO 639-1 code of the primary language of `texts`, or `DEFAULT_LANGUAGE` if undetermined."""
    samples = (text[:LANGUAGE_SAMPLE_LENGTH].lower() for text in texts)
    return detect_languages(Counter(token for sample in samples for token in _tokenize_text(sample)))[0]


def detect_languages(frequencies: Mapping[str, int]) -> list[str]:
    """Return a collection's languages, primary first, from the `frequencies` of its lowercase tokens.

    A token indicates a language if it is one of its stop words or is written in its script.
    """
    token_count = sum(frequencies.values())
    indicators = {token: count for token, count in frequencies.items() if _get_token_languages(token)}
    language, score = _find_top_language(indicators)
    # The minimum ratio ignores chance matches, such as identifiers in source code.
    languages = [language if score > token_count * MIN_PRIMARY_RATIO else DEFAULT_LANGUAGE]
    while True:
        explained = {DEFAULT_LANGUAGE, *languages}
        indicators = {
            token: count
            for token, count in indicators.items()
            if explained.isdisjoint(_get_token_languages(token))
        }
        language, score = _find_top_language(indicators)
        distinct_count = sum(language in _get_token_languages(token) for token in indicators)
        if score <= token_count * MIN_SECONDARY_RATIO or distinct_count < MIN_SECONDARY_WORDS:
            return languages
        languages.append(language)


def _find_top_language(indicators: Mapping[str, int]) -> tuple[str, int]:
    """Return the language with the highest total frequency in `indicators`, and that total."""
    scores: Counter[str] = Counter()
    for token, count in indicators.items():
        for language in _get_token_languages(token):
            scores[language] += count
    # Japanese also uses Han characters.
    if scores["ja"] > scores["zh"] / 5:
        scores["ja"] += scores.pop("zh", 0)
    best = max([DEFAULT_LANGUAGE, *sorted(scores)], key=scores.__getitem__)
    return best, scores[best]


def _get_token_languages(token: str) -> list[str]:
    """Return the languages that the lowercase `token` indicates."""
    if not token.isascii():
        for language, script in _SCRIPTS.items():
            if script.match(token):
                return [language]
    return _get_languages_by_stop_word().get(token, [])


@cache
def _get_languages_by_stop_word() -> dict[str, list[str]]:
    languages: dict[str, list[str]] = {}
    for language in sorted(stopwordsiso.langs() - _SCRIPTS.keys()):
        for word in get_stop_words(language):
            if word[:1].isalpha() and (len(word) > 1 or not word.isascii()):
                languages.setdefault(word, []).append(language)
    return languages


def get_noun_markers(language: str) -> frozenset[str]:
    """Return the words that usually precede a noun.

    Other languages than English use their stop words, of which articles and prepositions are most frequent.
    """
    return english.NOUN_MARKERS if language == "en" else get_stop_words(language)


def get_verb_markers(language: str) -> frozenset[str]:
    return english.VERB_MARKERS if language == "en" else frozenset()


def is_label_candidate(words: Sequence[str], language: str) -> bool:
    """Return False if the spelling of `words` rules out a noun phrase that can stand alone."""
    if language == "de":
        # Nouns are capitalized, and an adjective has the wrong inflection outside its sentence.
        return all(word[0].isupper() for word in words)
    if language == "en":
        return not english.NON_NOUN.search(words[-1]) and not _is_generic([word.lower() for word in words])
    return True


def is_navigation_phrase(words: Sequence[str]) -> bool:
    words = [word.lower() for word in words]
    return not english.NAVIGATION_WORDS.isdisjoint(words) or " ".join(words) in english.NAVIGATION_TITLES


def _is_generic(words: list[str]) -> bool:
    return english.GENERIC_NOUNS.issuperset(words) or words[0] in english.CODE_KEYWORDS
