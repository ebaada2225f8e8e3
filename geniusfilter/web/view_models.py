"""Topics and search results in the form that the templates display."""

from collections import Counter
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from django.urls import reverse
from django.utils.html import escape
from django.utils.safestring import SafeString
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from clustering.algorithms.types import PSEUDO_TOPICS
from clustering.snapshot_cache import PublishedSnapshot, PublishedTopic
from geniusfilter.search.responses import Answer, SearchResponse, SearchResult, TopicPreview
from geniusfilter.search.section_labels import format_section_label
from geniusfilter.utils.url_normalization import FILES_ROOT
from geniusfilter.web.language import format_language_name
from geniusfilter.web.result_labels import find_title_qualifiers, format_date

# The number of `.hue-N` classes in site.css.
HUE_COUNT = 8
# The number of page links on each side of the current page.
PAGINATION_RADIUS = 2
MIN_PAGES_FOR_KEY_PAGES = 7


class TopicLink(NamedTuple):
    slug: str
    name: str
    url: str
    page_count: int
    hue: str = "none"
    description: str = ""
    is_indented: bool = False


class KeyPageLink(NamedTuple):
    title: str
    open_url: str


class TopicLinks:
    """Builds and caches the links to the topics and pseudo-topics of one `snapshot`."""

    def __init__(self, snapshot: PublishedSnapshot) -> None:
        self._snapshot = snapshot
        # Ordered by ID and not by size, so that a topic keeps its color when pages move.
        top_level_ids = sorted(topic.id for topic in snapshot.get_children(None))
        self._hues = {topic_id: str(index % HUE_COUNT) for index, topic_id in enumerate(top_level_ids)}
        self._links: dict[int, TopicLink] = {}
        self._pseudo_topic_sizes = {
            slug: len(snapshot.get_page_ids(assignment)) for slug, assignment in PSEUDO_TOPICS.items()
        }

    def get_link(self, topic: PublishedTopic) -> TopicLink:
        if topic.id not in self._links:
            url, hue = reverse("topic", args=[topic.slug]), self._hues.get(topic.lineage[-1], "none")
            self._links[topic.id] = TopicLink(
                topic.slug, topic.name, url, topic.count, hue, self._snapshot.describe_topic(topic)
            )
        return self._links[topic.id]

    def get_children(self, parent_id: int | None) -> list[TopicLink]:
        """Return the non-empty subtopics of `parent_id`, or the top-level topics if it is None."""
        return [self.get_link(topic) for topic in self._snapshot.get_children(parent_id) if topic.count]

    def get_breadcrumbs(self, topic: PublishedTopic) -> list[TopicLink]:
        """Return the path from the top level down to `topic`, inclusive."""
        return [self.get_link(self._snapshot.topics[topic_id]) for topic_id in reversed(topic.lineage)]

    def get_key_pages(self, topic: PublishedTopic) -> list[KeyPageLink]:
        """Return no links for a small topic, whose listing shows all its pages at a glance."""
        pages = self._snapshot.get_key_pages(topic) if topic.count >= MIN_PAGES_FOR_KEY_PAGES else []
        return [
            KeyPageLink(page.title, reverse("open", args=[page.key], query={"t": topic.slug}))
            for page in pages
        ]

    def get_pseudo_topic(self, slug: str) -> TopicLink | None:
        if slug == "irrelevant":
            name = _("Irrelevant pages")
            description = _(
                "Readers left these pages quickly, so they were taken out of their topics. They wait here "
                "for a topic that suits them better, and a search still finds them."
            )
        elif slug == "unsorted":
            name = _("Unsorted pages")
            description = _("These pages have no topic yet. A search finds them like any other.")
        else:
            return None
        url = reverse("topic", args=[slug])
        return TopicLink(slug, name, url, self._pseudo_topic_sizes[slug], description=description)

    def find_link(self, slug: str) -> TopicLink | None:
        """Return the link to the pseudo-topic or topic with `slug`, or to that topic's successor."""
        if link := self.get_pseudo_topic(slug):
            return link
        topic = self._snapshot.find_topic(slug)
        return self.get_link(topic) if topic else None


get_topic_links = lru_cache(maxsize=1)(TopicLinks)


class SectionItem(NamedTuple):
    label: str
    open_url: str
    snippet: SafeString


class TranslationItem(NamedTuple):
    language: str
    label: str
    open_url: str


class ResultItem(NamedTuple):
    title: str
    open_url: str
    display_url: str
    snippet: SafeString
    # Names the section of `snippet`. It may be empty.
    section_label: str
    more_sections: list[SectionItem]
    kind: str
    topic: TopicLink | None
    is_pinned: bool
    # The text of the link that lists the collapsed near-duplicates. Empty if there are none.
    expand_label: str
    # True for the first text match after the members of the topic that the query names.
    has_divider: bool
    translations: list[TranslationItem]
    date: str
    date_label: str
    # Tells the result from another with the same title. Empty if there is none.
    title_qualifier: str = ""


def build_result_item(result: SearchResult, topic_links: TopicLinks, has_divider: bool = False) -> ResultItem:
    count = result.collapsed_count
    return ResultItem(
        result.title,
        result.open_url,
        format_display_url(result.url),
        result.snippet,
        format_section_label(result.section, result.title),
        [
            SectionItem(format_section_label(section, page_title=""), section.open_url, section.snippet)
            for section in result.more_sections
        ],
        result.kind,
        topic_links.get_link(result.topic) if result.topic else None,
        result.pinned,
        ngettext("Show %d similar page", "Show %d similar pages", count) % count if count else "",
        has_divider,
        _build_translation_items(result),
        result.date,
        format_date(result.date),
    )


def _build_translation_items(result: SearchResult) -> list[TranslationItem]:
    """Label each link with the name of its language, and with its tag if the name is not unique."""
    names = [format_language_name(link.language) for link in result.translations]
    counts = Counter([format_language_name(result.language), *names])
    return [
        TranslationItem(
            link.language, f"{name} ({link.language})" if counts[name] > 1 else name, link.open_url
        )
        for link, name in zip(result.translations, names, strict=True)
    ]


def build_answer_item(answer: Answer, topic_links: TopicLinks) -> ResultItem:
    return build_result_item(answer.result, topic_links)._replace(snippet=escape(answer.text))


class TopicPreviewItem(NamedTuple):
    link: TopicLink
    results: list[SearchResult]


def build_topic_preview_item(
    preview: TopicPreview | None, topic_links: TopicLinks
) -> TopicPreviewItem | None:
    return preview and TopicPreviewItem(topic_links.get_link(preview.topic), preview.results)


class ResultList:
    """The page of results in `response`, with pagination URLs derived from `first_page_url`."""

    def __init__(self, response: SearchResponse, first_page_url: str) -> None:
        topic_links, results = get_topic_links(response.snapshot), response.results
        qualifiers = find_title_qualifiers(results)
        self.items = [
            build_result_item(
                result, topic_links, has_divider=previous.listed and not result.listed
            )._replace(title_qualifier=qualifiers.get(result.page_id, ""))
            for previous, result in pairwise(results[:1] + results)
        ]
        self.start = results[0].position if results else 1
        self.page = page = response.page
        nearby_pages = range(
            max(2, page - PAGINATION_RADIUS), min(response.last_page, page + PAGINATION_RADIUS) + 1
        )
        self.page_urls = [(number, build_page_url(first_page_url, number)) for number in (1, *nearby_pages)]
        # True if page numbers are omitted between page 1 and `nearby_pages`.
        self.has_page_gap = nearby_pages.start > 2
        self.previous_url = build_page_url(first_page_url, page - 1) if page > 1 else ""
        self.next_url = build_page_url(first_page_url, page + 1) if page < response.last_page else ""
        self.expand_url = _append_parameter(build_page_url(first_page_url, page), "fold=0")


def build_page_url(first_page_url: str, page: int) -> str:
    return _append_parameter(first_page_url, f"page={page}") if page > 1 else first_page_url


def _append_parameter(url: str, parameter: str) -> str:
    return f"{url}{'&' if '?' in url else '?'}{parameter}"


def format_display_url(url: str) -> str:
    """Return `url` percent-decoded, without its scheme or `FILES_ROOT` prefix and trailing slash."""
    return unquote(url.partition("://")[2] or url.partition(FILES_ROOT)[2] or url).removesuffix("/")
