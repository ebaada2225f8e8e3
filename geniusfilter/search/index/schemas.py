"""The two Tantivy indexes of a generation, one of pages and one of passages, and their stored values."""

from typing import NamedTuple, Self

import orjson
import tantivy

# The subdirectory of a generation that holds the passage index.
PASSAGE_DIRECTORY_NAME = "passages"
# The number of bits that a float64 sums exactly.
BITMAP_BLOCK_SIZE = 52
# The key of a passage is its page's id shifted left by this many bits, plus its index within the page.
PASSAGE_INDEX_BITS = 24


def _build_page_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    builder.add_integer_field("id", indexed=True, fast=True)
    # Summed over a block of ids, this field gives a bitmap of the matching pages.
    builder.add_float_field("bit", fast=True)
    # "body" holds the terms of the title, of the URL's path and of the text.
    for name in ("body", "title"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in ("site", "type"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    return builder.build()


def _build_passage_schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    # The id of the page.
    builder.add_integer_field("id", indexed=True)
    builder.add_integer_field("key", indexed=True, fast=True)
    # The terms of the page's title, of the section's title and of the text.
    builder.add_text_field("body", tokenizer_name="whitespace")
    # The output of `names.list_name_terms`.
    builder.add_text_field("names", tokenizer_name="whitespace", index_option="basic")
    builder.add_bytes_field("stored", stored=True)
    return builder.build()


PAGE_SCHEMA, PASSAGE_SCHEMA = _build_page_schema(), _build_passage_schema()


class StoredPassage(NamedTuple):
    """All that a result needs to show and open a passage."""

    page_key: str
    url: str
    page_title: str
    kind: str
    section_index: int
    section_title: str
    anchor: str
    page_number: int | None
    starts_section: bool
    text: str
    # Line 0 holds the terms of the heading. Line n + 1 holds one term for each word in line n of `text`.
    terms: str

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls._make(orjson.loads(data))

    def to_bytes(self) -> bytes:
        return orjson.dumps(tuple(self))
