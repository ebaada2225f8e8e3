"""Find the past queries that resemble a query, by the cosine of their IDF-weighted terms."""

import zlib
from functools import cache

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from geniusfilter.search.index.analysis import get_analyzer, get_normalized_stop_words
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.query.parser import parse_query

MIN_SIMILARITY = 0.4
MAX_SIMILAR_QUERIES = 10
# Bounds the cost of a common term. Its postings are those of the queries in which it weighs most.
MAX_POSTINGS_PER_TERM = 300
# The column names are stored in the statistics file.
TERMS_DTYPE = np.dtype([("query", np.int64), ("term", np.int64)])


def hash_terms(text: str, reader: IndexReader) -> list[int]:
    """Return the distinct hashes of the terms in `text`. Stop words count only if there is nothing else."""
    language = reader.manifest.languages[0]
    terms = set(get_analyzer(language).extract_terms(text))
    return sorted({zlib.crc32(term.encode()) for term in terms - _get_stop_terms(language) or terms})


def build_term_table(texts: dict[int, str], reader: IndexReader) -> np.ndarray:
    """Return a row of `TERMS_DTYPE` for each term of `texts`, which are queries by key."""
    rows = [(key, term) for key, text in texts.items() for term in hash_terms(parse_query(text).text, reader)]
    return np.array(rows, dtype=TERMS_DTYPE)


@cache
def _get_stop_terms(language: str) -> frozenset[str]:
    return frozenset(get_analyzer(language).extract_terms(" ".join(get_normalized_stop_words(language))))


class SimilarQueryIndex:
    """An inverted index over a table of `TERMS_DTYPE`. The IDF is that of the queries, not of the pages."""

    def __init__(self, table: np.ndarray) -> None:
        self._query_keys, queries = np.unique(table["query"], return_inverse=True)
        self._terms, terms, counts = np.unique(table["term"], return_inverse=True, return_counts=True)
        self._idfs = np.log1p(len(self._query_keys) / counts)
        # A term that no past query has counts as if half a query had it.
        self._unseen_idf = float(np.log1p(2 * len(self._query_keys)))
        weights = self._idfs[terms] / np.sqrt(np.bincount(queries, self._idfs[terms] ** 2))[queries]
        order = np.lexsort((queries, -weights.round(9), terms))
        self._posting_queries, self._posting_weights = queries[order], (weights * self._idfs[terms])[order]
        self._starts, self._lengths = counts.cumsum() - counts, counts.clip(max=MAX_POSTINGS_PER_TERM)

    def find_similar(self, term_hashes: list[int]) -> list[tuple[int, float]]:
        """Return the keys of the most similar queries with their cosines, best first."""
        spans, squared_norm = [], 0.0
        for term, row in zip(term_hashes, self._terms.searchsorted(term_hashes).tolist(), strict=True):
            is_indexed = row < len(self._terms) and self._terms.item(row) == term
            squared_norm += (self._idfs.item(row) if is_indexed else self._unseen_idf) ** 2
            if is_indexed:
                spans.append(slice(self._starts.item(row), self._starts.item(row) + self._lengths.item(row)))
        if not spans:
            return []
        queries, products = sum_by_key(
            np.concatenate([self._posting_queries[span] for span in spans]),
            np.concatenate([self._posting_weights[span] for span in spans]),
        )
        cosines = (products / squared_norm**0.5).round(6)
        best = (-cosines).argsort(kind="stable")[:MAX_SIMILAR_QUERIES]
        pairs = zip(self._query_keys[queries[best]].tolist(), cosines[best].tolist(), strict=True)
        return [(key, cosine) for key, cosine in pairs if cosine >= MIN_SIMILARITY]


def sum_by_key(keys: IntArray, values: FloatArray) -> tuple[IntArray, FloatArray]:
    """Return the distinct `keys`, sorted, and the sum of `values` for each. `keys` must not be empty."""
    order = keys.argsort(kind="stable")
    keys = keys[order]
    starts = np.concatenate([[True], keys[1:] != keys[:-1]]).nonzero()[0]
    return keys[starts], np.add.reduceat(values[order], starts)
