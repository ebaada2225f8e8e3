"""Changes to the order of a ranking that ignore scores: topic listings, pins, dates and a saved order."""

from itertools import compress

import numpy as np

from clustering.algorithms.types import IntArray
from geniusfilter.search.context import SearchContext
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.ranking.scores import Ranking, exclude_pages
from geniusfilter.search.ranking.text_scorer import TITLE_BONUS, compute_name_bonuses

# A title that more pages than this share does not identify a page.
MAX_PROMOTED_TITLES = 3
# Only this many text matches can be promoted, so that the order does not depend on `limit`.
PROMOTION_WINDOW = 10


def merge_listing(
    listing: Ranking, text_ranking: Ranking, scope: PageSet, query_text: str, context: SearchContext
) -> Ranking:
    """Order pages whose title is `query_text` first, then `listing` within `scope`, then `text_ranking`."""
    member_ids = listing.page_ids[scope.contains_pages(listing.page_ids)]
    candidate_ids = np.append(member_ids, text_ranking.page_ids[:PROMOTION_WINDOW])
    has_title = compute_name_bonuses(candidate_ids, query_text, context.reader) >= TITLE_BONUS
    title_match_ids = candidate_ids[has_title][:MAX_PROMOTED_TITLES].tolist()
    return Ranking(
        page_ids=_move_to_front(title_match_ids, np.append(member_ids, text_ranking.page_ids)),
        total=len(member_ids) + text_ranking.total,
        scored_groups=listing.scored_groups + text_ranking.scored_groups,
        duplicates=text_ranking.duplicates,
        title_match_ids=title_match_ids,
    )


def apply_pins(ranking: Ranking, pinned_ids: list[int], scope: PageSet, result_set: PageSet) -> None:
    """Move the `pinned_ids` within `scope` to the front of `ranking`, in place."""
    ranking.pinned_ids = list(compress(pinned_ids, scope.contains_pages(pinned_ids)))
    # A pinned page adds to the total if it was collapsed or does not match.
    for page_id in ranking.duplicates.keys() & ranking.pinned_ids:
        del ranking.duplicates[page_id]
        ranking.total += 1
    ranking.total += int(np.count_nonzero(~result_set.contains_pages(ranking.pinned_ids)))
    ranking.page_ids = _move_to_front(ranking.pinned_ids, ranking.page_ids)


def restore_order(ranking: Ranking, saved_ids: IntArray | None) -> None:
    """Move the `saved_ids` that are still results to the front of `ranking`, after its pins, in place."""
    if saved_ids is None:
        return
    kept_ids = saved_ids[np.isin(saved_ids, ranking.page_ids)].tolist()
    ranking.page_ids = _move_to_front(list(dict.fromkeys(ranking.pinned_ids + kept_ids)), ranking.page_ids)


def sort_by_date(ranking: Ranking, results: PageSet, date_numbers: IntArray) -> None:
    """Order all `results` from the newest to the undated, in place. Equal dates keep their ranking."""
    unranked = results - results.make_same_size(ranking.page_ids)
    page_ids = np.append(ranking.page_ids, unranked.to_ids())
    ranking.page_ids = page_ids[(-date_numbers[page_ids]).argsort(kind="stable")]


def _move_to_front(front_ids: list[int], page_ids: IntArray) -> IntArray:
    front = np.array(front_ids, dtype=np.int64)
    return np.append(front, exclude_pages(page_ids, front))
