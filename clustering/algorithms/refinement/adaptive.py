"""The `adaptive` refinement preset: moves pages on the combined evidence of feedback, text and URL."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from clustering.algorithms.refinement import reliability, subtopics
from clustering.algorithms.refinement.feedback_scores import (
    FeedbackScores,
    count_rejections,
    count_visitors,
    score_feedback,
)
from clustering.algorithms.refinement.move_reasons import MoveExplainer
from clustering.algorithms.refinement.posterior import TopicPosterior, encode_one_hot
from clustering.algorithms.refinement.proposals import propose_topics
from clustering.algorithms.refinement.search_evidence import compute_search_evidence
from clustering.algorithms.refinement.tree import apply_moves, get_root_topics, select_top_per_topic
from clustering.algorithms.refinement.url_labels import match_url_labels
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.types import (
    IRRELEVANT,
    UNSORTED,
    BoolArray,
    Clustering,
    ClusteringParams,
    Feedback,
    FloatArray,
    IntArray,
    PageHistory,
    PageMove,
    Refinement,
)
from clustering.algorithms.vectors.kmeans import Vectors
from clustering.algorithms.vectors.lsa import get_vector_space
from clustering.algorithms.vectors.nearest_neighbors import find_neighbors

# The prior probability that a page belongs to no topic.
PRIOR_IRRELEVANT = 0.01
# Hysteresis: the posterior odds of the target against the current topic that a move requires.
MIN_MOVE_ODDS = 2.0
# The same for a move from the topic that clustering chose to another topic.
MIN_FIRST_MOVE_ODDS = 5.0
# Evidence is the log-likelihood ratio that a page belongs to a topic, given the feedback under that topic.
MAX_IRRELEVANT_EVIDENCE = -3.0
MIN_ACCEPTED_EVIDENCE = 1.0
EXEMPLAR_EVIDENCE = 3.0
MIN_REJECTIONS_FOR_IRRELEVANT = 3
# Typed searches alone move a page only with this much more evidence for the target, and this many visitors.
MIN_SEARCH_EVIDENCE_GAIN = 1.0
MIN_SEARCH_VISITORS = 3


def refine_adaptive(
    corpus: Corpus, clustering: Clustering, feedback: Feedback, history: PageHistory, params: ClusteringParams
) -> Refinement:
    scores = score_feedback(feedback, corpus.lengths, params)
    moves = []
    search_scores = score_feedback(feedback.searches, corpus.lengths, params) if feedback.searches else None
    if (scores.value < 0).any() or search_scores:
        planner = _MovePlanner(corpus, clustering, scores, history, params)
        # The matrix products are many and small, so BLAS threads would mostly wait for each other.
        with threadpool_limits(1):
            moves = planner.compute_moves(search_scores)
    assignment = apply_moves(moves, clustering)
    proposals = propose_topics(corpus, Clustering(clustering.topics, assignment), history.is_locked)
    return Refinement(assignment, tuple(moves), scores.threshold, proposals)


class _SearchEvidence(NamedTuple):
    evidence: Vectors
    # The total weight of the visitors who opened each page after a typed query.
    visitor_counts: FloatArray

    def find_supported_moves(self, source_columns: IntArray, target_columns: IntArray) -> BoolArray:
        """Return True for each page that the searches place in its target. -1 stands for a pseudo-topic."""
        pages = np.arange(len(self.evidence))
        gains = self.evidence[pages, target_columns] - self.evidence[pages, source_columns]
        is_between_topics = (source_columns >= 0) & (target_columns >= 0)
        return (
            is_between_topics
            & (gains > MIN_SEARCH_EVIDENCE_GAIN)
            & (self.visitor_counts >= MIN_SEARCH_VISITORS)
        )


class _MovePlanner:
    """Computes the moves of one run.

    Matrices have a row per page and a column per top-level topic. An extra last column stands for IRRELEVANT.
    """

    def __init__(
        self,
        corpus: Corpus,
        clustering: Clustering,
        scores: FeedbackScores,
        history: PageHistory,
        params: ClusteringParams,
    ):
        self.corpus, self.clustering, self.scores, self.params = corpus, clustering, scores, params
        self.is_locked, self.is_immovable = (
            history.is_locked,
            history.is_locked | history.is_under_observation,
        )
        self.origin = np.where(history.is_locked, clustering.assignment, history.origin)
        self.roots = np.flatnonzero([node.parent is None for node in clustering.topics])
        self.neighbors = _get_neighbors(corpus, params.neighbours)
        self.url_topics = np.full(len(corpus), UNSORTED)
        if params.url_labels:
            self.url_topics = match_url_labels(corpus.urls, clustering, corpus.language)

    def compute_moves(self, search_scores: FeedbackScores | None) -> list[PageMove]:
        posterior = TopicPosterior(
            self.corpus,
            self._encode_topics(self.origin),
            self._encode_topics(self.url_topics),
            self.neighbors,
            should_use_sections=self.params.url_labels,
        )
        prior = posterior.compute_prior()
        model = reliability.fit_reliability(self.scores, self._to_columns(self.scores.topic), prior)
        rejected_subtopics, is_subtopic_only = subtopics.find_rejected_subtopics(
            self.clustering, self.scores, model, self.origin[self.neighbors]
        )
        top_level_scores = replace(self.scores, weight=self.scores.weight * ~is_subtopic_only)
        evidence = self._compute_evidence(top_level_scores, model)
        # Without a negative score, the reliability cannot be fitted.
        evidence *= (self.scores.value < 0).any()
        searches = self._compute_search_evidence(search_scores, prior * np.exp(evidence))
        if not evidence.any() and not searches.evidence.any() and not rejected_subtopics:
            return []
        self._add_anchor_evidence(evidence)
        predictions = posterior.predict_topics(evidence, searches.evidence)
        targets = self._choose_top_level_topics(evidence, searches, *predictions)
        is_search_move = searches.find_supported_moves(
            self._to_columns(self.clustering.assignment), self._to_columns(targets)
        )
        return self._build_moves(targets, rejected_subtopics, searches.visitor_counts * is_search_move)

    def _compute_search_evidence(self, scores: FeedbackScores | None, prior: Vectors) -> _SearchEvidence:
        if scores is None:
            return _SearchEvidence(np.zeros_like(prior), np.zeros(len(prior)))
        evidence = compute_search_evidence(scores, prior, self._to_columns(self.origin))
        evidence[self.is_locked] = 0
        return _SearchEvidence(
            evidence, count_visitors(scores.page, scores.visitor, scores.visitor_weight, len(prior))
        )

    def _to_columns(self, topics: IntArray) -> IntArray:
        """Return the column of the top-level ancestor of each of `topics`, or -1 for a pseudo-topic."""
        columns = np.searchsorted(self.roots, get_root_topics(self.clustering, topics))
        return np.where(topics >= 0, columns, -1)

    def _encode_topics(self, topics: IntArray) -> BoolArray:
        return encode_one_hot(self._to_columns(topics), len(self.roots))

    def _compute_evidence(self, scores: FeedbackScores, model: reliability.FeedbackReliability) -> Vectors:
        page_count, topic_count = len(self.corpus), len(self.roots)
        keys = scores.page * topic_count + self._to_columns(scores.topic)
        evidence = model.compute_evidence(*scores.sum_by_group(keys, page_count * topic_count))
        return evidence.reshape(page_count, topic_count).astype(np.float32)

    def _add_anchor_evidence(self, evidence: Vectors) -> None:
        """Boost locked pages and each topic's exemplars in place, which prevents topic drift."""
        best_columns = evidence.argmax(axis=1)
        margins = evidence.max(axis=1) - subtopics.MIN_RELEVANT_EVIDENCE
        exemplars = select_top_per_topic(best_columns, margins, self.corpus.url_ranks, self.params.exemplars)
        evidence[exemplars, best_columns[exemplars]] += EXEMPLAR_EVIDENCE
        evidence[self.is_locked] = self._encode_topics(self.origin)[self.is_locked] * reliability.MAX_EVIDENCE

    def _choose_top_level_topics(
        self,
        topic_evidence: Vectors,
        searches: _SearchEvidence,
        probabilities: Vectors,
        is_candidate: BoolArray,
    ) -> IntArray:
        """Return each page's top-level topic after the run."""
        current = self.clustering.get_top_level_topics()
        page_count = len(current)
        pages, current_columns = np.arange(page_count), self._to_columns(current)
        evidence = np.column_stack(
            [topic_evidence + searches.evidence, np.zeros(page_count, dtype=np.float32)]
        )
        prior = probabilities * (is_candidate | self._encode_topics(current))
        posterior = np.column_stack([prior, np.full(page_count, PRIOR_IRRELEVANT)]) * np.exp(evidence)
        best_columns = posterior.argmax(axis=1)
        targets = np.append(self.roots, IRRELEVANT)[best_columns]

        is_at_origin = (current_columns == self._to_columns(self.origin)) & (current_columns >= 0)
        min_odds = np.where(is_at_origin & (targets != IRRELEVANT), MIN_FIRST_MOVE_ODDS, MIN_MOVE_ODDS)
        is_more_likely = posterior[pages, best_columns] > min_odds * posterior[pages, current_columns]

        rejections, is_corroborated = count_rejections(self.scores, get_vector_space(self.corpus).neighbors)
        is_corroborated &= topic_evidence.any(axis=1)
        is_corroborated |= searches.find_supported_moves(current_columns, self._to_columns(targets))
        current_evidence, target_evidence = evidence[pages, current_columns], evidence[pages, best_columns]
        is_allowed = np.where(
            targets == IRRELEVANT,
            (current_evidence < MAX_IRRELEVANT_EVIDENCE) & (rejections >= MIN_REJECTIONS_FOR_IRRELEVANT),
            (current_evidence < np.maximum(MIN_ACCEPTED_EVIDENCE, target_evidence))
            # A page returns to a topic where it was rejected only from a topic with worse evidence.
            & ((target_evidence >= np.minimum(current_evidence, 0)) | (current == IRRELEVANT)),
        )
        is_movable = (current != UNSORTED) & ~self.is_immovable
        return np.where(is_more_likely & is_allowed & is_corroborated & is_movable, targets, current)

    def _build_moves(
        self, targets: IntArray, rejected_subtopics: dict[int, set[int]], search_visitor_counts: FloatArray
    ) -> list[PageMove]:
        """Choose a subtopic under `targets` for each page that moves, and explain its moves."""
        before, after = self.clustering.assignment, self.clustering.assignment.copy()
        is_moving = targets != self.clustering.get_top_level_topics()
        for page, topics in rejected_subtopics.items():
            is_movable = before[page] >= 0 and not self.is_immovable[page]
            if is_movable and not topics.isdisjoint(self.clustering.get_lineage(before[page])):
                is_moving[page] = True
        stable_topics = np.where(is_moving, UNSORTED, before)
        pages = np.flatnonzero(is_moving).tolist()
        for page in pages:
            neighbor_topics = stable_topics[self.neighbors[page]]
            after[page] = subtopics.choose_subtopic(
                self.clustering, int(targets[page]), neighbor_topics, rejected_subtopics.get(page, set())
            )
        explainer = MoveExplainer(
            self.clustering, after, self.scores, self.neighbors, self.url_topics, search_visitor_counts
        )
        return [move for page in pages for move in explainer.iter_moves(page)]


def _get_neighbors(corpus: Corpus, k: int) -> IntArray:
    space = get_vector_space(corpus)
    is_cached = k <= space.neighbors.shape[1]
    return space.neighbors[:, :k] if is_cached else find_neighbors(space.vectors, k)[0]
