"""The parts of DOC ([MS-DOC]) and XLS ([MS-XLS]) files that anydoc does not read."""

import re
import struct
from collections.abc import Iterator
from itertools import accumulate, islice

from geniusfilter.ingest.parsers.office import compound_file
from geniusfilter.ingest.parsers.office.compound_file import CompoundFile, decode_utf16, read_integer
from geniusfilter.ingest.parsers.office.ooxml import split_sheet_header
from geniusfilter.ingest.parsers.office.types import PreparedDocument, check_paragraph_count
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits

# Offsets in the File Information Block of a DOC file.
_FLAGS_OFFSET, _STORY_LENGTHS_OFFSET, _PIECE_TABLE_OFFSET = 0x0A, 0x4C, 0x1A2
_USES_SECOND_TABLE = 0x200
_STORY_COUNT = 8
# Headers and footers, comments, text boxes, and text boxes in headers.
_OMITTED_STORIES = (2, 4, 6, 7)
_IS_8_BIT_PIECE = 1 << 30
_FIELD_CODE_PATTERN = re.compile(r"\x13[^\x13-\x15]*")
_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x06\x08\x0e-\x1d\x1f]")
# The header of a shape's record, followed by that of its properties.
_SHAPE_PATTERN = re.compile(rb"\x0a\xf0\x08\0\0\0.{8}(?=..\x0b\xf0)", re.DOTALL)
_MAX_SHAPES = 1000

# Record types in an XLS file.
_HEADER, _FOOTER, _CONTINUE, _SHEET, _TEXT_OBJECT = 0x14, 0x15, 0x3C, 0x85, 0x1B6


def prepare_doc(data: bytes) -> PreparedDocument:
    file = CompoundFile(data)
    stream = file.read_stream("WordDocument")
    table = file.read_stream(
        "1Table" if read_integer(stream, _FLAGS_OFFSET, 2) & _USES_SECOND_TABLE else "0Table"
    )
    lengths = (read_integer(stream, _STORY_LENGTHS_OFFSET + 4 * index) for index in range(_STORY_COUNT))
    bounds = [0, *accumulate(lengths)]
    if bounds[1] > 2 * limits.MAX_TEXT_LENGTH:
        raise SkipError(Reason.TOO_BIG, f"it has over {2 * limits.MAX_TEXT_LENGTH:,} characters")
    check_paragraph_count(
        sum(piece.count("\r") + piece.count("\x07") for piece in _iter_pieces(stream, table, 0, bounds[1]))
    )
    lines: list[str] = []
    for story in _OMITTED_STORIES:
        end = min(bounds[story + 1], bounds[story] + limits.MAX_TEXT_LENGTH)
        text = _FIELD_CODE_PATTERN.sub("", "".join(_iter_pieces(stream, table, bounds[story], end)))
        # U+0007 ends a table cell, and U+001E is a non-breaking hyphen.
        lines += (
            _CONTROL_CHARACTER_PATTERN.sub("", text).replace("\x07", "\n").replace("\x1e", "-").splitlines()
        )
    lines += _iter_image_descriptions(table + file.read_stream("Data"))
    return PreparedDocument(data, file.read_metadata(), lines)


def prepare_xls(data: bytes) -> PreparedDocument:
    file = CompoundFile(data)
    document = PreparedDocument(data, file.read_metadata())
    # The text of a comment or text box is in the records that follow its own.
    pending_length = 0
    for record_type, body in _iter_workbook_records(file.read_stream("Workbook")):
        if record_type in (_HEADER, _FOOTER):
            document.extra_lines += split_sheet_header(_decode_cell_string(body[2:]))
        elif record_type == _SHEET and not read_integer(body, 4, 1):
            document.sheet_name = document.sheet_name or _decode_cell_string(body[7:])
        elif record_type == _TEXT_OBJECT:
            pending_length = read_integer(body, 10, 2)
        elif record_type == _CONTINUE and pending_length > 0:
            text = _decode_cell_string(body)[:pending_length]
            document.extra_lines += text.splitlines()
            pending_length -= len(text)
    return document


def _iter_pieces(stream: bytes, table: bytes, start: int, end: int) -> Iterator[str]:
    """Yield the text between the character positions `start` and `end`, by the piece table."""
    offset = read_integer(stream, _PIECE_TABLE_OFFSET)
    # Formatting entries precede the piece table.
    while table[offset : offset + 1] == b"\x01":
        offset += 3 + read_integer(table, offset + 1, 2)
    piece_count = (min(read_integer(table, offset + 1), len(table)) - 4) // 12
    positions_offset = offset + 5
    descriptors_offset = positions_offset + 4 * (piece_count + 1)
    for index in range(piece_count):
        piece_start = read_integer(table, positions_offset + 4 * index)
        piece_end = min(end, read_integer(table, positions_offset + 4 * index + 4))
        if piece_start <= start < piece_end:
            first, last = start - piece_start, piece_end - piece_start
            location = read_integer(table, descriptors_offset + 8 * index + 2)
            if location & _IS_8_BIT_PIECE:
                location = (location - _IS_8_BIT_PIECE) // 2
                yield stream[location + first : location + last].decode("cp1252", "replace")
            else:
                yield decode_utf16(stream[location + 2 * first : location + 2 * last])
            start = piece_end


def _iter_image_descriptions(data: bytes) -> Iterator[str]:
    for match in islice(_SHAPE_PATTERN.finditer(data), _MAX_SHAPES):
        for record in islice(compound_file.iter_records(memoryview(data)[match.end() :]), 1):
            yield compound_file.get_description(compound_file.read_shape_properties(record))


def _iter_workbook_records(stream: bytes) -> Iterator[tuple[int, bytes]]:
    """Yield the type and body of each record that `prepare_xls` reads."""
    offset, record_type, record_count = 0, -1, 0
    while record_type and offset + 4 <= len(stream):
        # Most records are cells. One costs half as much as a paragraph.
        check_paragraph_count((record_count := record_count + 1) // 2)
        record_type, length = struct.unpack_from("<HH", stream, offset)
        offset += 4 + length
        if record_type in (_HEADER, _FOOTER, _CONTINUE, _SHEET, _TEXT_OBJECT):
            yield record_type, stream[offset - length : offset]


def _decode_cell_string(data: bytes) -> str:
    """Decode `data`, whose first byte tells whether its characters have two bytes."""
    return decode_utf16(data[1:]) if read_integer(data, 0, 1) & 1 else data[1:].decode("latin-1")
