"""Cluster browsing sessions by intent, and describe the clusters, which the screens call groups.

The dictionary keys in this module are stored, in `IntentAnalysis.findings`.
"""

from collections import Counter
from typing import Any

import numpy as np
from django.forms.models import model_to_dict
from django.utils import timezone
from scipy import sparse

from clustering.algorithms.types import BoolArray, FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import build_membership_matrix, compact_labels
from clustering.common.errors import UserError
from geniusfilter.analytics.sessions import (
    BrowsingSessions,
    assign_sections,
    build_log_sessions,
    encode_labels,
    get_topic_names,
    load_visit_sessions,
)
from geniusfilter.analytics.statistics import compute_statistics
from geniusfilter.utils.progress import Progress, discard_progress
from tracker.access_logs import page_views
from tracker.access_logs.algorithms import intents, similarity
from tracker.access_logs.algorithms.sessionization import Sessions
from tracker.access_logs.models import MAX_GROUPS, IntentAnalysis, LogSettings, LogStatistics
from tracker.models import Visit

MIN_SESSION_VIEWS = 3
MAX_PROFILE_FEATURES = 6
MAX_TOP_PAGES = 5
_MAX_MAP_POINTS = 1500
_MAX_STATISTICS_PER_KIND = 20

Granularity = LogSettings.Granularity
# (feature name, ratio) in descending order of ratio.
Profile = list[tuple[str, float]]


def find_groups(
    source: str | None, group_count: int | None, settings: LogSettings, progress: Progress = discard_progress
) -> IntentAnalysis:
    """Cluster the sessions of `source`, and store the findings.

    If `source` is None, use the logs, or else the timed visits. If `group_count` is None, choose it.
    """
    if group_count is not None and not 1 <= group_count <= MAX_GROUPS:
        raise UserError(f"The number of groups must be from 1 to {MAX_GROUPS}, not {group_count}.")
    progress("Preparing sessions", 0, None)
    source, browsing = _load_first_usable_source(
        [source] if source else IntentAnalysis.Source.values, settings
    )
    statistics = _serialize_statistics(browsing)
    sessions = browsing.sessions.select_views(_find_long_session_views(browsing.sessions))
    granularity, url_features = _assign_features(browsing, settings.granularity)
    progress("Grouping sessions", 0, None)
    findings = _cluster_sessions(sessions, url_features, browsing.urls, group_count, settings) | {
        "found_at": timezone.now().isoformat(timespec="seconds"),
        "sessions": sessions.session_count,
        "short_sessions": browsing.sessions.session_count - sessions.session_count,
        "granularity": granularity,
        "outliers": settings.get_outliers_display(),
        "normalised": settings.normalise_length,
        "similarity": settings.get_similarity_display(),
        "simulated": Visit.objects.filter(simulated=True).exists(),
        "figures": statistics,
    }
    return IntentAnalysis.objects.update_or_create(source=source, defaults={"findings": findings})[0]


def _load_first_usable_source(sources: list[str], settings: LogSettings) -> tuple[str, BrowsingSessions]:
    for source in sources:
        if source == IntentAnalysis.Source.LOGS:
            views = page_views.load_page_views(page_views.get_unexpired_batches(), settings.network_seconds)
            browsing = build_log_sessions(views, settings)
        else:
            browsing = load_visit_sessions(settings)
        if _find_long_session_views(browsing.sessions).any():
            return source, browsing
    source_names = " or ".join(IntentAnalysis.Source(source).label.lower() for source in sources)
    raise UserError(
        f"There is no session of {MIN_SESSION_VIEWS} or more page views in the {source_names} yet."
    )


def _find_long_session_views(sessions: Sessions) -> BoolArray:
    return np.bincount(sessions.session)[sessions.session] >= MIN_SESSION_VIEWS


def _assign_features(browsing: BrowsingSessions, granularity: str) -> tuple[str, list[str]]:
    """Return the resolved `granularity` and each URL's feature. A page without a topic uses its section."""
    if granularity == Granularity.PAGE:
        return granularity, browsing.urls
    view_counts = np.bincount(browsing.sessions.page, minlength=len(browsing.urls)).astype(float)
    sections, topics = assign_sections(browsing.urls, view_counts), get_topic_names(browsing.page_ids)
    topic_view_count = view_counts[list(map(bool, topics))].sum()
    has_topic_coverage = len(set(topics) - {""}) > 1 and topic_view_count > view_counts.sum() / 2
    if granularity == Granularity.TOPIC or (granularity == Granularity.AUTO and has_topic_coverage):
        return Granularity.TOPIC, [topic or section for topic, section in zip(topics, sections, strict=True)]
    return Granularity.SECTION, sections


def _cluster_sessions(
    sessions: Sessions,
    url_features: list[str],
    urls: list[str],
    group_count: int | None,
    settings: LogSettings,
) -> dict[str, Any]:
    feature_by_page, feature_names = encode_labels(url_features)
    features, seconds = feature_by_page[sessions.page], np.nan_to_num(sessions.seconds)
    ones = np.ones(len(features))
    view_counts = similarity.sum_by_session(sessions.session, features, ones, len(feature_names))
    total_seconds = similarity.sum_by_session(sessions.session, features, seconds, len(feature_names))
    composites = similarity.build_composites(view_counts, total_seconds)

    is_printed_form = settings.similarity == LogSettings.Similarity.PRINTED
    result = intents.cluster_sessions(
        composites, group_count, dimensions=settings.dimensions, printed=is_printed_form
    )
    labels, sample_indexes = result.labels, result.sample_indexes
    baseline_labels = intents.group_by_frequency(view_counts, sample_indexes, labels.max() + 1)
    baseline_labels = intents.sort_labels_by_size(compact_labels(baseline_labels))

    # Rank pages by what their clusters were built from. The small constant ranks pages without a dwell time.
    top_pages = _find_top_pages(labels, sessions, seconds + 1e-3, urls)
    baseline_top_pages = _find_top_pages(baseline_labels, sessions, ones, urls)
    plotted = np.random.default_rng(0).permutation(len(sample_indexes))[:_MAX_MAP_POINTS]
    return {
        "groups": _describe_clusters(labels, composites, feature_names, top_pages),
        "by_frequency": _describe_clusters(baseline_labels, view_counts, feature_names, baseline_top_pages),
        "chosen": group_count is None,
        "sampled": len(sample_indexes),
        "map": np.column_stack([result.points[plotted, :2], labels[sample_indexes[plotted]]]).tolist(),
    }


def _find_top_pages(
    labels: IntArray, sessions: Sessions, weights: FloatArray, urls: list[str]
) -> list[list[str]]:
    totals = similarity.sum_by_session(labels[sessions.session], sessions.page, weights, len(urls))
    return [[url for url, _ in row] for row in _find_top_columns(totals, urls, MAX_TOP_PAGES)]


def _describe_clusters(
    labels: IntArray, vectors: sparse.csr_array, feature_names: list[str], top_pages: list[list[str]]
) -> list[dict[str, Any]]:
    sizes = np.bincount(labels).tolist()
    centroids = similarity.normalize_rows(
        build_membership_matrix(labels) @ similarity.normalize_rows(vectors)
    )
    profiles = _find_top_columns(centroids, feature_names, MAX_PROFILE_FEATURES)
    names = _generate_unique_names(profiles)
    return [
        {
            "name": name,
            "size": size,
            "percent": 100 * size / len(labels),
            "profile": profile,
            "top_pages": urls,
        }
        for name, size, profile, urls in zip(names, sizes, profiles, top_pages, strict=True)
    ]


def _find_top_columns(matrix: sparse.csr_array, column_names: list[str], limit: int) -> list[Profile]:
    """Return the `limit` greatest nonzero values of each row, with their column names."""
    rows = (matrix[[index]].toarray()[0] for index in range(matrix.shape[0]))
    return [
        [
            (column_names[column], float(row[column]))
            for column in np.argsort(-row, kind="stable")[:limit]
            if row[column]
        ]
        for row in rows
    ]


def _generate_unique_names(profiles: list[Profile]) -> list[str]:
    names, name_counts = [], Counter[str]()
    for profile in profiles:
        name = _generate_name(profile)
        if name in name_counts and len(profile) > 1 and profile[1][0] not in name:
            name += f", with {profile[1][0]}"
        name_counts[name] += 1
        names.append(name if name_counts[name] == 1 else f"{name} ({name_counts[name]})")
    return names


def _generate_name(profile: Profile) -> str:
    (first, first_ratio), (second, second_ratio) = [*profile, ("", 0.0)][:2]
    if first_ratio >= 0.75:
        return f"Focused on {first}"
    if first_ratio >= 0.5 and second_ratio < 0.2:
        return f"Mostly {first}"
    if first_ratio + second_ratio >= 0.6:
        return f"{first} and {second}"
    return f"Mixed: {first}, {second} and more"


def _serialize_statistics(browsing: BrowsingSessions) -> dict[str, list[dict[str, Any]]]:
    rows_by_kind: dict[str, list[dict[str, Any]]] = {kind: [] for kind in LogStatistics.Kind.values}
    for row in compute_statistics(browsing.count_dwell_times(), browsing.page_ids):
        if len(rows_by_kind[row.kind]) < _MAX_STATISTICS_PER_KIND:
            rows_by_kind[row.kind].append(model_to_dict(row, exclude=["id"]))
    return rows_by_kind
