"""The response of a search: its types, their construction and their JSON form."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple
from urllib.parse import quote_plus

from django.urls import get_script_prefix, reverse
from django.utils.safestring import SafeString

from clustering.snapshot_cache import PublishedSnapshot, PublishedTopic
from geniusfilter.ingest.page_lookup import get_original_url
from geniusfilter.ingest.sections import build_section_suffix
from geniusfilter.search.context import SearchContext
from geniusfilter.search.facets import FacetCount
from geniusfilter.search.highlighting.excerpts import Excerpt
from geniusfilter.utils.dates import parse_partial_date

_KEY_PLACEHOLDER = "KEY"


class SectionLink(NamedTuple):
    # Empty for a page of a PDF without bookmarks.
    title: str
    # The fragment identifier in the original page. It may be empty.
    anchor: str
    page_number: int | None
    open_url: str
    snippet: SafeString


class TranslationLink(NamedTuple):
    # A language tag, such as "de" or "pt-BR".
    language: str
    title: str
    url: str
    open_url: str


class SearchResult(NamedTuple):
    page_id: int
    url: str
    title: str
    kind: str
    # Escaped text, with the matches in <mark>.
    snippet: SafeString
    # The deepest topic that contains the page.
    topic: PublishedTopic | None
    state: str
    open_url: str
    # 1-based, across all pages of results.
    position: int
    # True if the page belongs to `SearchResponse.topic`, False for a text match from outside it.
    listed: bool = False
    pinned: bool = False
    # The number of near-duplicates collapsed into this result.
    collapsed_count: int = 0
    # The top-level ancestor of `topic`.
    top_topic: PublishedTopic | None = None
    # The section of `snippet`, which `open_url` leads to. None if it has neither a title nor a page number.
    section: SectionLink | None = None
    more_sections: Sequence[SectionLink] = ()
    # The code of the language that the page is written in.
    language: str = ""
    translations: Sequence[TranslationLink] = ()
    # YYYY-MM-DD, YYYY-MM, YYYY or empty.
    date: str = ""


class Answer(NamedTuple):
    # Plain text: consecutive sentences of the passage that `result` opens.
    text: str
    result: SearchResult


class TopicPreview(NamedTuple):
    topic: PublishedTopic
    # Some of its pages. Their `open_url` carries the topic.
    results: list[SearchResult]


@dataclass(frozen=True)
class SearchResponse:
    query: str
    total: int
    results: list[SearchResult]
    # Facets: the topics of the matching pages, each with its number of matches.
    topics: list[tuple[PublishedTopic, int]]
    page: int
    last_page: int
    # The snapshot that the search ran against.
    snapshot: PublishedSnapshot
    # The topic that the query names, or that the search is restricted to.
    topic: PublishedTopic | None = None
    # The query after spelling correction, if it differs from `query`.
    corrected: str | None = None
    # True if no page contains every word of a short query, so the results contain only some.
    partial: bool = False
    # By facet name: type, language, source and year.
    facets: dict[str, list[FacetCount]] = field(default_factory=dict)
    # Only for a question, on the first page of results.
    answer: Answer | None = None
    # Little-read pages of `topic`, to show beside `results`.
    exploration: Sequence[SearchResult] = ()
    # A topic that the query means without naming it. Only on the first page of results.
    suggested_topic: TopicPreview | None = None
    # The subtopics of the first results, each with its number of matches. Empty if `topic` is set.
    subtopics: Sequence[tuple[PublishedTopic, int]] = ()
    # Another spelling of `query`, which is offered as "did you mean" and was not searched for.
    suggested_query: str | None = None
    # The words and phrases that the query excludes with a minus, and the query without them.
    excluded_terms: Sequence[str] = ()
    query_without_exclusions: str | None = None


def build_results(
    page_ids: list[int],
    excerpts: dict[int, list[Excerpt]],
    context: SearchContext,
    *,
    first_position: int = 1,
    query: str = "",
    listed_topic: PublishedTopic | None = None,
    pinned_ids: Sequence[int] = (),
    canonical_ids: Sequence[int] = (),
) -> list[SearchResult]:
    """Return a result for each of `page_ids`.

    `canonical_ids` holds a page's id once for each near-duplicate that was collapsed into it.
    """
    url_head, _, url_tail = _split_open_url(get_script_prefix())
    query_parameter = f"q={quote_plus(query)}&" if query else ""
    results, snapshot, translations = [], context.snapshot, context.translations
    for position, page_id in enumerate(page_ids, first_position):
        passage = excerpts[page_id][0].passage
        topic = snapshot.get_page_topic(page_id)
        is_listed = bool(topic and listed_topic and listed_topic.id in topic.lineage)
        parameters = query_parameter
        if listed_topic and is_listed:
            parameters += f"t={quote_plus(listed_topic.slug)}&"
        page_url = f"{url_head}{passage.page_key}{url_tail}"
        parameters = parameters and f"{parameters}p={position}"
        section, *more_sections = (
            _build_link(page_url, parameters, excerpt) for excerpt in excerpts[page_id]
        )
        results.append(
            SearchResult(
                page_id=page_id,
                url=passage.url,
                title=passage.page_title or passage.url,
                kind=passage.kind,
                snippet=section.snippet,
                topic=topic,
                top_topic=topic and snapshot.topics[topic.lineage[-1]],
                state=snapshot.get_page_state(page_id),
                open_url=section.open_url,
                section=section if section.title or section.page_number else None,
                more_sections=more_sections,
                date=context.attributes.get_date(page_id),
                language=translations.get_language(page_id),
                translations=[
                    TranslationLink(
                        page.language,
                        page.title,
                        page.url,
                        f"{url_head}{page.key}{url_tail}?{parameters}".removesuffix("?"),
                    )
                    for page in translations.list_translations(page_id)
                ],
                position=position,
                listed=is_listed,
                pinned=page_id in pinned_ids,
                collapsed_count=canonical_ids.count(page_id),
            )
        )
    return results


def _build_link(page_url: str, parameters: str, excerpt: Excerpt) -> SectionLink:
    passage = excerpt.passage
    section_parameter, fragment = build_section_suffix(
        passage.section_index, passage.page_number, excerpt.text_directive
    )
    query_string = "&".join(filter(None, [parameters, section_parameter]))
    open_url = f"{page_url}{'?' if query_string else ''}{query_string}{fragment}"
    return SectionLink(passage.section_title, passage.anchor, passage.page_number, open_url, excerpt.snippet)


@lru_cache(maxsize=4)
def _split_open_url(_script_prefix: str) -> tuple[str, str, str]:
    """Partition the "open" URL at the page key, because calling `reverse` for each result is slow."""
    return reverse("open", args=[_KEY_PLACEHOLDER]).rpartition(_KEY_PLACEHOLDER)


def serialize_response(response: SearchResponse) -> dict[str, Any]:
    return {
        "total": response.total,
        "results": [_serialize_result(result, response.topic) for result in response.results],
        "answer": response.answer and _serialize_answer(response.answer),
        "topics": [_serialize_topic_count(*facet) for facet in response.topics],
        "subtopics": [_serialize_topic_count(*facet) for facet in response.subtopics],
        "suggested_topic": response.suggested_topic and _serialize_topic_preview(response.suggested_topic),
        "facets": {
            name: [{"value": value, "count": count} for value, count in counts]
            for name, counts in response.facets.items()
        },
        "query": response.query,
        "corrected": response.corrected,
        "suggestion": response.suggested_query,
        "excluded": list(response.excluded_terms),
        "without_exclusions": response.query_without_exclusions,
        "partial": response.partial,
        "topic": response.topic and response.topic.slug,
        "page": response.page,
        "last_page": response.last_page,
    }


def _serialize_topic_count(topic: PublishedTopic, count: int) -> dict[str, Any]:
    return {"slug": topic.slug, "name": topic.name, "count": count}


def _serialize_topic_preview(preview: TopicPreview) -> dict[str, Any]:
    results = [_serialize_result(result, preview.topic) for result in preview.results]
    return _serialize_topic_count(preview.topic, preview.topic.count) | {"results": results}


def _serialize_answer(answer: Answer) -> dict[str, Any]:
    source = _serialize_result(answer.result, None)
    return {"text": answer.text} | {key: source[key] for key in ("url", "title", "open_url", "section")}


def _serialize_result(result: SearchResult, listed_topic: PublishedTopic | None) -> dict[str, Any]:
    topic = listed_topic if result.listed else result.top_topic
    return {
        "url": get_original_url(result.url),
        "title": result.title,
        "snippet": result.snippet,
        "topic": topic and topic.slug,
        "open_url": result.open_url,
        "subtopic": result.topic.slug if result.topic and result.topic != topic else None,
        "state": result.state,
        "type": result.kind,
        "date": parse_partial_date(result.date).isoformat() if result.date else None,
        "language": result.language,
        "translations": [
            link._replace(url=get_original_url(link.url))._asdict() for link in result.translations
        ],
        "position": result.position,
        "pinned": result.pinned,
        "folded": result.collapsed_count,
        "section": result.section and result.section._asdict(),
        "more_sections": [section._asdict() for section in result.more_sections],
    }


def serialize_topics(
    snapshot: PublishedSnapshot, parent: PublishedTopic | None = None
) -> list[dict[str, Any]]:
    """Return the non-empty topics below `parent` in depth-first order, the largest sibling first."""
    rows = []
    for topic in snapshot.get_children(parent.id if parent else None):
        row: dict[str, Any] = {
            "slug": topic.slug,
            "name": topic.name,
            "count": topic.count,
            "parent": parent and parent.slug,
        }
        row["description"] = snapshot.describe_topic(topic)
        row["key_pages"] = [
            {"url": get_original_url(page.url), "title": page.title} for page in snapshot.get_key_pages(topic)
        ]
        rows += [row, *serialize_topics(snapshot, topic)] if topic.count else []
    return rows
