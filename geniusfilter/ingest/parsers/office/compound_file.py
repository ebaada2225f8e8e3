"""Access to OLE compound files ([MS-CFB]) and to the drawing records in them ([MS-ODRAW])."""

import io
import struct
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Any, NamedTuple

from geniusfilter.ingest.parsers.conversion import Metadata

SHAPE_PROPERTIES = 0xF00B
_DESCRIPTION_PROPERTY = 0x381
_RECORD_HEADER = struct.Struct("<HHI")
# Properties of the summary information stream.
_CODE_PAGE, _TITLE, _CREATED, _SAVED = 1, 2, 12, 13
_UNIX_EPOCH_YEAR = 1970
_STREAM_TYPE = 2


class CompoundFile:
    def __init__(self, data: bytes) -> None:
        import olefile

        self._file: Any = olefile.OleFileIO(io.BytesIO(data))
        self._size = len(data)

    def list_storages(self) -> list[str]:
        """Return the names of the top-level storages."""
        return [path[0] for path in self._file.listdir(streams=False, storages=True) if len(path) == 1]

    def read_stream(self, path: str) -> bytes:
        """Return the stream at `path`, or b"" if it is missing or declares more bytes than the file has."""
        is_valid = self._file.get_type(path) == _STREAM_TYPE and self._file.get_size(path) <= self._size
        return self._file.openstream(path).read() if is_valid else b""

    def read_metadata(self) -> Metadata:
        path = "\x05SummaryInformation"
        properties = self._file.getproperties(path, convert_time=True) if self.read_stream(path) else {}
        title = properties.get(_TITLE)
        dates = (
            date.replace(tzinfo=UTC)
            for date in map(properties.get, (_SAVED, _CREATED))
            if isinstance(date, datetime) and date.year > _UNIX_EPOCH_YEAR
        )
        if isinstance(title, bytes):
            title = decode_code_page(title, properties.get(_CODE_PAGE))
        return Metadata(title if isinstance(title, str) else "", modified_at=next(dates, None))


class Record(NamedTuple):
    type: int
    instance: int
    is_container: bool
    body: memoryview


def decode_code_page(data: bytes, code_page: object) -> str:
    """Decode `data` in the Windows `code_page`, which may be a signed 16-bit integer. The default is 1252."""
    try:
        return data.decode(f"cp{code_page & 0xFFFF}" if isinstance(code_page, int) else "cp1252", "replace")
    except LookupError:
        return data.decode("cp1252", "replace")


def decode_utf16(data: bytes | memoryview) -> str:
    return str(data, "utf-16-le", "replace")


def read_integer(data: bytes | memoryview, offset: int, size: int = 4) -> int:
    """Return the unsigned little-endian integer at `offset`, or 0 beyond the end of `data`."""
    return int.from_bytes(data[offset : offset + size], "little")


def iter_records(data: memoryview) -> Iterator[Record]:
    """Yield the consecutive OfficeArt or PowerPoint records in `data`."""
    offset = 0
    while offset + _RECORD_HEADER.size <= len(data):
        flags, record_type, length = _RECORD_HEADER.unpack_from(data, offset)
        if not record_type and not length:
            return
        start = offset + _RECORD_HEADER.size
        offset = start + length
        yield Record(record_type, flags >> 4, flags & 0xF == 0xF, data[start:offset])


def read_shape_properties(record: Record) -> dict[int, memoryview]:
    """Map each property ID in a `SHAPE_PROPERTIES` record to its complex data, which may be empty."""
    properties, data_offset = {}, 6 * record.instance
    for offset in range(0, min(data_offset, len(record.body)), 6):
        key = read_integer(record.body, offset, 2)
        length = read_integer(record.body, offset + 2) if key & 0x8000 else 0
        properties[key & 0x3FFF] = record.body[data_offset : data_offset + length]
        data_offset += length
    return properties


def get_description(properties: dict[int, memoryview]) -> str:
    """Return the alternative text in a shape's `properties`."""
    return decode_utf16(properties.get(_DESCRIPTION_PROPERTY, b"")).partition("\0")[0]
