"""Find near-duplicate pages by MinHash signatures of their word shingles."""

from collections.abc import Sequence

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from geniusfilter.search.index.features import Features, Fingerprints

MINHASH_BUCKET_BITS = 6
# Two pages are near-duplicates if they share this fraction of their shingles.
MIN_SHINGLE_OVERLAP_RATIO = 0.85
# A shingle is this many bytes from the start of a term: about three words.
_SHINGLE_BYTES = 16
_HASH_MULTIPLIERS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F], dtype=np.uint64)
_EMPTY_BUCKET = np.iinfo(np.uint32).max
_SIGN_BY_BYTE = np.array([0, *((-1) ** byte for byte in range(1, 256))], dtype=np.float32)
_MIN_SIGN_AGREEMENT_RATIO = np.float32(2 * MIN_SHINGLE_OVERLAP_RATIO - 1.01)


def compute_fingerprints(bodies: Sequence[str]) -> Fingerprints:
    """Return one-permutation MinHash signatures: a byte of each bucket's minimum hash, or 0 if empty."""
    texts = [body.replace("\n ", "").encode() + bytes(_SHINGLE_BYTES) for body in bodies]
    data = b"".join([*texts, bytes(_SHINGLE_BYTES)])
    offsets = np.flatnonzero(np.frombuffer(data, dtype=np.uint8) == ord(" "))
    # An unaligned view: element i is the 8 bytes at offset i.
    windows = np.ndarray(len(data) - 7, dtype="<u8", buffer=data, strides=(1,))
    hashes = windows[offsets] * _HASH_MULTIPLIERS[0]
    hashes = (hashes ^ hashes >> 32 ^ windows[offsets + 8]) * _HASH_MULTIPLIERS[1]
    hashes = (hashes ^ hashes >> 32) * _HASH_MULTIPLIERS[0]
    page_indexes = np.searchsorted(np.cumsum([len(text) for text in texts]), offsets, side="right")
    minimums = np.full(len(texts) << MINHASH_BUCKET_BITS, _EMPTY_BUCKET, dtype=np.uint32)
    buckets = page_indexes << MINHASH_BUCKET_BITS | (hashes >> 64 - MINHASH_BUCKET_BITS).astype(np.int64)
    np.minimum.at(minimums, buckets, (hashes >> 24).astype(np.uint32))
    signatures = np.where(minimums == _EMPTY_BUCKET, 0, 1 + minimums % 255)
    return signatures.astype(np.uint8).reshape(-1, 1 << MINHASH_BUCKET_BITS)


def find_duplicate_pairs(page_ids: IntArray, features: Features) -> IntArray:
    """Return an array of shape (2, n). Each column holds the indexes in `page_ids` of two near-duplicates."""
    fingerprints = features.fingerprints[page_ids]
    # A prefilter that rules out most pairs: an equal bucket adds 1 to the product, and any other at least -1.
    signs = _SIGN_BY_BYTE.take(fingerprints)
    agreement = signs @ signs.T
    is_candidate = agreement >= _MIN_SIGN_AGREEMENT_RATIO * agreement.diagonal()
    first_rows, second_rows = np.divmod(np.flatnonzero(is_candidate), len(page_ids))
    pairs = np.array([first_rows, second_rows])[:, first_rows < second_rows]
    if not pairs.size:
        return pairs
    is_similar = estimate_overlap(page_ids[pairs], features) >= MIN_SHINGLE_OVERLAP_RATIO
    lengths = features.lengths[page_ids[pairs]]
    has_similar_length = lengths.min(axis=0) > MIN_SHINGLE_OVERLAP_RATIO * lengths.max(axis=0)
    return pairs[:, is_similar & has_similar_length]


def estimate_overlap(page_id_pairs: IntArray, features: Features) -> FloatArray:
    """Return the fraction of their shingles that the two pages in each column share."""
    first, second = features.fingerprints[page_id_pairs]
    return ((first == second) & (first != 0)).sum(axis=1) / ((first | second) != 0).sum(axis=1).clip(1)


def map_duplicates(pairs: IntArray, order: IntArray) -> dict[int, int]:
    """Map each row to its canonical row: the first in `order` that it pairs with and that is not mapped."""
    canonical_rows: dict[int, int] = {}
    if pairs.size:
        rows = order.tolist()
        for better_rank, worse_rank in sorted(np.sort(order.argsort()[pairs.T]).tolist()):
            if rows[better_rank] not in canonical_rows:
                canonical_rows.setdefault(rows[worse_rank], rows[better_rank])
    return canonical_rows
