"""Carries topic ids and the admin's decisions over from one clustering to the next."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from clustering import runs
from clustering.algorithms.topics.matching import match_topics
from clustering.algorithms.types import IRRELEVANT, UNSORTED, Clustering, IntArray
from clustering.assignments import Assignments, StoredTopic
from clustering.models import Page, Topic
from clustering.models.topics import make_slug

# A subtopic is the successor of an ended topic only if it holds this ratio of that topic's pages.
MIN_SUBTOPIC_COVERAGE = 0.8


def find_locked_topics(assignments: Assignments) -> list[int]:
    """Return the ids of the locked topics in `assignments` and of their descendants."""
    root_ids = set(Topic.objects.filter(locked=True).values_list("id", flat=True))
    locked_ids: list[int] = []
    for node in assignments.tree:
        if node.topic_id in root_ids or node.parent_id in locked_ids:
            locked_ids.append(node.topic_id)
    return locked_ids


def assign_topic_ids(
    old: Assignments,
    new: Clustering,
    has_typed_names: bool,
    excluded_ids: Collection[int],
    fixed_ids: dict[int, int] | None = None,
) -> Assignments:
    """Convert `new`, a clustering of the rows of `old`, giving each cluster the id of the topic it matches.

    No cluster is matched to `excluded_ids`. `fixed_ids` maps indexes of `new.topics` to topic ids, and
    overrides the matching. With `has_typed_names`, top-level clusters are matched by name, not by pages.
    """
    fixed_ids = dict(fixed_ids or {})
    typed_indexes = [i for i, node in enumerate(new.topics) if has_typed_names and node.parent is None]
    fixed_ids |= _resolve_topics_by_name(
        new, [i for i in typed_indexes if i not in fixed_ids], {*excluded_ids, *fixed_ids.values()}
    )
    reserved_ids = {*excluded_ids, *fixed_ids.values()}

    renamed_ids = _load_renamed_topics()
    matches = match_topics(
        _exclude_joined_pages(old).to_clustering(),
        new,
        preferred={index for index, node in enumerate(old.tree) if node.topic_id in renamed_ids},
        excluded_old={index for index, node in enumerate(old.tree) if node.topic_id in reserved_ids},
        excluded_new=fixed_ids,
    )
    topic_ids = {index: old.tree[old_index].topic_id for index, old_index in matches.items()} | fixed_ids
    unmatched_indexes = [index for index in range(len(new.topics)) if index not in topic_ids]
    topic_ids |= _resolve_topics_by_name(
        new, unmatched_indexes, {*excluded_ids, *topic_ids.values(), *old.get_topic_ids().tolist()}
    )

    result = old.select_pages(old.page_ids)
    result.tree = [
        StoredTopic(
            topic_ids[index],
            None if node.parent is None else topic_ids[node.parent],
            node.name,
            node.keywords,
            is_generated=index not in typed_indexes,
        )
        for index, node in enumerate(new.topics)
    ]
    result.assign_topics(result.to_topic_ids(new.assignment))
    result.initial_topics = result.assigned_topics.copy()
    result.fingerprints[:] = 0
    return result


def apply_admin_decisions(
    new: Assignments, old: Assignments, locked_ids: Collection[int], should_keep_moves: bool = False
) -> Assignments:
    """Return `new` with the topics `locked_ids`, the renamed topics and the locked pages of `old`.

    With `should_keep_moves`, also with the moves that refinement made. A page whose topic has ended is
    assigned to the successor of that topic.
    """
    result = restore_renamed_topics(new, old, locked_ids)
    successors = {
        topic_id: successor_id
        for topic_id, successor_id in find_successors(old, result).items()
        if topic_id not in locked_ids
    }
    locked_rows = old.select_pages(
        old.page_ids[old.is_locked | np.isin(old.assigned_topics, list(locked_ids))]
    )
    _assign_successors(locked_rows, successors)
    if should_keep_moves:
        _restore_moves(result, old, successors)
    result = result.merge_rows(locked_rows)
    _restore_topics(result, old, {*locked_ids, *locked_rows.assigned_topics.tolist()}, successors)
    return _drop_empty_topics(result, {*locked_ids, *_load_renamed_topics()})


def restore_absent_pages(new: Assignments, old: Assignments, live_ids: IntArray) -> Assignments:
    """Return `new` with the rows of `old` that are not in `live_ids`, so that such a page can return.

    An ended topic without a successor is retained for its hidden pages. It is not retained for retired pages,
    or the topics of every removed source would accumulate; those rows are dropped.
    """
    absent = old.select_pages(np.setdiff1d(old.page_ids, np.union1d(new.page_ids, live_ids)))
    successors = find_successors(old, new)
    _assign_successors(absent, successors)
    hidden_ids = list(Page.objects.filter(hidden=True, retired=False).values_list("id", flat=True))
    required_ids: set[int | None] = set(absent.assigned_topics[np.isin(absent.page_ids, hidden_ids)].tolist())
    present_ids = set(new.get_topic_ids().tolist())
    for node in reversed(old.tree):
        if node.topic_id in required_ids - present_ids and node.parent_id not in successors:
            required_ids.add(node.parent_id)

    result = replace(new, tree=list(new.tree))
    _restore_topics(result, old, required_ids, successors)
    has_topic = np.isin(absent.assigned_topics, [IRRELEVANT, *result.get_topic_ids()])
    return result.merge_rows(absent.select_pages(absent.page_ids[has_topic]))


def restore_renamed_topics(new: Assignments, old: Assignments, excluded_ids: Collection[int]) -> Assignments:
    """Return `new` with each renamed topic of `old` that a larger cluster absorbed as a subtopic of it."""
    result, previous = new.select_pages(new.page_ids), _exclude_joined_pages(old).select_pages(new.page_ids)
    ended_ids = _load_renamed_topics() - {*excluded_ids, *new.get_topic_ids().tolist()}
    for node in (node for node in old.tree if node.topic_id in ended_ids):
        is_member = np.isin(previous.assigned_topics, old.get_subtree(node.topic_id))
        if is_member.any():
            parent_id = _find_covering_topic(result, result.assigned_topics[is_member])
            result.tree.append(replace(node, parent_id=parent_id))
            # Its former subtopics that continue keep their pages.
            is_member &= ~np.isin(result.assigned_topics, old.get_subtree(node.topic_id))
            result.assigned_topics[is_member] = result.initial_topics[is_member] = node.topic_id
    return result


def find_successors(old: Assignments, new: Assignments) -> dict[int, int]:
    """Map each topic of `old` that is not in `new` to the topic that covers its pages, if there is one."""
    old, successors = _exclude_joined_pages(old), {}
    new_topic_ids = new.select_pages(old.page_ids).assigned_topics
    for topic_id in np.setdiff1d(old.get_topic_ids(), new.get_topic_ids()).tolist():
        is_member = np.isin(old.assigned_topics, old.get_subtree(topic_id))
        if (successor_id := _find_covering_topic(new, new_topic_ids[is_member])) is not None:
            successors[topic_id] = successor_id
    return successors


def record_successors(old: Assignments, new: Assignments) -> None:
    """Store the result of `find_successors`, so that the URLs of ended topics redirect."""
    for topic_id, successor_id in find_successors(old, new).items():
        Topic.objects.filter(id=topic_id).update(successor=successor_id)


def _find_covering_topic(assignments: Assignments, topic_ids: IntArray) -> int | None:
    """Return the top-level topic with most of `topic_ids`, or a subtopic of it that has nearly all."""
    covering_id, min_count = None, 1.0
    while child_ids := [node.topic_id for node in assignments.tree if node.parent_id == covering_id]:
        counts = [int(np.isin(topic_ids, assignments.get_subtree(child_id)).sum()) for child_id in child_ids]
        if max(counts) < min_count:
            break
        covering_id = child_ids[counts.index(max(counts))]
        min_count = MIN_SUBTOPIC_COVERAGE * (topic_ids >= 0).sum()
    return covering_id


def _exclude_joined_pages(assignments: Assignments) -> Assignments:
    """Pages that only joined a topic may be on any subject, so they must not identify that topic."""
    return replace(
        assignments, assigned_topics=np.where(assignments.is_joined, UNSORTED, assignments.assigned_topics)
    )


def _assign_successors(assignments: Assignments, successors: dict[int, int]) -> None:
    for topic_id, successor_id in successors.items():
        assignments.assigned_topics[assignments.assigned_topics == topic_id] = successor_id
        assignments.initial_topics[assignments.initial_topics == topic_id] = successor_id


def _restore_topics(
    new: Assignments, old: Assignments, required_ids: Collection[int | None], successors: dict[int, int]
) -> None:
    """Append to `new.tree` the nodes of `old.tree` that are in `required_ids` and missing."""
    present_ids = set(new.get_topic_ids().tolist())
    for node in old.tree:
        if node.topic_id in required_ids and node.topic_id not in present_ids:
            parent_id = node.parent_id
            if parent_id is not None and parent_id not in present_ids:
                parent_id = successors.get(parent_id)
            new.tree.append(replace(node, parent_id=parent_id))
            present_ids.add(node.topic_id)


def _restore_moves(new: Assignments, old: Assignments, successors: dict[int, int]) -> None:
    """Apply to `new` the moves that refinement made in `old`."""
    previous = old.select_pages(new.page_ids)
    is_moved = (previous.assigned_topics != previous.initial_topics) & ~previous.is_locked
    for topic_id in np.unique(previous.assigned_topics[is_moved]).tolist():
        target_id = successors.get(topic_id, topic_id)
        if target_id == IRRELEVANT or target_id in new.get_topic_ids():
            mask = is_moved & (previous.assigned_topics == topic_id)
            new.assigned_topics[mask & ~np.isin(new.assigned_topics, new.get_subtree(target_id))] = target_id
            new.fingerprints[mask] = previous.fingerprints[mask]
            new.assigned_at[mask] = previous.assigned_at[mask]


def _drop_empty_topics(assignments: Assignments, retained_ids: set[int]) -> Assignments:
    """Remove the generated topics that have no pages left, except those in `retained_ids`."""
    used_ids: set[int | None] = {*retained_ids, *np.unique(assignments.assigned_topics).tolist()}
    for node in reversed(assignments.tree):
        if node.topic_id in used_ids or not node.is_generated:
            used_ids |= {node.topic_id, node.parent_id}
    return replace(assignments, tree=[node for node in assignments.tree if node.topic_id in used_ids])


def _load_renamed_topics() -> set[int]:
    """Return the ids of the topics to which an admin gave a name or aliases."""
    return set(Topic.objects.exclude(given_name="", aliases="").values_list("id", flat=True))


def _resolve_topics_by_name(
    clustering: Clustering, indexes: Sequence[int], excluded_ids: set[int]
) -> dict[int, int]:
    """Map each of `indexes` to an existing topic of that name, which keeps its slug, or to a new topic."""
    candidates = list(Topic.objects.exclude(id__in=excluded_ids).order_by("id"))
    topic_ids = {}
    for index in indexes:
        name = clustering.topics[index].name
        if topic := _find_topic_by_name(candidates, name):
            candidates.remove(topic)
        topic_ids[index] = (topic or runs.create_topic(name)).pk
    return topic_ids


def _find_topic_by_name(topics: Sequence[Topic], name: str) -> Topic | None:
    for topic in topics:
        if name.casefold() in (topic.found_name.casefold(), topic.given_name.casefold()):
            return topic
    # A build changes `found_name` but not the slug, so the slug may be the only record of an earlier name.
    slug = make_slug(name)
    return next((topic for topic in topics if topic.slug == slug and not topic.given_name), None)
