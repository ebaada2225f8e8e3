"""The `paper` refinement preset: filters by mean dwell time, then reassigns by URL label or k-NN vote."""

from collections.abc import Iterator

import numpy as np

from clustering.algorithms.refinement.calibration import calibrate_threshold
from clustering.algorithms.refinement.feedback_scores import count_visitors
from clustering.algorithms.refinement.move_reasons import (
    describe_similar_pages,
    describe_url_label,
    format_duration,
)
from clustering.algorithms.refinement.tree import apply_moves, is_ancestor_or_self, select_top_per_topic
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
from clustering.algorithms.vectors.lsa import compute_tfidf
from clustering.common.formatting import format_count

# A lower cosine with every exemplar is consistent with chance term overlap.
MIN_COSINE = 0.03
BATCH_SIZE = 2000


def refine_paper(
    corpus: Corpus, clustering: Clustering, feedback: Feedback, history: PageHistory, params: ClusteringParams
) -> Refinement:
    threshold = calibrate_threshold(feedback.seconds, feedback.get_weights(), params)
    assignment, roots = clustering.assignment, clustering.get_top_level_topics()
    is_current_row = is_ancestor_or_self(clustering, feedback.topic, assignment[feedback.page])
    visitor_counts, mean_seconds = _compute_mean_dwell_times(feedback, is_current_row, len(corpus))
    is_relevant = (visitor_counts >= 1) & (mean_seconds >= threshold)
    is_movable = ~history.is_locked & ~history.is_under_observation
    is_rejected = (visitor_counts >= 1) & ~is_relevant & is_movable & ~history.is_evaluated
    moves = []
    for page in np.flatnonzero(is_rejected).tolist():
        topic_name = clustering.topics[assignment[page]].name
        reason = _explain_filter(int(visitor_counts[page]), mean_seconds[page], topic_name, threshold)
        moves.append(PageMove(page, "filter", int(assignment[page]), IRRELEVANT, reason))

    # Pages that earlier runs left irrelevant are retried only if there is new feedback.
    has_new_feedback = not history.is_evaluated[feedback.page].all()
    unassigned = np.flatnonzero(is_rejected | ((assignment == IRRELEVANT) & is_movable & has_new_feedback))
    exemplar_scores = np.where(history.is_locked, np.inf, np.where(is_relevant, mean_seconds, -1))
    exemplars = select_top_per_topic(roots, exemplar_scores, corpus.url_ranks, params.exemplars)
    # Feedback under the top-level topic is no evidence against the subtopic.
    is_subtopic_row = is_current_row & (feedback.topic != roots[feedback.page])
    pages_with_subtopic_feedback = set(feedback.page[is_subtopic_row].tolist())
    for page, root, topic, reason in _iter_reassignments(corpus, clustering, unassigned, exemplars, params):
        should_keep_subtopic = root == roots[page] and page not in pages_with_subtopic_feedback
        target = int(assignment[page]) if should_keep_subtopic else topic
        moves.append(PageMove(page, "recluster", IRRELEVANT, target, reason))
    return Refinement(apply_moves(moves, clustering), tuple(moves), threshold)


def _compute_mean_dwell_times(
    feedback: Feedback, row_mask: BoolArray, page_count: int
) -> tuple[FloatArray, FloatArray]:
    """Return each page's weighted visitor count and seconds per visitor, over the rows in `row_mask`."""
    pages, weights = feedback.page[row_mask], feedback.get_weights()[row_mask]
    total_seconds = np.bincount(pages, feedback.seconds[row_mask] * weights, page_count)
    visitor_counts = count_visitors(pages, feedback.visitor[row_mask], weights, page_count)
    return visitor_counts, total_seconds / np.maximum(visitor_counts, 1)


def _explain_filter(visitor_count: int, mean_seconds: float, topic_name: str, threshold: float) -> str:
    return (
        f"{format_count(visitor_count, 'reader')}, average {format_duration(mean_seconds)} in {topic_name}, "
        f"under the threshold of {format_duration(threshold)}"
    )


def _iter_reassignments(
    corpus: Corpus, clustering: Clustering, pages: IntArray, exemplars: IntArray, params: ClusteringParams
) -> Iterator[tuple[int, int, int, str]]:
    """Yield (page, top-level topic, deepest topic, reason) for each of `pages` that matches a topic."""
    url_topics = np.full(len(pages), UNSORTED)
    if params.url_labels:
        urls = [corpus.urls[page] for page in pages]
        url_topics = match_url_labels(urls, clustering, corpus.language, should_match_whole_url=True)
    exemplar_roots = clustering.get_top_level_topics()[exemplars]
    page_cosines = _iter_exemplar_cosines(corpus, pages, exemplars)
    for page, root, cosines in zip(pages.tolist(), url_topics.tolist(), page_cosines, strict=True):
        ranking = np.argsort(-cosines, kind="stable")
        ranking = ranking[cosines[ranking] > 0]
        if root >= 0:
            reason = describe_url_label(clustering.topics[root].name)
        elif cosines.max(initial=0) >= MIN_COSINE:
            neighbors = ranking[: params.neighbours]
            votes = np.bincount(exemplar_roots[neighbors])
            # A tie goes to the topic with the highest total cosine.
            root = int(np.lexsort((np.bincount(exemplar_roots[neighbors], cosines[neighbors]), votes))[-1])
            reason = describe_similar_pages(votes[root], len(neighbors), clustering.topics[root].name)
        else:
            continue
        nearest = exemplars[ranking[exemplar_roots[ranking] == root]]
        yield page, root, int(clustering.assignment[nearest[0]]) if len(nearest) else root, reason


def _iter_exemplar_cosines(corpus: Corpus, pages: IntArray, exemplars: IntArray) -> Iterator[FloatArray]:
    """Yield, for each of `pages`, its TF-IDF cosines with `exemplars`."""
    tfidf = compute_tfidf(corpus.counts)
    exemplar_columns = tfidf[exemplars].T.tocsr()
    for start in range(0, len(pages), BATCH_SIZE):
        yield from (tfidf[pages[start : start + BATCH_SIZE]] @ exemplar_columns).toarray()
