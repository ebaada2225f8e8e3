"""The stored markup of a PDF: one empty `img` element for each page, which gives the page's size."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from geniusfilter.ingest.parsers.types import compress_bytes, decompress_bytes

_ELEMENT_PATTERN = re.compile(rb"<img(?: width=(\d+) height=(\d+))?>")


class PageSize(NamedTuple):
    """In points."""

    width: int
    height: int


def encode_page_sizes(sizes: Iterable[PageSize | None]) -> bytes:
    """Return a value of `ExtractedContent.html`. None stands for a page that cannot be loaded."""
    elements = (b"<img width=%d height=%d>" % size if size else b"<img>" for size in sizes)
    return compress_bytes(b"".join(elements))


def decode_page_sizes(compressed_html: bytes) -> list[PageSize | None]:
    matches = _ELEMENT_PATTERN.findall(decompress_bytes(compressed_html)) if compressed_html else []
    return [PageSize(int(width), int(height)) if width else None for width, height in matches]
