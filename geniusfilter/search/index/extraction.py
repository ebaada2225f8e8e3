"""Compute the `Features` of analyzed pages. A large update runs this in a child process."""

from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from geniusfilter.embeddings.model import Vectors, load_model, normalize_vectors
from geniusfilter.embeddings.sources import ModelLocation
from geniusfilter.search.index.features import (
    CommonTerms,
    FeatureBatch,
    FeatureInput,
    Features,
    pack_signs,
    quantize_vectors,
)
from geniusfilter.search.index.minhash import compute_fingerprints
from geniusfilter.utils import subprocess_rpc

# A multiple of 8. In 50,000 pages, the rarest of these terms has a document frequency of about 150.
COMMON_TERM_COUNT = 2560


class FeatureExtractor:
    """Works for the generation in `directory`. The writer calls its methods by name."""

    def __init__(self, directory: Path, model_location: ModelLocation | None) -> None:
        self._directory, self._model_location = directory, model_location

    def choose_common_terms(self, bodies: Sequence[str]) -> None:
        """Save the terms that occur in the most of the analyzed `bodies`."""
        frequencies = Counter(chain.from_iterable(set(body.split()) for body in bodies))
        shared_terms = (term for term, frequency in frequencies.items() if frequency > 1)
        terms = sorted(shared_terms, key=lambda term: (-frequencies[term], term))
        CommonTerms(zip(terms, range(COMMON_TERM_COUNT), strict=False)).save(self._directory)

    def compute_features(self, pages: Sequence[FeatureInput]) -> FeatureBatch:
        """Raises `ModelError` if the model cannot be loaded."""
        bodies = [page.body for page in pages]
        passage_counts = np.array([len(page.section_indexes) for page in pages], dtype=np.int64)
        passage_vectors = self._embed_passages(pages, int(passage_counts.sum()))
        page_vectors = np.add.reduceat(passage_vectors, passage_counts.cumsum() - passage_counts)
        return np.array([page.page_id for page in pages], dtype=np.int64), Features(
            vectors=quantize_vectors(normalize_vectors(page_vectors)),
            fingerprints=compute_fingerprints(bodies),
            names=np.array([page.name_hashes for page in pages], dtype=np.uint32).reshape(-1, 3),
            languages=np.array([page.language for page in pages], dtype="S2"),
            content_languages=np.array([page.content_language for page in pages], dtype="S3"),
            link_shares=np.array([page.link_share for page in pages], dtype=np.float32),
            kinds=np.array([page.kind for page in pages], dtype="S16"),
            versions=np.array([page.version_features for page in pages], dtype=np.uint32).reshape(-1, 4),
            lengths=np.array([body.count(" ") - body.count("\n") for body in bodies], dtype=np.int64),
            common_terms=self._pack_common_terms(pages),
            passage_counts=passage_counts,
            passage_sections=np.array([index for page in pages for index in page.section_indexes], np.int32),
            passage_vectors=quantize_vectors(passage_vectors),
            passage_signs=pack_signs(passage_vectors),
        )

    def _embed_passages(self, pages: Sequence[FeatureInput], passage_count: int) -> Vectors:
        if self._model_location is None:
            return np.zeros((passage_count, 0), dtype=np.float32)
        texts = [text for page in pages for text in page.passage_texts]
        return load_model(self._model_location).embed_texts(texts)

    @cached_property
    def _common_terms(self) -> CommonTerms:
        return CommonTerms.from_directory(self._directory)

    def _pack_common_terms(self, pages: Sequence[FeatureInput]) -> np.ndarray:
        is_present = np.zeros((len(pages), COMMON_TERM_COUNT), dtype=bool)
        for row, page in zip(is_present, pages, strict=True):
            terms = self._common_terms.keys() & set((page.body + page.path_terms).split())
            row[list(map(self._common_terms.__getitem__, terms))] = True
        return np.packbits(is_present, axis=1, bitorder="little")


def serve_extractor(directory: Path, model_location: ModelLocation | None) -> None:
    """The entry point of the child process. Each request is a function to call on the extractor."""
    extractor = FeatureExtractor(directory, model_location)
    subprocess_rpc.serve_requests(lambda call: call(extractor))
