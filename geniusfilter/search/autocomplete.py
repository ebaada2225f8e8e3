"""Suggest topics and results for a query that is being typed. Other visitors' queries are never used."""

from collections.abc import Sequence
from typing import Any

from django.urls import reverse

from clustering.snapshot_cache import PublishedTopic
from geniusfilter.search.context import SearchContext, open_search_context
from geniusfilter.search.index.analysis import normalize_text
from geniusfilter.search.responses import SearchResult
from geniusfilter.search.section_labels import format_section_label
from geniusfilter.search.service import search_pages

MAX_TOPIC_SUGGESTIONS = 3
MAX_PAGE_SUGGESTIONS = 5
# Marks the URL of a suggested page, whose visitor may have no cookie yet.
SUGGESTED_PARAMETER = "suggested"


def suggest_completions(
    prefix: str, topic: str | None = None, visitor: str | None = None, browser_languages: Sequence[str] = ()
) -> list[dict[str, Any]]:
    """Return the API's suggestions: topics, then the top results, within the topic with the slug `topic`.

    Raises the errors of `search_pages`.
    """
    if not prefix.strip():
        return []
    search = search_pages(
        prefix,
        topic,
        limit=MAX_PAGE_SUGGESTIONS,
        visitor=visitor,
        explore=False,
        is_incomplete=True,
        browser_languages=browser_languages,
    )
    topics = _find_topics(normalize_text(search.query), topic, open_search_context())
    return [*map(_serialize_topic, topics), *map(_serialize_page, search.results)]


def _find_topics(prefix: str, scope_slug: str | None, context: SearchContext) -> list[PublishedTopic]:
    """Return the largest topics below `scope_slug` that have a name or alias with a word that starts so."""
    topics = {
        topic for name, topic in context.topics_by_name.items() if prefix and f" {prefix}" in f" {name}"
    }
    if scope_slug:
        scope_id = context.resolve_slug(scope_slug)
        topics = {topic for topic in topics if scope_id in topic.lineage[1:]}
    return sorted(topics, key=lambda topic: (-topic.count, topic.slug))[:MAX_TOPIC_SUGGESTIONS]


def _serialize_topic(topic: PublishedTopic) -> dict[str, Any]:
    return {"text": topic.name, "kind": "topic", "url": reverse("topic", args=[topic.slug])}


def _serialize_page(result: SearchResult) -> dict[str, Any]:
    section = result.section
    url, separator, fragment = result.open_url.partition("#")
    return {
        "text": result.title,
        "kind": "page",
        "url": f"{url}&{SUGGESTED_PARAMETER}=1{separator}{fragment}",
        "snippet": result.snippet,
        "section": section and {name: getattr(section, name) for name in ("title", "anchor", "page_number")},
        "section_label": format_section_label(section, result.title),
    }
