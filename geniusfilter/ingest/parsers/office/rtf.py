"""The parts of an RTF file that anydoc does not read."""

import re
from array import array
from contextlib import suppress
from datetime import UTC, datetime

from geniusfilter.ingest.parsers.conversion import Metadata
from geniusfilter.ingest.parsers.office.types import PreparedDocument, check_paragraph_count
from geniusfilter.utils import limits

# The start of a header, footer, comment or image description.
_OMITTED_GROUP_PATTERN = re.compile(
    rb"\{(?:\\\*)?\\(?:(?:header|footer)[lrf]?|annotation)(?![a-z])|\{\\sn wzDescription\}\s*\{\\sv\b"
)
_BRACE_PATTERN = re.compile(rb"\\.|[{}]", re.DOTALL)
_TITLE_PATTERN = re.compile(rb"\{\\title ([^{}]{1,2000})\}")
_CODE_PAGE_PATTERN = re.compile(rb"\\ansicpg\d+")
_DATE_PATTERN = re.compile(rb"\\(?:rev|crea)tim\s*\\yr(\d{4})\s*\\mo(\d\d?)\s*\\dy(\d\d?)")
_NON_ASCII_PATTERN = re.compile(r"[^\x00-\x7f]+")
_MAX_COPIED_GROUPS = 1000


def prepare_rtf(data: bytes) -> PreparedDocument:
    """Append a copy of each group that anydoc skips, as an ordinary paragraph."""
    # Word opens about four groups for each paragraph.
    paragraph_count = (
        data.count(rb"\par") - data.count(rb"\pard") + data.count(rb"\cell") - data.count(rb"\cellx")
    )
    check_paragraph_count(max(paragraph_count, data.count(b"{") // 4))
    data = _escape_utf8(data)
    groups: dict[bytes, None] = {}
    position = 0
    while len(groups) < _MAX_COPIED_GROUPS and (match := _OMITTED_GROUP_PATTERN.search(data, position)):
        position = _find_group_end(data, match.end())
        groups[rb"\par\pard\plain{" + data[match.end() : position] + b"}"] = None
    body, brace, _ = data.rpartition(b"}")
    metadata = Metadata(_read_title(data), modified_at=_read_date(data))
    return PreparedDocument(body + b"".join(groups) + rb"\par}" if brace and groups else data, metadata)


def _escape_utf8(data: bytes) -> bytes:
    """Escape the UTF-8 that scripts write into RTF, which would be read in the document's code page."""
    if data.isascii() or rb"\bin" in data or len(data) > limits.MAX_TEXT_LENGTH:
        return data
    try:
        text = data.decode()
    except UnicodeDecodeError:
        return data

    def escape_run(match: re.Match[str]) -> str:
        code_units = array("h", match[0].encode("utf-16"))[1:]
        return r"{\uc0" + "".join(rf"\u{unit}" for unit in code_units) + "}"

    return _NON_ASCII_PATTERN.sub(escape_run, text).encode()


def _find_group_end(data: bytes, start: int) -> int:
    """Return the index of the brace that closes the group which is open at `start`."""
    depth = 1
    for token in _BRACE_PATTERN.finditer(data, start):
        depth += (token[0] == b"{") - (token[0] == b"}")
        if not depth:
            return token.start()
    return len(data)


def _read_title(data: bytes) -> str:
    """Decode the title by converting it as a document of its own."""
    import anydoc

    if not (title := _TITLE_PATTERN.search(data)):
        return ""
    code_page = _CODE_PAGE_PATTERN.search(data)
    document = anydoc.to_document(rb"{\rtf1%b %b}" % (code_page[0] if code_page else b"", title[1]), "rtf")
    return "".join(inline.text or "" for block in document.blocks for inline in block.content or ())


def _read_date(data: bytes) -> datetime | None:
    dates = []
    for year, month, day in _DATE_PATTERN.findall(data):
        with suppress(ValueError):
            dates.append(datetime(int(year), int(month), int(day), tzinfo=UTC))
    return max(dates, default=None)
