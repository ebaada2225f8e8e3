"""Convert visitor IDs, queries and datetimes to the integers that are stored for them."""

import hashlib
import re
import time
import unicodedata
from datetime import UTC, datetime, timedelta

DAY_MS = 86_400_000
MAX_QUERY_LENGTH = 1000
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MILLISECOND = timedelta(milliseconds=1)
# NUL and lone surrogates, which a database text column rejects.
_UNSTORABLE_CHARACTERS = re.compile("[\0\ud800-\udfff]")
# Punctuation that ends a word, or opens a question. The query operators and ".net" or "os.path" keep theirs.
_SENTENCE_PUNCTUATION = re.compile(r"(?<![?!.,;:])[?!.,;:]+(?!\S)|[¿¡。、؟،।]|(?<![\0-\x7f])[?!,;]")


def hash_to_int(text: str) -> int:
    """Return a non-negative hash of `text` that fits a signed 64-bit column."""
    return int.from_bytes(hashlib.blake2b(text.encode(), digest_size=8).digest()) >> 1


def normalize_query(query: str) -> str:
    return " ".join(_UNSTORABLE_CHARACTERS.sub(" ", query[:MAX_QUERY_LENGTH]).split())


def compute_query_key(query: str) -> int:
    """Return a hash of `query` that ignores case, whitespace and sentence punctuation. 0 if it is blank."""
    text = _fold_query(query)
    return hash_to_int(" ".join(_SENTENCE_PUNCTUATION.sub(" ", text).split()) or text) if text else 0


def list_query_keys(query: str) -> list[int]:
    """Return the keys that rows for `query` may have, starting with `compute_query_key(query)`.

    Rows from earlier releases have a key that includes the punctuation. An aggregate has no query
    text, so its key cannot be migrated.
    """
    text = _fold_query(query)
    return list(dict.fromkeys([compute_query_key(query), hash_to_int(text)])) if text else []


def _fold_query(query: str) -> str:
    return unicodedata.normalize("NFKC", normalize_query(query)).casefold()


def get_time_ms() -> int:
    return time.time_ns() // 1_000_000


def to_ms(value: datetime) -> int:
    return (value - _EPOCH) // _MILLISECOND


def from_ms(unix_ms: int) -> datetime:
    return _EPOCH + unix_ms * _MILLISECOND
