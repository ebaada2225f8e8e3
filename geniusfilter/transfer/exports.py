"""Export pages, topics and visits as rows."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from clustering import snapshot_cache
from clustering.models import Page
from geniusfilter.search.responses import serialize_topics
from tracker import bulk_visits

Row = dict[str, object]


@dataclass(frozen=True)
class ExportTable:
    columns: Sequence[str]
    rows: Iterable[Row]


def export_pages() -> ExportTable:
    return ExportTable(("url", "title", "topic", "state"), _iter_page_rows())


def export_topics() -> ExportTable:
    return ExportTable(
        ("slug", "name", "count", "parent"), serialize_topics(snapshot_cache.get_published_snapshot())
    )


def export_visits() -> ExportTable:
    return ExportTable(bulk_visits.get_export_columns(), bulk_visits.export_rows())


EXPORTERS: dict[str, Callable[[], ExportTable]] = {
    "pages": export_pages,
    "topics": export_topics,
    "visits": export_visits,
}


def _iter_page_rows() -> Iterator[Row]:
    """A duplicate is listed too, with the topic and state of its canonical page."""
    snapshot = snapshot_cache.get_published_snapshot()
    pages = Page.objects.filter(retired=False, hidden=False).exclude(duplicate_of__hidden=True).order_by("id")
    for page_id, canonical_id, url, title in pages.values_list(
        "id", "duplicate_of", "url", "title"
    ).iterator():
        topic = snapshot.get_top_level_topic(canonical_id or page_id)
        yield {
            "url": url,
            "title": title,
            "topic": topic and topic.slug,
            "state": snapshot.get_page_state(canonical_id or page_id),
        }
