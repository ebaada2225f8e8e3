"""Approves or discards a stored run that waits for an admin: a scheduled run or a preview."""

from clustering import runs
from clustering.assignments import Assignments
from clustering.models import ClusteringRun
from geniusfilter.pipeline.publishing import publish_run
from geniusfilter.pipeline.rejected_moves import reject_moves


def approve_run(run: ClusteringRun) -> ClusteringRun:
    if run.state != ClusteringRun.State.WAITING:
        raise runs.PublishConflictError
    return publish_run(run)


def discard_run(run: ClusteringRun) -> None:
    """Discard `run` but keep its fingerprints, so that its moves are not proposed without new feedback."""
    if run.state != ClusteringRun.State.WAITING or run.parent_id is None:
        raise runs.PublishConflictError
    proposed, published = Assignments.load_run(run.pk), Assignments.load_run(run.parent_id)
    published.fingerprints = proposed.select_pages(published.page_ids).fingerprints
    runs.update_run_assignments(run.parent_id, published)
    ClusteringRun.objects.filter(id=run.pk).update(state=ClusteringRun.State.DISCARDED)
    reject_moves(run)
