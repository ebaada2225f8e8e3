"""The components of a page's score, and the ranking that a search produces from them."""

from dataclasses import dataclass, field
from enum import Enum
from functools import reduce

import numpy as np

from clustering.algorithms.types import FloatArray, IntArray
from geniusfilter.search.index.reader import IndexReader

# The penalty grows linearly from 0 to `MAX_LINK_PENALTY` over this range of the link text ratio.
LINK_RATIO_RANGE = (0.4, 0.8)
MAX_LINK_PENALTY = 0.8


class ScoreComponent(Enum):
    """The values are the labels in the admin panel."""

    BM25 = "Words"
    SIMILARITY = "Meaning"
    PSEUDO_RELEVANCE = "Like the best results"
    EXACT_MATCH = "Wording"
    NAME_MATCH = "Title"
    SECTION_MATCH = "Section name"
    LINK_PENALTY = "List of links"
    QUERY_FEEDBACK = "Reading after this search"
    SIMILAR_QUERY_FEEDBACK = "Reading after similar searches"
    TOPIC_FEEDBACK = "Reading in this topic"
    PAGE_FEEDBACK = "Reading of this page"
    LOG_FEEDBACK = "Access logs"
    TOPIC_SIMILARITY = "Typical of the topic"


# Each array has one row per scored page.
ComponentScores = dict[ScoreComponent, FloatArray]


@dataclass
class Ranking:
    # The top results in order: all of them, or at least as many as were requested.
    page_ids: IntArray = field(default_factory=lambda: np.zeros(0, dtype=np.int64))
    total: int = 0
    # Groups of page ids with their component scores, for explanations.
    scored_groups: list[tuple[IntArray, ComponentScores]] = field(default_factory=list)
    # The id of each collapsed near-duplicate, mapped to the id of the result that represents it.
    duplicates: dict[int, int] = field(default_factory=dict)
    # Pages promoted regardless of score: title matches in a topic listing, and pins.
    title_match_ids: list[int] = field(default_factory=list)
    pinned_ids: list[int] = field(default_factory=list)


def compute_link_penalties(page_ids: IntArray, reader: IndexReader) -> FloatArray:
    """Return the fraction of its score that each page loses for consisting of links."""
    return np.interp(reader.features.link_shares[page_ids], LINK_RATIO_RANGE, (0, MAX_LINK_PENALTY))


def sort_by_score(page_ids: IntArray, scores: ComponentScores) -> IntArray:
    """Return row indexes by descending score, then by id. Rounding keeps float error from breaking ties."""
    return np.lexsort((page_ids, np.rint(sum_components(scores) * -1e5)))


def sum_components(scores: ComponentScores) -> FloatArray:
    return reduce(np.add, scores.values())


def exclude_pages(page_ids: IntArray, excluded_ids: IntArray) -> IntArray:
    """Remove `excluded_ids` from `page_ids`, keeping the order. The cost is the product of their lengths."""
    return page_ids[(page_ids != excluded_ids[:, None]).all(axis=0)] if len(excluded_ids) else page_ids
