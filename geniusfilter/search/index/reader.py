"""Read one generation of the index: match sets, top hits and features, all by page id."""

import math
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property, lru_cache, reduce
from operator import itemgetter, or_
from pathlib import Path
from typing import Any

import numpy as np
import tantivy
from tantivy import Query, Schema, Searcher

from clustering.algorithms.types import FloatArray, IntArray
from geniusfilter.embeddings.model import EmbeddingModel, load_model
from geniusfilter.embeddings.sources import ModelError
from geniusfilter.search.index.analysis import get_analyzer, get_normalized_stop_words
from geniusfilter.search.index.bitset import PageSet, list_set_bits
from geniusfilter.search.index.features import CommonTerms, Features, hash_name
from geniusfilter.search.index.generations import Manifest
from geniusfilter.search.index.passage_reader import PassageReader
from geniusfilter.search.index.schemas import BITMAP_BLOCK_SIZE, PAGE_SCHEMA, PASSAGE_DIRECTORY_NAME
from geniusfilter.search.index.vocabulary import Vocabulary

# Consecutive index terms.
Phrase = tuple[str, ...]

# Above this many matches, fetching a bitmap is faster than fetching a Python object for each match.
MAX_LISTED_MATCHES = 5000
# Tantivy rejects an aggregation with more than 65,000 buckets.
IDS_PER_AGGREGATION = 60_000 * BITMAP_BLOCK_SIZE
PHRASE_CACHE_SIZE = 4000
PAGE_SET_CACHE_BYTES = 12_000_000


class IndexReader:
    def __init__(self, manifest: Manifest) -> None:
        self.manifest, directory = manifest, manifest.directory
        self._searcher = _open_searcher(directory)
        self.passages = PassageReader(_open_searcher(directory / PASSAGE_DIRECTORY_NAME))
        self._common_terms = CommonTerms.from_directory(directory)
        self.features = Features.from_directory(directory)
        self.vocabulary = Vocabulary(directory)
        self.stop_words = get_normalized_stop_words(manifest.languages[0])
        self.empty_set = PageSet.from_mask(np.zeros(len(self.features), dtype=bool))
        # One search looks up each word several times. The caches are per instance, to be freed with it.
        self.analyze_text = lru_cache(PHRASE_CACHE_SIZE)(self._analyze_text)
        self.get_document_frequency = lru_cache(PHRASE_CACHE_SIZE)(self._get_document_frequency)
        page_set_count = min(PHRASE_CACHE_SIZE, PAGE_SET_CACHE_BYTES // self.empty_set.words.nbytes)
        self._get_phrase_pages = lru_cache(page_set_count)(self._fetch_phrase_pages)

    @cached_property
    def model(self) -> EmbeddingModel | None:
        """The model that embedded the passages. None if there was none, or its files have changed."""
        location = self.manifest.model.usable_location
        with suppress(ModelError):
            return load_model(location) if location and location.is_intact else None
        return None

    def _analyze_text(self, text: str) -> dict[Phrase, tuple[str, ...]]:
        """Map each distinct stemming of `text` to the index languages that produce it."""
        languages_by_phrase: dict[Phrase, tuple[str, ...]] = {}
        for language in self.manifest.languages:
            if phrase := get_analyzer(language).extract_terms(text):
                languages_by_phrase[phrase] = (*languages_by_phrase.get(phrase, ()), language)
        return languages_by_phrase

    def _get_document_frequency(self, term: str) -> int:
        """The count includes deleted documents until their segment is merged."""
        return self._searcher.doc_freq("body", term)

    def compute_idf(self, page_count: int) -> float:
        """Return BM25's inverse document frequency for a term that `page_count` pages contain."""
        return math.log(1 + (max(0, self._searcher.num_docs - page_count) + 0.5) / (page_count + 0.5))

    def compute_union_idf(self, texts: Iterable[str]) -> float:
        """Return the IDF of `texts` as one term."""
        return self.compute_idf(len(self.find_pages_containing(*texts)))

    def estimate_phrase_frequency(self, phrase: Phrase) -> int:
        """Return an upper bound on the number of pages that contain `phrase`."""
        return min(map(self.get_document_frequency, phrase))

    def find_frequent_terms(self, prefix: str, limit: int) -> list[str]:
        """Return the `limit` index terms with `prefix` that the most pages contain."""
        return [term for term, _ in self._searcher.terms_with_prefix("body", prefix, None, limit)]

    def find_indexed_phrases(self, text: str) -> list[Phrase]:
        """Return the stemmings of `text` that occur in a page of their language, or else the first one."""
        stemmings = self.analyze_text(text)
        if len(stemmings) < 2:
            return list(stemmings)
        indexed = [
            phrase for phrase, languages in stemmings.items() if self._get_phrase_pages(phrase, languages)
        ]
        return indexed or list(stemmings)[:1]

    def find_pages_containing(self, *texts: str) -> PageSet:
        """Return the pages that contain any of `texts`."""
        page_sets = [
            self._get_phrase_pages(*item) for text in texts for item in self.analyze_text(text).items()
        ]
        return reduce(or_, page_sets) if page_sets else self.empty_set

    def _fetch_phrase_pages(self, phrase: Phrase, languages: tuple[str, ...]) -> PageSet:
        """Match only pages in `languages`: the German stem of "printer" is the English word "print"."""
        if len(phrase) == 1 and (bit_index := self._common_terms.get(phrase[0])) is not None:
            pages = PageSet.from_mask(self.features.common_terms[:, bit_index // 8] & (1 << bit_index % 8))
        elif max_count := self.estimate_phrase_frequency(phrase):
            pages = self.find_matching_pages(build_phrase_query("body", phrase), max_count)
        else:
            return self.empty_set
        if len(languages) == len(self.manifest.languages):
            return pages
        return pages & reduce(or_, map(self._pages_by_language.__getitem__, languages))

    @cached_property
    def _pages_by_language(self) -> dict[str, PageSet]:
        page_languages = self.features.languages
        return {code: PageSet.from_mask(page_languages == code.encode()) for code in self.manifest.languages}

    def find_matching_pages(self, query: Query, max_count: int = MAX_LISTED_MATCHES) -> PageSet:
        """Return every page that matches `query`. `max_count` is an upper bound on their number."""
        hits = self._searcher.search(query, min(max_count, MAX_LISTED_MATCHES) + 1, False, "id").hits
        if len(hits) <= MAX_LISTED_MATCHES:
            return self.empty_set.make_same_size(np.fromiter(map(itemgetter(0), hits), np.int64, len(hits)))
        buckets = [
            bucket
            for first_id in range(0, len(self.features), IDS_PER_AGGREGATION)
            for bucket in self._searcher.aggregate(query, _build_bitmap_aggregation(first_id))["blocks"][
                "buckets"
            ]
        ]
        first_ids = np.array([bucket["key"] for bucket in buckets], dtype=np.int64)
        words = np.array([bucket["bits"]["value"] for bucket in buckets], dtype="<u8")
        return self.empty_set.make_same_size(list_set_bits(first_ids, words))

    def find_pages_by_name(self, text: str) -> IntArray:
        """Return the ids of the pages with `text` among their `Features.names`. An id may repeat."""
        bounds = [(hash_name(terms) + offset) << 31 for terms in self.analyze_text(text) for offset in (0, 1)]
        indexes = self._name_keys.searchsorted(bounds).tolist()
        spans = [self._name_keys[start:end] for start, end in zip(indexes[::2], indexes[1::2], strict=True)]
        return np.concatenate([self._name_keys[:0], *spans]) % 2**31

    @cached_property
    def _name_keys(self) -> IntArray:
        """Sorted keys, each with a name hash in its high bits and a page id in its low 31 bits."""
        name_hashes = self.features.names
        return np.sort(name_hashes.astype(np.int64) << 31 | np.arange(len(name_hashes))[:, None], axis=None)

    def search_top_hits(self, query: Query, limit: int) -> tuple[IntArray, FloatArray]:
        """Return the ids and BM25 scores of the `limit` best pages, best first."""
        hits = self._searcher.search(query, max(1, limit), count=False).hits
        page_ids = self._searcher.fast_field_values("id", [address for _, address in hits])
        return np.array(page_ids, dtype=np.int64), np.array([score for score, _ in hits], dtype=np.float64)

    def search_within(
        self, query: Query, allowed: PageSet, hit_count: int, initial_limit: int
    ) -> tuple[IntArray, FloatArray]:
        """Return the `hit_count` best hits in `allowed`, retrying with a higher limit as needed."""
        limit = initial_limit
        while True:
            page_ids, scores = self.search_top_hits(query, limit)
            rows = allowed.contains_pages(page_ids).nonzero()[0][:hit_count]
            if len(rows) == hit_count or len(page_ids) < limit:
                return page_ids[rows], scores[rows]
            limit *= 8


def _build_bitmap_aggregation(first_id: int) -> dict[str, Any]:
    """Sum the "bit" field over each block of ids, which gives one bitmap word per block."""
    bounds = {"min": first_id, "max": first_id + IDS_PER_AGGREGATION - 1}
    histogram = {"field": "id", "interval": BITMAP_BLOCK_SIZE, "min_doc_count": 1, "hard_bounds": bounds}
    return {"blocks": {"histogram": histogram, "aggs": {"bits": {"sum": {"field": "bit"}}}}}


def _open_searcher(directory: Path) -> Searcher:
    index = tantivy.Index.open(str(directory))
    index.config_reader("manual")
    return index.searcher()


def build_phrase_query(field: str, phrase: Phrase, schema: Schema = PAGE_SCHEMA) -> Query:
    if len(phrase) == 1:
        return Query.term_query(schema, field, phrase[0], "freq")
    return Query.phrase_query(schema, field, list(phrase))
