"""The map of the collection: pages by similarity, colored by topic."""

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from django.http import HttpRequest, HttpResponse

from clustering.models import Page
from clustering.snapshot_cache import get_published_snapshot
from geniusfilter.panel.topic_choices import get_topic_names
from geniusfilter.panel.views.base import render_screen, require_panel_access

if TYPE_CHECKING:
    from geniusfilter.pipeline.collection_map import CollectionMap

# The golden angle keeps any number of hues apart.
_HUE_STEP_DEGREES = 137.5
_PSEUDO_TOPIC_COLOR = "#8b929e"
# The points span this range, in percent, which leaves room for their radius.
_MIN_PERCENT, _MAX_PERCENT = 3, 97


class MapTopic(NamedTuple):
    name: str
    color: str
    page_count: int


class MapPoint(NamedTuple):
    page: Page
    # Percentages.
    x: str
    y: str
    topic: MapTopic
    is_doubtful: bool
    # The name of the other topic that a doubtful page resembles, or "".
    rival_name: str


@require_panel_access()
def show_map(request: HttpRequest) -> HttpResponse:
    # Loads SciPy.
    from geniusfilter.pipeline.collection_map import build_map

    snapshot = get_published_snapshot()
    collection_map = build_map(snapshot) if snapshot.topics else None
    context = _build_map_context(collection_map) if collection_map else {"points": []}
    return render_screen(request, "panel/map.html", "Map", **context)


def _build_map_context(collection_map: "CollectionMap") -> dict[str, Any]:
    total_count, page_ids, points, topic_ids, rival_ids, is_doubtful = collection_map
    names, topics = get_topic_names(), {}
    # By id, so that a move changes no color. The pseudo-topics are last.
    for index, topic_id in enumerate(sorted(set(topic_ids.tolist()), key=lambda each: (each < 0, each))):
        color = f"hsl({index * _HUE_STEP_DEGREES % 360:.0f} 62% {(42, 58)[index % 2]}%)"
        page_count = int((topic_ids == topic_id).sum())
        topics[topic_id] = MapTopic(
            names[topic_id], color if topic_id >= 0 else _PSEUDO_TOPIC_COLOR, page_count
        )
    pages = Page.objects.only("title", "url").in_bulk(page_ids.tolist())
    percentages = np.interp(points, (0, 1), (_MIN_PERCENT, _MAX_PERCENT))
    map_points = [
        MapPoint(
            pages[page_ids[row]],
            f"{percentages[row, 0]:.2f}%",
            f"{percentages[row, 1]:.2f}%",
            topics[topic_ids[row]],
            bool(is_doubtful[row]),
            names[rival_ids[row]] if is_doubtful[row] and rival_ids[row] >= 0 else "",
        )
        # Doubtful pages are drawn last, on top, and those that resemble one topic are adjacent.
        for row in np.lexsort((rival_ids, is_doubtful))
    ]
    return {
        "points": map_points,
        "topics": topics.values(),
        "total_count": total_count,
        "doubtful_count": int(is_doubtful.sum()),
    }
