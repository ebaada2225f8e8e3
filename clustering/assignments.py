"""The in-memory form of a run's snapshot: the topic tree and one row per page, by database id."""

import io
import json
import zlib
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, Self

import numpy as np
from django.utils import timezone

from clustering.algorithms.types import IRRELEVANT, UNSORTED, BoolArray, Clustering, IntArray, TopicNode
from clustering.common.errors import UserError
from clustering.models import Snapshot, Topic


def _make_int_array() -> IntArray:
    return np.zeros(0, dtype=np.int64)


def _make_bool_array() -> BoolArray:
    return np.zeros(0, dtype=bool)


@dataclass(frozen=True)
class StoredTopic:
    """A node of a run's topic tree."""

    topic_id: int
    parent_id: int | None
    name: str
    keywords: Sequence[str] = ()
    # Term weights for `nearest_centroid`. Kept as JSON text, because most callers never parse it.
    profile: str = "{}"
    # True if `name` was generated from the pages, False if an admin typed it.
    is_generated: bool = False
    # (id, revision) of pages that together contain the name, keywords and slug. None until verified.
    label_sources: Sequence[tuple[int, int]] | None = None
    # The sentence with which the site introduces the topic. `label_sources` contain its words too.
    introduction: str = ""
    # Best first. A page may have left the topic since.
    key_page_ids: Sequence[int] = ()

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        return cls(
            topic_id=stored["topic"],
            parent_id=stored["parent"],
            name=stored["name"],
            keywords=stored.get("keywords", ()),
            profile=stored.get("profile", "{}"),
            is_generated=stored.get("is_generated", False),
            label_sources=stored.get("label_sources"),
            introduction=stored.get("introduction", ""),
            key_page_ids=stored.get("key_pages", ()),
        )

    def to_json(self) -> dict[str, Any]:
        """Return an element of `Snapshot.tree`. The keys are stored data."""
        return {
            "topic": self.topic_id,
            "parent": self.parent_id,
            "name": self.name,
            "keywords": self.keywords,
            "profile": self.profile,
            "is_generated": self.is_generated,
            "label_sources": self.label_sources,
            "introduction": self.introduction,
            "key_pages": self.key_page_ids,
        }


@dataclass
class Assignments:
    """A topic tree and parallel arrays with one row per page.

    An assignment is a topic id or a pseudo-topic, UNSORTED or IRRELEVANT. In the metadata of an array, `key`
    is its stored name in `Snapshot.placements`, and `fill` is its value for a page that has no row yet.
    """

    # Parents precede their children.
    tree: list[StoredTopic] = field(default_factory=list)
    language: str = "en"
    page_ids: IntArray = field(default_factory=_make_int_array, metadata={"key": "pages"})
    # The current assignment.
    assigned_topics: IntArray = field(
        default_factory=_make_int_array, metadata={"key": "places", "fill": UNSORTED}
    )
    # The assignment from the page's text alone, before refinement and edits.
    initial_topics: IntArray = field(
        default_factory=_make_int_array, metadata={"key": "origins", "fill": UNSORTED}
    )
    # When the current assignment was made, in Unix seconds.
    assigned_at: IntArray = field(default_factory=_make_int_array, metadata={"key": "placed_at", "fill": 0})
    # The fingerprint of the feedback and parameters with which refinement last evaluated the page.
    fingerprints: IntArray = field(default_factory=_make_int_array, metadata={"key": "judged", "fill": 0})
    # True if an admin chose the assignment.
    is_locked: BoolArray = field(default_factory=_make_bool_array, metadata={"key": "locked", "fill": False})
    # True if a build assigned the page, False if it joined its nearest topic afterwards.
    is_clustered: BoolArray = field(
        default_factory=_make_bool_array, metadata={"key": "clustered", "fill": False}
    )

    @classmethod
    def load_run(cls, run_id: int | None) -> Self:
        """Load the snapshot of `run_id`, or return empty assignments for None."""
        if run_id is None:
            return cls()
        snapshot = Snapshot.objects.filter(run_id=run_id).first()
        if snapshot is None:
            raise UserError(f"Run {run_id} is too old: its arrangement of pages is no longer kept.")
        stored = np.load(io.BytesIO(zlib.decompress(snapshot.placements)), allow_pickle=False)
        arrays = {name: stored[key] for name, key in _STORED_KEYS.items()}
        return cls([StoredTopic.from_json(node) for node in snapshot.tree], snapshot.language, **arrays)

    def to_snapshot(self, run_id: int) -> Snapshot:
        buffer = io.BytesIO()
        np.savez(buffer, **{key: getattr(self, name) for name, key in _STORED_KEYS.items()})
        return Snapshot(
            run_id=run_id,
            language=self.language,
            tree=[node.to_json() for node in self.tree],
            placements=zlib.compress(buffer.getvalue(), zlib.Z_BEST_SPEED),
        )

    @property
    def locked_page_ids(self) -> IntArray:
        return self.page_ids[self.is_locked]

    @property
    def is_joined(self) -> BoolArray:
        """True for each page that only nearest-centroid assignment has placed: no build, move or admin."""
        return ~self.is_clustered & ~self.is_locked & (self.assigned_topics == self.initial_topics)

    def find_rows(self, page_ids: IntArray | Sequence[int]) -> IntArray:
        """Return the row index of each of `page_ids`, or -1 if it has no row."""
        return find_indexes(np.asarray(page_ids, dtype=np.int64), self.page_ids)

    def select_pages(self, page_ids: IntArray) -> Self:
        """Return a copy with one row for each of `page_ids`, in order. Missing rows get the fill values."""
        rows = self.find_rows(page_ids)
        arrays: dict[str, Any] = {
            name: np.append(getattr(self, name), fill)[rows] for name, fill in _FILL_VALUES.items()
        }
        return replace(self, tree=list(self.tree), page_ids=page_ids, **arrays)

    def merge_rows(self, other: "Assignments") -> Self:
        """Return a copy in which the rows of `other` are inserted or replace existing ones."""
        merged = self.select_pages(np.union1d(self.page_ids, other.page_ids))
        rows = merged.find_rows(other.page_ids)
        for name in _FILL_VALUES:
            getattr(merged, name)[rows] = getattr(other, name)
        return merged

    def assign_topics(self, topic_ids: IntArray) -> None:
        """Set the assignment of every row to `topic_ids`, and `assigned_at` where it changes."""
        now = int(timezone.now().timestamp())
        self.assigned_at = np.where(topic_ids == self.assigned_topics, self.assigned_at, now)
        self.assigned_topics = topic_ids

    def replace_profiles(self, profiles: Sequence[dict[str, float]]) -> Self:
        pairs = zip(self.tree, profiles, strict=True)
        return replace(self, tree=[replace(node, profile=json.dumps(profile)) for node, profile in pairs])

    def load_profiles(self) -> list[dict[str, float]]:
        return [json.loads(node.profile) for node in self.tree]

    def get_topic_ids(self) -> IntArray:
        """Return the ids of the nodes of `tree`, in order."""
        return np.array([node.topic_id for node in self.tree], dtype=np.int64)

    def get_subtree(self, topic_id: int) -> list[int]:
        """Return `topic_id` and the ids of all its descendants."""
        subtree = [topic_id]
        for node in self.tree:
            if node.parent_id in subtree:
                subtree.append(node.topic_id)
        return subtree

    def to_indexes(self, topic_ids: IntArray) -> IntArray:
        """Map `topic_ids` to indexes of `tree`, which the algorithms use. An unknown id becomes UNSORTED."""
        return np.where(topic_ids == IRRELEVANT, IRRELEVANT, find_indexes(topic_ids, self.get_topic_ids()))

    def to_topic_ids(self, indexes: IntArray) -> IntArray:
        """Invert `to_indexes`. The pseudo-topics are negative, so they index the appended elements."""
        return np.append(self.get_topic_ids(), [IRRELEVANT, UNSORTED])[indexes]

    def to_clustering(self) -> Clustering:
        """Convert to the algorithms' input type, with the names and aliases that visitors see."""
        index_by_id: dict[int | None, int] = {node.topic_id: index for index, node in enumerate(self.tree)}
        topics = Topic.objects.in_bulk(list(index_by_id))
        nodes = tuple(
            TopicNode(
                topics[node.topic_id].given_name or node.name,
                index_by_id.get(node.parent_id),
                tuple(node.keywords),
                topics[node.topic_id].alias_list,
            )
            for node in self.tree
        )
        return Clustering(nodes, self.to_indexes(self.assigned_topics))


_STORED_KEYS = {array.name: array.metadata["key"] for array in fields(Assignments) if array.metadata}
_FILL_VALUES = {
    array.name: array.metadata["fill"] for array in fields(Assignments) if "fill" in array.metadata
}


def find_indexes(values: IntArray, array: IntArray) -> IntArray:
    """Return the index in `array` of each of `values`, or -1 if it is absent."""
    order = np.argsort(array)
    candidates = np.append(order, -1)[np.searchsorted(array, values, sorter=order)]
    return np.where(np.append(array, 0)[candidates] == values, candidates, -1)
