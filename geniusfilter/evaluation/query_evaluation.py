"""Score the installed site's search on judged queries. No search or visit is recorded."""

from dataclasses import dataclass
from statistics import fmean

from clustering.common.batches import iter_batches
from clustering.common.errors import UserError
from clustering.common.formatting import replace_control_characters
from clustering.models import Page
from geniusfilter.evaluation.answer_overlap import overlaps_evidence
from geniusfilter.evaluation.judged_queries import JudgedQuery
from geniusfilter.evaluation.ranking_metrics import (
    CUTOFF,
    average_scores,
    find_relevant_ranks,
    score_ranking,
)
from geniusfilter.evaluation.tables import Table
from geniusfilter.ingest.page_lookup import find_pages
from geniusfilter.search.index import manager
from geniusfilter.search.ranking import statistics_cache
from geniusfilter.search.responses import SearchResponse
from geniusfilter.search.service import search_pages
from geniusfilter.utils.progress import Progress, discard_progress

MAX_LISTED_ROWS = 10
MAX_CELL_LENGTH = 70
_ID_BATCH_SIZE = 900


@dataclass(frozen=True)
class QueryResult:
    text: str
    ndcg: float
    # The rank of the first relevant result; None if it is beyond `CUTOFF`.
    rank: int | None
    top_url: str | None
    answer: str | None
    # Whether the answer is from a relevant page and overlaps the evidence. None if either is missing.
    is_answer_correct: bool | None


@dataclass(frozen=True)
class QueryEvaluation:
    """The field names, also those of `QueryResult`, are the keys of `evaluate --queries --json`."""

    query_count: int
    # The queries that list no relevant URL. They are not scored.
    skipped_count: int
    ndcg: float
    mrr: float
    recall: float
    # The ratio of the queries that got an answer.
    answer_rate: float
    # The ratio of correct answers among those to queries with evidence. None if there is no such answer.
    answer_precision: float | None
    # Relevant URLs without a live page. Each counts as a relevant page that was not found.
    missing_urls: list[str]
    # Every scored query, in ascending order of nDCG.
    queries: list[QueryResult]


def evaluate_queries(queries: list[JudgedQuery], progress: Progress = discard_progress) -> QueryEvaluation:
    judged_queries = [query for query in queries if query.relevant_urls]
    if not judged_queries:
        raise UserError("No query in the file has a URL in “relevant”.")
    if not Page.objects.filter_live().exists():
        raise UserError("The collection has no pages. Run `geniusfilter add SOURCE` first.")
    manager.update_index(progress)
    statistics_cache.refresh_dwell_statistics()
    urls = list(dict.fromkeys(url for query in judged_queries for url in query.relevant_urls))
    page_ids = find_live_pages(urls)
    scores, results = [], []
    for done_count, query in enumerate(judged_queries, 1):
        response = _run_query(query)
        ranked = [result.page_id for result in response.results]
        relevant: set[int | str] = {page_ids.get(url, url) for url in query.relevant_urls}
        scores.append(score_ranking(ranked, relevant))
        results.append(_build_query_result(query, response, relevant, scores[-1].ndcg))
        progress("Searching", done_count, len(judged_queries))
    mean = average_scores(scores)
    verdicts = [result.is_answer_correct for result in results if result.is_answer_correct is not None]
    return QueryEvaluation(
        query_count=len(judged_queries),
        skipped_count=len(queries) - len(judged_queries),
        ndcg=mean.ndcg,
        mrr=mean.mrr,
        recall=mean.recall,
        answer_rate=fmean(result.answer is not None for result in results),
        answer_precision=fmean(verdicts) if verdicts else None,
        missing_urls=[url for url in urls if url not in page_ids],
        queries=sorted(results, key=lambda result: result.ndcg),
    )


def format_evaluation(evaluation: QueryEvaluation) -> str:
    means = [f"{mean:.3f}" for mean in (evaluation.ndcg, evaluation.mrr, evaluation.recall)]
    header = ["Queries", *(f"{name}@{CUTOFF}" for name in ("nDCG", "MRR", "Recall"))]
    blocks: list[object] = [Table("Ranking quality", header, [[f"{evaluation.query_count:,}", *means]])]
    blocks.append(f"Queries with an answer: {evaluation.answer_rate:.1%}.")
    if evaluation.answer_precision is not None:
        blocks.append(
            f"Answers from a relevant page that overlap the evidence: {evaluation.answer_precision:.1%}."
        )
    if evaluation.skipped_count:
        blocks.append(f"Queries without a relevant URL, not scored: {evaluation.skipped_count:,}.")
    worst_rows = [
        [f"{result.ndcg:.3f}", str(result.rank or "none"), *map(_format_cell, (result.text, result.top_url))]
        for result in evaluation.queries[:MAX_LISTED_ROWS]
        if result.ndcg < 1
    ]
    if worst_rows:
        blocks.append(Table("Worst queries", ["nDCG", "First relevant", "Query", "Top result"], worst_rows))
    if urls := evaluation.missing_urls:
        lines = [f"Relevant URLs that are not in the collection, scored as not found: {len(urls):,}"]
        lines += map(replace_control_characters, urls[:MAX_LISTED_ROWS])
        lines.append("`geniusfilter explain URL` gives the cause, and --json lists all of them.")
        blocks.append("\n".join(lines))
    return "\n\n".join(map(str, blocks))


def find_live_pages(urls: list[str]) -> dict[str, int]:
    page_ids = find_pages(urls)
    live_ids: set[int] = set()
    for batch in iter_batches(page_ids.values(), _ID_BATCH_SIZE):
        live_ids.update(Page.objects.filter_live().filter(id__in=batch).values_list("id", flat=True))
    return {url: page_id for url, page_id in page_ids.items() if page_id in live_ids}


def _run_query(query: JudgedQuery) -> SearchResponse:
    try:
        return search_pages(query.text, limit=CUTOFF)
    except UserError as error:
        raise UserError(f"Line {query.line}: {error}") from error


def _build_query_result(
    query: JudgedQuery, response: SearchResponse, relevant: set[int | str], ndcg: float
) -> QueryResult:
    ranks = find_relevant_ranks([result.page_id for result in response.results], relevant)
    answer, is_correct = response.answer, None
    if answer and query.evidence:
        is_correct = answer.result.page_id in relevant and overlaps_evidence(answer.text, query.evidence)
    return QueryResult(
        text=query.text,
        ndcg=ndcg,
        rank=ranks[0] if ranks else None,
        top_url=response.results[0].url if response.results else None,
        answer=answer.text if answer else None,
        is_answer_correct=is_correct,
    )


def _format_cell(text: str | None) -> str:
    text = replace_control_characters(text or "(no results)")
    return text if len(text) <= MAX_CELL_LENGTH else f"{text[: MAX_CELL_LENGTH - 1]}…"
