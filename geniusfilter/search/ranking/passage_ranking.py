"""Choose the passages that each result shows: the best one, then the best of its other good sections."""

from typing import NamedTuple

import numpy as np
from tantivy import Query

from clustering.algorithms.types import FloatArray, IntArray
from clustering.assignments import find_indexes
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.query.builder import Matches
from geniusfilter.search.ranking.semantic import SemanticQuery
from geniusfilter.search.ranking.text_scorer import SIMILARITY_WEIGHT, TITLE_BONUS, compute_name_bonuses

MAX_MORE_SECTIONS = 3
# A further section needs this fraction of the BM25 score of its page's best passage.
MIN_SECTION_SCORE_RATIO = 0.6
MAX_PASSAGE_HITS = 3000
# For the first passage of a page whose title is the query. Only an identifier's definition is worth more.
PAGE_TOP_BONUS = 1.5


class PassageChoice(NamedTuple):
    # Indexes within the page, the best first.
    indexes: list[int]
    # True if the query names the page or the first section of `indexes`, which then opens at its start.
    is_named: bool
    # By how much the best passage outscores the next one of its page.
    margin: float = 0


def choose_passages(
    page_ids: IntArray, matches: Matches, semantic_query: SemanticQuery | None, reader: IndexReader
) -> list[PassageChoice]:
    """Return the choice for each of `page_ids`, which must be indexed."""
    rows, page_offsets = reader.features.list_passage_rows(page_ids)
    passage_counts = reader.features.passage_counts[page_ids]

    def search_scores(query: Query | None) -> FloatArray:
        hits = reader.passages.search_passages(query, min(len(rows), MAX_PASSAGE_HITS), page_ids.tolist())
        scores = np.zeros(len(rows))
        scores[page_offsets[find_indexes(hits.page_ids, page_ids)] + hits.indexes] = hits.scores
        return scores

    bm25, bonuses = search_scores(matches.passage_query), search_scores(matches.name_query)
    bm25 /= np.maximum.reduceat(bm25, page_offsets).clip(1e-9).repeat(passage_counts)
    is_alternative = (bm25 >= MIN_SECTION_SCORE_RATIO) | (bonuses > 0)
    if len(matches.name_match_ids):
        is_title = compute_name_bonuses(page_ids, matches.text, reader) >= TITLE_BONUS
        # The first passage need not have the best words.
        bonuses[page_offsets[is_title]] += PAGE_TOP_BONUS
        bm25[page_offsets[is_title]] = 1
    scores = bm25 + bonuses
    if semantic_query:
        scores += SIMILARITY_WEIGHT * semantic_query.compare_passages(rows)

    section_indexes, choices = reader.features.passage_sections[rows], []
    for offset, end in zip(page_offsets.tolist(), (page_offsets + passage_counts).tolist(), strict=True):
        order = (-scores[offset:end]).argsort(kind="stable")
        indexes_by_section: dict[int, int] = {}
        for index in [order.item(0), *order[is_alternative[offset:end][order]].tolist()]:
            indexes_by_section.setdefault(section_indexes.item(offset + index), index)
            if len(indexes_by_section) > MAX_MORE_SECTIONS:
                break
        best_score, next_score = [*scores[offset + order[:2]].tolist(), 0][:2]
        is_named = bonuses.item(offset + order[0]) > 0
        choices.append(PassageChoice(list(indexes_by_section.values()), is_named, best_score - next_score))
    return choices
