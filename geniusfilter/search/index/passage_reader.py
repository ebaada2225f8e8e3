"""Search the passage index of one generation, and load stored passages."""

from typing import NamedTuple

import numpy as np
from tantivy import Occur, Query, Searcher

from clustering.algorithms.types import FloatArray, IntArray
from geniusfilter.search.index.schemas import PASSAGE_INDEX_BITS, PASSAGE_SCHEMA, StoredPassage

# A page id, and the index of a passage within that page.
PassageId = tuple[int, int]
_INDEX_MASK = (1 << PASSAGE_INDEX_BITS) - 1


class PassageHits(NamedTuple):
    """Matching passages, the best first."""

    page_ids: IntArray
    # Within the page.
    indexes: IntArray
    scores: FloatArray


_NO_HITS = PassageHits(np.zeros(0, np.int64), np.zeros(0, np.int64), np.zeros(0))


class PassageReader:
    def __init__(self, searcher: Searcher) -> None:
        self._searcher = searcher

    def has_name_term(self, term: str) -> bool:
        return self._searcher.doc_freq("names", term) > 0

    def search_passages(
        self, query: Query | None, limit: int, page_ids: list[int] | None = None
    ) -> PassageHits:
        """Return the `limit` best passages, of `page_ids` only if given."""
        if query is None:
            return _NO_HITS
        if page_ids is not None:
            page_filter = Query.const_score_query(_match_any_value("id", page_ids), 0)
            query = Query.boolean_query([(Occur.Must, page_filter), (Occur.Must, query)])
        hits = self._searcher.search(query, max(1, limit), count=False).hits
        keys = np.array(self._searcher.fast_field_values("key", [address for _, address in hits]), np.int64)
        scores = np.array([score for score, _ in hits], dtype=np.float64)
        return PassageHits(keys >> PASSAGE_INDEX_BITS, keys & _INDEX_MASK, scores)

    def load_passages(self, passage_ids: list[PassageId]) -> dict[PassageId, StoredPassage]:
        """Return the stored passages by id, omitting those that are not in the index."""
        keys = [page_id << PASSAGE_INDEX_BITS | index for page_id, index in passage_ids]
        query = _match_any_value("key", keys)
        return {
            (key >> PASSAGE_INDEX_BITS, key & _INDEX_MASK): StoredPassage.from_bytes(
                self._searcher.doc(address)["stored"][0]
            )
            for key, address in self._searcher.search(query, len(keys) + 1, False, "key").hits
        }


def _match_any_value(field: str, values: list[int]) -> Query:
    # `term_set_query` builds an automaton, which takes longer than these few lookups.
    return Query.boolean_query(
        [(Occur.Should, Query.term_query(PASSAGE_SCHEMA, field, value, "basic")) for value in values]
    )
