"""Read records from JSON Lines or a JSON array."""

import codecs
import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import count
from typing import IO, NamedTuple

from clustering.common.errors import UserError

_SNIFF_BYTES = 256 * 1024
# Exports often have literal tabs inside strings.
_DECODER = json.JSONDecoder(strict=False)
# Skips commas, the closing bracket of an array, and the byte order marks inside concatenated files.
_VALUE_START = re.compile(r"(?!\]\s*\Z)[^\s,\ufeff]")
_ARRAY_START = re.compile(r"\s*\[")
# The "surrogateescape" error handler decodes an invalid byte to one of these.
_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")


class JsonRecordError(ValueError):
    """A record cannot be decoded. The message is a clause for the report of skipped records."""


class RecordTooLongError(JsonRecordError):
    pass


class InvalidEncodingError(JsonRecordError):
    pass


class JsonRecord(NamedTuple):
    # The line on which the record starts.
    line: int
    value: object
    error: JsonRecordError | None = None
    # The one-based position in a JSON array.
    item_number: int | None = None

    @property
    def location(self) -> str:
        return f"item {self.item_number}" if self.item_number else f"line {self.line}"


class JsonObject(NamedTuple):
    line: int
    # Keys are stripped and in lower case, and null values are omitted.
    fields: dict[str, object]
    has_invalid_bytes: bool


def is_json(data: bytes) -> bool:
    """Return whether `data` starts with a JSON object or an array of objects."""
    return "".join(_decode_bytes(data[:4000]).split()).startswith(('{"', '[{"'))


def iter_json_records(
    file: IO[bytes], max_line_length: int, read_all: Callable[[], bytes]
) -> Iterator[JsonRecord]:
    """Stream the records of the seekable `file`. An invalid record has `error` set and affects no other.

    An array cannot be streamed, so `read_all` is called for the whole content and should limit its size.
    An invalid array is read line by line.
    """
    prefix = file.read(_SNIFF_BYTES)
    if _ARRAY_START.match(_decode_bytes(prefix)):
        items = _parse_array(_decode_bytes(read_all()))
        if items is not None:
            yield from items
            return
    file.seek(0)
    yield from _iter_line_records(io.TextIOWrapper(file, *_get_codec(prefix)), max_line_length)


def iter_json_objects(data: bytes) -> Iterator[JsonObject]:
    """Yield the objects in `data`, which may span lines. Raise `UserError` at anything but an object."""
    for record in _iter_values(_decode_bytes(data)):
        if not isinstance(record.value, dict):
            raise UserError(f"Line {record.line} is not a JSON object. Write one on each line.")
        fields = {
            key.strip().lower(): _replace_surrogates(value)
            for key, value in record.value.items()
            if value is not None
        }
        yield JsonObject(record.line, fields, isinstance(record.error, InvalidEncodingError))


def _iter_line_records(stream: io.TextIOWrapper, max_line_length: int) -> Iterator[JsonRecord]:
    for line_number in count(1):
        if not (line := stream.readline(max_line_length)):
            return
        if len(line) == max_line_length:
            while line and not line.endswith("\n"):
                line = stream.readline(max_line_length)
            yield JsonRecord(line_number, None, RecordTooLongError(f"over {max_line_length >> 20} MB"))
        elif line := line.lstrip("\ufeff").strip().removesuffix(","):
            try:
                yield JsonRecord(line_number, _DECODER.decode(line), _find_encoding_error(line))
            except (ValueError, RecursionError) as error:
                yield JsonRecord(line_number, None, _find_encoding_error(line) or _make_syntax_error(error))


def _parse_array(text: str) -> list[JsonRecord] | None:
    """Return the items of the array `text`, or None if it is truncated or has a syntax error."""
    if not text.rstrip().endswith("]"):
        return None
    items = [record._replace(item_number=number) for number, record in enumerate(_iter_values(text), 1)]
    return None if items and items[-1].error and items[-1].value is None else items


def _iter_values(text: str) -> Iterator[JsonRecord]:
    """Yield the items of an array, or else the concatenated values of `text`. Stop after a syntax error."""
    line_number, start = 1, 0
    end = bracket.end() if (bracket := _ARRAY_START.match(text)) else 0
    while match := _VALUE_START.search(text, end):
        line_number += text.count("\n", start, match.start())
        start = match.start()
        try:
            value, end = _DECODER.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            yield JsonRecord(line_number, None, _make_syntax_error(error))
            return
        yield JsonRecord(line_number, value, _find_encoding_error(text[start:end]))


def _get_codec(data: bytes) -> tuple[str, str]:
    """Return the encoding and error handler: UTF-8, unless `data` has a UTF-16 byte order mark.

    Detection would let one invalid byte change the encoding of every record.
    """
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
    return ("utf-16", "replace") if is_utf16 else ("utf-8-sig", "surrogateescape")


def _decode_bytes(data: bytes) -> str:
    return data.decode(*_get_codec(data))


def _find_encoding_error(text: str) -> InvalidEncodingError | None:
    if text.isascii() or not (match := _ESCAPED_BYTE.search(text)):
        return None
    return InvalidEncodingError(
        f"byte 0x{ord(match[0]) - 0xDC00:02X} is not valid UTF-8, which JSON requires"
    )


def _make_syntax_error(error: Exception) -> JsonRecordError:
    return JsonRecordError(f"it is not one JSON object on one line: {getattr(error, 'msg', error)}")


def _replace_surrogates(value: object) -> object:
    """Replace lone surrogates, which JSON can escape but which cannot be stored or printed."""
    return value.encode(errors="replace").decode() if isinstance(value, str) else value
