"""Escape terminal control characters in command output and logs. Importable before Django is set up."""

import logging
import re
import sys
import traceback
from types import TracebackType
from typing import Any, TextIO

# C0 controls, DEL and C1 controls, except tab, LF and the CR of a CRLF.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def escape_control_characters(text: str) -> str:
    r"""Replace each control character in `text` with `\uXXXX`, so serialized JSON keeps its value."""
    return _CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class EscapingStream:
    """Proxy for the text stream `stream` that escapes control characters on write."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def write(self, text: str) -> int:
        self._stream.write(escape_control_characters(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class EscapingFormatter(logging.Formatter):
    """Log formatter that escapes control characters in the message and the traceback."""

    def format(self, record: logging.LogRecord) -> str:
        return escape_control_characters(super().format(record))


def print_escaped_traceback(
    error_type: type[BaseException], error: BaseException, stack: TracebackType | None
) -> None:
    """A `sys.excepthook`: the message of `error` may quote a title, query or URL."""
    sys.stderr.write(escape_control_characters("".join(traceback.format_exception(error_type, error, stack))))
