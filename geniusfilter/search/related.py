"""Find the nearest neighbors of a page."""

import numpy as np

from geniusfilter.search.context import SearchContext
from geniusfilter.search.highlighting.excerpts import ExcerptCache
from geniusfilter.search.index.minhash import find_duplicate_pairs, map_duplicates
from geniusfilter.search.ranking.scores import compute_link_penalties
from geniusfilter.search.responses import SearchResult, build_results
from geniusfilter.search.similarity import compare_with_page

MAX_RELATED_PAGES = 5
MAX_CANDIDATES = 40
MIN_SIMILARITY = 0.2


def find_related_pages(page_id: int, context: SearchContext) -> list[SearchResult]:
    """Return the live pages most similar to `page_id`, without translations and near-duplicates."""
    reader, features = context.reader, context.reader.features
    if not context.live_pages.contains_pages([page_id])[0]:
        return []
    neighbor_ids = (
        context.translations.build_page_selector(page_id).collapse_pages(context.live_pages).to_ids()
    )
    scores = compare_with_page(page_id, neighbor_ids, reader) * (neighbor_ids != page_id)
    scores *= 1 - compute_link_penalties(neighbor_ids, reader)
    cutoff = np.partition(scores, -MAX_CANDIDATES)[-MAX_CANDIDATES] if len(scores) > MAX_CANDIDATES else 0
    rows = np.flatnonzero((scores >= cutoff) & (scores > MIN_SIMILARITY))
    rows = rows[np.argsort(-scores[rows], kind="stable")[:MAX_CANDIDATES]]
    # The page itself comes first, so that its near-duplicates collapse into it.
    ranked_ids = np.append(page_id, neighbor_ids[rows])
    duplicate_rows = map_duplicates(find_duplicate_pairs(ranked_ids, features), np.arange(len(ranked_ids)))
    related_ids = np.delete(ranked_ids, [0, *duplicate_rows])[:MAX_RELATED_PAGES].tolist()
    excerpts = ExcerptCache(reader).load_excerpts(related_ids)
    return build_results(related_ids, excerpts, context)
