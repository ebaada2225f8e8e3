"""The parser for plain text, and functions for any text that has no markup."""

import re
from html import escape

from geniusfilter.ingest.parsers.conversion import clean_title, render_lines
from geniusfilter.ingest.parsers.types import (
    ExtractedContent,
    ParseResult,
    collapse_whitespace,
    compress_bytes,
    sanitize_text,
)
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits
from geniusfilter.utils.url_normalization import infer_title

_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0e-\x19\ufffd]")
_BLANK_LINES_PATTERN = re.compile(r"\n(?:[ \t]*+\n)+")
# An indented line after the first of a block, or a gap between columns.
_LAYOUT_PATTERN = re.compile(r"(?<=[^\n])\n(?:\t|  )[ \t]*+\S|\S(?:\t|   )[ \t]*+\S")
_MAX_TITLE_LINE_LENGTH = 120
_WRAPPED_LINE_LENGTHS = range(60, 131)


def parse_text(text: str, url: str) -> ParseResult:
    check_is_text(text)
    text = "\n".join(text.replace("\0", " ").splitlines())
    if not (paragraphs := join_wrapped_lines(text)):
        raise SkipError(Reason.EMPTY)
    content = ExtractedContent(choose_title(paragraphs, url), paragraphs)
    # Without markup, the reader view shows each line of `content.text` as a paragraph.
    if _LAYOUT_PATTERN.search(text):
        title_line, _, body = text.lstrip("\n").partition("\n")
        markup = render_text(body if title_line.strip() == content.title else text)
        content.html = compress_bytes(f"<main>{markup}</main>".encode())
    return ParseResult(content)


def check_is_text(text: str) -> None:
    sample = text[:4096]
    if len(_CONTROL_CHARACTER_PATTERN.findall(sample)) > max(8, len(sample) / 10):
        raise SkipError(Reason.BROKEN, "it is binary, not text")


def render_text(text: str) -> str:
    """Render `text` as HTML. A block with indentation or columns, such as code, keeps its whitespace."""
    blocks = _BLANK_LINES_PATTERN.split(sanitize_text(text[: limits.MAX_TEXT_LENGTH]))
    return "".join(
        f"<pre>{escape(block)}</pre>"
        if _LAYOUT_PATTERN.search(block)
        else render_lines(join_wrapped_lines(block).split("\n"))
        for block in blocks
    )


def join_wrapped_lines(text: str) -> str:
    """Convert hard-wrapped `text` to one line per paragraph."""
    parts, previous_line = [], ""
    for line in map(collapse_whitespace, text.splitlines()):
        if line:
            is_continuation = (
                len(previous_line) in _WRAPPED_LINE_LENGTHS
                and (previous_line[-1] not in ".!?:" or line[0].islower())
                and line[0].isalnum()
            )
            parts += [" " if is_continuation else "\n", line]
        previous_line = line
    return "".join(parts[1:])


def choose_title(text: str, url: str) -> str:
    """Return the first line of `text` if it can be a title, or else the file name in `url`."""
    first_line = text[: _MAX_TITLE_LINE_LENGTH + 1].partition("\n")[0]
    is_title_line = len(first_line) <= _MAX_TITLE_LINE_LENGTH and any(map(str.isalpha, first_line))
    return (is_title_line and clean_title(first_line)) or infer_title(url)
