"""Extracts the lines with which a page introduces its subject."""

import re
from typing import NamedTuple

from clustering.algorithms.text.english import CLAUSE_WORDS

# In characters. A table of contents may precede the first sentence.
MAX_SEARCH_LENGTH = 4000
MAX_TAGLINE_LINES = 6
MIN_SENTENCE_WORDS = 4

# A title such as "core::iter", "os.path" or "asyncio".
_IDENTIFIER = re.compile(r"[a-z][\w:.]*")
_TAGLINE = re.compile(
    r"(?![A-Z]\w+ly )(?=[A-Z])(?:(?:An? )?(?:[Mm]odule|[Pp]ackage) for |An? )?"
    r"([\w'’/-]+(?:,? [\w'’/-]+){1,6}?)(?: module| package)?\.?"
)
_SENTENCE = re.compile(r"^[^\W\d_][^\n={}]{15,220}?[.!。](?:(?<=。)|(?=\s)(?<!\b\w.)(?<!etc.))", re.MULTILINE)


class Introduction(NamedTuple):
    # A noun phrase below a title that is only an identifier, as in API documentation. May be empty.
    tagline: str = ""
    # The first sentence of prose. May be empty.
    sentence: str = ""


def is_identifier(title: str) -> bool:
    return bool(_IDENTIFIER.fullmatch(title))


def extract_introduction(title: str, text: str) -> Introduction:
    text = f"{text[:MAX_SEARCH_LENGTH]}\n"
    tagline = _find_tagline(text) if is_identifier(title) else ""
    sentences = (match[0] for match in _SENTENCE.finditer(text) if match[0].rstrip(".") != tagline)
    return Introduction(tagline, next(filter(_is_prose, sentences), ""))


def _is_prose(sentence: str) -> bool:
    """Return False for a heading such as "Chapter 6. …", a line of code, and a notice such as "See …"."""
    words = sentence.split()
    if len(words) < MIN_SENTENCE_WORDS:
        return sentence.endswith("。")
    return not (sentence[0].islower() or words[1].rstrip(".").isdigit() or words[0] in ("Available", "See"))


def _find_tagline(text: str) -> str:
    """Return the first line below the heading that is a short phrase, unless a paragraph precedes it."""
    for line in text.split("\n", MAX_TAGLINE_LINES)[1:MAX_TAGLINE_LINES]:
        if match := _TAGLINE.fullmatch(line):
            if CLAUSE_WORDS.isdisjoint(match[1].lower().split()):
                return match[1]
        elif line[:1].isupper() and line.endswith("."):
            break
    return ""
