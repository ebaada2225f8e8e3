"""Detects that the collection has changed materially since its topics were built, and rebuilds them."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from django.db.models import QuerySet

from clustering import snapshot_cache
from clustering.algorithms.types import UNSORTED
from clustering.models import ClusteringRun, Page
from clustering.models.pages import LIVE
from clustering.snapshot_cache import PublishedSnapshot
from geniusfilter.pipeline import publishing
from geniusfilter.utils.progress import Progress, discard_progress

# Changed pages, as a ratio of the pages of the last build, from which the topics are stale.
MIN_STALE_RATIO = 0.2


@dataclass(frozen=True)
class CollectionDrift:
    """Page counts of the last build, and of the changes since."""

    clustered_count: int
    added_count: int
    # The added pages that joined no topic. They count twice, as they indicate a new subject.
    unsorted_count: int
    removed_count: int
    rewritten_count: int

    @property
    def is_material(self) -> bool:
        change_count = self.added_count + self.unsorted_count + self.removed_count + self.rewritten_count
        return change_count >= max(MIN_STALE_RATIO * self.clustered_count, 1)


def handle_sync_finished(progress: Progress = discard_progress) -> None:
    """Call after a sync: assign and index the pages, then rebuild the topics if they are stale."""
    publishing.handle_page_changes(progress)
    rebuild_stale_topics(progress)


def rebuild_stale_topics(progress: Progress = discard_progress) -> ClusteringRun | None:
    """Return the published run, or None if no rebuild is due."""
    if not is_rebuild_due():
        return None
    # Loads SciPy.
    from geniusfilter.pipeline.topic_build import BuildPlanner

    planner = BuildPlanner(progress)

    def try_rebuild() -> ClusteringRun | None:
        # The run that conflicted with the previous attempt may have been a build.
        build = get_last_build() if is_rebuild_due() else None
        return build and publishing.publish_run(planner.prepare_rebuild(build).save())

    return publishing.retry_on_conflict(try_rebuild)


def is_rebuild_due() -> bool:
    """Return True if the topics are stale, unless an admin has paused the runs or undone this rebuild."""
    snapshot = snapshot_cache.get_published_snapshot()
    drift = measure_drift(snapshot)
    if drift is None or not drift.is_material or snapshot.collection_state.paused:
        return False
    builds = ClusteringRun.objects.filter(
        kind=ClusteringRun.Kind.CLUSTER, state__in=(ClusteringRun.State.PUBLISHED, ClusteringRun.State.UNDONE)
    )
    latest = builds.defer("proposals").latest("id")
    if latest.state == ClusteringRun.State.UNDONE and latest.scheduled:
        change_count = Page.objects.filter(revision__gt=latest.details["revision"]).count()
        return bool(change_count >= MIN_STALE_RATIO * latest.details["pages"])
    return True


@lru_cache(maxsize=1)
def measure_drift(snapshot: PublishedSnapshot) -> CollectionDrift | None:
    """Return None if no topics were built, or no page is live."""
    build = get_last_build()
    if build is None or not snapshot.is_live.any():
        return None
    assignments, live_ids = snapshot.assignments, np.flatnonzero(snapshot.is_live)
    clustered_ids = assignments.page_ids[assignments.is_clustered]
    added = assignments.select_pages(np.setdiff1d(live_ids, clustered_ids, assume_unique=True))
    changed_pages = Page.objects.filter(revision__gt=build.details.get("revision", 0))

    def count_clustered(pages: QuerySet[Page]) -> int:
        return int(np.isin(list(pages.values_list("id", flat=True)), clustered_ids).sum())

    # A page that was already absent at the build keeps its row, but is not a change.
    removed_count = count_clustered(changed_pages.exclude(LIVE))
    return CollectionDrift(
        clustered_count=len(live_ids) - len(added.page_ids) + removed_count,
        added_count=len(added.page_ids),
        unsorted_count=int(
            np.isin(added.page_ids[added.assigned_topics == UNSORTED], assignments.page_ids).sum()
        ),
        removed_count=removed_count,
        rewritten_count=count_clustered(changed_pages.filter(LIVE, rewritten_at__gt=build.created_at)),
    )


def get_last_build() -> ClusteringRun | None:
    builds = ClusteringRun.objects.filter(
        kind=ClusteringRun.Kind.CLUSTER, state=ClusteringRun.State.PUBLISHED
    )
    return builds.defer("proposals").order_by("id").last()
