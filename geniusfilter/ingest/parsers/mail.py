"""Converts e-mail to HTML, with each attachment as a section: EML, mbox and Outlook's MSG ([MS-OXMSG])."""

import email
import email.policy
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from email.message import EmailMessage, MIMEPart
from html import escape
from itertools import islice

from selectolax.lexbor import LexborHTMLParser

from geniusfilter.ingest.parsers import conversion
from geniusfilter.ingest.parsers.conversion import ConvertedDocument, Metadata
from geniusfilter.ingest.parsers.media_types import OLE_MAGIC
from geniusfilter.ingest.parsers.office.compound_file import (
    CompoundFile,
    decode_utf16,
    read_integer,
)
from geniusfilter.ingest.parsers.types import sanitize_text
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits
from geniusfilter.utils.decoding import decode_markup, decode_text

# Bcc is left out on purpose.
_SHOWN_HEADERS = ("From", "To", "Cc", "Date")
_MAX_HEADER_LENGTH = 10_000
_MBOX_SEPARATOR_PATTERN = re.compile(rb"^From \S+ .*\d:\d\d.*\n", re.MULTILINE)
_BOUNDARY_PATTERN = re.compile(rb"^--\S", re.MULTILINE)
_MAX_MIME_PARTS = 20_000
_MAX_LINE_COUNT = 2_000_000
_PARAGRAPH_BREAK_PATTERN = re.compile(r"\n\s*\n")
_INVALID_DETAIL = "it is damaged or not an e-mail"
# Property IDs in an MSG file.
_MSG_HEADERS = {"From": "0C1A", "To": "0E04", "Cc": "0E03"}
_MSG_SUBJECT, _MSG_TEXT, _MSG_HTML, _MSG_ATTACHMENT_NAME, _MSG_ATTACHMENT_DATA = (
    "0037",
    "1000",
    "1013",
    "3707",
    "3701",
)
_MSG_SUBMIT_TIME_TAG = 0x00390040
_FILETIME_EPOCH = datetime(1601, 1, 1, tzinfo=UTC)


@dataclass
class Attachment:
    name: str
    content_type: str
    data: bytes


@dataclass
class _Message:
    subject: str
    headers: dict[str, str]
    sent_at: datetime | None
    body_markup: str = ""
    attachments: list[Attachment] = field(default_factory=list)


def convert_mail(
    data: bytes, convert_attachment: Callable[[Attachment], ConvertedDocument]
) -> ConvertedDocument:
    """Convert the message or mailbox `data`. An attachment that cannot be read contributes its name."""
    try:
        messages = [_read_msg(data)] if data.startswith(OLE_MAGIC) else _read_mailbox(data)
    # olefile raises these for damaged data.
    except (OSError, ValueError, LookupError, OverflowError) as error:
        raise SkipError(Reason.BROKEN, _INVALID_DETAIL) from error
    is_single = len(messages) == 1
    dates = [message.sent_at for message in messages if message.sent_at]
    metadata = Metadata(messages[0].subject if is_single else "", modified_at=max(dates, default=None))
    document, parts, remaining_count = ConvertedDocument("email", "", metadata), [], limits.MAX_ATTACHMENTS
    for message in messages:
        headers = "<br>".join(escape(f"{name}: {value}") for name, value in message.headers.items() if value)
        parts.append(f"<h1>{escape(message.subject)}</h1><p>{headers}</p>{message.body_markup}")
        for attachment in message.attachments:
            parts.append(f"<h2>{escape(attachment.name)}</h2>")
            if (remaining_count := remaining_count - 1) >= 0:
                converted = convert_attachment(attachment)
                parts.append(converted.markup)
                document.needs_ocr |= converted.needs_ocr
    document.markup = sanitize_text("".join(parts))
    return document


def _read_mailbox(data: bytes) -> list[_Message]:
    part_count = sum(1 for _ in islice(_BOUNDARY_PATTERN.finditer(data), _MAX_MIME_PARTS + 1))
    sources = [data.removeprefix(b"\xef\xbb\xbf").lstrip()]
    if _MBOX_SEPARATOR_PATTERN.match(sources[0]):
        sources = _MBOX_SEPARATOR_PATTERN.split(sources[0], _MAX_MIME_PARTS + 1)[1:]
    if part_count + len(sources) > _MAX_MIME_PARTS or data.count(b"\n") > _MAX_LINE_COUNT:
        raise SkipError(Reason.TOO_BIG, f"it has over {_MAX_MIME_PARTS:,} parts or {_MAX_LINE_COUNT:,} lines")
    try:
        messages = [
            _read_mime(email.message_from_bytes(source, policy=email.policy.default)) for source in sources
        ]
    except RecursionError as error:
        raise SkipError(Reason.TOO_BIG, "its parts are nested too deeply") from error
    if not any(message.subject or any(message.headers.values()) for message in messages):
        raise SkipError(Reason.BROKEN, _INVALID_DETAIL)
    return messages


def _read_mime(source: EmailMessage) -> _Message:
    headers = {name: _get_header(source, name) for name in _SHOWN_HEADERS}
    sent_at = getattr(source["Date"], "datetime", None) if headers["Date"] else None
    message = _Message(
        _get_header(source, "Subject"), headers, sent_at and sent_at.replace(tzinfo=sent_at.tzinfo or UTC)
    )
    for part in _iter_leaves(source):
        # The standard library does not decode a part if whitespace follows the name of its encoding.
        if encoding := part["Content-Transfer-Encoding"]:
            part.replace_header("Content-Transfer-Encoding", encoding.cte)
        media_type, name = part.get_content_type(), part.get_filename() or ""
        content_type = f"{media_type}; charset={part.get_content_charset('')}"
        payload = part.get_payload(0).as_bytes() if part.is_multipart() else part.get_payload(decode=True)  # type: ignore[union-attr]
        assert isinstance(payload, bytes)
        if media_type == "text/html" and not name:
            message.body_markup += _extract_body_markup(decode_markup(payload, content_type))
        elif media_type == "text/plain" and not name:
            message.body_markup += _render_text(decode_text(payload, content_type))
        # An image with a content ID is part of the body, such as a logo in a signature.
        elif not (media_type.startswith("image/") and "Content-ID" in part and not part.is_attachment()):
            message.attachments.append(Attachment(name, content_type, payload))
    return message


def _get_header(source: EmailMessage, name: str) -> str:
    """Return the decoded header `name`, or "" if it is missing or malformed."""
    raw_value = next((value for key, value in source.raw_items() if key.lower() == name.lower()), "")
    try:
        return str(source.policy.header_fetch_parse(name, raw_value[:_MAX_HEADER_LENGTH]))
    # The standard library's address parser raises these for some malformed values.
    except (ValueError, LookupError, AttributeError, TypeError):
        return ""


def _iter_leaves(part: MIMEPart) -> Iterator[MIMEPart]:
    """Yield the bodies and attachments below `part`. Of alternative bodies, the last one is the richest."""
    if part.get_content_maintype() != "multipart" or not part.is_multipart():
        yield part
        return
    children = list(part.iter_parts())
    if part.get_content_subtype() == "alternative":
        children = [child for child in children if child.get_content_type() != "text/calendar"][-1:]
    for child in children:
        yield from _iter_leaves(child)


def _read_msg(data: bytes) -> _Message:
    file = CompoundFile(data)

    def read_string(property_id: str, storage: str = "") -> str:
        path = f"{storage}__substg1.0_{property_id}"
        text = decode_utf16(file.read_stream(f"{path}001F")) or decode_text(file.read_stream(f"{path}001E"))
        return text.rstrip("\0")

    if not (properties := file.read_stream("__properties_version1.0")):
        raise SkipError(Reason.BROKEN, _INVALID_DETAIL)
    headers = {name: read_string(property_id) for name, property_id in _MSG_HEADERS.items()}
    message = _Message(read_string(_MSG_SUBJECT), headers, _read_submit_time(properties))
    html = file.read_stream(f"__substg1.0_{_MSG_HTML}0102")
    message.body_markup = (
        _extract_body_markup(decode_markup(html)) if html else _render_text(read_string(_MSG_TEXT))
    )
    storages = [name for name in file.list_storages() if name.startswith("__attach")]
    for storage in storages[: limits.MAX_ATTACHMENTS]:
        content = file.read_stream(f"{storage}/__substg1.0_{_MSG_ATTACHMENT_DATA}0102")
        message.attachments.append(Attachment(read_string(_MSG_ATTACHMENT_NAME, f"{storage}/"), "", content))
    return message


def _read_submit_time(properties: bytes) -> datetime | None:
    """Find the time of sending among the 16-byte entries that follow the header of `properties`."""
    for offset in range(32, len(properties), 16):
        if read_integer(properties, offset) == _MSG_SUBMIT_TIME_TAG:
            # The unit is 100 ns. The modulus keeps an invalid value within the range of `datetime`.
            return _FILETIME_EPOCH + timedelta(
                microseconds=read_integer(properties, offset + 8, 8) % 2**60 // 10
            )
    return None


def _extract_body_markup(markup: str) -> str:
    """Return the balanced content of the body in `markup`."""
    body = LexborHTMLParser(markup).body
    return f"<div>{body.inner_html if body else ''}</div>"


def _render_text(text: str) -> str:
    paragraphs = _PARAGRAPH_BREAK_PATTERN.split("\n".join(text[: limits.MAX_TEXT_LENGTH].splitlines()))
    return conversion.render_lines(paragraphs).replace("\n", "<br>")
