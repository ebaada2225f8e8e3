"""Text similarity: exact between two texts, and estimated from bottom-k MinHash signatures."""

import struct
from collections import Counter
from itertools import pairwise

from geniusfilter.ingest.parsers.types import collapse_whitespace, count_words

_SIGNATURE_SIZE = 128
_SHINGLE_BYTES = 12
_MULTIPLIERS = (0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F)


def is_mostly_changed(old_text: str, new_text: str) -> bool:
    """Return True if the texts share fewer than half of the longer one's bigrams."""
    old_bigrams, new_bigrams = _count_bigrams(old_text), _count_bigrams(new_text)
    return 2 * (old_bigrams & new_bigrams).total() < max(old_bigrams.total(), new_bigrams.total())


def _count_bigrams(text: str) -> Counter[tuple[str, str]]:
    """Count word bigrams, or character bigrams in a script that is written without spaces."""
    words = text.split()
    return Counter(pairwise(text if count_words(text) > 2 * len(words) else words))


def compute_signature(text: str) -> bytes:
    """Return the smallest distinct hashes of the byte shingles of `text`. Signatures are stored."""
    # Importing NumPy would add a quarter to the time of a sync that finds no change.
    import numpy as np

    multipliers = np.array(_MULTIPLIERS, dtype=np.uint64)
    data = collapse_whitespace(text).encode().ljust(_SHINGLE_BYTES)
    windows = np.ndarray(len(data) - 7, dtype="<u8", buffer=data, strides=(1,))
    offset = _SHINGLE_BYTES - 8
    hashes = windows[:-offset] * multipliers[0]
    hashes = (hashes ^ hashes >> 32 ^ windows[offset:]) * multipliers[1]
    hashes = (hashes ^ hashes >> 32) * multipliers[0]
    sorted_hashes = np.sort((hashes >> 32).astype("<u4"))
    return sorted_hashes[np.append(True, sorted_hashes[1:] != sorted_hashes[:-1])][:_SIGNATURE_SIZE].tobytes()


def unpack_signature(signature: bytes | memoryview) -> tuple[int, ...]:
    """Return the hashes in ascending order."""
    return struct.unpack(f"<{len(signature) // 4}I", signature)


def estimate_similarity(first: bytes | memoryview, second: bytes | memoryview) -> float:
    """Estimate the Jaccard similarity of two texts from their signatures."""
    first_hashes, second_hashes = set(unpack_signature(first)), set(unpack_signature(second))
    sample = sorted(first_hashes | second_hashes)[:_SIGNATURE_SIZE]
    return len(first_hashes.intersection(second_hashes, sample)) / len(sample)
