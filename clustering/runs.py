"""Stores, publishes, undoes and redoes runs. Visitors see the run that `CollectionState.run` points to."""

from collections.abc import Sequence
from itertools import count

from django.db import transaction
from django.db.models import F

from clustering.algorithms.types import PSEUDO_TOPICS
from clustering.assignments import Assignments
from clustering.common.batches import iter_batches
from clustering.common.errors import UserError
from clustering.models import ClusteringRun, CollectionState, Move, Snapshot, Topic
from clustering.models.topics import MAX_NAME_LENGTH, make_slug
from clustering.topic_changes import undo_topic_changes

# The number of runs that undo can revert. Older snapshots are pruned.
MAX_UNDO_DEPTH = 50
# Rows per INSERT. On SQLite, a long write transaction would block time reports.
BATCH_SIZE = 500


class PublishConflictError(UserError):
    """The run's parent is no longer the published run."""

    def __init__(self) -> None:
        super().__init__("The topics changed after this run began, so it was not published. Run it again.")


def create_topic(name: str) -> Topic:
    """Create a topic with a unique slug derived from `name`."""
    base_slug = make_slug(name) or "topic"
    for suffix in count(1):
        slug = base_slug if suffix == 1 else f"{base_slug}-{suffix}"
        if slug not in PSEUDO_TOPICS:
            topic, is_created = Topic.objects.get_or_create(
                slug=slug, defaults={"found_name": name[:MAX_NAME_LENGTH]}
            )
            if is_created:
                break
    return topic


def store_run(run: ClusteringRun, assignments: Assignments, moves: Sequence[Move] = ()) -> ClusteringRun:
    """Save `run` without publishing it. `run.parent` must be the run that it was computed from."""
    # The state is DISCARDED until all rows are written, so that a crash leaves no partial run to approve.
    run.state = ClusteringRun.State.DISCARDED
    run.save()
    assignments.to_snapshot(run.pk).save(force_insert=True)
    for move in moves:
        move.run = run
    for batch in iter_batches(moves, BATCH_SIZE):
        Move.objects.bulk_create(batch)
    run.state = ClusteringRun.State.WAITING
    run.save(update_fields=["state"])
    return run


def publish_run(run: ClusteringRun) -> None:
    """Publish the stored `run` by compare-and-swap. On conflict, discard it and raise."""
    with transaction.atomic():
        is_published = CollectionState.objects.filter(run=run.parent_id).update(
            run=run, version=F("version") + 1
        )
        if is_published:
            run.state = ClusteringRun.State.PUBLISHED
            run.save(update_fields=["state"])
            _handle_run_switch(run.pk)
            # A manual build or refinement ends the pause that an undo began.
            if not run.scheduled and run.kind != ClusteringRun.Kind.EDIT:
                CollectionState.objects.update(paused=False)
    if not is_published:
        ClusteringRun.objects.filter(id=run.pk, state=ClusteringRun.State.WAITING).update(
            state=ClusteringRun.State.DISCARDED
        )
        raise PublishConflictError
    _prune_snapshots(run)


def undo_run(run: ClusteringRun) -> None:
    """Publish the parent of `run`, which must be the published run, and pause the schedule."""
    with transaction.atomic():
        if not CollectionState.objects.filter(run=run).update(
            run=run.parent_id, paused=True, version=F("version") + 1
        ):
            raise UserError("Another run was published just now. Look at it before you undo.")
        run.state = ClusteringRun.State.UNDONE
        run.save(update_fields=["state"])
        undo_topic_changes(run)
        _handle_run_switch(run.parent_id)


def redo_run(run: ClusteringRun) -> None:
    """Publish the undone `run` again. Redoing the last undone run resumes the schedule."""
    with transaction.atomic():
        if not CollectionState.objects.filter(run=run.parent_id).update(run=run, version=F("version") + 1):
            raise UserError(f"Run {run.pk} cannot be redone: another run was published after the undo.")
        run.state = ClusteringRun.State.PUBLISHED
        run.save(update_fields=["state"])
        undo_topic_changes(run)
        # The undo redirected the topics that `run` had created.
        topic_ids = Assignments.load_run(run.pk).get_topic_ids().tolist()
        Topic.objects.filter(id__in=topic_ids).update(successor=None)
        _handle_run_switch(run.pk)
        CollectionState.objects.update(paused=get_redoable_run() is not None)


def get_redoable_run() -> ClusteringRun | None:
    """Return the last undone child of the published run, unless its snapshot was pruned."""
    undone_runs = ClusteringRun.objects.filter(
        state=ClusteringRun.State.UNDONE, parent=CollectionState.load().run_id
    )
    return undone_runs.filter(snapshot__isnull=False).order_by("id").last()


def get_waiting_run() -> ClusteringRun | None:
    """Return the scheduled refinement run that waits for approval, if any."""
    waiting_runs = ClusteringRun.objects.filter(
        state=ClusteringRun.State.WAITING, kind=ClusteringRun.Kind.REFINE, scheduled=True
    )
    return waiting_runs.order_by("id").last()


def update_run_assignments(run_id: int, updates: Assignments) -> None:
    """Upsert the rows of `updates` into the snapshot of `run_id`, without creating a run."""
    with transaction.atomic():
        # Also locks the `CollectionState` row, which prevents a lost update.
        CollectionState.increment_version()
        Assignments.load_run(run_id).merge_rows(updates).to_snapshot(run_id).save()


def _handle_run_switch(run_id: int | None) -> None:
    """Copy the names in `run_id` to the `Topic` rows, and discard waiting runs that have another parent."""
    names = {node.topic_id: node.name[:MAX_NAME_LENGTH] for node in Assignments.load_run(run_id).tree}
    for topic in Topic.objects.filter(id__in=names):
        if topic.found_name != names[topic.pk]:
            Topic.objects.filter(id=topic.pk).update(found_name=names[topic.pk])
    ClusteringRun.objects.filter(state=ClusteringRun.State.WAITING).exclude(parent=run_id).update(
        state=ClusteringRun.State.DISCARDED
    )


def _prune_snapshots(published_run: ClusteringRun) -> None:
    published_runs = ClusteringRun.objects.filter(state=ClusteringRun.State.PUBLISHED).order_by("-id")
    retained_ids = list(published_runs.values_list("id", flat=True)[: MAX_UNDO_DEPTH + 1])
    Snapshot.objects.filter(run__lt=published_run.pk).exclude(run__in=retained_ids).only("run").delete()
