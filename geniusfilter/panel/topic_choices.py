"""Display names of topics and pseudo-topics, and the options of a topic <select>."""

from functools import lru_cache

from django.template.loader import render_to_string
from django.utils.safestring import SafeString

from clustering.algorithms.types import PSEUDO_TOPICS
from clustering.snapshot_cache import PublishedSnapshot, get_published_snapshot
from geniusfilter.pipeline.explanations import get_assignment_names


def get_topic_names() -> dict[int, str]:
    """Return the path of every topic, such as "Sport › Tennis", and the name of each pseudo-topic, by id."""
    return _get_topic_names(get_published_snapshot())


def render_topic_options() -> SafeString:
    """Render an <option> for every published topic, each followed by its subtopics."""
    return _render_topic_options(get_published_snapshot())


@lru_cache(maxsize=1)
def _get_topic_names(snapshot: PublishedSnapshot) -> dict[int, str]:
    return get_assignment_names() | {topic_id: slug.capitalize() for slug, topic_id in PSEUDO_TOPICS.items()}


@lru_cache(maxsize=1)
def _render_topic_options(snapshot: PublishedSnapshot) -> SafeString:
    names = _get_topic_names(snapshot)
    topic_ids = sorted(snapshot.topics, key=lambda topic_id: names[topic_id].casefold())
    options = [(topic_id, names[topic_id]) for topic_id in topic_ids]
    return render_to_string("panel/parts/topic_options.html", {"options": options})
