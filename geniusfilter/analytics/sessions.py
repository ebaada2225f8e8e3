"""Build browsing sessions from access logs or timed visits, preprocessed according to `LogSettings`."""

from dataclasses import dataclass

import numpy as np
from django.db.models.functions import Coalesce

from clustering import snapshot_cache
from clustering.algorithms.types import FloatArray, IntArray
from clustering.models import Page
from geniusfilter.analytics.url_matching import NO_PAGE, match_page_ids
from tracker.access_logs.algorithms import dwell_statistics, outliers, sections, sessionization
from tracker.access_logs.algorithms.sessionization import Sessions
from tracker.access_logs.models import LogSettings
from tracker.access_logs.page_views import PageViews
from tracker.access_logs.url_table import UrlTable
from tracker.models import Visit

_VISIT_BATCH_SIZE = 100_000


@dataclass(frozen=True)
class BrowsingSessions:
    sessions: Sessions
    # The dwell times before outlier replacement and length normalization.
    raw_seconds: FloatArray
    # `sessions.page` holds indexes into these two.
    urls: list[str]
    page_ids: IntArray

    def count_dwell_times(self) -> UrlTable:
        return UrlTable(dwell_statistics.count_dwell_times(self.sessions, self.raw_seconds), self.urls)


def build_log_sessions(views: PageViews, settings: LogSettings) -> BrowsingSessions:
    return _prepare_sessions(views.sessions, views.urls, match_page_ids(views.urls), views.sizes, settings)


def load_visit_sessions(settings: LogSettings) -> BrowsingSessions:
    """Sessionize visits. Their dwell times come from the timer, so a session's last page has one too."""
    _, visitor_keys, visited_page_ids, opened_at, dwell_ms = _load_visits().T
    page_ids, page_indexes = np.unique(visited_page_ids, return_inverse=True)
    url_by_page = dict(Page.objects.values_list("id", "url"))
    urls = [url_by_page[page_id] for page_id in page_ids.tolist()]
    sessions = sessionization.split_sessions(visitor_keys, page_indexes, opened_at / 1000)
    seconds = np.where(dwell_ms < 0, np.nan, dwell_ms / 1000)[sessions.input_index]
    return _prepare_sessions(
        sessions.replace_dwell_times(seconds), urls, page_ids, np.zeros(len(urls)), settings
    )


def assign_sections(urls: list[str], view_counts: FloatArray) -> list[str]:
    """Return the section of each of `urls`, which may have a scheme."""
    schemeless_urls = [
        url.split("://", 1)[1] if url.startswith(("http://", "https://")) else url for url in urls
    ]
    return sections.assign_sections(schemeless_urls, view_counts.tolist())


def get_topic_names(page_ids: IntArray) -> list[str]:
    """Return the name of each page's top-level topic, or "" if it has none."""
    snapshot = snapshot_cache.get_published_snapshot()
    topics = (
        None if page_id == NO_PAGE else snapshot.get_top_level_topic(page_id) for page_id in page_ids.tolist()
    )
    return [topic.name if topic else "" for topic in topics]


def encode_labels(labels: list[str]) -> tuple[IntArray, list[str]]:
    """Return the index of each of `labels` among the sorted distinct labels, and those labels."""
    indexes = {label: index for index, label in enumerate(sorted(set(labels)))}
    return np.array([indexes[label] for label in labels], dtype=np.int64), list(indexes)


def _prepare_sessions(
    raw_sessions: Sessions, urls: list[str], page_ids: IntArray, sizes: FloatArray, settings: LogSettings
) -> BrowsingSessions:
    sessions = outliers.replace_outliers(raw_sessions, settings.outliers)
    if settings.normalise_length:
        relative_lengths = _compute_page_lengths(page_ids, sizes)
        sessions = sessions.replace_dwell_times(sessions.seconds / relative_lengths[sessions.page])
    return BrowsingSessions(sessions, raw_sessions.seconds, urls, page_ids)


def _compute_page_lengths(page_ids: IntArray, sizes: FloatArray) -> FloatArray:
    """Return lengths relative to the median: by word count for known pages, else by `sizes`, else 1."""
    word_count_by_page = dict(Page.objects.values_list("id", "words"))
    word_counts = np.array([word_count_by_page.get(page_id, 0) for page_id in page_ids.tolist()], dtype=float)
    by_words = sessionization.compute_relative_lengths(word_counts)
    by_bytes = sessionization.compute_relative_lengths(sizes)
    return np.nan_to_num(np.where(np.isnan(by_words), by_bytes, by_words), nan=1)


def _load_visits() -> IntArray:
    """Return rows of (ID, visitor key, canonical page ID, opening time, dwell time or -1)."""
    rows = Visit.objects.order_by("id").values_list(
        "id", "visitor_key", Coalesce("page__duplicate_of_id", "page_id"), "at", Coalesce("ms", -1)
    )
    # Read in batches, because tuples take ten times the memory of an array.
    arrays, last_id = [np.zeros((0, 5), dtype=np.int64)], 0
    while batch := list(rows.filter(id__gt=last_id)[:_VISIT_BATCH_SIZE]):
        arrays.append(np.array(batch, dtype=np.int64))
        last_id = batch[-1][0]
    return np.concatenate(arrays)
