"""Collapse the versions and near-duplicates of a document into the newest, or one that the query names."""

from collections import defaultdict
from typing import NamedTuple

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from geniusfilter.search.index.features import Features
from geniusfilter.search.index.minhash import estimate_overlap, find_duplicate_pairs, map_duplicates
from geniusfilter.search.index.version_markers import UNMARKED_RANK, VersionMarkers

# Pages named by month or day are a series, such as minutes, unless they share this much of their text.
MIN_DATED_VERSION_OVERLAP = 0.6
# A version with less than this fraction of the best one's BM25 score lacks what was asked for.
MIN_SCORE_RATIO = 0.6


class VersionChooser(NamedTuple):
    query_markers: VersionMarkers
    features: Features
    # By page id, as YYYYMMDD.
    date_numbers: IntArray

    def collapse_rows(
        self, page_ids: IntArray, order: IntArray, pairs: IntArray, bm25: FloatArray
    ) -> tuple[list[int], dict[int, int]]:
        """Return the rows of `order` that remain, and for each collapsed row the one that represents it.

        A group takes the position of its best row. `pairs` holds the rows of versions and near-duplicates.
        """
        kept_rows: list[int] = []
        collapsed_rows: dict[int, int] = {}
        for rows in _group_rows(pairs, order):
            while len(rows) > 1:
                leading_row, older_rows = self._choose_leading_row(rows, page_ids, bm25)
                kept_rows.append(leading_row)
                collapsed_rows |= dict.fromkeys(older_rows, leading_row)
                rows = [row for row in rows if row != leading_row and row not in collapsed_rows]
            kept_rows += rows
        return kept_rows, collapsed_rows

    def _choose_leading_row(
        self, rows: list[int], page_ids: IntArray, bm25: FloatArray
    ) -> tuple[int, list[int]]:
        """Return the row to show, and those to collapse into it. A newer one is collapsed only on request."""
        dates, ranks, recencies = _describe_versions(page_ids[rows], self.features, self.date_numbers)
        query_date, query_rank = self.query_markers
        is_named = (dates // 10_000 == query_date // 10_000) if query_date else ranks == query_rank
        has_named = self.query_markers != (0, UNMARKED_RANK) and is_named.any()
        is_eligible = is_named if has_named else bm25[rows] >= MIN_SCORE_RATIO * bm25[rows].max()
        index = max(np.flatnonzero(is_eligible).tolist(), key=recencies.__getitem__)
        return rows[index], [
            row
            for row, recency in zip(rows, recencies, strict=True)
            if row != rows[index] and (has_named or recency <= recencies[index])
        ]


def sort_versions(page_ids: IntArray, features: Features, date_numbers: IntArray) -> IntArray:
    """Return the rows of `page_ids`, with the versions of each document in order from the newest."""
    order = np.arange(len(page_ids))
    if (pairs := find_related_pairs(page_ids, features)).size:
        for rows in _group_rows(pairs, order):
            if len(rows) > 1:
                *_, recencies = _describe_versions(page_ids[rows], features, date_numbers)
                order[rows] = sorted(
                    rows, key=dict(zip(rows, recencies, strict=True)).__getitem__, reverse=True
                )
    return order


def find_related_pairs(page_ids: IntArray, features: Features) -> IntArray:
    """Return an array of shape (2, n). Each column holds the rows of two versions or near-duplicates."""
    return np.hstack([find_duplicate_pairs(page_ids, features), _find_version_pairs(page_ids, features)])


def _group_rows(pairs: IntArray, order: IntArray) -> list[list[int]]:
    """Return the groups that `pairs` form, and each other row alone, all in `order`."""
    rows_by_best_row, best_rows = defaultdict(list), map_duplicates(pairs, order)
    for row in order.tolist():
        rows_by_best_row[best_rows.get(row, row)].append(row)
    return list(rows_by_best_row.values())


def _describe_versions(
    page_ids: IntArray, features: Features, date_numbers: IntArray
) -> tuple[IntArray, IntArray, list[tuple[int, int, int]]]:
    """Return the date and the rank of each page of one group, and a key that is greatest for the newest."""
    name_dates, ranks = features.versions[page_ids, 2:].T.astype(np.int64)
    page_dates = date_numbers[page_ids]
    dates = np.where(name_dates > 0, name_dates, page_dates)
    # A version number is more reliable than a date that is not in the name.
    return dates, ranks, list(zip(dates * name_dates.any(), ranks, page_dates, strict=True))


def _find_version_pairs(page_ids: IntArray, features: Features) -> IntArray:
    """Find the pages whose names differ only in a date or a version."""
    file_keys, title_keys, dates, ranks = features.versions[page_ids].T
    if not (dates.any() or (ranks != UNMARKED_RANK).any()):
        return np.zeros((2, 0), dtype=np.int64)
    has_same_name = np.any([(keys == keys[:, None]) & (keys > 0) for keys in (file_keys, title_keys)], axis=0)
    has_other_marker = (dates != dates[:, None]) | (ranks != ranks[:, None])
    pairs = np.array(np.triu(has_same_name & has_other_marker).nonzero())
    may_be_series = (dates[pairs] % 10_000).any(axis=0) & (dates[pairs[0]] != dates[pairs[1]])
    return pairs[
        :, ~may_be_series | (estimate_overlap(page_ids[pairs], features) >= MIN_DATED_VERSION_OVERLAP)
    ]
