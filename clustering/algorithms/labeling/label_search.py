"""Finds the pages that contain a topic's labels: its keywords and the parts of its name."""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import TypeVar
from urllib.parse import unquote

from clustering.algorithms.text.language import UNSPACED

Key = TypeVar("Key")

# The name of a topic without distinctive words.
FALLBACK_NAME = "Other"
_WORD = re.compile(r"[^\W_]+")
_PLURAL_SUFFIX = re.compile(r"(?<=[a-z]{3})(?:ies|s)$")
_NAME_SEPARATOR = re.compile(r" & |, ")
# Appended to make a name unique.
_NAME_SUFFIX = re.compile(r" \d{1,2}$")


def split_name(name: str) -> list[str]:
    """Return the phrases of a generated name that were taken from pages."""
    return [part for part in _NAME_SEPARATOR.split(_NAME_SUFFIX.sub("", name)) if part != FALLBACK_NAME]


def find_labels(labels: Collection[str], pages: Iterable[tuple[Key, str, str]]) -> dict[str, Key]:
    """Map each label to the key of the first (key, url, text) in `pages` that has all of its words.

    Matching ignores case. Labels without a match are omitted. `pages` is consumed only as far as needed.
    """
    missing = {label: list(map(_list_forms, _WORD.findall(_normalize_text(label)))) for label in labels}
    found: dict[str, Key] = {}
    for key, url, text in pages if missing else ():
        content = _normalize_text(f"{unquote(url)}\n{text}")
        for label, words in list(missing.items()):
            if all(any(_contains_word(content, form) for form in forms) for forms in words):
                found[label] = key
                del missing[label]
        if not missing:
            break
    return found


def _list_forms(word: str) -> list[str]:
    """Return `word`, preceded by its singular if it looks like an English plural, which labels prefer."""
    singular = _PLURAL_SUFFIX.sub(lambda match: "y" if match[0] == "ies" else "", word)
    return list(dict.fromkeys([singular, word]))


def _normalize_text(text: str) -> str:
    return unicodedata.normalize("NFKC", text).casefold()


def _contains_word(content: str, word: str) -> bool:
    """Match whole words, except next to a script that is written without spaces."""
    start = content.find(word)
    while start >= 0:
        neighbors = content[max(start - 1, 0) : start] + content[start + len(word) : start + len(word) + 1]
        if UNSPACED.search(word) or not _WORD.search(UNSPACED.sub("", neighbors)):
            return True
        start = content.find(word, start + 1)
    return False
