"""Detect corruption in SQLite files.

SQLite checks only its own structures and would return a changed byte as data, so backups carry a CRC-32.
"""

import zlib
from pathlib import Path
from typing import BinaryIO

from django.db import DatabaseError
from django.db.backends.base.base import BaseDatabaseWrapper

SQLITE_MAGIC = b"SQLite format 3\0"
# The offsets of `user_version`, a header field that SQLite leaves to the application.
_CHECKSUM_START, _CHECKSUM_END = 60, 64
# The value in backups of the first release.
_NO_CHECKSUM = bytes(4)


def check_integrity(sqlite_connection: BaseDatabaseWrapper) -> None:
    """Raise `DatabaseError` if SQLite's `quick_check` fails."""
    with sqlite_connection.cursor() as cursor:
        cursor.execute("PRAGMA quick_check(1)")
        (result,) = cursor.fetchone()
    if result != "ok":
        raise DatabaseError(result)


def write_checksum(path: Path) -> None:
    """Store the checksum of the closed database at `path` in its header."""
    with path.open("r+b") as file:
        checksum = _compute_checksum(file)
        file.seek(_CHECKSUM_START)
        file.write(checksum)


def has_invalid_checksum(path: Path) -> bool:
    """Return False also for a file that has no checksum."""
    with path.open("rb") as file:
        header = file.read(_CHECKSUM_END)
        stored = header[_CHECKSUM_START:]
        return (
            header.startswith(SQLITE_MAGIC) and stored != _NO_CHECKSUM and stored != _compute_checksum(file)
        )


def _compute_checksum(file: BinaryIO) -> bytes:
    file.seek(0)
    crc = zlib.crc32(file.read(_CHECKSUM_END)[:_CHECKSUM_START])
    while block := file.read(1 << 20):
        crc = zlib.crc32(block, crc)
    # Zero is reserved for `_NO_CHECKSUM`.
    return (crc or 1).to_bytes(4)
