"""An admin's edits of the topic tree. They read every page, so they run as jobs.

Each edit locks the resulting topics, because the next rebuild would otherwise revert it. The parameter names
of the public functions are stored in `Job.arguments`; `topic`, `into`, `parent` and `members` hold ids.
"""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from clustering import runs, topic_identity
from clustering.algorithms.types import ClusteringParams
from clustering.assignments import Assignments, StoredTopic
from clustering.common.errors import UserError
from clustering.models import ClusteringRun, Topic
from clustering.topic_changes import record_topic_changes
from geniusfilter.pipeline import inputs
from geniusfilter.pipeline.corpus_loading import load_corpus
from geniusfilter.pipeline.page_edits import EditResult, find_page_rows, publish_edit
from geniusfilter.pipeline.topic_build import cluster_pages
from geniusfilter.pipeline.topic_profiles import TopicDetails
from geniusfilter.utils.progress import Progress, discard_progress


def merge_topics(topic: int, into: int, admin: str, progress: Progress = discard_progress) -> ClusteringRun:
    """Move the pages and subtopics of `topic` to `into`, which also inherits its URL and its names."""

    def apply_edit(assignments: Assignments) -> EditResult:
        source_name, target_name = (_require_topic_name(assignments, topic_id) for topic_id in (topic, into))
        if into in assignments.get_subtree(topic):
            raise UserError(f"{target_name} is a part of {source_name}, so it cannot take it in.")
        nodes = [
            replace(node, parent_id=into) if node.parent_id == topic else node
            for node in assignments.tree
            if node.topic_id != topic
        ]
        assignments.tree = _sort_preorder(nodes)
        assignments.assign_topics(
            np.where(assignments.assigned_topics == topic, into, assignments.assigned_topics)
        )
        assignments.initial_topics[assignments.initial_topics == topic] = into
        reason = f"{admin} merged {source_name} into {target_name}"
        return EditResult(_rebuild_profiles(assignments, progress), f"{reason}.", reason)

    run = publish_edit(apply_edit)
    with record_topic_changes(run):
        _redirect_topic(topic, into)
        _lock_topics([into])
    return run


def split_topic(
    topic: int, parts: int, names: Sequence[str], admin: str, progress: Progress = discard_progress
) -> ClusteringRun:
    """Cluster the pages of `topic` into `parts` sibling topics, or into one for each of `names`.

    The largest part continues the topic. If `names` omits the topic's name, the largest part is its
    successor instead, and gets its names as aliases.
    """
    # Largest first.
    part_ids: list[int] = []

    def apply_edit(assignments: Assignments) -> EditResult:
        name, subtree = _require_topic_name(assignments, topic), assignments.get_subtree(topic)
        parent_id = next(node.parent_id for node in assignments.tree if node.topic_id == topic)
        is_member = np.isin(assignments.assigned_topics, subtree)
        old = assignments.select_pages(assignments.page_ids[is_member])
        old.tree = [
            replace(node, parent_id=None) if node.topic_id == topic else node
            for node in old.tree
            if node.topic_id in subtree
        ]
        others = assignments.select_pages(assignments.page_ids[~is_member])
        others.tree = [node for node in assignments.tree if node.topic_id not in subtree]

        params = ClusteringParams(topics=parts, names=tuple(names))
        new = _cluster_subtree(old, params, others.get_topic_ids().tolist(), progress)
        sizes = {
            node.topic_id: np.isin(new.assigned_topics, new.get_subtree(node.topic_id)).sum()
            for node in new.tree
            if node.parent_id is None
        }
        empty_nodes = [node for node in new.tree if sizes.get(node.topic_id) == 0]
        new.tree = [node for node in new.tree if node not in empty_nodes]
        part_ids[:] = sorted(filter(sizes.get, sizes), key=lambda part_id: -sizes[part_id])
        note = f" No page fits {' or '.join(node.name for node in empty_nodes)}." if empty_nodes else ""
        if len(part_ids) < 2:
            raise UserError(f"The pages of {name} are too few or too alike to split.{note}")
        topic_identity.record_successors(old, new)
        absent = old.select_pages(np.setdiff1d(old.page_ids, new.page_ids))
        absent.assigned_topics[~np.isin(absent.assigned_topics, new.get_topic_ids())] = part_ids[0]
        absent.initial_topics = absent.assigned_topics.copy()
        others.tree += [replace(node, parent_id=node.parent_id or parent_id) for node in new.tree]
        merged = others.merge_rows(new).merge_rows(absent)
        reason = f"{admin} split {name} into {len(part_ids)} topics"
        return EditResult(_rebuild_profiles(merged, progress), f"{reason}.{note}", reason)

    run = publish_edit(apply_edit)
    with record_topic_changes(run):
        if topic not in part_ids:
            _redirect_topic(topic, part_ids[0])
        _lock_topics(part_ids)
    return run


def create_topic(
    name: str,
    parent: int | None,
    members: Sequence[int],
    admin: str,
    keywords: Sequence[str] = (),
    progress: Progress = discard_progress,
) -> ClusteringRun:
    """Create the topic `name` under `parent`, and lock the pages `members` in it."""
    topic_id = 0

    def apply_edit(assignments: Assignments) -> EditResult:
        nonlocal topic_id
        if parent is not None:
            _require_topic_name(assignments, parent)
        rows = find_page_rows(assignments, np.array(members, dtype=np.int64))
        # A topic that is created again, after an undo or a merge, keeps its slug.
        unpublished = Topic.objects.exclude(id__in=assignments.get_topic_ids().tolist())
        topic_id = (unpublished.filter(found_name=name, given_name="").first() or runs.create_topic(name)).pk
        assignments.tree.append(StoredTopic(topic_id, parent, name, keywords))
        assignments.initial_topics[rows], assignments.is_locked[rows] = topic_id, True
        assignments.assign_topics(
            np.where(np.isin(assignments.page_ids, members), topic_id, assignments.assigned_topics)
        )
        reason = f"{admin} created {name}"
        return EditResult(_rebuild_profiles(assignments, progress), f"{reason}.", reason)

    run = publish_edit(apply_edit)
    with record_topic_changes(run):
        _lock_topics([topic_id])
    return run


def _cluster_subtree(
    old: Assignments, params: ClusteringParams, other_topic_ids: list[int], progress: Progress
) -> Assignments:
    """Cluster the live pages of `old`, whose tree has one root. `other_topic_ids` are not reused."""
    root, live = old.tree[0], inputs.select_live_pages(old)
    clustering = cluster_pages(load_corpus(live.page_ids, progress), params)
    sizes = {
        index: (clustering.get_top_level_topics() == index).sum()
        for index, node in enumerate(clustering.topics)
        if node.parent is None
    }
    root_name = Topic.objects.get(id=root.topic_id).name.casefold()
    candidates = [i for i in sizes if not params.names or clustering.topics[i].name.casefold() == root_name]
    fixed_ids = {max(candidates, key=sizes.__getitem__): root.topic_id} if candidates else {}
    new = topic_identity.assign_topic_ids(
        live, clustering, bool(params.names), [*other_topic_ids, root.topic_id], fixed_ids
    )
    if not root.is_generated:
        new.tree = [
            replace(node, name=root.name, is_generated=False) if node.topic_id == root.topic_id else node
            for node in new.tree
        ]
    return topic_identity.restore_renamed_topics(new, live, [root.topic_id])


def _rebuild_profiles(assignments: Assignments, progress: Progress) -> Assignments:
    """Return `assignments` with new topic profiles, by which later pages are assigned in the edited tree."""
    live = inputs.select_live_pages(assignments)
    corpus = load_corpus(live.page_ids, progress, should_embed=False)
    return TopicDetails.from_clustering(corpus, live.to_clustering()).apply_to(assignments, live.page_ids)


def _require_topic_name(assignments: Assignments, topic_id: int) -> str:
    """Return the name of `topic_id`, or raise `UserError` if it is not in `assignments.tree`."""
    if topic_id not in assignments.get_topic_ids():
        raise UserError("That topic is no longer in use. Choose another.")
    return Topic.objects.get(id=topic_id).name


def _sort_preorder(nodes: list[StoredTopic], parent_id: int | None = None) -> list[StoredTopic]:
    children = (node for node in nodes if node.parent_id == parent_id)
    return [node for child in children for node in (child, *_sort_preorder(nodes, child.topic_id))]


def _redirect_topic(topic_id: int, successor_id: int) -> None:
    """Redirect the slug of `topic_id` to `successor_id`, which gets its name and aliases as aliases."""
    ended, successor = Topic.objects.get(id=topic_id), Topic.objects.get(id=successor_id)
    aliases = "\n".join(dict.fromkeys((*successor.alias_list, ended.name, *ended.alias_list)))
    Topic.objects.filter(id=successor_id).update(aliases=aliases)
    Topic.objects.filter(id=topic_id).update(successor=successor_id)


def _lock_topics(topic_ids: Iterable[int]) -> None:
    Topic.objects.filter(id__in=topic_ids).update(locked=True)
