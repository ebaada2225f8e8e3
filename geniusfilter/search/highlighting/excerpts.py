"""Load the passages that results show, and highlight them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from django.utils.safestring import SafeString

from clustering.algorithms.types import IntArray
from geniusfilter.search.highlighting.snippets import Highlighter
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.index.schemas import StoredPassage
from geniusfilter.search.ranking.passage_ranking import PassageChoice

# Returns a choice for each of the page ids.
PassageChooser = Callable[[IntArray], list[PassageChoice]]


class Excerpt(NamedTuple):
    """A passage, with its snippet for one query."""

    passage: StoredPassage
    # Escaped text, with the matches in <mark>.
    snippet: SafeString
    # A text directive (`:~:text=…`) that scrolls a browser to the snippet. Empty at the start of a section.
    text_directive: str
    # `PassageChoice.margin` of the page.
    margin: float


def choose_first_passages(page_ids: IntArray) -> list[PassageChoice]:
    return [PassageChoice([0], is_named=True)] * len(page_ids)


class ExcerptCache:
    """Builds the excerpts for one query, and caches those of up to `max_size` pages."""

    def __init__(
        self,
        reader: IndexReader,
        highlighter: Highlighter | None = None,
        choose_passages: PassageChooser = choose_first_passages,
        max_size: int = 0,
    ) -> None:
        self._reader, self._highlighter = reader, highlighter or Highlighter()
        self._choose_passages, self._max_size = choose_passages, max_size
        self._excerpts: dict[int, list[Excerpt]] = {}

    def load_excerpts(self, page_ids: list[int]) -> dict[int, list[Excerpt]]:
        """Return the excerpts of each page, the best first. Other cached pages may be included."""
        excerpts = self._excerpts
        if missing_ids := [page_id for page_id in page_ids if page_id not in excerpts]:
            choices = dict(zip(missing_ids, self._choose_passages(np.array(missing_ids)), strict=True))
            passages = self._reader.passages.load_passages(
                [(page_id, index) for page_id, choice in choices.items() for index in choice.indexes]
            )
            excerpts = excerpts | {
                page_id: self._build_excerpts([passages[page_id, i] for i in choice.indexes], choice)
                for page_id, choice in choices.items()
            }
            if len(excerpts) <= self._max_size:
                self._excerpts = excerpts
        return excerpts

    def _build_excerpts(self, passages: list[StoredPassage], choice: PassageChoice) -> list[Excerpt]:
        best, *others = passages
        # A passage also matches by its page's title, which does not make its section worth listing.
        others = [
            passage
            for passage in others
            if (passage.section_title or passage.page_number) and self._highlighter.has_match(passage)
        ]
        return [
            Excerpt(
                passage,
                *self._highlighter.highlight_passage(passage, choice.is_named and passage is best),
                choice.margin,
            )
            for passage in (best, *others)
        ]
