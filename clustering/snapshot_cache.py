"""The published topic tree and the assignment of each live page, cached in each process."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple
from uuid import UUID

import numpy as np
from django.db import connection
from django.db.models import BooleanField, ExpressionWrapper

from clustering.algorithms.types import IRRELEVANT, UNSORTED, BoolArray, IntArray
from clustering.assignments import Assignments, StoredTopic
from clustering.common.cache import VersionedCache
from clustering.descriptions import compose_description
from clustering.models import CollectionState, Page, Topic
from clustering.models.pages import LIVE
from clustering.translations import TranslationGroups

# The assignment of a page that is not live.
ABSENT = -3
MAX_KEY_PAGES = 3


class CollectionVersion(NamedTuple):
    """The fields of `CollectionState` that form the cache key."""

    identity: UUID
    revision: int
    version: int


@dataclass(frozen=True)
class PublishedTopic:
    id: int
    slug: str
    name: str
    aliases: tuple[str, ...]
    keywords: tuple[str, ...]
    parent: int | None
    # The number of live pages, including those of subtopics. A group of translations counts once.
    count: int
    # `id`, then the ids of its ancestors up to the top level.
    lineage: tuple[int, ...]
    # `id`, then the ids of its descendants.
    subtree: tuple[int, ...]
    introduction: str = ""
    # Live pages of the topic, best first.
    key_page_ids: tuple[int, ...] = ()


class KeyPage(NamedTuple):
    key: str
    url: str
    title: str


class PublishedSnapshot:
    """An immutable view of the published run, so that a request sees one consistent state."""

    def __init__(self, state: CollectionState, assignments: Assignments, is_live: BoolArray) -> None:
        self.collection_state = state
        self.version = CollectionVersion(state.identity, state.revision, state.version)
        self.assignments = assignments
        # Both arrays are indexed by page id.
        self.is_live = is_live
        self.topic_by_page = np.full(len(is_live), UNSORTED, dtype=np.int64)
        is_in_range = assignments.page_ids < len(is_live)
        self.topic_by_page[assignments.page_ids[is_in_range]] = assignments.assigned_topics[is_in_range]
        self.topic_by_page[~is_live] = ABSENT
        self.translations = TranslationGroups.load_live(is_live)
        # As `topic_by_page`, but a group of translations counts once: only its original is present.
        self.topic_by_original = self.topic_by_page.copy()
        self.topic_by_original[self.translations.translation_ids] = ABSENT
        # By id, parents before their children. Omits generated topics that have lost all their pages.
        self.topics = _load_topics(assignments, self.topic_by_original)

    @cached_property
    def topics_by_slug(self) -> dict[str, PublishedTopic]:
        return {topic.slug: topic for topic in self.topics.values()}

    def get_children(self, parent_id: int | None) -> list[PublishedTopic]:
        """Return the subtopics of `parent_id`, or the top-level topics for None, largest first."""
        return list(self._children_by_parent.get(parent_id, ()))

    @cached_property
    def _children_by_parent(self) -> dict[int | None, list[PublishedTopic]]:
        children: dict[int | None, list[PublishedTopic]] = {}
        for topic in sorted(self.topics.values(), key=lambda topic: (-topic.count, topic.name)):
            children.setdefault(topic.parent, []).append(topic)
        return children

    def describe_topic(self, topic: PublishedTopic) -> str:
        """Return one line about `topic`: the site's own sentence, or else a list of its subjects."""
        subtopic_names = [child.name for child in self.get_children(topic.id) if child.count]
        language = self.assignments.language
        return topic.introduction or compose_description(topic.name, subtopic_names, topic.keywords, language)

    def get_key_pages(self, topic: PublishedTopic) -> list[KeyPage]:
        return [self._key_pages[page_id] for page_id in topic.key_page_ids if page_id in self._key_pages]

    @cached_property
    def _key_pages(self) -> dict[int, KeyPage]:
        page_ids = {page_id for topic in self.topics.values() for page_id in topic.key_page_ids}
        pages = Page.objects.only(*KeyPage._fields).in_bulk(page_ids)
        return {page_id: KeyPage(page.key, page.url, page.title) for page_id, page in pages.items()}

    def get_assignment(self, page_id: int) -> int:
        """Return the topic id of `page_id`, or UNSORTED, IRRELEVANT or ABSENT."""
        return self.topic_by_page.item(page_id) if page_id < len(self.topic_by_page) else ABSENT

    def get_page_state(self, page_id: int) -> str:
        """Return the `state` field of the API and the exports."""
        topic_id = self.get_assignment(page_id)
        return "placed" if topic_id >= 0 else "irrelevant" if topic_id == IRRELEVANT else "unsorted"

    def get_page_topic(self, page_id: int) -> PublishedTopic | None:
        """Return the deepest topic that contains `page_id`."""
        return self.topics.get(self.get_assignment(page_id))

    def get_top_level_topic(self, page_id: int) -> PublishedTopic | None:
        topic = self.get_page_topic(page_id)
        return topic and self.topics[topic.lineage[-1]]

    def get_page_ids(self, topic_id: int, with_translations: bool = False) -> IntArray:
        """Return the live pages of `topic_id`, which may be a pseudo-topic, and of its descendants.

        A group of translations is represented by its original, unless `with_translations`.
        """
        topic_ids = self.topics[topic_id].subtree if topic_id >= 0 else topic_id
        return np.flatnonzero(
            np.isin(self.topic_by_page if with_translations else self.topic_by_original, topic_ids)
        )

    def find_topic(self, slug: str) -> PublishedTopic | None:
        """Return the topic with `slug` or, if it is not published, its successor."""
        if slug in self.topics_by_slug or not slug.isprintable():
            return self.topics_by_slug.get(slug)
        return self.find_successor(Topic.objects.filter(slug=slug).values_list("id", flat=True).first())

    def find_successor(self, topic_id: int | None) -> PublishedTopic | None:
        """Follow `Topic.successor` from `topic_id` to the first published topic, which may be itself."""
        visited = set()
        while topic_id is not None and topic_id not in self.topics and topic_id not in visited:
            visited.add(topic_id)
            topic_id = self._successor_ids.get(topic_id)
        return None if topic_id is None else self.topics.get(topic_id)

    @cached_property
    def _successor_ids(self) -> dict[int, int | None]:
        return dict(Topic.objects.exclude(successor=None).values_list("id", "successor"))


_cache = VersionedCache[PublishedSnapshot]()


def get_published_snapshot(version: CollectionVersion | None = None) -> PublishedSnapshot:
    """Return the current snapshot. A cache hit costs one query, or none if the caller has read `version`."""
    if cached := _cache.get_value(version or _read_version()):
        return cached
    state, previous = CollectionState.load(), _cache.get_latest_value()
    if (
        previous is None
        or previous.version.identity != state.identity
        or previous.version.revision > state.revision
    ):
        empty_state = CollectionState(revision=-1, version=-1)
        previous = PublishedSnapshot(empty_state, Assignments(), np.zeros(0, dtype=bool))
    has_same_assignments = previous.version.version == state.version
    if has_same_assignments and previous.version.revision == state.revision:
        return previous
    assignments = previous.assignments if has_same_assignments else Assignments.load_run(state.run_id)
    snapshot = PublishedSnapshot(state, assignments, _load_live_mask(previous))
    return _cache.set_value(snapshot.version, snapshot)


def _read_version() -> CollectionVersion | None:
    # Raw SQL: most requests run this query, and compiling it in the ORM costs more than executing it.
    with connection.cursor() as cursor:
        cursor.execute("SELECT identity, revision, version FROM clustering_catalogue")
        row = cursor.fetchone()
    return row and CollectionVersion(UUID(str(row[0])), *row[1:])


def _load_live_mask(previous: PublishedSnapshot) -> BoolArray:
    """Return the live mask of `previous`, updated with the pages that changed since."""
    changed_pages = Page.objects.filter(revision__gt=previous.version.revision)
    rows = changed_pages.values_list("id", ExpressionWrapper(LIVE, output_field=BooleanField()))
    page_ids, flags = np.array(list(rows), dtype=np.int64).reshape(-1, 2).T
    is_live = np.zeros(max(len(previous.is_live), page_ids.max(initial=0) + 1), dtype=bool)
    is_live[: len(previous.is_live)] = previous.is_live
    is_live[page_ids] = flags
    return is_live


def _load_topics(assignments: Assignments, topic_by_page: IntArray) -> dict[int, PublishedTopic]:
    lineages: dict[int | None, tuple[int, ...]] = {None: ()}
    subtrees: dict[int, list[int]] = {}
    for node in assignments.tree:
        lineages[node.topic_id] = (node.topic_id, *lineages[node.parent_id])
        for ancestor_id in lineages[node.topic_id]:
            subtrees.setdefault(ancestor_id, []).append(node.topic_id)
    topics = Topic.objects.in_bulk(list(subtrees))
    page_counts = np.bincount(topic_by_page[topic_by_page >= 0], minlength=max(subtrees, default=0) + 1)
    # A generated name describes pages, so a topic is withheld while all of its pages are removed or hidden.
    assigned_ids = set(np.unique(assignments.assigned_topics).tolist())
    named_ids = {
        node.topic_id
        for node in assignments.tree
        if not node.is_generated or topics[node.topic_id].given_name
    }
    visible_ids = {
        topic_id
        for topic_id, subtree in subtrees.items()
        if page_counts[subtree].any() or assigned_ids.isdisjoint(subtree) or not named_ids.isdisjoint(subtree)
    }

    def list_key_page_ids(node: StoredTopic) -> list[int]:
        page_ids = (page_id for page_id in node.key_page_ids if page_id < len(topic_by_page))
        return [page_id for page_id in page_ids if topic_by_page.item(page_id) in subtrees[node.topic_id]]

    return {
        node.topic_id: PublishedTopic(
            id=node.topic_id,
            slug=topics[node.topic_id].slug,
            name=topics[node.topic_id].given_name or node.name,
            aliases=topics[node.topic_id].alias_list,
            keywords=tuple(node.keywords),
            parent=node.parent_id,
            count=int(page_counts[subtrees[node.topic_id]].sum()),
            lineage=lineages[node.topic_id],
            subtree=tuple(topic_id for topic_id in subtrees[node.topic_id] if topic_id in visible_ids),
            introduction=node.introduction,
            key_page_ids=tuple(list_key_page_ids(node)[:MAX_KEY_PAGES]),
        )
        for node in assignments.tree
        if visible_ids.issuperset(lineages[node.topic_id])
    }
