"""Compare the embedding of a query with those of passages, and retrieve pages by meaning."""

import re
from typing import NamedTuple, Self

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from geniusfilter.embeddings.model import EmbeddingModel, Vectors
from geniusfilter.search.index.analysis import UNSPACED_PATTERN, WORD_PATTERN
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.index.features import VECTOR_SCALE, Features, pack_signs
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.query.builder import Matches
from geniusfilter.search.query.expansion import MIN_LONG_QUERY_WORDS

# The pages with the nearest passages by Hamming distance are compared exactly.
CANDIDATE_PAGE_COUNT = 60
# A page without the query's words is a result if its similarity reaches both of these.
MIN_SIMILARITY = 0.2
MIN_RATIO_TO_BEST_SIMILARITY = 0.75
MAX_RESULTS_BY_MEANING = 20
# If this many pages have all words of a short query, meaning only reorders them.
AMPLE_MATCH_COUNT = 100
# The passages of one block are compared at once, and fit in the CPU cache.
_BLOCK_ROWS = 256
# Letters before digits, three digits that are not a year, a separator inside a name, or camel case.
_IDENTIFIER_PATTERN = re.compile(
    r"[A-Za-z]-?\d|\b(?!(?:19|20)\d\d\b)\d{3}|\d[A-Za-z]+\d|\w\w(?:[_.]|::)\w\w|\w_\w|[a-z]{2}[A-Z][a-z]"
)


class SemanticQuery(NamedTuple):
    vector: Vectors
    # The pages that similarity may raise. If the query has identifiers, they are the pages with them.
    comparable_pages: PageSet
    features: Features

    @classmethod
    def from_matches(cls, matches: Matches, reader: IndexReader) -> Self | None:
        """Return None if there is no model, or if the query has no words."""
        if not (reader.model and matches.clauses):
            return None
        model, pages, is_long_query = (
            reader.model,
            matches.eligible,
            len(matches.clauses) >= MIN_LONG_QUERY_WORDS,
        )
        clauses = [clause for clause in matches.clauses if not (clause.is_stop_word or clause.is_required)]
        real_word_count = 0
        for clause in clauses:
            clause_pages = reader.find_pages_containing(*clause.variants) & matches.eligible
            has_meaning = _has_meaning(clause.variants[0], model)
            is_identifier = _IDENTIFIER_PATTERN.search(clause.variants[0])
            real_word_count += bool(has_meaning or clause_pages)
            # A question is also answered without an identifier that no page has.
            if (is_identifier and clause_pages) if is_long_query else (is_identifier or not has_meaning):
                pages &= clause_pages
        # Nonsense has a vector too.
        if 2 * real_word_count <= len(clauses):
            pages &= matches.pages
        return cls(reader.model.embed_texts([matches.text])[0], pages, reader.features)

    def find_nearest_pages(self) -> IntArray:
        """Return the ids of about `CANDIDATE_PAGE_COUNT` comparable pages with the nearest passages."""
        features, page_ids = self.features, self.comparable_pages.to_ids()
        if len(page_ids) <= CANDIDATE_PAGE_COUNT:
            return page_ids
        # The extra row is for pages without passages at the end, whose first row is out of range.
        distances = np.zeros(len(features.passage_signs) + 1, dtype=np.int16)
        for column, query_bits in zip(
            features.passage_signs.T, pack_signs(self.vector[None])[0], strict=True
        ):
            distances[:-1] += np.bitwise_count(column ^ query_bits)
        distances[-1] = np.iinfo(np.int16).max
        page_distances = np.minimum.reduceat(distances, features.first_passage_rows)[page_ids]
        cutoff = np.partition(page_distances, CANDIDATE_PAGE_COUNT)[CANDIDATE_PAGE_COUNT]
        rows = np.flatnonzero(page_distances <= cutoff)
        return page_ids[rows[page_distances[rows].argsort(kind="stable")[:CANDIDATE_PAGE_COUNT]]]

    def compare_passages(self, rows: IntArray) -> FloatArray:
        """Return the cosine of the query and each passage. `rows` index the passage arrays of `Features`."""
        cosines, vector = np.empty(len(rows), dtype=np.float32), self.vector / VECTOR_SCALE
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = self.features.passage_vectors.take(rows[start : start + _BLOCK_ROWS], axis=0)
            cosines[start : start + _BLOCK_ROWS] = block.astype(np.float32) @ vector
        return cosines.astype(np.float64)

    def compare_pages(self, page_ids: IntArray) -> FloatArray:
        """Return the mean of two cosines with the query, that of the best passage and that of the page."""
        rows, page_offsets = self.features.list_passage_rows(page_ids)
        best_cosines = np.maximum.reduceat(self.compare_passages(rows), page_offsets)
        similarities = (best_cosines + self.features.get_vectors(page_ids) @ self.vector) / 2
        return similarities.clip(0) * self.comparable_pages.contains_pages(page_ids)


def retrieve_by_meaning(semantic_query: SemanticQuery, matches: Matches) -> IntArray:
    """Return the nearest pages that have the words, or are similar enough to be results without them."""
    word_matches = matches.word_matches
    if len(matches.clauses) < MIN_LONG_QUERY_WORDS and len(word_matches) >= AMPLE_MATCH_COUNT:
        return np.zeros(0, dtype=np.int64)
    page_ids = semantic_query.find_nearest_pages()
    similarities = semantic_query.compare_pages(page_ids)
    min_similarity = max(MIN_SIMILARITY, MIN_RATIO_TO_BEST_SIMILARITY * similarities.max(initial=0))
    is_result = word_matches.contains_pages(page_ids)
    order = (-similarities).argsort(kind="stable")
    is_result[order[~is_result[order] & (similarities[order] >= min_similarity)][:MAX_RESULTS_BY_MEANING]] = (
        True
    )
    return page_ids[is_result]


def _has_meaning(text: str, model: EmbeddingModel) -> bool:
    """Return True if `model` knows the words of `text`. Unspaced scripts have no words to check."""
    if UNSPACED_PATTERN.search(text):
        return bool(model.embed_texts([text]).any())
    return all(map(model.can_represent_word, WORD_PATTERN.findall(text)))
