"""The similarity of pages to a page or a topic: by embeddings, or by keywords if the index has none."""

from collections import Counter

import numpy as np
from tantivy import Occur, Query

from clustering.algorithms.types import FloatArray, IntArray
from clustering.assignments import find_indexes
from geniusfilter.embeddings.model import normalize_vectors
from geniusfilter.search.index.features import VECTOR_SCALE
from geniusfilter.search.index.passage_reader import PassageId
from geniusfilter.search.index.reader import IndexReader, build_phrase_query

# Without embeddings, a page or a topic is represented by this many terms, from this many passages.
KEYWORD_COUNT = 20
KEYWORD_PASSAGE_COUNT = 20
MAX_KEYWORD_HITS = 1000
# The vectors of this many pages are converted to floats at once.
_BLOCK_ROWS = 2048


def compare_with_page(page_id: int, page_ids: IntArray, reader: IndexReader) -> FloatArray:
    """Return the similarity of each of `page_ids` to `page_id`, up to 1."""
    if reader.features.vectors.shape[1]:
        return _compare_vectors(reader.features.get_vectors(np.array([page_id]))[0], page_ids, reader)
    return _compare_keywords([(page_id, index) for index in range(KEYWORD_PASSAGE_COUNT)], page_ids, reader)


def compare_with_centroid(page_ids: IntArray, reader: IndexReader) -> FloatArray:
    """Return how typical each of `page_ids` is of them all, from 0 to 1."""
    if reader.features.vectors.shape[1]:
        centroid = normalize_vectors(reader.features.vectors[page_ids].sum(axis=0, dtype=np.int64))
        return _compare_vectors(centroid, page_ids, reader).clip(0, 1)
    sampled_ids = page_ids[:: len(page_ids) // KEYWORD_PASSAGE_COUNT + 1].tolist()
    return _compare_keywords([(page_id, 0) for page_id in sampled_ids], page_ids, reader)


def _compare_vectors(unit_vector: np.ndarray, page_ids: IntArray, reader: IndexReader) -> FloatArray:
    blocks = np.split(page_ids, range(_BLOCK_ROWS, len(page_ids), _BLOCK_ROWS))
    products = [reader.features.vectors[block].astype(np.float32) @ unit_vector for block in blocks]
    return np.concatenate(products, dtype=np.float64) / VECTOR_SCALE


def _compare_keywords(passage_ids: list[PassageId], page_ids: IntArray, reader: IndexReader) -> FloatArray:
    """Return the BM25 score of `page_ids` for the keywords of `passage_ids`, relative to the best page's."""
    passages = reader.passages.load_passages(passage_ids).values()
    counts = Counter(term for passage in passages for term in passage.terms.split())
    # A term that no other page has finds nothing.
    weights = {
        term: count * reader.compute_idf(frequency)
        for term, count in counts.items()
        if term not in reader.stop_words and (frequency := reader.get_document_frequency(term)) > 1
    }
    terms = sorted(weights, key=lambda term: (-weights[term], term))[:KEYWORD_COUNT]
    query = Query.boolean_query(
        [
            (Occur.Should, Query.boost_query(build_phrase_query("body", (term,)), counts[term]))
            for term in terms
        ]
    )
    hit_ids, scores = reader.search_top_hits(query, MAX_KEYWORD_HITS)
    return np.append(scores / scores.max(initial=1e-9), 0)[find_indexes(page_ids, hit_ids)]
