"""Identify the language that a page is really written in, which may not be the one that it declares."""

import re

from clustering.algorithms.text.language import detect_language, get_stop_words
from clustering.translations import get_language_code
from geniusfilter.ingest.translations.url_markers import find_markers

# The sample consists of evenly spaced slices, because often only the start of a page is translated.
_SLICE_COUNT, _SLICE_LENGTH = 4, 450
# Ratios of stop words to distinct words: to accept the expected language at once, and to reject it.
_MIN_CONFIRMING_RATIO = 0.18
_MIN_OVERRIDING_RATIO = 0.08
# These are detected by their script, not by stop words.
_SCRIPT_LANGUAGES = frozenset({"ja", "ko", "th", "zh"})
_NON_LATIN_PATTERN = re.compile("[\u0370-\u1dff\u1f00-\u1fff\u3041-\ud7ff]+")


def identify_language(text: str, declared_tag: str, url: str, default_language: str) -> str:
    """Return the language code of `text`.

    That is the language of `declared_tag`, of `url` or `default_language`, unless `text` clearly has another.
    """
    sample = _sample_text(text)
    words = set(sample.split())

    def count_stop_words(language: str) -> int:
        return len(words & get_stop_words(language))

    expected = get_language_code(declared_tag)
    if not expected:
        marked_languages = [get_language_code(marker.tag) for marker in find_markers(url)]
        expected = max([default_language, *marked_languages], key=count_stop_words)
    expected_count = count_stop_words(expected)
    if expected_count > _MIN_CONFIRMING_RATIO * len(words) and expected not in _SCRIPT_LANGUAGES:
        return expected
    detected = detect_language([sample])
    min_count = max(1.5 * expected_count + 3, _MIN_OVERRIDING_RATIO * len(words))
    # A short Japanese text may have only Han characters.
    if detected in _SCRIPT_LANGUAGES:
        return expected if (expected, detected) == ("ja", "zh") else detected
    return detected if count_stop_words(detected) > min_count else expected


def _sample_text(text: str) -> str:
    """Return lowercase slices of `text`. If another script dominates, Latin text such as code is left out."""
    step = max(_SLICE_LENGTH, len(text) // _SLICE_COUNT)
    sample = " ".join([text[start : start + _SLICE_LENGTH] for start in range(0, len(text), step)]).lower()
    if sample.isascii():
        return sample
    other_words = _NON_LATIN_PATTERN.findall(sample)
    other_text = "".join(other_words)
    # Its length in UTF-8 gives each character the weight of two Latin ones, and of three in Chinese.
    return " ".join(other_words) if len(other_text.encode()) > len(sample) - len(other_text) else sample
