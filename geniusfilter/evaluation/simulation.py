"""Simulates rounds of traffic on a clustered corpus, calling `refine_clustering` after each."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from clustering.algorithms.refinement.presets import refine_clustering
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.types import (
    IRRELEVANT,
    Clustering,
    ClusteringParams,
    FloatArray,
    IntArray,
    PageHistory,
)
from clustering.algorithms.vectors.lsa import get_vector_space
from geniusfilter.evaluation.simulated_searches import build_result_lists, sample_search_clicks
from geniusfilter.evaluation.simulated_visitors import (
    MeasuredDwellTimes,
    VisitorModel,
    build_feedback,
    sample_clicks,
    sample_dwell_times,
)

# The paper's experiment had 3,642 visits to 758 pages.
VISITS_PER_PAGE = 4.8
ROUNDS_BY_PRESET = {"adaptive": 7, "paper": 1}


@dataclass(frozen=True)
class Traffic:
    visitor_model: VisitorModel = "real"
    # A multiplier of VISITS_PER_PAGE.
    volume: float = 1.0
    has_position_bias: bool = False
    # The ratio of visits that follow a typed search. They carry no topic.
    typed_ratio: float = 0.0


@dataclass(frozen=True)
class GroundTruth:
    """Data that the simulator and the metrics use, and that the algorithms must not receive."""

    # Per page: its class. Per class: the topic that its visitors browse.
    classes: IntArray
    matching: IntArray
    dwell_times: MeasuredDwellTimes | None = None


@dataclass(frozen=True)
class SimulationResult:
    """Each page's top-level topic at several points of a simulation."""

    # The initial topics, with IRRELEVANT for the pages that any round filtered.
    filtered: IntArray
    # The topics after each round.
    rounds: tuple[IntArray, ...]


def simulate_refinement(
    corpus: Corpus,
    clustering: Clustering,
    params: ClusteringParams,
    truth: GroundTruth,
    traffic: Traffic,
    seed: int,
) -> SimulationResult:
    rng, pages = np.random.default_rng(seed), np.arange(len(corpus))
    ranking = rng.permutation(pages) if traffic.has_position_bias else None
    origin, filtered = clustering.assignment, clustering.get_top_level_topics()
    round_count = ROUNDS_BY_PRESET[params.preset]
    visitors_per_round = round(len(corpus) * VISITS_PER_PAGE * traffic.volume / round_count)
    typed_count = round(visitors_per_round * traffic.typed_ratio)
    visits, search_visits, rounds = [], [], []
    for _ in range(round_count):
        topics = clustering.get_top_level_topics()
        target_classes = rng.choice(truth.classes, visitors_per_round - typed_count)
        visitors, clicked_pages = sample_clicks(truth.matching[target_classes], topics, rng, ranking)
        is_relevant = truth.classes[clicked_pages] == target_classes[visitors]
        seconds = sample_dwell_times(traffic.visitor_model, is_relevant, rng, truth.dwell_times)
        visits.append((clicked_pages, topics[clicked_pages], seconds))
        feedback = build_feedback(*map(np.concatenate, zip(*visits, strict=True)))
        if typed_count:
            search_visits.append(_simulate_searches(corpus, truth, traffic, typed_count, rng))
            feedback = replace(
                feedback, searches=build_feedback(*map(np.concatenate, zip(*search_visits, strict=True)))
            )
        history = PageHistory(is_locked=pages < 0, is_evaluated=~np.isin(pages, clicked_pages), origin=origin)
        result = refine_clustering(corpus, clustering, feedback, history, params)
        clustering = Clustering(clustering.topics, result.assignment)
        filtered[[move.page for move in result.moves if move.phase == "filter"]] = IRRELEVANT
        rounds.append(clustering.get_top_level_topics())
    return SimulationResult(filtered, tuple(rounds))


def _simulate_searches(
    corpus: Corpus, truth: GroundTruth, traffic: Traffic, visit_count: int, rng: np.random.Generator
) -> tuple[IntArray, IntArray, FloatArray]:
    """Return the page, the query and the dwell time of each visit."""
    queries, pages = sample_search_clicks(build_result_lists(corpus), truth.classes, visit_count, rng)
    is_relevant = truth.classes[pages] == truth.classes[queries]
    return pages, queries, sample_dwell_times(traffic.visitor_model, is_relevant, rng, truth.dwell_times)


def simulate_text_only(corpus: Corpus, clustering: Clustering, params: ClusteringParams) -> SimulationResult:
    """Run the control without feedback: reassign every page by a vote of its nearest neighbors."""
    initial = clustering.get_top_level_topics()
    final = initial.copy()
    neighbors = get_vector_space(corpus).neighbors[:, : params.neighbours]
    for page, neighbor_topics in enumerate(initial[neighbors].tolist()):
        if votes := Counter(topic for topic in neighbor_topics if topic >= 0):
            final[page] = votes.most_common(1)[0][0]
    return SimulationResult(np.where(final == initial, initial, IRRELEVANT), (final,))
