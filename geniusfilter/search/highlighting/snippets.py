"""Cut the snippet from a passage, and mark the matches of a query in it.

The index stores one term per word, line by line. A match is located among the terms and mapped to the text by
its word index, so nothing is stemmed again.
"""

import re
from collections.abc import Sequence
from html import escape

from django.utils.safestring import SafeString

from geniusfilter.search.highlighting.text_directives import build_text_directive
from geniusfilter.search.index.analysis import get_word_pattern
from geniusfilter.search.index.passages import MAX_LINE_LENGTH
from geniusfilter.search.index.reader import Phrase
from geniusfilter.search.index.schemas import StoredPassage

MAX_SNIPPET_LENGTH = 220
# The number of characters of a line that may precede its first match.
MAX_LEADING_CONTEXT_LENGTH = 70
# In a script without spaces, each character is a word.
_MAX_WORD_COUNT = MAX_LINE_LENGTH + MAX_SNIPPET_LENGTH
# Longer than a snippet, because whitespace is collapsed afterwards.
_RAW_SNIPPET_LENGTH = MAX_SNIPPET_LENGTH + 30
_UNPUNCTUATED_BREAK_PATTERN = re.compile(r"\n(?<=[\w)]\n)(?=[A-ZÀ-ÞА-Я])")

# The indexes of the first and the last word of a match.
WordSpan = tuple[int, int]


class Highlighter:
    def __init__(self, phrases: Sequence[Phrase] = (), full_phrase: Phrase = ()) -> None:
        """Highlight `phrases`, given rarest first, and prefer a line with `full_phrase`, the whole query."""
        self._term_counts = {_format_needle(phrase): len(phrase) for phrase in phrases}
        preferred = [_format_needle(full_phrase)] if full_phrase else []
        self._needles = list(dict.fromkeys([*preferred, *self._term_counts]))

    def has_match(self, passage: StoredPassage) -> bool:
        return any(needle in passage.terms for needle in self._term_counts)

    def highlight_passage(self, passage: StoredPassage, from_start: bool) -> tuple[SafeString, str]:
        """Return the snippet as HTML, and a text directive unless it is where the passage's section opens.

        The snippet begins at the best line, or with `from_start` at the first one after the heading.
        """
        heading_terms, *term_lines = passage.terms.split("\n")
        first_index = int(len(term_lines) > 1 and heading_terms.startswith(term_lines[0]))
        line_index = first_index if from_start else self._find_best_line(term_lines, first_index)
        line, *following_lines = passage.text.split("\n")[line_index:]
        text = "\n".join([line, *following_lines])
        spans = self._find_spans("".join(term_lines[line_index:]))
        match_offset, start, skipped_word_count = (
            _find_snippet_start(line, spans[0][0]) if spans and not from_start else (0, 0, 0)
        )

        snippet = _join_lines(text[start : start + _RAW_SNIPPET_LENGTH])
        is_truncated = len(text) > start + _RAW_SNIPPET_LENGTH
        if len(snippet) > MAX_SNIPPET_LENGTH:
            space_offset = snippet.rfind(" ", MAX_SNIPPET_LENGTH - 30, MAX_SNIPPET_LENGTH)
            snippet = snippet[: space_offset if space_offset > 0 else MAX_SNIPPET_LENGTH].rstrip(" ·")
            is_truncated = True
        suffix = " …" if is_truncated and not snippet.endswith((".", "。", "!", "?")) else ""
        html = f"{'… ' if start else ''}{_mark_spans(snippet, spans, skipped_word_count)}{suffix}"

        # The first passage under a heading fits on the screen with it.
        is_in_view = passage.starts_section and (
            passage.section_title or (line_index == first_index and not start)
        )
        directive = (
            "" if is_in_view else build_text_directive(line, match_offset, "".join(following_lines[:1]))
        )
        return SafeString(html), directive

    def _find_best_line(self, term_lines: list[str], first_index: int) -> int:
        """Return the first line index from `first_index` with the rarest needle and the most others."""
        text = "\n".join(term_lines[first_index:])
        if not (needles := [needle for needle in self._needles if needle in text]):
            return first_index
        indexes = (index for index in range(first_index, len(term_lines)) if needles[0] in term_lines[index])
        return max(indexes, key=lambda index: sum([needle in term_lines[index] for needle in needles]))

    def _find_spans(self, terms: str) -> list[WordSpan]:
        """Return the sorted spans of the phrases in `terms`, as far as a snippet can reach."""
        terms = f" {' '.join(terms.split(None, _MAX_WORD_COUNT)[:_MAX_WORD_COUNT])} "
        spans = []
        for needle, term_count in self._term_counts.items():
            offset = -1
            while (offset := terms.find(needle, offset + 1)) >= 0:
                first = terms.count(" ", 0, offset)
                spans.append((first, first + term_count - 1))
        return sorted(spans)


def _format_needle(phrase: Phrase) -> str:
    return f" {' '.join(phrase)} "


def _find_snippet_start(line: str, word_index: int) -> tuple[int, int, int]:
    """Return the offset of word `word_index` in `line`, the snippet's offset, and its first word's index."""
    parts = get_word_pattern(line).split(line, word_index + 1)
    if len(parts) < 2 * word_index + 3:
        return 0, 0, 0
    match_offset = start = len(line) - len(parts[-1]) - len(parts[-2])
    if match_offset < MAX_LEADING_CONTEXT_LENGTH:
        return match_offset, 0, 0
    # Include at least half the maximum context, and more until the snippet starts after a plain space.
    while word_index and (
        match_offset - start < MAX_LEADING_CONTEXT_LENGTH // 2
        or (match_offset - start < MAX_LEADING_CONTEXT_LENGTH and parts[2 * word_index] != " ")
    ):
        start -= len(parts[2 * word_index]) + len(parts[2 * word_index - 1])
        word_index -= 1
    return match_offset, start, word_index


def _join_lines(text: str) -> str:
    if "\n" in text:
        text = _UNPUNCTUATED_BREAK_PATTERN.sub(" · ", text).replace("\n", " ")
    return text.strip() if text.isprintable() and "  " not in text else " ".join(text.split())


def _mark_spans(text: str, spans: list[WordSpan], skipped_word_count: int) -> str:
    """Escape `text` and wrap `spans` in <mark>. `text` starts at word index `skipped_word_count`."""
    if not spans:
        return escape(text, quote=False)
    # Word n is `parts[2 * n + 1]`. NUL is removed from the text, so it can stand in for the tags.
    word_count = max(last for _, last in spans) - skipped_word_count + 1
    parts = get_word_pattern(text).split(text.replace("\0", " "), word_count)
    last_marked = -1
    for first, last in spans:
        first, last = first - skipped_word_count, last - skipped_word_count
        if not last_marked < last < len(parts) // 2:
            continue
        # Merge a span that overlaps or touches the previous one.
        if first <= last_marked or (first == last_marked + 1 > 0 and not parts[2 * first]):
            parts[2 * last_marked + 1] = parts[2 * last_marked + 1].removesuffix("\0]")
        else:
            parts[2 * first + 1] = "\0[" + parts[2 * first + 1]
        parts[2 * last + 1] += "\0]"
        last_marked = last
    return escape("".join(parts), quote=False).replace("\0[", "<mark>").replace("\0]", "</mark>")
