"""Groups of pages, such as translations, of which a list of results shows one member."""

import numpy as np

from clustering.algorithms.types import IntArray
from clustering.assignments import find_indexes
from geniusfilter.search.index.bitset import PageSet


class PageGroups:
    """Collapsing a set before retrieval keeps totals, facets and pagination exact."""

    def __init__(self, member_ids: IntArray, group_ids: IntArray) -> None:
        """`group_ids` has any one number for each group, and is aligned with the distinct `member_ids`."""
        self.member_ids = member_ids
        self._group_indexes = np.unique(group_ids, return_inverse=True)[1]

    def collapse_pages(self, pages: PageSet, ranks: IntArray) -> PageSet:
        """Return `pages` with only the lowest-ranked member of each group that it contains."""
        if not len(self.member_ids):
            return pages
        rows = np.flatnonzero(pages.contains_pages(self.member_ids))
        is_collapsed = self._find_best_rows(rows, ranks)[self._group_indexes[rows]] != rows
        return pages - pages.make_same_size(self.member_ids[rows[is_collapsed]])

    def replace_members(self, page_ids: IntArray, allowed: PageSet, ranks: IntArray) -> IntArray:
        """Replace each of `page_ids` by the lowest-ranked member of its group in `allowed`, if it has one."""
        if not len(self.member_ids):
            return page_ids
        best_rows = self._find_best_rows(np.flatnonzero(allowed.contains_pages(self.member_ids)), ranks)
        member_rows = find_indexes(page_ids, self.member_ids)
        rows = best_rows[self._group_indexes[member_rows]]
        return np.where((member_rows >= 0) & (rows >= 0), self.member_ids[rows], page_ids)

    def _find_best_rows(self, rows: IntArray, ranks: IntArray) -> IntArray:
        """Return, by group index, the first of `rows` with the lowest of `ranks`, or -1.

        `ranks` is aligned with `member_ids`, and is not negative.
        """
        row_count, no_key = len(self.member_ids), np.iinfo(np.int64).max
        keys = np.full(row_count, no_key)
        np.minimum.at(keys, self._group_indexes[rows], ranks[rows] * row_count + rows)
        return np.where(keys == no_key, -1, keys % row_count)
