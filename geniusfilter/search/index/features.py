"""Ranking features of pages and passages: NumPy files that every process memory-maps."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import count
from pathlib import Path
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from clustering.algorithms.types import IntArray
from geniusfilter.embeddings.model import Vectors, normalize_vectors

Fingerprints = NDArray[np.uint8]
# Page ids in ascending order, and their features in the same order.
FeatureBatch = tuple[IntArray, "Features"]

# A component of a unit vector is stored as an int8, multiplied by this. A cosine is then off by about 0.002.
VECTOR_SCALE = 127
# These are read one column at a time.
_COLUMN_MAJOR_NAMES = ("common_terms", "passage_signs")
_PASSAGE_ARRAY_NAMES = ("passage_sections", "passage_vectors", "passage_signs")


class FeatureInput(NamedTuple):
    page_id: int
    # The analyzed terms of the title and the text.
    body: str
    path_terms: str
    name_hashes: list[int]
    language: str
    content_language: str
    link_share: float
    kind: str
    version_features: list[int]
    # One for each passage. There are no texts if there is no embedding model.
    section_indexes: list[int]
    passage_texts: list[str]


@dataclass(frozen=True)
class Features:
    """The field names are also the names of the .npy files. Without a model, vectors have no columns.

    In an array of pages, row `i` is the page with id `i`. An array of passages is sorted by page.
    """

    # The normalized mean of the page's `passage_vectors`.
    vectors: NDArray[np.int8]
    fingerprints: Fingerprints
    # The `hash_name` of the title, of its first segment and of the file name.
    names: NDArray[np.uint32]
    # The two-letter code of the language that the page was stemmed in.
    languages: NDArray[np.bytes_]
    # The code of the language that the page is written in, whether or not it has a stemmer.
    content_languages: NDArray[np.bytes_]
    # The fraction of the text that is inside links.
    link_shares: NDArray[np.float32]
    kinds: NDArray[np.bytes_]
    # Two hashes that versions share, of the file name and the title, then the fields of `VersionMarkers`.
    versions: NDArray[np.uint32]
    # In words.
    lengths: IntArray
    # One bit for each of the `CommonTerms`, because Tantivy is slow to list all pages with such a term.
    common_terms: NDArray[np.uint8]
    passage_counts: IntArray

    # The index of each passage's section within its page.
    passage_sections: NDArray[np.int32]
    passage_vectors: NDArray[np.int8]
    # The output of `pack_signs`.
    passage_signs: NDArray[np.uint64]

    def __len__(self) -> int:
        return len(self.lengths)

    def get_vectors(self, page_ids: IntArray) -> Vectors:
        """Return the embeddings of `page_ids` as unit rows."""
        return normalize_vectors(self.vectors.take(page_ids, axis=0))

    @cached_property
    def first_passage_rows(self) -> IntArray:
        return self.passage_counts.cumsum() - self.passage_counts

    def list_passage_rows(self, page_ids: IntArray) -> tuple[IntArray, IntArray]:
        """Return the rows of all passages of `page_ids`, and the index in them at which each page starts."""
        return _concatenate_ranges(self.first_passage_rows[page_ids], self.passage_counts[page_ids])

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        paths = {column.name: directory / f"{column.name}.npy" for column in fields(cls)}
        return cls(**{name: np.asarray(np.load(path, mmap_mode="r")) for name, path in paths.items()})

    @classmethod
    def write_batches(cls, directory: Path, batches: list[FeatureBatch]) -> None:
        """Merge `batches` into files in `directory`. A later batch replaces the pages of an earlier one."""
        page_count = 1 + max(page_ids.max(initial=0) for page_ids, _ in batches)
        batch_indexes, passage_counts = np.zeros((2, page_count), dtype=np.int64)
        for batch_index, (page_ids, features) in enumerate(batches):
            batch_indexes[page_ids], passage_counts[page_ids] = batch_index, features.passage_counts
        first_rows = passage_counts.cumsum() - passage_counts
        for name in (column.name for column in fields(cls)):
            is_by_passage, template = name in _PASSAGE_ARRAY_NAMES, getattr(batches[0][1], name)
            order: Literal["F", "C"] = "F" if name in _COLUMN_MAJOR_NAMES else "C"
            shape = (passage_counts.sum() if is_by_passage else page_count, *template.shape[1:])
            merged = np.zeros(shape, dtype=template.dtype, order=order)
            for batch_index, (page_ids, features) in enumerate(batches):
                if is_by_passage:
                    is_current = batch_indexes[page_ids] == batch_index
                    current_ids = page_ids[is_current]
                    rows, _ = _concatenate_ranges(first_rows[current_ids], passage_counts[current_ids])
                    merged[rows] = getattr(features, name)[is_current.repeat(features.passage_counts)]
                else:
                    merged[page_ids] = getattr(features, name)
            path = directory / f"{name}.npy"
            # The file may be a hard link into the previous generation.
            path.unlink(missing_ok=True)
            np.save(path, merged)


class CommonTerms(dict[str, int]):
    """Maps each term with a high document frequency to its bit index in `Features.common_terms`."""

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        return cls(zip((directory / "common.txt").read_bytes().decode().split(), count()))

    def save(self, directory: Path) -> None:
        (directory / "common.txt").write_bytes("\n".join(self).encode())


def hash_name(terms: Iterable[str]) -> int:
    return zlib.crc32(" ".join(terms).encode())


def quantize_vectors(unit_vectors: Vectors) -> NDArray[np.int8]:
    return np.rint(unit_vectors * VECTOR_SCALE).astype(np.int8)


def pack_signs(vectors: Vectors) -> NDArray[np.uint64]:
    """Return one bit for each component of each row. Hamming distance then estimates the angle."""
    row_count, dimensions = vectors.shape
    packed = np.zeros((row_count, -(-dimensions // 64)), dtype=np.uint64)
    packed.view(np.uint8)[:, : -(-dimensions // 8)] = np.packbits(vectors > 0, axis=1)
    return packed


def _concatenate_ranges(starts: IntArray, lengths: IntArray) -> tuple[IntArray, IntArray]:
    """Return the concatenation of `range(start, start + length)`, and the offset of each range in it."""
    offsets = lengths.cumsum() - lengths
    return np.arange(lengths.sum()) + (starts - offsets).repeat(lengths), offsets
