"""Stream a log file as blocks of complete lines."""

import codecs
import io
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import IO, Any, NamedTuple

from clustering.common.errors import UserError
from tracker.access_logs import parsers
from tracker.access_logs.parsers import LoggedRequest, LogLineParser, LogParseError, forwarded, w3c

BLOCK_CHARACTERS = 1 << 20


class LogBlock(NamedTuple):
    """Lines of a log, with the context needed to parse them independently of other blocks."""

    text: str
    first_line_number: int
    # The latest `#Fields` header, if the file has any.
    header: str
    # The timestamp of the file's first request.
    first_timestamp: float
    # By field index, whether a trailing IP address field of the file holds the client.
    is_forwarded: dict[int, bool]


class LogReader:
    def __init__(self, stream: IO[bytes], name: str, max_characters: float = float("inf")) -> None:
        """Read the first block of the decompressed `stream`. Raise `UserError` for an unknown format."""
        self.name = name
        # Whether the last line was still being written. It is left for a later import.
        self.has_partial_line = False
        self._stream: Any = stream
        self._max_characters = max_characters
        self._texts = self._iter_complete_lines()
        self._first_text = next(self._texts, "")
        self._first_timestamp = self._find_first_timestamp()

    def iter_blocks(self) -> Iterator[LogBlock]:
        line_number, header = 1, ""
        is_forwarded = forwarded.classify_ip_fields(self._parse_first_block())
        for text in chain([self._first_text], self._texts):
            yield LogBlock(text, line_number, header, self._first_timestamp, is_forwarded)
            line_number += text.count("\n")
            header = w3c.find_last_header(text) or header

    def _parse_first_block(self) -> Iterator[LoggedRequest]:
        parser = LogLineParser()
        for line in self._first_text.split("\n"):
            with suppress(LogParseError):
                if request := parser.parse_line(line):
                    yield request

    def _find_first_timestamp(self) -> float:
        """Return 0 for an empty log. Raise `UserError` if the first block is not a log."""
        parser, first_error = LogLineParser(), None
        for line in self._first_text.split("\n"):
            try:
                if request := parser.parse_line(line):
                    return request.timestamp
            except LogParseError as error:
                first_error = first_error or error
        if first_error or (self._first_text.strip() and not parser.w3c_parser):
            raise UserError(
                f"{self.name} is not an access log in a known format ({first_error or 'only comments'}). "
                f"The formats are {parsers.SUPPORTED_FORMATS}, plain or gzipped."
            )
        return 0

    def _iter_complete_lines(self) -> Iterator[str]:
        """Yield the complete lines of each chunk as one string."""
        remainder = previous_line = ""
        for chunk in self._iter_chunks():
            text, ending, remainder = (remainder + chunk).rpartition("\n")
            previous_line = text[text.rfind("\n") + 1 :] if ending else previous_line
            # A log that was truncated while open starts with a long run of NUL characters.
            remainder = remainder.lstrip("\0")[: parsers.MAX_LINE_LENGTH + 1]
            is_last_chunk = len(chunk) < BLOCK_CHARACTERS
            if is_last_chunk and remainder.strip():
                self.has_partial_line = _is_partial_line(remainder, previous_line)
                ending += "" if self.has_partial_line else remainder
            if ending:
                yield text + ending

    def _iter_chunks(self) -> Iterator[str]:
        """Yield decoded chunks of BLOCK_CHARACTERS, and then one shorter chunk, which may be empty."""
        try:
            buffered = io.BufferedReader(self._stream)
            # Windows PowerShell's `>` writes UTF-16.
            is_utf16 = buffered.peek(2).startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))
            with io.TextIOWrapper(buffered, "utf-16" if is_utf16 else "utf-8-sig", "replace") as file:
                character_count = 0
                while len(chunk := file.read(BLOCK_CHARACTERS)) == BLOCK_CHARACTERS:
                    character_count += len(chunk)
                    if character_count > self._max_characters:
                        raise UserError(f"{self.name} has over {self._max_characters:,.0f} characters.")
                    yield chunk
                yield chunk
        except OSError as error:
            raise UserError(f"{self.name} is damaged or cannot be read: {error}.") from error


def _is_partial_line(line: str, previous_line: str) -> bool:
    """Return True if `line`, the last and without a newline, has fewer fields than `previous_line`."""
    if not previous_line.strip() or previous_line.startswith("#"):
        return False
    if previous_line.startswith("{"):
        return not line.rstrip().endswith("}")
    # A W3C line cannot be parsed without its header.
    if '] "' not in previous_line and not _is_parseable(previous_line):
        return len(line.split()) < len(previous_line.split())
    return not _is_parseable(line) or _count_quotes(line) < _count_quotes(previous_line)


def _is_parseable(line: str) -> bool:
    with suppress(LogParseError):
        LogLineParser().parse_line(line)
        return True
    return False


def _count_quotes(line: str) -> int:
    return line.count('"') - line.count('\\"')
