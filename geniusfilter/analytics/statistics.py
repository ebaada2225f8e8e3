"""Compute dwell time statistics for the whole site, and by section, topic and page."""

from dataclasses import asdict

import numpy as np

from clustering.algorithms.types import IntArray
from geniusfilter.analytics.sessions import assign_sections, encode_labels, get_topic_names
from tracker.access_logs.algorithms import dwell_statistics
from tracker.access_logs.algorithms.dwell_statistics import DwellCounts
from tracker.access_logs.models import LogStatistics
from tracker.access_logs.url_table import UrlTable

# The limit for sections, and for topics.
MAX_PAGE_GROUPS = 100
MAX_PAGES = 1000
_MAX_PLOT_POINTS = 500
NO_TOPIC_LABEL = "(no topic)"


def compute_statistics(counts: UrlTable, page_ids: IntArray) -> list[LogStatistics]:
    """Return unsaved rows, most viewed first within each kind. `page_ids` matches `counts.urls`."""
    rows, urls = counts
    view_counts = np.bincount(rows["page"], rows["views"], len(urls))
    topic_names = get_topic_names(page_ids)
    labels_by_kind = {
        LogStatistics.Kind.SITE: ["Whole site"] * len(urls),
        LogStatistics.Kind.SECTION: assign_sections(urls, view_counts.astype(float)),
        LogStatistics.Kind.TOPIC: [name or NO_TOPIC_LABEL for name in topic_names]
        if any(topic_names)
        else [],
        LogStatistics.Kind.PAGE: urls,
    }
    statistics = []
    for kind, labels in labels_by_kind.items():
        if labels:
            group_by_page, names = encode_labels(labels)
            limit = MAX_PAGES if kind == LogStatistics.Kind.PAGE else MAX_PAGE_GROUPS
            for group, group_rows in dwell_statistics.find_most_viewed(rows, group_by_page, limit):
                statistics.append(_summarize_group(kind, names[group], group_rows))
    return statistics


def _summarize_group(kind: str, name: str, rows: DwellCounts) -> LogStatistics:
    statistics = LogStatistics(
        kind=kind,
        name=name,
        views=int(rows["views"].sum()),
        logged=asdict(dwell_statistics.summarize_column(rows, "logged")),
        prepared=asdict(dwell_statistics.summarize_column(rows, "seconds")),
    )
    if kind != LogStatistics.Kind.PAGE:
        statistics.plots = {
            "histogram": dwell_statistics.compute_histogram(rows),
            "pages": dwell_statistics.compute_time_by_frequency(rows, _MAX_PLOT_POINTS),
        }
    return statistics
