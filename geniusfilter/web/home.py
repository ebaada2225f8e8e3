"""The home page: a search box, and a card for each top-level topic."""

import math
import random
from dataclasses import dataclass
from functools import lru_cache

from django.contrib.humanize.templatetags.humanize import intcomma
from django.http import HttpRequest, HttpResponse
from django.utils.translation import ngettext
from django.views.decorators.http import require_safe

from clustering.algorithms.types import PSEUDO_TOPICS
from clustering.snapshot_cache import get_published_snapshot
from geniusfilter.web.base import render_page
from geniusfilter.web.view_models import TopicLink, get_topic_links
from tracker.visitors import set_visitor_cookie

MAX_SUBTOPICS = 5
# The `viewBox` of the illustration in home.html.
SVG_WIDTH, SVG_HEIGHT = 300, 40


@dataclass(frozen=True)
class TopicCard:
    topic: TopicLink
    subtopics: list[TopicLink]
    # The text of the link to the omitted subtopics. Empty if there are none.
    more_label: str
    svg_paths: list[str]


@require_safe
def show_home(request: HttpRequest) -> HttpResponse:
    snapshot = get_published_snapshot()
    topic_links = get_topic_links(snapshot)
    topics = topic_links.get_children(None)
    cards = [
        _build_card(
            topic, topic_links.get_children(snapshot.topics_by_slug[topic.slug].id), topics[0].page_count
        )
        for topic in topics
    ]
    pseudo_topics = map(topic_links.get_pseudo_topic, PSEUDO_TOPICS)
    page_count = int(snapshot.is_live.sum()) - len(snapshot.translations.translation_ids)
    summary = ngettext(
        "%(number)s page to search and browse", "%(number)s pages to search and browse", page_count
    )
    response = render_page(
        request,
        "site/home.html",
        page_count=page_count,
        summary=summary % {"number": intcomma(page_count)},
        cards=cards,
        pseudo_topics=[link for link in pseudo_topics if link and link.page_count],
    )
    set_visitor_cookie(request, response)
    return response


def _build_card(topic: TopicLink, subtopics: list[TopicLink], max_page_count: int) -> TopicCard:
    svg_paths = _draw_books(topic.slug, math.sqrt(topic.page_count / max_page_count))
    omitted_count = len(subtopics) - MAX_SUBTOPICS
    # A "1 more subtopic" link would take as much space as that subtopic.
    if omitted_count <= 1:
        return TopicCard(topic, subtopics, "", svg_paths)
    label = ngettext("%(number)s more subtopic", "%(number)s more subtopics", omitted_count)
    return TopicCard(topic, subtopics[:MAX_SUBTOPICS], label % {"number": omitted_count}, svg_paths)


@lru_cache(maxsize=256)
def _draw_books(seed: str, fill_ratio: float) -> list[str]:
    """Return the SVG paths of a row of books that spans `fill_ratio` of `SVG_WIDTH`."""
    rng, left, paths = random.Random(seed), 0, []
    while left < max(fill_ratio, 0.08) * SVG_WIDTH - 14:
        width, top = rng.randint(6, 13), rng.randint(1, 15)
        stripe = f"M{left + 1.5} {top + 5}h{width - 3}v1.2h{3 - width}z" if rng.random() < 0.5 else ""
        paths.append(f"M{left} {top}h{width}V{SVG_HEIGHT}H{left}z{stripe}")
        left += width + 1
    return paths
