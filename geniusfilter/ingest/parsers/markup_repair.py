"""Repairs to HTML source, for documents that a standard parser reads wrongly or too slowly."""

import re
from collections import Counter
from itertools import accumulate

from geniusfilter.utils import limits

_XHTML_PATTERN = re.compile(rb"<\?xml|www\.w3\.org/1999/xhtml")
_XHTML_PROLOG_LENGTH = 1000
_SELF_CLOSING_TAG_PATTERN = re.compile(
    rb"<(a|script|style|title|textarea|iframe|noscript|select|button|div|span|[bi])(\s[^<>]*+(?<=/)|/)>"
)

# Where one inline element ends and another begins, before a character that may start a word.
_ADJACENT_ELEMENTS_PATTERN = re.compile(
    rb"</(?<=[\w\x80-\xff]</)([\w-]++)>(?:</[\w-]++>){0,3}+<([\w-]++)[^<>]*+>(?:<\w[^<>]*+>){0,3}+"
    rb"(?=[\w\x80-\xff])"
)
_WORD_CONTEXT_LENGTH = 8
_SEPARATE_ELEMENT_TAGS = frozenset({b"a", b"label", b"time", b"button"})

# Twice the depth from which a page is treated as plain text, so that a capped page is always detected.
_MAX_PARSED_DEPTH = 2 * limits.MAX_HTML_DEPTH
_DEPTH_ESTIMATE_STEP = 4096
_TAG_PATTERN = re.compile(rb"<(/?)([a-zA-Z][\w:-]*+)[^<>]*+>")
_ALWAYS_KEPT_TAGS = frozenset({b"a", b"script", b"style", b"title", b"textarea"})
# Void elements, and those that the parser closes by itself.
_NON_NESTING_TAGS = _ALWAYS_KEPT_TAGS.union(
    b"area base br col embed hr img input link meta param source track wbr".split(),
    b"p li dt dd tr td th tbody thead tfoot option".split(),
)


def close_empty_xhtml_elements(markup: bytes) -> bytes:
    """Add end tags to XHTML. An HTML parser ignores the slash of `<script/>`, which swallows the page."""
    is_xhtml = _XHTML_PATTERN.search(markup, 0, _XHTML_PROLOG_LENGTH)
    return _SELF_CLOSING_TAG_PATTERN.sub(rb"\g<0></\1>", markup) if is_xhtml else markup


def separate_adjacent_elements(markup: bytes) -> bytes:
    """Insert a space between inline elements that hold different words, which only a style sheet parts.

    Editors also split one word into several elements, so a space needs evidence: two links or labels, or
    a capital or a digit after a lowercase word.
    """

    def insert_space(match: re.Match[bytes]) -> bytes:
        start, end = match.span()
        before = markup[max(0, start - _WORD_CONTEXT_LENGTH) : start].decode(errors="ignore")[-2:]
        after = markup[end : end + _WORD_CONTEXT_LENGTH].decode(errors="ignore")[:1]
        opened_tag = match[2]
        is_boundary = _SEPARATE_ELEMENT_TAGS.issuperset(match.groups()) or (
            before.isalnum()
            and opened_tag not in (b"sup", b"sub")
            and ((after.isupper() and not before[-1].isupper()) or (after.isdigit() and before.isalpha()))
        )
        return match[0].replace(b"><", b"> <", 1) if is_boundary else match[0]

    return _ADJACENT_ELEMENTS_PATTERN.sub(insert_space, markup)


def cap_nesting_depth(markup: bytes) -> bytes:
    """Replace the tags nested below `_MAX_PARSED_DEPTH` with `<br>`. Parsing is quadratic in the depth."""
    if _estimate_max_depth(markup) <= _MAX_PARSED_DEPTH:
        return markup
    open_tags: list[bytes] = []
    open_counts: Counter[bytes] = Counter()

    def filter_tag(match: re.Match[bytes]) -> bytes:
        is_end_tag, name = match[1], match[2].lower()
        if name in _NON_NESTING_TAGS or (is_end_tag and not open_counts[name]):
            # Each new paragraph would reopen all the unclosed formatting elements.
            return match[0] if len(open_tags) < _MAX_PARSED_DEPTH or name in _ALWAYS_KEPT_TAGS else b"<br>"
        if is_end_tag:
            while (closed_name := open_tags.pop()) != name:
                open_counts[closed_name] -= 1
            open_counts[name] -= 1
            return match[0] if len(open_tags) < _MAX_PARSED_DEPTH else b"<br>"
        # SVG and MathML have self-closing tags.
        if match[0].endswith(b"/>") and (open_counts[b"svg"] or open_counts[b"math"]):
            return match[0]
        open_tags.append(name)
        open_counts[name] += 1
        return match[0] if len(open_tags) <= _MAX_PARSED_DEPTH else b"<br>"

    return _TAG_PATTERN.sub(filter_tag, markup)


def _estimate_max_depth(markup: bytes) -> int:
    """Return the greatest excess of start tags over end tags. Void and unclosed elements inflate it."""
    spans = ((start, start + _DEPTH_ESTIMATE_STEP) for start in range(0, len(markup), _DEPTH_ESTIMATE_STEP))
    changes = (
        markup.count(b"<", start, end) - 2 * markup.count(b"</", start, end + 1) for start, end in spans
    )
    return max(accumulate(changes), default=0)
