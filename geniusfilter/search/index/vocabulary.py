"""The vocabulary of the collection, searchable by prefix, by substring and by edit distance.

It is one file of sorted lines. A line is a normalized word, or an entry that starts with one of the tags
below. Lookups read the bytes in place, through a sparse index, which takes far less memory than a list.
"""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from stringzilla import find

MIN_VOCABULARY_WORD_LENGTH = 3
# The number of entries after which a substring search stops.
MAX_SUBSTRING_MATCHES = 2000
# `! cancel pending order ` for cancelPendingOrder.
_IDENTIFIER_TAG = "!"
# `#wifi wi fi` for Wi-Fi.
_JOINED_TAG = "#"
# `$fahrradschloss` for a word in a language that writes compounds without spaces.
_COMPOUNDING_TAG = "$"
# Sorts after the tags and before every word.
_FIRST_WORD = b"0"
_BLOCK_BYTES = 1024
_FILE_NAME = "words.txt"


def format_identifier_entry(parts: Sequence[str]) -> str:
    return f"{_IDENTIFIER_TAG} {' '.join(parts)} "


def format_joined_entry(words: Sequence[str]) -> str:
    return f"{_JOINED_TAG}{''.join(words)} {' '.join(words)}"


def format_compounding_entry(word: str) -> str:
    return _COMPOUNDING_TAG + word


def write_vocabulary(directory: Path, new_entries: set[str]) -> None:
    """Add `new_entries` to the vocabulary file in `directory`."""
    path = directory / _FILE_NAME
    entries = path.read_bytes().decode().splitlines() if path.exists() else []
    entries += (entry for entry in new_entries if len(entry) >= MIN_VOCABULARY_WORD_LENGTH)
    # The file may be a hard link into the previous generation.
    path.unlink(missing_ok=True)
    path.write_bytes("\n".join([*dict.fromkeys(sorted(entries)), ""]).encode())


class Vocabulary:
    """Also holds the words of pages that are no longer live."""

    def __init__(self, directory: Path) -> None:
        # Read now, because the generation may be deleted before the first lookup.
        self._content = content = (directory / _FILE_NAME).read_bytes()
        offsets = [content.rfind(b"\n", 0, offset) + 1 for offset in range(0, len(content), _BLOCK_BYTES)]
        self._block_first_lines = [content[start : content.find(b"\n", start) + 1] for start in offsets]
        self._block_offsets = [*offsets, len(content)]
        self._identifier_range = self._find_range(_IDENTIFIER_TAG)
        self._compounding_range = self._find_range(_COMPOUNDING_TAG)
        self._word_range = self._find_offset(_FIRST_WORD), len(self._content)
        self._words_by_initial: dict[str, dict[int, list[str]]] = {}

    @property
    def has_compounding_words(self) -> bool:
        return self._compounding_range[0] < self._compounding_range[1]

    def has_word(self, word: str) -> bool:
        line = f"{word}\n".encode()
        return self._content.startswith(line, self._find_offset(line))

    def has_compounding_word(self, word: str) -> bool:
        return self.has_word(format_compounding_entry(word))

    def list_completions(self, prefix: str) -> list[str]:
        """Return the words that start with `prefix`."""
        key = prefix.encode()
        start = self._find_offset(key)
        if not self._content.startswith(key, start):
            return []
        return self._content[start : self._find_offset(key + b"\xff")].decode().splitlines()

    def list_separated_spellings(self, word: str, is_prefix: bool = False) -> list[str]:
        """Return `wi fi` for `wifi`, if a page joins those words with punctuation."""
        entries = self.list_completions(f"{_JOINED_TAG}{word}{'' if is_prefix else ' '}")
        return [entry.partition(" ")[2] for entry in entries]

    def find_identifiers(self, parts: Sequence[str], is_prefix: bool = False) -> list[str]:
        """Return the identifiers with the consecutive `parts`. With `is_prefix`, the last may continue."""
        entries = self._search_lines(f" {' '.join(parts)}{'' if is_prefix else ' '}", *self._identifier_range)
        return [entry[1:].replace(" ", "") for entry in islice(entries, MAX_SUBSTRING_MATCHES)]

    def find_compounding_words(self, substring: str) -> list[str]:
        entries = self._search_lines(substring, *self._compounding_range)
        return [entry[1:] for entry in islice(entries, MAX_SUBSTRING_MATCHES)]

    def find_similar_words(self, word: str, max_edits: int) -> list[str]:
        """Return the words within `max_edits` substitutions, insertions, deletions or transpositions.

        An edit may change the first letter only if it is the only edit.
        """
        # Imported lazily: it is a large extension, and only queries with a rare word need it.
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        words_by_length = self._group_words_by_length(word[0])
        choices = [*self._search_lines(f"{word[2:]}\n", *self._word_range)] if max_edits == 1 else []
        for length in range(len(word) - max_edits, len(word) + max_edits + 1):
            choices += words_by_length.get(length, ())
        hits = process.extract(word, choices, scorer=OSA.distance, score_cutoff=max_edits, limit=None)
        return sorted({choice for choice, distance, _ in hits if distance and choice.isalpha()})

    def _group_words_by_length(self, initial: str) -> dict[int, list[str]]:
        if initial not in self._words_by_initial:
            groups: dict[int, list[str]] = {}
            for word in filter(str.isalpha, self.list_completions(initial)):
                groups.setdefault(len(word), []).append(word)
            self._words_by_initial[initial] = groups
        return self._words_by_initial[initial]

    def _find_range(self, prefix: str) -> tuple[int, int]:
        return self._find_offset(prefix.encode()), self._find_offset(prefix.encode() + b"\xff")

    def _find_offset(self, key: bytes) -> int:
        """Return the offset of the first line that does not sort before `key`."""
        block_index = bisect_left(self._block_first_lines, key)
        if block_index == 0:
            return 0
        start, end = self._block_offsets[block_index - 1 : block_index + 1]
        lines = self._content[start:end].splitlines(keepends=True)
        return start + sum(map(len, lines[: bisect_left(lines, key)]))

    def _search_lines(self, substring: str, start: int, end: int) -> Iterator[str]:
        """Yield the lines between the offsets `start` and `end` that contain `substring`."""
        content, needle = self._content, substring.encode()
        while start < end and (offset := find(content, needle, start, end)) >= 0:
            start = content.index(b"\n", offset) + 1
            yield content[content.rfind(b"\n", 0, offset) + 1 : start - 1].decode()
