"""Restores the words that typesetting has split: by hyphens at line ends, and by separate accent glyphs."""

import re
import unicodedata
from collections import Counter

# PDFium replaces a hyphen at the end of a line, and the line break, by U+FFFE or U+0002.
_BREAK = "\ufffe"
_BREAK_VARIANT_PATTERN = re.compile(r"\x02|(?<=[^\W_])[-\u2010] ?\n(?=[^\W_])")
_SOFT_HYPHEN_PATTERN = re.compile(r"\xad\s*")
_BROKEN_WORD_PATTERN = re.compile(rf"(?<!\w)(\w++){_BREAK}(?=(\w+))")
_TOKEN_PATTERN = re.compile(rf"[\w{_BREAK}-]+")
# A hyphen at the end of a page's body. A footer of up to two lines may follow.
_PAGE_END_PATTERN = re.compile(
    rf"(?<=[^\W\d_]{{2}})(?:-\s*|{_BREAK})(?P<footer>(?:[^\sa-z-].{{0,100}}(?:\n.{{1,100}})?)?)\Z"
)
_MAX_FOOTER_LENGTH = 220
_MAX_HEADER_LINES = 2
# In a German list such as "Hard- und Software", the hyphen stands for an omitted word.
_CONJUNCTIONS = frozenset({"and", "or", "und", "oder", "bzw"})

_COMBINING_MARKS = dict(
    zip(
        "`´ˆ˜¯˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
# TeX draws an accent before its letter. The grave and acute accents also serve as quotation marks.
_ACCENT_PATTERN = re.compile(r"[ˆ˜¯˘˙¨˚˝ˇ¸˛] ?[^\W\d_]|´[aeiouyıAEIOUY]|`(?<=[^\W\d_]`)[aeiouı]")
_TRAILING_CEDILLA_PATTERN = re.compile(r"(?<=[cC])¸")
# Ligatures, and the presentation forms of Arabic letters.
_PRESENTATION_FORM_PATTERN = re.compile(r"[\ufb00-\ufdff\ufe70-\ufefc]+")
_SYMBOL_FONT_BULLET_PATTERN = re.compile(r"^[\uf000-\uf0ff](?= )", re.MULTILINE)


def repair_pages(page_texts: list[str]) -> list[str]:
    """Return `page_texts` with whole words. A word that spans two pages moves to the first."""
    pages = [_repair_characters(text.replace("\r\n", "\n").strip()) for text in page_texts]
    for index in range(len(pages) - 1):
        pages[index : index + 2] = _join_across_pages(pages[index], pages[index + 1])
    if not any(_BREAK in page for page in pages):
        return pages
    dehyphenator = _Dehyphenator("\n".join(pages))
    return [_BROKEN_WORD_PATTERN.sub(dehyphenator.resolve_break, page).replace(_BREAK, "-") for page in pages]


class _Dehyphenator:
    """Tells a typesetter's hyphen from that of a compound, by the spellings elsewhere in the document."""

    def __init__(self, text: str) -> None:
        tokens = {token for token in _TOKEN_PATTERN.findall(text.lower()) if _BREAK not in token}
        self._words = tokens | {part for token in tokens for part in token.split("-")}
        votes = Counter(
            (f"{left}{right}" in self._words, f"{left}-{right}" in self._words)
            for left, right in _BROKEN_WORD_PATTERN.findall(text.lower())
        )
        self._is_hyphenated = votes[True, False] > votes[False, True]

    def resolve_break(self, match: re.Match[str]) -> str:
        left, right = match[1].lower(), match[2].lower()
        if f"{left}{right}" in self._words and not right[0].isdigit():
            return match[1]
        if right in _CONJUNCTIONS and not self._is_hyphenated:
            return f"{match[1]}- "
        is_compound = (
            f"{left}-{right}" in self._words
            or not (left[-1].isalpha() and match[2][0].islower())
            or all(len(part) > 2 and part in self._words for part in (left, right))
        )
        # Without evidence the hyphen stays, since search then finds both the parts and the joined word.
        return match[1] if self._is_hyphenated and not is_compound else f"{match[1]}-"


def _repair_characters(text: str) -> str:
    text = _TRAILING_CEDILLA_PATTERN.sub("\u0327", _SOFT_HYPHEN_PATTERN.sub("", text))
    text = _ACCENT_PATTERN.sub(_compose_accent, text)
    if not text.isascii():
        text = _PRESENTATION_FORM_PATTERN.sub(lambda match: unicodedata.normalize("NFKC", match[0]), text)
        text = unicodedata.normalize("NFC", _SYMBOL_FONT_BULLET_PATTERN.sub("•", text))
    return _BREAK_VARIANT_PATTERN.sub(_BREAK, text)


def _compose_accent(match: re.Match[str]) -> str:
    accent, letter = match[0][0], match[0][-1].replace("ı", "i")
    composed = unicodedata.normalize("NFC", letter + _COMBINING_MARKS[accent])
    return composed if len(composed) == 1 else match[0]


def _join_across_pages(page: str, next_page: str) -> tuple[str, str]:
    """Move the rest of a word that is broken at the end of `page` from `next_page`, past any header."""
    if not (end := _PAGE_END_PATTERN.search(page, max(0, len(page) - _MAX_FOOTER_LENGTH))):
        return page, next_page
    lines = next_page.split("\n", _MAX_HEADER_LINES + 1)
    for index, line in enumerate(lines[: _MAX_HEADER_LINES + 1]):
        if line[:1].islower():
            rest, _, lines[index] = line.partition(" ")
            return f"{page[: end.start()]}{_BREAK}{rest}\n{end['footer']}".strip(), "\n".join(lines)
    return page, next_page
