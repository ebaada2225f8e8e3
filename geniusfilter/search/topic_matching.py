"""Find the topic that a query names or means."""

from functools import cached_property, lru_cache

import numpy as np

from clustering.snapshot_cache import PublishedTopic
from geniusfilter.embeddings.model import Vectors, normalize_vectors
from geniusfilter.search.context import SearchContext
from geniusfilter.search.index.analysis import split_words
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.query.parser import ParsedQuery

# Words that ask for a kind of page without narrowing its subject, as in "latest sports news".
GENERIC_WORDS = frozenset(
    split_words(
        "about all and article articles info information latest news on pages posts stories the topic topics "
        "aktuelle artikel nachrichten thema und actualités et nouvelles sujet artículos noticias tema y أخبار"
    )
)
# A longer query describes a page rather than a topic. Both exclude `GENERIC_WORDS`.
MAX_QUERY_WORDS = 2
MAX_QUERY_TERMS = 4
# The least cosine of a query and a topic's centroid, after the collection's centroid is subtracted.
MIN_TOPIC_SIMILARITY = 0.17
# A subtopic is chosen instead of its parent if its cosine is this much higher.
MIN_SUBTOPIC_GAIN = 0.1
MAX_CENTROID_PAGES = 500

Terms = frozenset[str]


class TopicMatcher:
    def __init__(self, context: SearchContext) -> None:
        self._context = context
        # The shallower, then the larger topic comes first, and wins a collision.
        names = sorted(
            context.topics_by_name.items(), key=lambda item: (len(item[1].lineage), -item[1].count)
        )
        self._named_topics = [(self._extract_terms(name), topic) for name, topic in names]
        self._topics_by_terms = {terms: topic for terms, topic in reversed(self._named_topics) if terms}
        # Keyed by the parent topic's id.
        self._centroids: dict[int | None, tuple[list[PublishedTopic], Vectors]] = {}

    def find_named_topic(self, parsed: ParsedQuery) -> PublishedTopic | None:
        """Return the topic whose name or alias is the query, apart from inflection and `GENERIC_WORDS`."""
        if parsed.has_operators or not self._named_topics:
            return None
        if topic := self._context.find_topic_by_name(parsed.source):
            return topic
        topic = self._topics_by_terms.get(self._extract_terms(parsed.source))
        # Subtopics are many, so another form of one's name is as likely to be the name of a page.
        is_named = topic and (
            topic.parent is None or not GENERIC_WORDS.isdisjoint(split_words(parsed.source))
        )
        return topic if is_named else None

    def find_similar_topic(self, parsed: ParsedQuery) -> PublishedTopic | None:
        """Return the topic that a short query means: by part of its name, else by embedding or keyword."""
        words = _remove_generic_words(parsed.source)
        if parsed.has_operators or not self._named_topics or not 0 < len(words) <= MAX_QUERY_WORDS:
            return None
        if not 0 < len(terms := self._extract_terms(parsed.source)) <= MAX_QUERY_TERMS:
            return None
        if topic := next((topic for name_terms, topic in self._named_topics if terms <= name_terms), None):
            return topic
        if model := self._context.reader.model:
            return self._find_nearest_topic(model.embed_texts([" ".join(words)])[0])
        return self._topics_by_keyword.get(terms)

    @cached_property
    def _topics_by_keyword(self) -> dict[Terms, PublishedTopic]:
        topics = [topic for _, topic in reversed(self._named_topics)]
        return {self._extract_terms(keyword): topic for topic in topics for keyword in topic.keywords}

    def _extract_terms(self, text: str) -> Terms:
        return frozenset(self._context.normalize_phrase(" ".join(_remove_generic_words(text))))

    def _find_nearest_topic(self, query_vector: Vectors) -> PublishedTopic | None:
        """Descend from the top level for as long as a subtopic is clearly nearer than its parent."""
        best_topic, min_cosine = None, MIN_TOPIC_SIMILARITY
        while True:
            topics, centroids = self._get_centroids(best_topic.id if best_topic else None)
            if not topics or (cosines := centroids @ query_vector).max() < min_cosine:
                return best_topic
            best_topic, min_cosine = topics[cosines.argmax()], cosines.max() + MIN_SUBTOPIC_GAIN

    def _get_centroids(self, parent_id: int | None) -> tuple[list[PublishedTopic], Vectors]:
        if parent_id not in self._centroids:
            context = self._context
            topics = [
                topic
                for topic in context.snapshot.get_children(parent_id)
                if context.get_topic_pages(topic.id)
            ]
            page_sets = [context.live_pages, *(context.get_topic_pages(topic.id) for topic in topics)]
            means = np.array([self._average_vectors(pages) for pages in page_sets])
            self._centroids[parent_id] = topics, normalize_vectors(means[1:] - means[0])
        return self._centroids[parent_id]

    def _average_vectors(self, pages: PageSet) -> Vectors:
        page_ids = pages.to_ids()
        vectors = self._context.reader.features.get_vectors(
            page_ids[:: len(page_ids) // MAX_CENTROID_PAGES + 1]
        )
        return vectors.sum(axis=0) / max(len(vectors), 1)


def _remove_generic_words(text: str) -> list[str]:
    return [word for word in text.split() if not GENERIC_WORDS.issuperset(split_words(word))]


get_topic_matcher = lru_cache(maxsize=1)(TopicMatcher)
