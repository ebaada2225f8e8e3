"""Rebases the run that waits for approval when an admin's edit replaces its parent."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from django.db import transaction

from clustering import runs
from clustering.algorithms.types import PSEUDO_TOPICS, IntArray
from clustering.assignments import Assignments
from clustering.models import ClusteringRun, CollectionState, Move


@contextmanager
def preserve_waiting_moves(run: ClusteringRun) -> Iterator[None]:
    """Wrap publishing, undoing or redoing `run`, which discards the waiting run.

    If `run` is an edit, the waiting moves that still apply are stored as a new waiting run.
    """
    waiting_run = runs.get_waiting_run() if run.kind == ClusteringRun.Kind.EDIT else None
    if waiting_run is None:
        yield
        return
    # Publishing prunes the waiting run's snapshot, so it is loaded first.
    old_base, proposed = Assignments.load_run(waiting_run.parent_id), Assignments.load_run(waiting_run.pk)
    with transaction.atomic():
        yield
        _rebase_run(waiting_run, old_base, proposed)
        waiting_run.delete()


def _rebase_run(waiting_run: ClusteringRun, old_base: Assignments, proposed: Assignments) -> None:
    parent_id = CollectionState.load().run_id
    base = Assignments.load_run(parent_id)
    old_base = old_base.select_pages(base.page_ids)
    # Pages that were added after the waiting run have no proposed move.
    proposed = old_base.merge_rows(proposed).select_pages(base.page_ids)
    targets = _map_to_successors(proposed.assigned_topics, old_base, base)
    has_move = proposed.assigned_topics != old_base.assigned_topics
    is_valid = np.isin(targets, [*base.get_topic_ids(), *PSEUDO_TOPICS.values()])
    is_pending = has_move & is_valid & ~base.is_locked & (targets != base.assigned_topics)
    if not is_pending.any():
        return

    rebased = base.select_pages(base.page_ids)
    rebased.assign_topics(np.where(is_pending, targets, base.assigned_topics))
    # A page whose move was dropped must be evaluated again.
    rebased.fingerprints = np.where(is_pending | ~has_move, proposed.fingerprints, base.fingerprints)
    pending_count = int(is_pending.sum())
    run = ClusteringRun(
        kind=waiting_run.kind,
        parent_id=parent_id,
        scheduled=True,
        proposals=waiting_run.proposals,
        summary=f"Moves that waited for approval: {pending_count}.",
        details={"params": waiting_run.details.get("params"), "changed": pending_count},
    )
    columns = (base.page_ids, base.assigned_topics, targets)
    runs.store_run(run, rebased, _copy_moves(waiting_run, np.column_stack(columns)[is_pending]))


def _map_to_successors(targets: IntArray, old_base: Assignments, base: Assignments) -> IntArray:
    """Replace each topic that is not in `base` by the topic that received most of its pages, if any."""
    remapped = targets.copy()
    for topic_id in np.setdiff1d(old_base.get_topic_ids(), base.get_topic_ids()):
        successors = base.assigned_topics[
            (old_base.assigned_topics == topic_id) & (base.assigned_topics >= 0)
        ]
        if successors.size:
            remapped[targets == topic_id] = np.bincount(successors).argmax()
    return remapped


def _copy_moves(waiting_run: ClusteringRun, pending: IntArray) -> list[Move]:
    """Copy the steps of each (page, source, target) row of `pending`, with that source and target."""
    steps: dict[int, list[Move]] = {}
    for move in waiting_run.moves.order_by("id"):
        move.pk = None
        steps.setdefault(move.page_id, []).append(move)
    copies = []
    for page_id, source, target in pending.tolist():
        if page_steps := steps.get(page_id):
            page_steps[0].source, page_steps[-1].target = source, target
            copies += page_steps
    return copies
