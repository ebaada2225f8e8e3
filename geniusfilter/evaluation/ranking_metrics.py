"""Metrics of a ranked list of distinct results, against binary relevance judgments."""

import math
from collections.abc import Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

CUTOFF = 10


@dataclass(frozen=True)
class RankingScores:
    """Scores of the first `CUTOFF` results, from 0 to 1. The field names are keys of `evaluate --json`."""

    ndcg: float
    mrr: float
    recall: float


def find_relevant_ranks(ranked: Sequence[Hashable], relevant: Collection[Hashable]) -> list[int]:
    """Return the 1-based ranks, up to `CUTOFF`, at which `ranked` has a member of `relevant`."""
    return [rank for rank, item in enumerate(ranked[:CUTOFF], 1) if item in relevant]


def score_ranking(ranked: Sequence[Hashable], relevant: Collection[Hashable]) -> RankingScores:
    """Score one result list. `relevant` must not be empty."""
    ranks = find_relevant_ranks(ranked, relevant)
    ideal_ranks = range(1, min(len(relevant), CUTOFF) + 1)
    return RankingScores(
        ndcg=_compute_dcg(ranks) / _compute_dcg(ideal_ranks),
        mrr=1 / ranks[0] if ranks else 0.0,
        recall=len(ranks) / len(relevant),
    )


def average_scores(scores: Sequence[RankingScores]) -> RankingScores:
    """Return the mean of each metric. `scores` must not be empty."""
    return RankingScores(
        ndcg=fmean(score.ndcg for score in scores),
        mrr=fmean(score.mrr for score in scores),
        recall=fmean(score.recall for score in scores),
    )


def _compute_dcg(relevant_ranks: Iterable[int]) -> float:
    return sum(1 / math.log2(rank + 1) for rank in relevant_ranks)
