"""Decode bytes with the charset detection of a browser."""

from frostwork.encoding import autodetect_encoding
from w3lib.encoding import html_to_unicode, http_content_type_encoding


def decode_text(data: bytes, content_type: str = "") -> str:
    """Decode text other than HTML and XML. A meta tag in it is content, not a charset declaration."""
    return html_to_unicode(_get_charset_parameter(data, content_type), data)[1]


def decode_markup(data: bytes, content_type: str = "") -> str:
    # The meta tag prescan panics if `data` ends directly after the tag name.
    return html_to_unicode(content_type, data + b" " if data[-5:].lower() == b"<meta" else data)[1]


def _get_charset_parameter(data: bytes, content_type: str = "") -> str:
    return f"charset={http_content_type_encoding(content_type) or autodetect_encoding(data)}"
