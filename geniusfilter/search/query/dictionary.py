"""General word lists, which tell a real word that no page contains from a misspelling."""

import gzip
from functools import cache
from importlib.resources import files

from stringzilla import find

# The languages for which pyspellchecker has a list of over 80,000 words.
DICTIONARY_LANGUAGES = frozenset({"ar", "de", "en", "es", "eu", "fr", "it", "lv", "nl", "pt"})


def is_dictionary_word(word: str, language: str) -> bool:
    """Return True if the list for `language` has `word`, in any case. Accents must match."""
    return (
        language in DICTIONARY_LANGUAGES
        and find(_load_word_list(language), f'"{word.lower()}"'.encode()) >= 0
    )


@cache
def _load_word_list(language: str) -> bytes:
    """Return a JSON object with the words as keys. Parsed, it would take ten times the memory."""
    return gzip.decompress((files("spellchecker") / "resources" / f"{language}.json.gz").read_bytes())
