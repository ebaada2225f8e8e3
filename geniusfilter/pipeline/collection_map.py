"""Computes the map of the collection from a sample of its pages."""

from typing import NamedTuple

import numpy as np

from clustering.algorithms.types import UNSORTED, BoolArray, FloatArray, IntArray
from clustering.algorithms.vectors.lsa import get_vector_space
from clustering.algorithms.vectors.page_map import compute_layout, find_rival_topics
from clustering.common.cache import VersionedCache
from clustering.snapshot_cache import ABSENT, PublishedSnapshot
from geniusfilter.pipeline.corpus_loading import load_corpus

# Bounds the time of a layout. Selecting all must also stay below Django's limit of 1,000 form fields.
MAX_PAGE_COUNT = 900


class _Layout(NamedTuple):
    points: FloatArray
    neighbors: IntArray
    similarities: np.ndarray


class CollectionMap(NamedTuple):
    """The arrays have one row for each sampled page. A group of translations is one page."""

    total_count: int
    page_ids: IntArray
    # From 0 to 1.
    points: FloatArray
    # The top-level topic or the pseudo-topic.
    topic_ids: IntArray
    # The other top-level topic that the page resembles, or UNSORTED.
    rival_ids: IntArray
    # It has a rival topic or no topic, and no admin has locked it.
    is_doubtful: BoolArray


_layout_cache = VersionedCache[_Layout]()


def build_map(snapshot: PublishedSnapshot) -> CollectionMap | None:
    """Return None if no page is live. The layout is cached until pages change, so a move keeps it."""
    live_ids = np.flatnonzero(snapshot.topic_by_original != ABSENT)
    if not len(live_ids):
        return None
    page_ids = np.sort(np.random.default_rng(0).permutation(live_ids)[:MAX_PAGE_COUNT])
    layout = _layout_cache.get_or_compute(
        (snapshot.version.identity, snapshot.version.revision, page_ids.tobytes()),
        lambda _previous: _compute_layout(page_ids),
    )
    root_ids = {topic.id: topic.lineage[-1] for topic in snapshot.topics.values()}
    topic_ids = np.array([root_ids.get(each, each) for each in snapshot.topic_by_page[page_ids].tolist()])
    rival_ids = find_rival_topics(topic_ids, layout.neighbors, layout.similarities)
    is_locked = np.isin(page_ids, snapshot.assignments.locked_page_ids)
    is_doubtful = ((rival_ids != UNSORTED) | (topic_ids < 0)) & ~is_locked
    return CollectionMap(len(live_ids), page_ids, layout.points, topic_ids, rival_ids, is_doubtful)


def _compute_layout(page_ids: IntArray) -> _Layout:
    space = get_vector_space(load_corpus(page_ids))
    return _Layout(compute_layout(space.vectors), space.neighbors, space.similarities)
