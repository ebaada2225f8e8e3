"""Loads pages and feedback from the database in the algorithms' input types."""

import zlib
from collections.abc import Iterator

import numpy as np

from clustering import snapshot_cache
from clustering.algorithms.refinement.tree import get_root_topics, is_ancestor_or_self
from clustering.algorithms.types import BoolArray, ClusteringParams, Document, Feedback, IntArray
from clustering.assignments import Assignments
from clustering.common.batches import iter_batches
from clustering.models import Page
from geniusfilter.utils.progress import Progress, discard_progress
from tracker import counters
from tracker.feedback import DwellFeedback, load_query_feedback, load_topic_feedback

BATCH_SIZE = 500


def get_live_page_ids() -> IntArray:
    """Return the pages that the algorithms work on. A translation is omitted: it follows its original."""
    page_ids = np.array(Page.objects.filter_live().values_list("id", flat=True), dtype=np.int64)
    return np.setdiff1d(page_ids, snapshot_cache.get_published_snapshot().translations.translation_ids)


def select_live_pages(assignments: Assignments) -> Assignments:
    """Return a copy of `assignments` without the rows of pages that are not live."""
    return assignments.select_pages(np.intersect1d(assignments.page_ids, get_live_page_ids()))


def sample_ids(ids: IntArray, max_count: int) -> IntArray:
    """Return at most `max_count` evenly spaced elements of `ids`."""
    return ids[:: len(ids) // max_count + 1]


def iter_documents(page_ids: IntArray, progress: Progress = discard_progress) -> Iterator[Document]:
    """Yield the document of each of `page_ids`, in order, with at most `BATCH_SIZE` texts in memory."""
    for batch_index, batch in enumerate(iter_batches(page_ids.tolist(), BATCH_SIZE)):
        rows = Page.objects.filter(id__in=batch).values_list("id", "url", "title", "text")
        documents = {row[0]: Document(*row[1:]) for row in rows}
        yield from (documents[page_id] for page_id in batch)
        progress("Reading pages", batch_index * BATCH_SIZE + len(batch), len(page_ids))


def load_feedback(assignments: Assignments) -> Feedback:
    """Return the feedback on the pages and topics of `assignments`, by row index and tree index."""
    stored = _credit_originals(load_topic_feedback())
    page_indexes, topic_indexes = assignments.find_rows(stored.page), assignments.to_indexes(stored.topic)
    if (ended_rows := np.flatnonzero((page_indexes >= 0) & (topic_indexes < 0))).size:
        topic_indexes[ended_rows] = _find_successor_indexes(stored, ended_rows, assignments)
    return _select_rows(stored, page_indexes, topic_indexes)


def load_search_feedback(assignments: Assignments, params: ClusteringParams) -> Feedback | None:
    """Return the visits that followed typed queries, or None if refinement would ignore them.

    Ignored visits must not make a page pending, because a run then reads the text of every page.
    """
    if params.preset == "paper":
        return None
    stored = _credit_originals(load_query_feedback())
    searches = _select_rows(stored, assignments.find_rows(stored.page), stored.subject)
    if not len(searches.page):
        return None
    # Importing SciPy takes longer than a run without feedback.
    from clustering.algorithms.refinement.feedback_scores import score_feedback
    from clustering.algorithms.refinement.search_evidence import has_topic_signal

    words_by_id = dict(Page.objects.values_list("id", "words"))
    word_counts = np.array([words_by_id[page_id] for page_id in assignments.page_ids.tolist()])
    origin = get_root_topics(assignments.to_clustering(), assignments.to_indexes(assignments.initial_topics))
    return searches if has_topic_signal(score_feedback(searches, word_counts, params), origin) else None


def _credit_originals(stored: DwellFeedback) -> DwellFeedback:
    """Return `stored` with the feedback on each translation as feedback on its original."""
    translations = snapshot_cache.get_published_snapshot().translations
    if not translations.members:
        return stored
    page_ids = translations.to_original_ids(stored.page)
    # A visitor who read several members counts once, by the longest dwell time. Anonymous rows all stay.
    order = np.argsort(-stored.total_seconds, kind="stable")
    row_keys = np.where(stored.visitor < 0, -1 - np.arange(len(page_ids)), stored.visitor)
    keys = np.column_stack([page_ids, stored.subject, row_keys])[order]
    rows = np.sort(order[np.unique(keys, axis=0, return_index=True)[1]])
    columns: dict[str, np.ndarray] = vars(stored) | {"page": page_ids}
    return DwellFeedback(**{name: column[rows] for name, column in columns.items()})


def _select_rows(stored: DwellFeedback, page_indexes: IntArray, subjects: IntArray) -> Feedback:
    """Return the rows of `stored` for which neither `page_indexes` nor `subjects` is negative."""
    is_known = (page_indexes >= 0) & (subjects >= 0)
    return Feedback(
        page_indexes[is_known],
        subjects[is_known],
        stored.visitor[is_known],
        stored.visitor_count[is_known],
        stored.total_seconds[is_known],
        stored.longest_seconds[is_known],
        stored.weight[is_known],
    )


def _find_successor_indexes(feedback: DwellFeedback, rows: IntArray, assignments: Assignments) -> IntArray:
    """For `rows` of `feedback` under ended topics, return the tree index that each now counts for, or -1.

    Positive feedback transfers to the successor if that contains the page. Negative feedback does not
    transfer: the ended topic may have been merged into the very topic to which the page belongs.
    """
    snapshot = snapshot_cache.get_published_snapshot()
    page_indexes = assignments.find_rows(feedback.page[rows])
    ended_ids, ended_indexes = np.unique(feedback.topic[rows], return_inverse=True)
    successors = map(snapshot.find_successor, ended_ids.tolist())
    successor_ids = np.array([successor.id if successor else -1 for successor in successors])
    successor_indexes = assignments.to_indexes(successor_ids)[ended_indexes]
    # One group per (page, ended topic).
    groups = np.unique(page_indexes * len(ended_ids) + ended_indexes, return_inverse=True)[1]
    signs = np.where(feedback.longest_seconds[rows] * 1000 >= counters.LONG_DWELL_MS, 1, -1)
    is_positive = np.bincount(groups, signs * feedback.weight[rows])[groups] > 0
    clustering = assignments.to_clustering()
    is_contained = is_ancestor_or_self(clustering, successor_indexes, clustering.assignment[page_indexes])
    return np.where(is_positive & is_contained, successor_indexes, -1)


def compute_feedback_fingerprints(
    feedback: Feedback, is_locked: BoolArray, params: ClusteringParams
) -> IntArray:
    """Return a number per page that changes with its `feedback`, with `is_locked` and with `params`.

    The time of the last visit would not suffice: imported visits can be older than the last run.
    """
    sums = _sum_dwell_times(feedback, len(is_locked))
    if feedback.searches:
        sums += _sum_dwell_times(feedback.searches, len(is_locked))
    return sums - is_locked + _compute_params_checksum(params)


def _sum_dwell_times(feedback: Feedback, page_count: int) -> IntArray:
    weights = feedback.get_weights() * (1 + np.rint(feedback.seconds * 1000))
    return np.bincount(feedback.page, weights, page_count).astype(np.int64)


def _compute_params_checksum(params: ClusteringParams) -> int:
    """Return the CRC-32 of the `params` that affect refinement. Build-only parameters are constants.

    The checksum is part of stored fingerprints: any change to this text makes every page pending again.
    """
    text = (
        f"Params(preset={params.preset!r}, topics=None, names=(), threshold={params.threshold!r}, "
        f"neighbours={params.neighbours!r}, exemplars={params.exemplars!r}, global_support=None, "
        f"cluster_support={params.cluster_support!r}, url_labels={params.url_labels!r})"
    )
    return zlib.crc32(text.encode())
