"""An admin's edits of page assignments. Each edit is a run, so it can be undone."""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass

import numpy as np

from clustering.algorithms.types import IRRELEVANT, UNSORTED, IntArray
from clustering.assignments import Assignments
from clustering.common.errors import UserError
from clustering.models import ClusteringRun, CollectionState, Move
from clustering.snapshot_cache import get_published_snapshot
from geniusfilter.pipeline.publishing import RunPlan, publish_with_retry


@dataclass(frozen=True)
class EditResult:
    assignments: Assignments
    summary: str
    # `Move.reason` for each page whose assignment changed.
    reason: str = ""


def publish_edit(apply_edit: Callable[[Assignments], EditResult]) -> ClusteringRun:
    """Publish the result of `apply_edit`, which may mutate its argument and is retried on a conflict."""

    def prepare_edit() -> RunPlan:
        parent = CollectionState.load().run
        if parent is None:
            raise UserError("There are no topics yet. Build them first.")
        old = Assignments.load_run(parent.pk)
        result = apply_edit(old.select_pages(old.page_ids))
        run = ClusteringRun(
            kind=ClusteringRun.Kind.EDIT, parent=parent, summary=result.summary, proposals=parent.proposals
        )
        return RunPlan(run, result.assignments, _build_moves(old, result.assignments, result.reason))

    return publish_with_retry(prepare_edit)


def assign_pages(topic_by_page: Mapping[int, int], username: str, description: str) -> ClusteringRun:
    """Assign and lock the pages of `topic_by_page` and their translations.

    `description` follows `username` in the run's summary.
    """
    list_member_ids = get_published_snapshot().translations.list_member_ids
    topic_by_page = {
        member_id: topic_id
        for page_id, topic_id in topic_by_page.items()
        for member_id in list_member_ids(page_id)
    }
    page_ids = np.array(list(topic_by_page), dtype=np.int64)

    def apply_edit(assignments: Assignments) -> EditResult:
        if not set(topic_by_page.values()) <= {IRRELEVANT, UNSORTED, *assignments.get_topic_ids().tolist()}:
            raise UserError("That topic is no longer in use. Choose another.")
        rows, topic_ids = find_page_rows(assignments, page_ids), assignments.assigned_topics.copy()
        topic_ids[rows] = list(topic_by_page.values())
        assignments.assign_topics(topic_ids)
        assignments.is_locked[rows] = True
        return EditResult(assignments, f"{username} {description}.", f"{username} put it here")

    return publish_edit(apply_edit)


def unlock_pages(page_ids: Collection[int], username: str, description: str) -> ClusteringRun:
    list_member_ids = get_published_snapshot().translations.list_member_ids
    member_ids = [member_id for page_id in page_ids for member_id in list_member_ids(page_id)]

    def apply_edit(assignments: Assignments) -> EditResult:
        rows = find_page_rows(assignments, np.array(member_ids, dtype=np.int64))
        assignments.is_locked[rows] = False
        assignments.fingerprints[rows] = 0
        return EditResult(assignments, f"{username} {description}.")

    return publish_edit(apply_edit)


def find_page_rows(assignments: Assignments, page_ids: IntArray) -> IntArray:
    """Return the row indexes of `page_ids`, or raise `UserError` if one has no row."""
    rows = assignments.find_rows(page_ids)
    if (rows < 0).any():
        raise UserError(
            "One of these pages has not been sorted yet. Try again when its source has been read."
        )
    return rows


def _build_moves(old: Assignments, new: Assignments, reason: str) -> list[Move]:
    source_ids = old.select_pages(new.page_ids).assigned_topics
    changes = np.column_stack([new.page_ids, source_ids, new.assigned_topics])[
        source_ids != new.assigned_topics
    ]
    return [
        Move(page_id=page_id, phase=Move.Phase.ADMIN, source=source, target=target, reason=reason)
        for page_id, source, target in changes.tolist()
    ]
