"""Counts the irrelevant and the unsorted pages, and lists the new topics that are proposed for them."""

from functools import lru_cache
from typing import Any

import numpy as np

from clustering.algorithms.types import PSEUDO_TOPICS
from clustering.models import ClusteringRun
from clustering.snapshot_cache import PublishedSnapshot


def count_pages(snapshot: PublishedSnapshot) -> dict[str, int]:
    """Return the page count of each pseudo-topic, by slug."""
    return {slug: len(snapshot.get_page_ids(topic_id)) for slug, topic_id in PSEUDO_TOPICS.items()}


@lru_cache(maxsize=1)
def count_unlocked_pages(snapshot: PublishedSnapshot) -> dict[str, int]:
    """Like `count_pages`, without the pages that an admin has locked."""
    locked_ids = snapshot.assignments.locked_page_ids
    return {
        slug: int(np.isin(snapshot.get_page_ids(topic_id), locked_ids, invert=True).sum())
        for slug, topic_id in PSEUDO_TOPICS.items()
    }


@lru_cache(maxsize=1)
def get_open_proposals(snapshot: PublishedSnapshot) -> list[dict[str, Any]]:
    """Return the published run's proposed topics, without the pages that were assigned or locked since."""
    unassigned_ids = np.flatnonzero(np.isin(snapshot.topic_by_page, list(PSEUDO_TOPICS.values())))
    open_ids = set(np.setdiff1d(unassigned_ids, snapshot.assignments.locked_page_ids).tolist())
    published_runs = ClusteringRun.objects.filter(id=snapshot.collection_state.run_id or 0)
    proposals = (
        proposal | {"pages": [page_id for page_id in proposal["pages"] if page_id in open_ids]}
        for proposal in published_runs.values_list("proposals", flat=True).first() or ()
    )
    return [proposal for proposal in proposals if len(proposal["pages"]) > 1]
