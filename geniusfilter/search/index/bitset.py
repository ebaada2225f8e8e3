"""Sets of page ids as bitsets. A set over 50,000 pages takes 6 kB, so it fits in the CPU cache."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from clustering.algorithms.types import BoolArray, IntArray

_BIT_MASKS = np.uint64(1) << np.arange(64, dtype=np.uint64)


class PageSet:
    """An immutable bitset. The operands of an operator must have the same number of `words`."""

    __slots__ = ("words",)

    def __init__(self, words: NDArray[np.uint64]) -> None:
        # The last word is always 0. Lookups of ids that are out of range are clipped to it.
        self.words = words

    @classmethod
    def from_mask(cls, mask: np.ndarray) -> "PageSet":
        """Return the set of indexes at which `mask` is nonzero."""
        packed, words = np.packbits(mask, bitorder="little"), np.zeros((len(mask) + 127) // 64, dtype="<u8")
        words.view(np.uint8)[: len(packed)] = packed
        return cls(words)

    def make_same_size(self, page_ids: IntArray | list[int]) -> "PageSet":
        """Return a set of the distinct `page_ids` with this set's capacity. Ids beyond it are dropped."""
        ids, words = np.asarray(page_ids, dtype=np.int64), np.zeros(len(self.words), dtype=np.uint64)
        np.add.at(words, np.minimum(ids >> 6, len(words) - 1), _BIT_MASKS[ids & 63])
        words[-1] = 0
        return PageSet(words)

    def __and__(self, other: "PageSet") -> "PageSet":
        return PageSet(self.words & other.words)

    def __or__(self, other: "PageSet") -> "PageSet":
        return PageSet(self.words | other.words)

    def __sub__(self, other: "PageSet") -> "PageSet":
        return PageSet(self.words & ~other.words)

    def __bool__(self) -> bool:
        return bool(np.count_nonzero(self.words))

    def __len__(self) -> int:
        return int(np.bitwise_count(self.words).sum())

    def contains_pages(self, page_ids: IntArray | list[int]) -> BoolArray:
        ids = np.asarray(page_ids, dtype=np.int64)
        return (self.words.take(ids >> 6, mode="clip") & _BIT_MASKS[ids & 63]) != 0

    def to_ids(self) -> IntArray:
        word_indexes = self.words.nonzero()[0]
        return list_set_bits(word_indexes << 6, self.words[word_indexes])


class Partition:
    """Several page sets, stacked so that their intersections with another set are counted in one pass."""

    def __init__(self, parts: Sequence[PageSet]) -> None:
        self._words = np.column_stack([part.words for part in parts])

    def count_pages(self, pages: PageSet) -> list[int]:
        """Return the number of `pages` in each part."""
        word_indexes = pages.words.nonzero()[0]
        counts = np.bitwise_count(self._words.take(word_indexes, axis=0) & pages.words[word_indexes, None])
        return np.einsum("ij->j", counts, dtype=np.int64).tolist()


def list_set_bits(first_ids: IntArray, words: NDArray[np.uint64]) -> IntArray:
    """Return the id of each set bit of `words`. `first_ids` gives the id of each word's lowest bit."""
    bit_indexes = np.unpackbits(words.view(np.uint8), bitorder="little").view(bool).nonzero()[0]
    return first_ids[bit_indexes >> 6] + (bit_indexes & 63)
