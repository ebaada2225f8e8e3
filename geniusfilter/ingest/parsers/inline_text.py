"""Rewrite the elements whose text a plain concatenation of text nodes would lose or distort."""

import re

from selectolax.lexbor import LexborNode

from geniusfilter.ingest.parsers.types import collapse_whitespace

_FIELD_SELECTOR = (
    "textarea,select,input[value]:is(:not([type]),[type=text i],[type=email i],[type=tel i],[type=url i],"
    "[type=number i],[type=date i],[type=time i],[type=datetime-local i],[type=month i])"
)
_PLACEHOLDER_DESCRIPTION_PATTERN = re.compile(
    r"\S+\.(?:png|jpe?g|gif|svg|webp|avif)"
    r"|(?:image|img|picture|photo|icon|logo|spacer|untitled)[ _-]?\d*|\W*",
    re.IGNORECASE,
)
_MAX_DESCRIPTION_LENGTH = 1000
_SUPERSCRIPT_DIGITS = str.maketrans("0123456789", "⁰¹²³⁴⁵⁶⁷⁸⁹")
# After fewer letters or a number, a superscript is an ending, as in "1st", "nth" or "Mme".
_WORD_END_PATTERN = re.compile(r"[^\W\d_]{3}$")
_MAX_MARKER_LENGTH = 20


def replace_form_fields(root: LexborNode) -> None:
    """Replace each filled-in text field and each chosen option in `root` with its value."""
    for node in root.css(_FIELD_SELECTOR):
        if node.tag == "select":
            value = ", ".join(option.text() for option in node.css("option[selected]:not([disabled])"))
        else:
            value = node.text() if node.tag == "textarea" else node.attrs["value"] or ""
        node.replace_with(f" {collapse_whitespace(value)} ")


def insert_image_descriptions(root: LexborNode) -> None:
    for node in root.css("img"):
        node.insert_before(f" {get_image_description(node)} ")


def get_image_description(image: LexborNode) -> str:
    """Return the alternative text of `image`, or "" if that is only a file name or a word such as "image"."""
    description = collapse_whitespace((image.attrs.get("alt") or "")[:_MAX_DESCRIPTION_LENGTH])
    return "" if _PLACEHOLDER_DESCRIPTION_PATTERN.fullmatch(description) else description


def separate_superscripts(root: LexborNode) -> None:
    """Keep footnote markers and exponents from joining the word or number before them.

    Digits become superscript characters, as in "aspirin¹" and "10⁶". Letters after a word get a space.
    """
    # Innermost first, because a replaced node must not be visited.
    for node in reversed(root.css("sup")):
        if not 0 < len(text := node.text()) <= _MAX_MARKER_LENGTH:
            continue
        if text[0].isdecimal() and not any(map(str.isalpha, text)):
            node.replace_with(text.translate(_SUPERSCRIPT_DIGITS))
        elif node.prev and _WORD_END_PATTERN.search((node.prev.text() or "")[-3:]):
            node.insert_before(" ")
