"""Frequent itemset mining with the Apriori algorithm."""

from collections.abc import Iterator
from itertools import combinations, groupby

import numpy as np

from clustering.algorithms.types import BoolArray

Itemset = tuple[int, ...]

# Boilerplate that many pages share makes every subset of its terms frequent, so mining must be bounded.
MAX_ITEMSETS = 4000
MAX_ITEMSET_LENGTH = 8


def find_frequent_itemsets(
    is_present: BoolArray, min_pages: int, max_itemsets: int = MAX_ITEMSETS
) -> list[Itemset]:
    """Return the sets of columns that co-occur in at least `min_pages` rows of `is_present`, shortest first.

    Mining stops at `max_itemsets`; of the length that exceeds it, the most frequent itemsets are kept.
    """
    page_bitsets = [int.from_bytes(np.packbits(column).tobytes()) for column in is_present.T]
    # The frequent itemsets of the current length, each with the bitset of its pages.
    level: dict[Itemset, int] = {
        (term,): bitset for term, bitset in enumerate(page_bitsets) if bitset.bit_count() >= min_pages
    }
    itemsets = list(level)
    while level and len(itemsets) < max_itemsets and len(itemsets[-1]) < MAX_ITEMSET_LENGTH:
        by_support = sorted(
            (-count, itemset)
            for itemset in _iter_candidates(level)
            if (count := (level[itemset[:-1]] & page_bitsets[itemset[-1]]).bit_count()) >= min_pages
        )
        selected = sorted(itemset for _, itemset in by_support[: max_itemsets - len(itemsets)])
        level = {itemset: level[itemset[:-1]] & page_bitsets[itemset[-1]] for itemset in selected}
        itemsets += selected
    return itemsets


def iter_subsets(itemset: Itemset) -> Iterator[Itemset]:
    """Yield the subsets of `itemset` that omit exactly one term."""
    return combinations(itemset, len(itemset) - 1)


def _iter_candidates(level: dict[Itemset, int]) -> Iterator[Itemset]:
    """Join the itemsets of `level` that share a prefix, and prune candidates with an infrequent subset."""
    for _, same_prefix in groupby(level, key=lambda itemset: itemset[:-1]):
        for first, second in combinations(same_prefix, 2):
            candidate = (*first, second[-1])
            if len(candidate) == 2 or all(subset in level for subset in iter_subsets(candidate)):
                yield candidate
