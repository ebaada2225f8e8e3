"""Score what the ranking learns from a search log: train on one half of the users, and test on the other.

The site's pages are searched, but its own visits are neither used nor changed.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean

from clustering.common.errors import UserError
from geniusfilter.evaluation.log_replay import replay_searches
from geniusfilter.evaluation.query_evaluation import find_live_pages
from geniusfilter.evaluation.ranking_metrics import CUTOFF, score_ranking
from geniusfilter.evaluation.search_log import LoggedSearch
from geniusfilter.evaluation.tables import Table
from geniusfilter.search.context import SearchContext, open_search_context
from geniusfilter.search.index import manager
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from geniusfilter.search.service import SearchRequest, execute_search
from geniusfilter.utils.progress import Progress, discard_progress

# In the "click counts" control, every click has this dwell time.
FIXED_DWELL_SECONDS = 30


@dataclass(frozen=True)
class LogScores:
    """The mean nDCG@10 of some searches under each kind of feedback. All are None without a search."""

    search_count: int
    no_visits: float | None
    click_counts: float | None
    dwell_time: float | None


@dataclass(frozen=True)
class SplitResult:
    # The half whose clicks were replayed: "odd" or "even". The other half's searches were scored.
    training_users: str
    # A query is repeated if a training user typed the same string.
    repeated: LogScores
    new: LogScores


@dataclass(frozen=True)
class LogEvaluation:
    """The field names, also the nested ones, are the keys of `evaluate --search-log --json`."""

    search_count: int
    user_count: int
    splits: list[SplitResult]
    # The mean of `dwell_time - click_counts` over the repeated and new queries of both splits.
    dwell_time_gain: float
    # Clicked URLs without a live page. A useful one counts as a relevant page that was not found.
    missing_urls: list[str]


def evaluate_search_log(searches: list[LoggedSearch], progress: Progress = discard_progress) -> LogEvaluation:
    odd_users = _select_odd_users(searches)
    odd = [search for search in searches if search.user in odd_users]
    even = [search for search in searches if search.user not in odd_users]
    if not odd or not even:
        raise UserError("The log needs searches by at least two users, so that it can be split in halves.")
    if not any(search.useful_urls for search in searches):
        raise UserError("No click in the log has “useful”: true, so no search can be scored.")
    urls = list(dict.fromkeys(click.url for search in searches for click in search.clicks))
    if not (page_ids := find_live_pages(urls)):
        raise UserError("No clicked URL is in the collection. Add the pages with `geniusfilter add SOURCE`.")
    manager.update_index(progress)
    context = open_search_context()
    splits = [
        _evaluate_split(name, training, test, page_ids, context, progress)
        for name, training, test in (("odd", odd, even), ("even", even, odd))
    ]
    gains = [
        scores.dwell_time - scores.click_counts
        for _, _, scores in _iter_scores(splits)
        if scores.dwell_time is not None and scores.click_counts is not None
    ]
    missing_urls = [url for url in urls if url not in page_ids]
    return LogEvaluation(
        len(searches), len({search.user for search in searches}), splits, fmean(gains), missing_urls
    )


def format_log_evaluation(evaluation: LogEvaluation) -> str:
    header = ["Trained on", "Queries", "Searches", "No visits", "Click counts", "Dwell time"]
    rows = [
        [f"{users} users", kind, f"{scores.search_count:,}"]
        + [
            "none" if ndcg is None else f"{ndcg:.3f}"
            for ndcg in (scores.no_visits, scores.click_counts, scores.dwell_time)
        ]
        for users, kind, scores in _iter_scores(evaluation.splits)
    ]
    blocks = [
        str(Table(f"nDCG@{CUTOFF} of the other users' searches", header, rows)),
        f"Dwell time against click counts, mean of the rows: {evaluation.dwell_time_gain:+.3f}.",
    ]
    if urls := evaluation.missing_urls:
        blocks.append(f"Clicked URLs that are not in the collection: {len(urls):,}. --json lists them.")
    return "\n\n".join(blocks)


def _iter_scores(splits: list[SplitResult]) -> Iterator[tuple[str, str, LogScores]]:
    for split in splits:
        yield split.training_users, "repeated", split.repeated
        yield split.training_users, "new", split.new


def _select_odd_users(searches: list[LoggedSearch]) -> set[str]:
    """Return the users with an odd number or, if the numbers do not split them, every other user."""
    users = list(dict.fromkeys(search.user for search in searches))
    odd_users = {user for user in users if user[-1] in "13579"}
    is_split = all(user.isdecimal() for user in users) and 0 < len(odd_users) < len(users)
    return odd_users if is_split else set(users[::2])


def _evaluate_split(
    name: str,
    training: list[LoggedSearch],
    test: list[LoggedSearch],
    page_ids: dict[str, int],
    context: SearchContext,
    progress: Progress,
) -> SplitResult:
    # In the order of the fields of `LogScores`.
    controls: list[DwellStatistics | None] = [
        None,
        replay_searches(training, page_ids, context.reader, FIXED_DWELL_SECONDS),
        replay_searches(training, page_ids, context.reader),
    ]
    training_queries = {search.typed_query for search in training}
    judged_searches = [search for search in test if search.useful_urls]
    repeated: list[list[float]] = []
    new: list[list[float]] = []
    for done_count, search in enumerate(judged_searches, 1):
        request = SearchRequest(search.query, limit=CUTOFF)
        relevant = {page_ids.get(url, url) for url in search.useful_urls}
        responses = [execute_search(request, context, statistics).response for statistics in controls]
        rankings = [[result.page_id for result in response.results] for response in responses]
        rows = repeated if search.typed_query in training_queries else new
        rows.append([score_ranking(ranking, relevant).ndcg for ranking in rankings])
        progress(f"Searching, trained on {name} users", done_count, len(judged_searches))
    return SplitResult(name, _average_rows(repeated), _average_rows(new))


def _average_rows(rows: list[list[float]]) -> LogScores:
    return (
        LogScores(len(rows), *map(fmean, zip(*rows, strict=True))) if rows else LogScores(0, None, None, None)
    )
