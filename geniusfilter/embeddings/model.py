"""A static embedding model in Model2Vec's format: the vector of a text is the mean of its tokens' vectors."""

import json
from collections.abc import Callable, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from geniusfilter.embeddings.sources import TABLE_FILE_NAME, TOKENIZER_FILE_NAME, ModelError, ModelLocation
from geniusfilter.embeddings.unigram import MULTILINGUAL_SHAPE, UnigramTokenizer

Vectors = NDArray[np.float32]

# Text beyond this many characters is ignored, which bounds the memory for one vector.
MAX_TEXT_LENGTH = 20_000
MAX_CACHED_CHUNKS = 400_000
MAX_CACHED_CHUNK_LENGTH = 64
# A word that falls apart into shorter tokens on average is unknown to the model, and its vector is noise.
MIN_MEAN_TOKEN_LENGTH = 4
_TOKEN_ID_TYPE = np.dtype(np.int32)
_TENSOR_TYPES = {"F64": "<f8", "F32": "<f4", "F16": "<f2", "I8": "i1"}
_UNKNOWN_TOKENS = ("[UNK]", "<unk>")


class _LibraryTokenizer:
    def __init__(self, path: Path) -> None:
        self._tokenizer = Tokenizer.from_file(path).compile()
        self.token_count = self._tokenizer.get_vocab_size()
        unknown_ids = map(self._tokenizer.token_to_id, _UNKNOWN_TOKENS)
        self.unknown_id = next((token_id for token_id in unknown_ids if token_id is not None), -1)

    def encode_text(self, text: str) -> list[int]:
        return self._tokenizer.encode(
            text, add_special_tokens=False, encode_special_tokens=True, padding=None, truncation=None
        ).ids


class _TokenCache(dict[str, bytes]):
    """A memoizing map from a chunk of text without whitespace to its packed token ids."""

    def __init__(self, encode_text: Callable[[str], list[int]]) -> None:
        self._encode_text = encode_text

    def __missing__(self, chunk: str) -> bytes:
        token_ids = np.array(self._encode_text(chunk), dtype=_TOKEN_ID_TYPE).tobytes()
        if len(self) > MAX_CACHED_CHUNKS:
            self.clear()
        if len(chunk) <= MAX_CACHED_CHUNK_LENGTH:
            self[chunk] = token_ids
        return token_ids


class EmbeddingModel:
    def __init__(self, location: ModelLocation) -> None:
        """Load the model at `location`, or raise `ModelError`."""
        directory = Path(location.directory)
        try:
            self._table = _map_table(directory / TABLE_FILE_NAME)
            tokenizer_class = (
                UnigramTokenizer if self._table.shape == MULTILINGUAL_SHAPE else _LibraryTokenizer
            )
            tokenizer = tokenizer_class(directory / TOKENIZER_FILE_NAME)
        except (OSError, ValueError, TypeError) as error:
            raise ModelError(f"{directory} does not hold a static embedding model: {error}") from error
        if tokenizer.token_count != len(self._table):
            raise ModelError(
                f"{directory} has {tokenizer.token_count} tokens but {len(self._table)} vectors."
            )
        self.dimensions: int = self._table.shape[1]
        self._token_cache, self._unknown_id = _TokenCache(tokenizer.encode_text), tokenizer.unknown_id

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Return a unit vector for each of `texts`, or zeros for a text without a known token."""
        sums = np.zeros((len(texts), self.dimensions), dtype=np.float32)
        for row, text in zip(sums, texts, strict=True):
            token_ids = self._tokenize_text(text[:MAX_TEXT_LENGTH])
            row += self._table.take(token_ids[token_ids != self._unknown_id], axis=0).sum(0, np.float32)
        return normalize_vectors(sums)

    def is_known_word(self, word: str) -> bool:
        """Return True if the vocabulary has `word` as one token."""
        token_ids = self._tokenize_text(word)
        return len(token_ids) == 1 and token_ids[0] != self._unknown_id

    def can_represent_word(self, word: str) -> bool:
        """Return True if `word` is one token, or consists of tokens long enough to have a meaning."""
        token_ids = self._tokenize_text(word)
        max_token_count = max(1, len(word) / MIN_MEAN_TOKEN_LENGTH)
        return 0 < len(token_ids) <= max_token_count and self._unknown_id not in token_ids

    def _tokenize_text(self, text: str) -> NDArray[np.int32]:
        return np.frombuffer(b"".join(map(self._token_cache.__getitem__, text.split())), _TOKEN_ID_TYPE)


@lru_cache(maxsize=1)
def load_model(location: ModelLocation) -> EmbeddingModel:
    """Return the model at `location`, which all generations of the index in this process share."""
    return EmbeddingModel(location)


def normalize_vectors(vectors: np.ndarray) -> Vectors:
    """Scale a vector, or each row of a matrix, to unit length. A zero vector stays zero."""
    vectors = vectors.astype(np.float32, copy=False)
    # Unlike BLAS, `einsum` has no kernel per processor, so stored vectors and topics are reproducible.
    return vectors / np.sqrt(np.einsum("...i,...i", vectors, vectors)).clip(1e-12)[..., None]


def _map_table(path: Path) -> np.ndarray:
    """Memory-map the only tensor of a safetensors file, so that processes share it. The library copies it."""
    with path.open("rb") as file:
        header_size = min(int.from_bytes(file.read(8), "little"), path.stat().st_size)
        header = json.loads(file.read(header_size))
    tensors = [tensor for name, tensor in dict(header).items() if name != "__metadata__"]
    match tensors:
        case [{"dtype": dtype, "shape": [row_count, dimensions]}] if dtype in _TENSOR_TYPES:
            return np.asarray(
                np.memmap(path, _TENSOR_TYPES[dtype], "r", 8 + header_size, (row_count, dimensions))
            )
    raise ValueError(f"{path.name} has {len(tensors)} tensors, expected one matrix of token vectors.")
