"""Converts a file that is attached to an e-mail into a part of that e-mail's HTML."""

import re
from collections.abc import Callable
from dataclasses import replace
from urllib.parse import quote

from geniusfilter.ingest.parsers import media_types
from geniusfilter.ingest.parsers.conversion import ConvertedDocument, render_lines
from geniusfilter.ingest.parsers.dom import parse_tree, serialize_node
from geniusfilter.ingest.parsers.mail import Attachment
from geniusfilter.ingest.parsers.main_content import extract_main_content
from geniusfilter.ingest.parsers.types import ParseResult, RawDocument, decompress_bytes
from geniusfilter.utils import limits

_HEADING_TAG_PATTERN = re.compile(r"(</?h)([1-6])(?=[\s>])")


def convert_attachment(
    attachment: Attachment, message: RawDocument, parse_document: Callable[[RawDocument], ParseResult]
) -> ConvertedDocument:
    """Return the content of `attachment`, which is empty if it cannot be read."""
    if message.nesting_depth >= limits.MAX_ATTACHMENT_DEPTH:
        return ConvertedDocument("", "")
    # Mail programs often declare a wrong media type, so a known suffix overrides it.
    has_known_suffix = media_types.get_suffix(attachment.name) in media_types.KIND_BY_SUFFIX
    _, separator, parameters = attachment.content_type.partition(";")
    document = replace(
        message,
        url=f"{message.url.partition('?')[0]}/{quote(attachment.name, safe='', errors='replace')}",
        path="",
        data=attachment.data,
        size=len(attachment.data),
        content_type=separator + parameters if has_known_suffix else attachment.content_type,
        nesting_depth=message.nesting_depth + 1,
    )
    result = parse_document(document)
    if not (content := result.content):
        return ConvertedDocument("", "", needs_ocr=result.needs_ocr)
    has_markup = content.html and content.kind != "pdf"
    root = extract_main_content(parse_tree(decompress_bytes(content.html))) if has_markup else None
    if not root:
        return ConvertedDocument(
            content.kind, render_lines(content.text.split("\n")), needs_ocr=result.needs_ocr
        )
    # Slide numbers belong to the attachment, and its headings rank below the attachment's name.
    for slide in root.css("[data-page-number]"):
        del slide.attrs["data-page-number"]
    markup = _HEADING_TAG_PATTERN.sub(lambda tag: f"{tag[1]}{min(int(tag[2]) + 2, 6)}", serialize_node(root))
    return ConvertedDocument(content.kind, markup, needs_ocr=result.needs_ocr)
