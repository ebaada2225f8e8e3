"""The snapshot of the collection that one search reads: index reader, published topics, synonyms and pins."""

from functools import cached_property
from operator import itemgetter

import numpy as np
from django.utils.translation import gettext as _

from clustering import snapshot_cache
from clustering.algorithms.types import PSEUDO_TOPICS
from clustering.common.cache import VersionedCache
from clustering.common.errors import UserError
from clustering.snapshot_cache import CollectionVersion, PublishedSnapshot, PublishedTopic
from geniusfilter.search.facets import PageAttributes
from geniusfilter.search.index.analysis import normalize_text
from geniusfilter.search.index.bitset import PageSet, Partition
from geniusfilter.search.index.manager import get_index_manager
from geniusfilter.search.index.reader import IndexReader, Phrase
from geniusfilter.search.models import Pin, Synonym
from geniusfilter.search.translations import TranslationIndex


class UnknownTopicError(UserError):
    pass


class SearchContext:
    """Shared by all requests until the snapshot or the index generation changes."""

    def __init__(self, snapshot: PublishedSnapshot, reader: IndexReader) -> None:
        self.snapshot = snapshot
        self.reader = reader
        # Excludes live pages that are not indexed yet.
        self.live_pages = reader.empty_set.make_same_size(
            np.flatnonzero(snapshot.is_live[: len(reader.features)])
        )
        self.translations = TranslationIndex(snapshot.translations, self.live_pages, reader)
        self.attributes = PageAttributes(reader, self.live_pages)
        self._pages_by_topic: dict[int, PageSet] = {}
        self._partitions_by_parent: dict[int | None, Partition] = {}

    def is_synonym_word(self, word: str) -> bool:
        return not self._synonym_terms.isdisjoint(self.normalize_phrase(word))

    def get_topic_pages(self, topic_id: int) -> PageSet:
        """Return the live pages of a topic and its subtopics, or of a pseudo-topic."""
        if topic_id not in self._pages_by_topic:
            pages = self.live_pages.make_same_size(
                self.snapshot.get_page_ids(topic_id, with_translations=True)
            )
            self._pages_by_topic[topic_id] = pages & self.live_pages
        return self._pages_by_topic[topic_id]

    def count_by_subtopic(self, parent_id: int | None, pages: PageSet) -> list[tuple[PublishedTopic, int]]:
        """Count `pages` in each child of `parent_id`. Return the nonzero counts in descending order."""
        if not (topics := self.snapshot.get_children(parent_id)):
            return []
        if parent_id not in self._partitions_by_parent:
            self._partitions_by_parent[parent_id] = Partition([self.get_topic_pages(t.id) for t in topics])
        counts = zip(topics, self._partitions_by_parent[parent_id].count_pages(pages), strict=True)
        return sorted(filter(itemgetter(1), counts), key=itemgetter(1), reverse=True)

    def resolve_slug(self, slug: str) -> int:
        """Return the id of the topic or pseudo-topic with `slug`, or raise `UnknownTopicError`."""
        if slug in PSEUDO_TOPICS:
            return PSEUDO_TOPICS[slug]
        if topic := self.snapshot.find_topic(slug):
            return topic.id
        raise UnknownTopicError(_("There is no topic “%(slug)s”.") % {"slug": slug[:100]})

    def find_topic_id(self, name: str) -> int | None:
        """Return the id of the topic or pseudo-topic whose slug, name or alias is `name`."""
        topic = self.snapshot.find_topic(name.lower()) or self.find_topic_by_name(name)
        return PSEUDO_TOPICS.get(name.lower(), topic.id if topic else None)

    def find_topic_by_name(self, name: str) -> PublishedTopic | None:
        return self.topics_by_name.get(normalize_text(name))

    @cached_property
    def topics_by_name(self) -> dict[str, PublishedTopic]:
        """Topics by normalized name and alias. The shallower, then the larger topic wins a collision."""
        # The name of an empty topic may consist of words from removed pages.
        non_empty = (topic for topic in self.snapshot.topics.values() if topic.count)
        topics = sorted(non_empty, key=lambda topic: (-len(topic.lineage), topic.count))
        aliases = {normalize_text(alias): topic for topic in topics for alias in topic.aliases}
        names = aliases | {normalize_text(topic.name): topic for topic in topics}
        return {name: topic for name, topic in names.items() if name}

    def normalize_phrase(self, text: str) -> Phrase:
        """Return the terms of `text`, which ignore case, accents, punctuation and inflection."""
        return next(iter(self.reader.analyze_text(text)), ())

    @cached_property
    def synonyms(self) -> dict[Phrase, list[str]]:
        """For each normalized phrase, all phrases of the synonym groups that contain it."""
        synonyms: dict[Phrase, list[str]] = {}
        for group in Synonym.objects.order_by("id"):
            for phrase in group.phrases:
                synonyms.setdefault(self.normalize_phrase(phrase), []).extend(group.phrases)
        return synonyms

    @cached_property
    def _synonym_terms(self) -> set[str]:
        return {term for phrase in self.synonyms for term in phrase}

    @cached_property
    def pins(self) -> dict[Phrase, list[int]]:
        """For each normalized query, the ids of its live pinned pages, in order."""
        pins: dict[Phrase, list[int]] = {}
        rows = Pin.objects.order_by("order", "id").values_list("query", "page", "page__duplicate_of")
        for query, page_id, canonical_id in rows:
            if self.live_pages.contains_pages([canonical_id or page_id])[0]:
                pins.setdefault(self.normalize_phrase(query), []).append(canonical_id or page_id)
        return {phrase: list(dict.fromkeys(page_ids)) for phrase, page_ids in pins.items()}


_context_cache: VersionedCache[SearchContext] = VersionedCache()


def open_search_context(version: CollectionVersion | None = None) -> SearchContext:
    """Refresh the index, and return the context for the published snapshot.

    Passing the current `version` saves a database query.
    """
    snapshot, index_manager = snapshot_cache.get_published_snapshot(version), get_index_manager()
    index_manager.refresh_reader(snapshot.collection_state)
    reader = index_manager.get_reader()
    return _context_cache.get_or_compute(
        (snapshot, reader), lambda _previous: SearchContext(snapshot, reader)
    )
