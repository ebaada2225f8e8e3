"""Break each result's score into its components, for the admin panel."""

from dataclasses import dataclass

import numpy as np

from geniusfilter.search.feedback_sources import FeedbackSources
from geniusfilter.search.query.parser import normalize_query
from geniusfilter.search.ranking.rescorer import RESCORE_WINDOW
from geniusfilter.search.ranking.scores import Ranking, ScoreComponent
from geniusfilter.search.responses import SearchResponse, SearchResult
from geniusfilter.search.service import SearchOutcome, SearchRequest, execute_search, load_search_inputs

_DESCRIPTIONS = {
    ScoreComponent.BM25: (
        "How often its title, text and best passage have the query's words, rare words counting more."
    ),
    ScoreComponent.SIMILARITY: "How near it and its best passage are to the query in meaning.",
    ScoreComponent.SECTION_MATCH: "One of its sections defines the query, or has it as its heading.",
    ScoreComponent.PSEUDO_RELEVANCE: "How near its subject is to that of the best and best-read results.",
    ScoreComponent.EXACT_MATCH: (
        "It is one of few pages with the query word for word, or with all of its words."
    ),
    ScoreComponent.NAME_MATCH: "The query is its title, the start of its title or the name of its file.",
    ScoreComponent.LINK_PENALTY: "Much of its text is links.",
    ScoreComponent.TOPIC_SIMILARITY: "How near its subject is to that of the whole topic.",
    ScoreComponent.TOPIC_FEEDBACK: "Readers who opened it from this topic stay {how} than on the usual page.",
    ScoreComponent.PAGE_FEEDBACK: "However they reach it, readers stay {how} than on the usual page.",
    ScoreComponent.LOG_FEEDBACK: "In the imported logs, visitors stay {how} than on the usual page.",
}
_MIN_SHOWN_AMOUNT = 0.0005


@dataclass(frozen=True)
class ScoreFactor:
    name: str
    # The contribution to the score. It may be negative.
    amount: float
    sentence: str


@dataclass(frozen=True)
class ExplainedResult:
    result: SearchResult
    # The sum of `factors`.
    score: float
    factors: list[ScoreFactor]
    # The position without feedback, or None if that is beyond `RESCORE_WINDOW`.
    text_position: int | None
    # Any reason for the position other than the score.
    note: str


def explain_search(
    query: str, topic: str | None = None, limit: int = 10
) -> tuple[SearchResponse, list[ExplainedResult]]:
    """Return the response for a visitor without a cookie, and an explanation of each result.

    Raises the same errors as `search_pages`.
    """
    request = SearchRequest(normalize_query(query), topic, limit=limit)
    context, statistics = load_search_inputs()
    outcome = execute_search(request, context, statistics)
    sources = FeedbackSources(outcome.response, statistics, context.reader)
    text_ranking = execute_search(request._replace(limit=RESCORE_WINDOW), context, None).ranking
    text_ids = text_ranking.page_ids[:RESCORE_WINDOW].tolist()
    text_positions = {page_id: position for position, page_id in enumerate(text_ids, 1)}
    explanations = []
    for result in outcome.response.results:
        factors = _list_factors(result.page_id, outcome.ranking, sources)
        score = sum(factor.amount for factor in factors)
        note = _describe_position(result, outcome) or sources.describe_unconfirmed_visits(result.page_id)
        explanations.append(ExplainedResult(result, score, factors, text_positions.get(result.page_id), note))
    return outcome.response, explanations


def _list_factors(page_id: int, ranking: Ranking, sources: FeedbackSources) -> list[ScoreFactor]:
    # These quote visitors' queries, so they must not be used as format strings.
    sentences = {
        ScoreComponent.QUERY_FEEDBACK: sources.describe_own_visits(page_id),
        ScoreComponent.SIMILAR_QUERY_FEEDBACK: sources.describe_similar_queries(page_id),
    }
    return [
        ScoreFactor(
            component.value,
            amount,
            sentences[component]
            if component in sentences
            else _DESCRIPTIONS[component].format(how="longer" if amount > 0 else "less long"),
        )
        for page_ids, scores in ranking.scored_groups
        for row in np.flatnonzero(page_ids == page_id)
        for component in ScoreComponent
        if component in scores and abs(amount := float(scores[component][row])) > _MIN_SHOWN_AMOUNT
    ]


def _describe_position(result: SearchResult, outcome: SearchOutcome) -> str:
    if result.pinned:
        return "Pinned to this query."
    if result.page_id in outcome.ranking.title_match_ids:
        return "The query names a topic, and is this page's title."
    if outcome.named_topic:
        is_member = result.topic and outcome.named_topic.id in result.topic.lineage
        return "In the topic that the query names." if is_member else "A text match from outside the topic."
    if not any(result.page_id in page_ids for page_ids, _ in outcome.ranking.scored_groups):
        return f"Beyond the {RESCORE_WINDOW} best text matches, results are ordered by their text alone."
    return ""
