"""Computes what runs changed: the net move of each page, and the size of each top-level topic.

A list of page changes is an array with the columns `RUN`, `PAGE`, `SOURCE` and `TARGET`, which is cheap to
cache and to paginate. A page that was filtered and then re-clustered has one row.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import date, timedelta
from functools import lru_cache
from uuid import UUID

import numpy as np
from django.db.models import QuerySet
from django.utils import timezone

from clustering.algorithms.types import PSEUDO_TOPICS, IntArray
from clustering.assignments import Assignments
from clustering.models import ClusteringRun, Move, Page
from clustering.runs import get_waiting_run
from clustering.snapshot_cache import PublishedSnapshot, get_published_snapshot
from geniusfilter.panel.topic_choices import get_topic_names

RUN, PAGE, SOURCE, TARGET = range(4)
REVIEW_PERIOD = timedelta(days=30)


@dataclass(frozen=True)
class PageChange:
    page: Page
    source: str
    target: str
    reason: str
    is_pseudo_topic: bool


@dataclass(frozen=True)
class TopicSizeChange:
    name: str
    # None if the topic was not at the top level at that time.
    before: int | None
    after: int | None

    @property
    def delta(self) -> int:
        return (self.after or 0) - (self.before or 0)


def get_run_changes(run: ClusteringRun) -> IntArray:
    """Return the pages that `run` moved, then those that it filtered and returned to the same topic."""
    return _load_run_changes(get_published_snapshot().version.identity, run)


def get_recent_changes() -> IntArray:
    """Return the automatic moves that are still in effect and that no admin has reviewed, newest first."""
    return _load_recent_changes(get_published_snapshot(), timezone.localdate())


def get_changes_to_review() -> IntArray:
    """Return the moves that wait for approval or, if there are none, the recent changes."""
    waiting_run = get_waiting_run()
    return filter_moved(get_run_changes(waiting_run)) if waiting_run else get_recent_changes()


def filter_moved(changes: IntArray) -> IntArray:
    return changes[changes[:, SOURCE] != changes[:, TARGET]]


def describe_changes(changes: IntArray) -> list[PageChange]:
    page_ids, names = changes[:, PAGE].tolist(), get_topic_names()
    pages = Page.objects.only("key", "title", "url").in_bulk(page_ids)
    moves = Move.objects.filter(page__in=page_ids, run__in=set(changes[:, RUN].tolist())).order_by("id")
    reasons = defaultdict(list)
    for run_id, page_id, reason in moves.values_list("run", "page", "reason"):
        reasons[run_id, page_id].append(reason)
    return [
        PageChange(
            pages[page_id], names[source], names[target], "; ".join(reasons[run_id, page_id]), target < 0
        )
        for run_id, page_id, source, target in changes.tolist()
    ]


def get_size_changes(run: ClusteringRun) -> list[TopicSizeChange]:
    """Return the top-level topics and pseudo-topics whose size `run` changed, largest change first."""
    before, after = _load_topic_sizes(get_published_snapshot().version.identity, run)
    names = get_topic_names()
    changes = [
        TopicSizeChange(names[topic_id], before.get(topic_id), after.get(topic_id))
        for topic_id in before | after
        if before.get(topic_id) != after.get(topic_id)
    ]
    return sorted(changes, key=lambda change: -abs(change.delta))


@lru_cache(maxsize=8)
def _load_run_changes(database_identity: UUID, run: ClusteringRun) -> IntArray:
    """`database_identity` is only a cache key: run ids repeat after a restore."""
    if run.kind != ClusteringRun.Kind.CLUSTER:
        changes = _collapse_moves(run.moves.all())
        return changes[np.argsort(changes[:, SOURCE] == changes[:, TARGET], kind="stable")]
    # A build stores no `Move` rows.
    after = Assignments.load_run(run.pk)
    before = Assignments.load_run(run.parent_id).select_pages(after.page_ids)
    return filter_moved(
        np.column_stack(
            [
                np.full_like(after.page_ids, run.pk),
                after.page_ids,
                before.assigned_topics,
                after.assigned_topics,
            ]
        )
    )


@lru_cache(maxsize=1)
def _load_recent_changes(snapshot: PublishedSnapshot, today: date) -> IntArray:
    """`today` is only a cache key."""
    runs = ClusteringRun.objects.filter(
        state=ClusteringRun.State.PUBLISHED, created_at__gt=timezone.now() - REVIEW_PERIOD
    )
    changes = filter_moved(_collapse_moves(Move.objects.filter(run__in=runs)))
    # Keep the latest change of each page.
    changes = changes[np.sort(np.unique(changes[:, PAGE], return_index=True)[1])]
    unseen_runs = runs.filter(kind=ClusteringRun.Kind.REFINE).exclude(details__has_key="seen")
    is_unseen = np.isin(changes[:, RUN], list(unseen_runs.values_list("id", flat=True)))
    page_ids = changes[:, PAGE]
    is_in_effect = snapshot.topic_by_page[page_ids] == changes[:, TARGET]
    return changes[is_unseen & is_in_effect & ~snapshot.assignments.select_pages(page_ids).is_locked]


def _collapse_moves(moves: QuerySet[Move]) -> IntArray:
    """Return one row per run and page, with the first source and the last target, newest run first."""
    changes: dict[tuple[int, int], list[int]] = {}
    rows = moves.order_by("-run", "id").values_list("run", "page", "source", "target")
    for run_id, page_id, source, target in rows:
        changes.setdefault((run_id, page_id), [run_id, page_id, source, target])[TARGET] = target
    return np.array(list(changes.values()), dtype=np.int64).reshape(-1, 4)


@lru_cache(maxsize=8)
def _load_topic_sizes(database_identity: UUID, run: ClusteringRun) -> tuple[dict[int, int], dict[int, int]]:
    """Return the page counts before and after `run`."""
    before, after = Assignments.load_run(run.parent_id), Assignments.load_run(run.pk)
    if run.parent_id:
        # Pages that were added later have rows only in the newer snapshot, but `run` did not move them.
        after = after.select_pages(before.page_ids)
    return _count_top_level_pages(before), _count_top_level_pages(after)


def _count_top_level_pages(assignments: Assignments) -> dict[int, int]:
    root_ids = {topic_id: topic_id for topic_id in PSEUDO_TOPICS.values()}
    for node in assignments.tree:
        root_ids[node.topic_id] = node.topic_id if node.parent_id is None else root_ids[node.parent_id]
    sizes = dict.fromkeys(root_ids.values(), 0)
    for topic_id, count in Counter(assignments.assigned_topics.tolist()).items():
        if topic_id in root_ids:
            sizes[root_ids[topic_id]] += count
    return sizes
