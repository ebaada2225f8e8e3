"""Tasks that import, aggregate and expire visits and access logs."""

from datetime import timedelta

from geniusfilter.analytics import staleness
from geniusfilter.jobs.clock import get_unverified_duration
from geniusfilter.jobs.registry import register_task
from geniusfilter.models import SiteSettings
from geniusfilter.utils.progress import Progress
from tracker import retention, rollup
from tracker.access_logs.models import LogBatch, LogImport, LogSettings


def _get_log_import_interval() -> timedelta | None:
    log_settings = LogSettings.load()
    if not (log_settings.log_paths.strip() and log_settings.log_minutes):
        return None
    return timedelta(minutes=log_settings.log_minutes)


def _get_log_summary_interval() -> timedelta | None:
    return timedelta(minutes=10) if staleness.is_stale() else None


def _get_log_expiry_interval() -> timedelta | None:
    return timedelta(hours=6) if LogBatch.objects.filter(views__isnull=False).exists() else None


def _get_rollup_interval() -> timedelta | None:
    return timedelta(minutes=5) if rollup.has_pending_events() else None


@register_task("import_logs", "Import logs from the server", _get_log_import_interval)
def import_logs(progress: Progress) -> str:
    from geniusfilter.analytics import log_import

    return log_import.import_scheduled(progress)


@register_task("summarise_logs", "Update the statistics of logs", _get_log_summary_interval)
def summarize_logs(progress: Progress, record: int | None = None) -> str:
    """`record` is the ID of an uploaded `LogImport` to complete and report on."""
    from geniusfilter.analytics import log_import, summary

    upload = LogImport.objects.filter(id=record).first() if record else None
    summary.update_summary(upload, progress)
    return log_import.describe_import(upload) if upload else "The statistics are up to date."


@register_task("remove_log_import", "Remove an imported log")
def remove_log_import(progress: Progress, import_id: int) -> str:
    from geniusfilter.analytics import log_import

    (removed_import,) = log_import.remove_imports([import_id], progress)
    return log_import.format_removal(removed_import)


@register_task("expire_log_views", "Expire old page views from logs", _get_log_expiry_interval)
def expire_log_views(progress: Progress) -> str:
    from geniusfilter.analytics import summary

    return f"Page views reduced to totals: {summary.expire_page_views():,}."


@register_task("find_intents", "Group sessions by intent")
def find_intents(progress: Progress, source: str | None = None, groups: int | None = None) -> str:
    from geniusfilter.analytics.intents.groups import find_groups

    findings = find_groups(source, groups, LogSettings.load(), progress).findings
    return f"Sessions: {findings['sessions']:,}. Groups: {len(findings['groups'])}."


@register_task("find_disappointing_pages", "Find disappointing pages", lambda: timedelta(hours=6))
def find_high_bounce_pages(progress: Progress) -> list[dict[str, float]]:
    from geniusfilter.analytics import high_bounce_pages

    return high_bounce_pages.find_high_bounce_pages()


@register_task("expire_visits", "Expire old visits and searches", lambda: timedelta(hours=6))
def expire_events(progress: Progress) -> dict[str, int]:
    retention_period = timedelta(days=SiteSettings.load().retention_days)
    return retention.expire_events(retention_period + get_unverified_duration())


@register_task("count_visits", "Count searches and visits", _get_rollup_interval)
def aggregate_events(progress: Progress) -> None:
    rollup.process_pending_events()
