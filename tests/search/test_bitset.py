import random

import numpy as np
import pytest

from geniusfilter.search.index.bitset import PageSet, Partition


@pytest.mark.parametrize("size", [1, 63, 64, 65, 1000])
def test_page_set_matches_builtin_set(size):
    rng, empty_set = random.Random(size), PageSet.from_mask(np.zeros(size, dtype=bool))
    for _ in range(30):
        first_ids, second_ids = (set(rng.sample(range(size), rng.randint(0, size))) for _ in range(2))
        first = PageSet.from_mask(np.isin(np.arange(size), list(first_ids)))
        second = empty_set.make_same_size([*second_ids, size + 64, 10**9])
        for pages, expected in (
            (first & second, first_ids & second_ids),
            (first | second, first_ids | second_ids),
            (first - second, first_ids - second_ids),
        ):
            assert (pages.to_ids().tolist(), len(pages), bool(pages)) == (
                sorted(expected),
                len(expected),
                bool(expected),
            )
            assert set(np.flatnonzero(pages.contains_pages(np.arange(size + 200)))) == expected
            assert Partition([first, second]).count_pages(pages) == [
                len(expected & first_ids),
                len(expected & second_ids),
            ]
