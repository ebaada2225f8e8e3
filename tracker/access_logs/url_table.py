"""A structured array with a dictionary-encoded URL column, and its serialization."""

import io
import zlib
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray


class UrlTable(NamedTuple):
    # The column `page` holds indexes into `urls`.
    rows: NDArray[np.void]
    urls: list[str]


def pack_table(table: UrlTable) -> bytes:
    """Serialize `table` as an .npy array followed by its compressed URLs. Unused URLs are omitted."""
    rows, buffer = table.rows.copy(), io.BytesIO()
    used_indexes, rows["page"] = np.unique(rows["page"], return_inverse=True)
    np.save(buffer, rows)
    buffer.write(zlib.compress("\n".join(table.urls[index] for index in used_indexes.tolist()).encode(), 1))
    return buffer.getvalue()


def unpack_table(data: bytes | memoryview) -> UrlTable:
    buffer = io.BytesIO(data)
    rows = np.load(buffer, allow_pickle=False)
    return UrlTable(rows, zlib.decompress(buffer.read()).decode().split("\n") if len(rows) else [])


def merge_tables(tables: Iterable[UrlTable], dtype: np.dtype) -> UrlTable:
    """Concatenate `tables`. URLs are indexed in order of first appearance."""
    url_indexes: dict[str, int] = {}
    parts = [np.zeros(0, dtype)]
    for rows, urls in tables:
        new_indexes = np.array(
            [url_indexes.setdefault(url, len(url_indexes)) for url in urls], dtype=np.int64
        )
        parts.append(rows.copy())
        parts[-1]["page"] = new_indexes[rows["page"]]
    return UrlTable(np.concatenate(parts), list(url_indexes))
