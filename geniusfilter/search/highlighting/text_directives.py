"""Build the text directives (`:~:text=…`) that make a browser scroll to a line and highlight it."""

import re
from collections.abc import Sequence
from urllib.parse import quote

from geniusfilter.search.index.analysis import UNSPACED_PATTERN

URL_FRAGMENT_WORD_COUNT = 6
_CJK_CLAUSE_PATTERN = re.compile(r"[^\s、。，！？；：]+")
# The hyphen is encoded too, because it is a delimiter in a text fragment.
_PERCENT_ENCODED_BYTES = [quote(bytes([byte]), safe="").replace("-", "%2D") for byte in range(256)]


def build_text_directive(line: str, match_offset: int, following_text: str) -> str:
    """Return text directives for the match at `match_offset`. A browser uses the first that matches."""
    if not line.isascii() and UNSPACED_PATTERN.search(line):
        clauses = (match[0] for match in _CJK_CLAUSE_PATTERN.finditer(line) if match.end() > match_offset)
        return f":~:{_format_text_directive([next(clauses, line)])}"
    words, index = line.split(), len(line[: match_offset + 1].split()) - 1
    start = max(0, min(index, len(words) - URL_FRAGMENT_WORD_COUNT))
    end = start + URL_FRAGMENT_WORD_COUNT
    # The suffix distinguishes a heading from its entry in a table of contents.
    suffix_words = following_text.split(None, 1)[:1] if end >= len(words) else []
    precise = _format_text_directive(words[start:end], suffix_words=suffix_words)
    # In code, a page may have a line break where its text has a space. A prefix or suffix matches across one.
    fallback = _format_text_directive(
        words[index : index + 1], words[max(0, index - 1) : index], words[index + 1 : index + 2]
    )
    return f":~:{precise}&{fallback}"


def _format_text_directive(
    words: list[str], prefix_words: Sequence[str] = (), suffix_words: Sequence[str] = ()
) -> str:
    prefix = f"{_encode_fragment_text(prefix_words[0])}-," if prefix_words else ""
    suffix = f",-{_encode_fragment_text(suffix_words[0])}" if suffix_words else ""
    return f"text={prefix}{_encode_fragment_text(' '.join(words))}{suffix}"


def _encode_fragment_text(text: str) -> str:
    if text.isascii() and text.replace(" ", "").isalnum():
        return text.replace(" ", "%20")
    return "".join([_PERCENT_ENCODED_BYTES[byte] for byte in text.encode()])
