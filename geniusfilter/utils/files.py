"""Open input files that a user names or uploads, and decompress gzip data."""

import gzip
import io
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any, cast

from typing_extensions import override

from clustering.common.errors import UserError

GZIP_MAGIC = b"\x1f\x8b"
# ZIP (.xlsx, .ods) and OLE compound files (.xls).
_ARCHIVE_MAGICS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


class CorruptGzipError(OSError):
    """The gzip data is invalid or truncated."""


class SizeLimitError(Exception):
    """The decompressed data exceeds the caller's limit."""


class _GzipReader(io.RawIOBase):
    """Decompress `file`, and raise `CorruptGzipError` in place of the three exception types of `gzip`."""

    def __init__(self, file: IO[bytes]) -> None:
        self._gzip_file = gzip.GzipFile(fileobj=file)

    @override
    def readinto(self, buffer: Any) -> int:
        try:
            return self._gzip_file.readinto1(buffer)
        except (gzip.BadGzipFile, EOFError, zlib.error) as error:
            raise CorruptGzipError(str(error)) from error

    @override
    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        return self._gzip_file.seek(offset, whence)

    @override
    def readable(self) -> bool:
        return True

    @override
    def seekable(self) -> bool:
        return True


def open_decompressed(file: IO[bytes]) -> IO[bytes]:
    """Return a buffered stream of `file`, decompressed if it starts with `GZIP_MAGIC`.

    `file` may be a pipe. Reading the result raises `CorruptGzipError` on invalid gzip data.
    """
    stream = file if isinstance(file, io.BufferedReader) else io.BufferedReader(cast(io.RawIOBase, file))
    return io.BufferedReader(_GzipReader(stream)) if stream.peek(2).startswith(GZIP_MAGIC) else stream


def decompress_gzip(data: bytes, max_bytes: int) -> bytes:
    """Decompress `data`. Raise `CorruptGzipError`, or `SizeLimitError` if the result exceeds `max_bytes`."""
    with io.BufferedReader(_GzipReader(io.BytesIO(data))) as stream:
        decompressed = stream.read(max_bytes + 1)
    if len(decompressed) > max_bytes:
        raise SizeLimitError(f"The decompressed data exceeds max_bytes={max_bytes}.")
    return decompressed


@contextmanager
def open_input(path: str | Path, content: bytes | None = None) -> Iterator[IO[bytes]]:
    """Open and decompress the file at `path`, and convert read errors to `UserError`.

    If `content` is given, read it instead, and use `path` only in error messages.
    """
    try:
        with Path(path).open("rb") if content is None else io.BytesIO(content) as file:
            yield open_decompressed(file)
    except CorruptGzipError as error:
        raise UserError(f"The gzip data of {path} is damaged or cut short.") from error
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror or error}.") from error


def read_input(path: str | Path, max_megabytes: int, content: bytes | None = None) -> bytes:
    """Read all of `open_input(path, content)`. Reject archives, and data over `max_megabytes`."""
    max_bytes = max_megabytes << 20
    with open_input(path, content) as file:
        data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise UserError(f"{path} holds over {max_megabytes:,} MB. Split it.")
    if data.startswith(_ARCHIVE_MAGICS):
        raise UserError(f"{path} is a workbook or an archive. Save it as CSV, or unpack it.")
    return data
