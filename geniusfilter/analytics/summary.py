"""Recompute the stored log statistics and ranking times, and expire old page views."""

from contextlib import suppress
from datetime import timedelta

import numpy as np
from django.utils import timezone

from geniusfilter.analytics import staleness
from geniusfilter.analytics.page_times import store_url_times
from geniusfilter.analytics.sessions import build_log_sessions
from geniusfilter.analytics.statistics import compute_statistics
from geniusfilter.analytics.url_matching import match_page_ids
from geniusfilter.jobs.clock import verify_time
from geniusfilter.models import SiteSettings
from geniusfilter.utils.progress import Progress, discard_progress
from tracker.access_logs import page_views
from tracker.access_logs.importer import lock_log_data
from tracker.access_logs.models import LogImport, LogSettings, LogStatistics, LogSummary


def update_summary(record: LogImport | None = None, progress: Progress = discard_progress) -> None:
    """Recompute all results from the logs, and complete the counts of `record`, a new import."""
    progress("Cutting sessions", 0, None)
    cache_key, settings = staleness.compute_cache_key(), LogSettings.load()
    views = page_views.load_page_views(page_views.get_unexpired_batches(), settings.network_seconds)
    if record:
        page_views.update_import_counts(views, record)
        # The import can be removed while this runs.
        with suppress(LogImport.DoesNotExist):
            record.refresh_from_db()
    progress("Working out statistics", 0, None)
    browsing = build_log_sessions(views, settings)
    counts = page_views.add_archived_counts(browsing.count_dwell_times())
    archived_page_ids = match_page_ids(counts.urls[len(browsing.urls) :])
    statistics = compute_statistics(counts, np.concatenate([browsing.page_ids, archived_page_ids]))
    store_url_times(counts)
    with lock_log_data():
        LogStatistics.objects.all().delete()
        LogStatistics.objects.bulk_create(statistics)
        LogSummary.objects.update_or_create(
            defaults={"basis": cache_key, "sessions": views.sessions.session_count}
        )


def expire_page_views() -> int:
    """Replace the views imported before the retention period with counts. Return the number of views."""
    settings = LogSettings.load()
    cutoff = verify_time(timezone.now()) - timedelta(days=SiteSettings.load().retention_days)
    unexpired_batches = page_views.get_unexpired_batches()
    batch_ids = list(unexpired_batches.filter(source__created_at__lt=cutoff).values_list("id", flat=True))
    if not batch_ids:
        return 0
    batches = unexpired_batches.filter(id__in=batch_ids)
    views = page_views.load_page_views(batches, settings.network_seconds)
    counts = build_log_sessions(views, settings).count_dwell_times()
    if not page_views.replace_batches_with_counts(batches, len(batch_ids), counts, views.import_ids):
        return 0
    update_summary()
    return len(counts.rows)
