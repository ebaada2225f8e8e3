"""Publishes, undoes and redoes runs. After each, pages without a row join their nearest topic."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

from clustering import runs, snapshot_cache
from clustering.assignments import Assignments
from clustering.common.errors import UserError
from clustering.models import ClusteringRun, CollectionState, Move
from clustering.topic_identity import record_successors
from geniusfilter.analytics.page_times import refresh_page_times
from geniusfilter.pipeline import inputs
from geniusfilter.pipeline.rebasing import preserve_waiting_moves
from geniusfilter.pipeline.rejected_moves import clear_rejected_moves, reject_moves
from geniusfilter.pipeline.relabeling import remove_stale_labels
from geniusfilter.pipeline.translations import update_translation_groups
from geniusfilter.search.index import manager
from geniusfilter.utils.progress import Progress, discard_progress

# An admin may go on editing while a long run is computed, and each edit causes a conflict.
MAX_ATTEMPTS = 10
Result = TypeVar("Result")


@dataclass(frozen=True)
class RunPlan:
    """A run that has been computed, but not stored."""

    run: ClusteringRun
    assignments: Assignments
    moves: list[Move] = field(default_factory=list)

    def save(self) -> ClusteringRun:
        return runs.store_run(self.run, self.assignments, self.moves)


def publish_run(run: ClusteringRun) -> ClusteringRun:
    with preserve_waiting_moves(run):
        runs.publish_run(run)
    assign_new_pages()
    return run


def publish_with_retry(prepare_plan: Callable[[], RunPlan]) -> ClusteringRun:
    """Store and publish the result of `prepare_plan`, calling it again after a publish conflict."""
    return retry_on_conflict(lambda: publish_run(prepare_plan().save()))


def retry_on_conflict(operation: Callable[[], Result]) -> Result:
    for _ in range(MAX_ATTEMPTS - 1):
        with suppress(runs.PublishConflictError):
            return operation()
    return operation()


def undo_run() -> ClusteringRun:
    """Undo the published run, and return it."""
    run = CollectionState.load().run
    if run is None:
        raise UserError("There is no run to undo.")
    with preserve_waiting_moves(run):
        runs.undo_run(run)
    record_successors(Assignments.load_run(run.pk), Assignments.load_run(run.parent_id))
    reject_moves(run)
    assign_new_pages()
    return run


def redo_run() -> ClusteringRun:
    """Publish the last undone run again, and return it."""
    run = runs.get_redoable_run()
    if run is None:
        raise UserError("There is no run to redo.")
    with preserve_waiting_moves(run):
        runs.redo_run(run)
    clear_rejected_moves(run)
    assign_new_pages()
    return run


def handle_page_changes(progress: Progress = discard_progress) -> None:
    """Call after writing pages: assign them to topics, and update this host's index."""
    assign_new_pages(progress)
    refresh_page_times()
    if update_translation_groups(manager.update_index(progress)):
        assign_new_pages(progress)


def assign_new_pages(progress: Progress = discard_progress) -> None:
    """Add new live pages to the published run, align translations with their originals, and fix labels."""
    remove_stale_labels()
    snapshot = snapshot_cache.get_published_snapshot()
    if not (run_id := snapshot.collection_state.run_id):
        return
    published, translations = snapshot.assignments, snapshot.translations
    updates = translations.share_assignments(published)
    known_ids = np.concatenate([published.page_ids, updates.page_ids, translations.translation_ids])
    new_rows = published.select_pages(np.setdiff1d(np.flatnonzero(snapshot.is_live), known_ids))
    if new_rows.page_ids.size:
        _assign_nearest_topics(new_rows, progress)
        updates = updates.merge_rows(new_rows).merge_rows(translations.share_assignments(new_rows))
    if updates.page_ids.size:
        runs.update_run_assignments(run_id, updates)


def _assign_nearest_topics(assignments: Assignments, progress: Progress = discard_progress) -> None:
    """Assign every page of `assignments` to its nearest topic."""
    # Loads the tokenizers and stemmers, which undo and edits rarely need.
    from clustering.algorithms.topics.nearest_centroid import assign_topics

    parent_indexes = [node.parent for node in assignments.to_clustering().topics]
    # A topic without live pages must not attract new ones.
    populated_ids = {
        topic.id for topic in snapshot_cache.get_published_snapshot().topics.values() if topic.count
    }
    pairs = zip(assignments.tree, assignments.load_profiles(), strict=True)
    profiles = [profile if node.topic_id in populated_ids else {} for node, profile in pairs]
    topic_indexes = assign_topics(
        inputs.iter_documents(assignments.page_ids, progress), profiles, parent_indexes, assignments.language
    )
    assignments.assign_topics(assignments.to_topic_ids(topic_indexes))
    assignments.initial_topics = assignments.assigned_topics.copy()
