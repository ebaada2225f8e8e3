"""Sync one source of any kind, and derive its status and notes from the result."""

from django.conf import settings
from django.template.defaultfilters import pluralize
from django.utils import timezone

from clustering.common.errors import UserError
from geniusfilter.ingest import recognition
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.pages import canonical_urls, moves, outages, page_dates, page_removal
from geniusfilter.ingest.pages.entries import TRUNCATED_DETAIL
from geniusfilter.ingest.pages.page_writer import PageWriter
from geniusfilter.ingest.reasons import (
    FETCH_FAILURE_REASONS,
    INGESTED_REASONS,
    UNCOUNTED_REASONS,
    UNREAD_REASONS,
    Reason,
)
from geniusfilter.ingest.sources import directory_sync, records
from geniusfilter.ingest.sync_report import MAX_EXAMPLE_COUNT, SyncReport, describe_reason
from geniusfilter.ingest.unread_files import summarize_unread_files
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.jobs.slots import OCR_TASK
from geniusfilter.utils import limits
from geniusfilter.utils.progress import Progress, discard_progress

# Jobs that join a crawl if there is a broker. More would only wait for the host's lease.
EXTRA_CRAWL_JOB_COUNT = 3


def sync_source(
    source: Source, progress: Progress = discard_progress, report: SyncReport | None = None
) -> SyncReport:
    """Sync `source` and add the result to `report`. The caller must update the topics and the index."""
    report = report or SyncReport()
    source.entries.exclude(change="").update(change="")
    source.update_fields(status=Source.Status.SYNCING, started_at=timezone.now(), notes="")
    try:
        _read_source(source, progress)
        outages.reject_placeholders(source)
        PageWriter(source).apply_pending_updates()
        move_count = moves.follow_moves(source)
        canonical_urls.apply_canonical_urls(source)
    except Exception as error:
        message = str(error) if isinstance(error, UserError) else "The reading failed. The log says why."
        source.update_fields(status=Source.Status.WARNING, notes=message, finished_at=timezone.now())
        raise
    removed_count = page_removal.remove_missing_pages(source)
    page_dates.update_dates(source)

    reason_counts = source.count_reasons()
    source_error, is_failure = _find_source_error(source, reason_counts)
    warnings = list(filter(None, [source_error, *_build_warnings(source, reason_counts)]))
    notes = warnings + _describe_changes(source, removed_count, move_count)
    status = Source.Status.WARNING if warnings else Source.Status.OK
    source.update_fields(status=status, notes="\n".join(notes), finished_at=timezone.now())
    if is_failure:
        report.failures.append(source_error)
    report.notes += [note for note in notes if note not in report.failures]
    report.notes += _describe_unread_files(source)
    report.add_source(source)
    if recognition.is_recognition_due():
        enqueue_job(OCR_TASK)
    return report


def join_crawl(source: Source, progress: Progress) -> None:
    """Fetch entries from the frontier of `source` until it is empty. Several workers may do so at once."""
    # The crawler imports aiohttp, which is slow to load and which other sources do not need.
    from geniusfilter.ingest.crawl.crawler import Crawler
    from geniusfilter.ingest.crawl.seeds import build_scope

    Crawler(build_scope(source), progress).run()


def _read_source(source: Source, progress: Progress) -> None:
    if source.kind == Source.Kind.FILE and not source.location:
        directory_sync.sync_upload(source)
    elif source.kind in Source.FILE_KINDS:
        directory_sync.sync_directory(source, progress)
    elif source.kind == Source.Kind.RECORDS:
        records.sync_records(source, progress)
    elif source.kind != Source.Kind.PUSH:
        _crawl_source(source, progress)


def _crawl_source(source: Source, progress: Progress) -> None:
    # Deferred for the same reason as in `join_crawl`.
    from geniusfilter.ingest.crawl.seeds import seed_frontier

    seed_frontier(source)
    join_crawl(source, _wrap_progress_with_fan_out(source, progress) if settings.BROKER_URL else progress)


def _wrap_progress_with_fan_out(source: Source, progress: Progress) -> Progress:
    """Return a callback that also enqueues the extra crawl jobs, once the first batch has fixed the scope."""
    job_numbers = iter(range(EXTRA_CRAWL_JOB_COUNT))

    def report_progress(stage: str, done_count: int, total_count: int | None) -> None:
        progress(stage, done_count, total_count)
        if done_count < (total_count or 0):
            for number in job_numbers:
                enqueue_job("help_crawl", source_id=source.pk, number=number)

    return report_progress


def _describe_changes(source: Source, removed_count: int, move_count: int) -> list[str]:
    notes = []
    if source.redirected_to and source.kind == Source.Kind.SITE:
        notes.append(f"{source.location} redirects to {source.redirected_to}, so the crawl follows it there.")
    if removed_count:
        notes.append(f"Removed {removed_count} page{pluralize(removed_count)} that {source} no longer has.")
    if move_count:
        notes.append(f"Followed {move_count} page{pluralize(move_count)} to a new address.")
    truncated_entries = source.entries.filter(page__isnull=False, detail__endswith=TRUNCATED_DETAIL)
    if truncated_count := truncated_entries.count():
        urls = ", ".join(truncated_entries.order_by("id").values_list("url", flat=True)[:MAX_EXAMPLE_COUNT])
        ellipsis = ", …" if truncated_count > MAX_EXAMPLE_COUNT else ""
        notes.append(
            f"Only the first {limits.MAX_TEXT_LENGTH:,} characters of {truncated_count} "
            f"page{pluralize(truncated_count)} are searchable: {urls}{ellipsis}"
        )
    return notes


def _describe_unread_files(source: Source) -> list[str]:
    notes = [f"Not read: {group.message}" for group in summarize_unread_files(source)]
    if count := source.entries.filter(is_name_only=True, page__isnull=False).count():
        notes.append(f"{count} skipped file{pluralize(count)} can be found by name.")
    return notes


def _find_source_error(source: Source, reason_counts: dict[Reason, int]) -> tuple[str, bool]:
    """Return `(message, is_failure)` for a problem with `source` as a whole, or an empty message."""
    if source.kind == Source.Kind.PUSH:
        return "", False
    if not any(reason in reason_counts for reason in (*INGESTED_REASONS, Reason.NEEDS_OCR)):
        is_crawled = source.kind not in (*Source.FILE_KINDS, Source.Kind.RECORDS)
        is_failure = is_crawled and not FETCH_FAILURE_REASONS.isdisjoint(reason_counts)
        return _explain_empty_sync(source, reason_counts), is_failure
    start_entry = source.entries.filter(
        key=compute_url_key(source.location), reason__in=FETCH_FAILURE_REASONS
    ).first()
    # A robots.txt may disallow the home page and name a sitemap of the pages that it allows.
    if start_entry and start_entry.reason != Reason.ROBOTS:
        cause = describe_reason(start_entry.reason, start_entry.detail)
        return f"{source.location} could not be read: {cause}.", True
    return "", False


def _build_warnings(source: Source, reason_counts: dict[Reason, int]) -> list[str]:
    warnings = []
    stale_entries = (
        source.entries.filter(page__isnull=False)
        .exclude(reason__in=(*INGESTED_REASONS, Reason.ALIAS, Reason.NEEDS_OCR))
        .exclude(is_name_only=True, reason__in=UNREAD_REASONS)
    )
    if stale_count := stale_entries.count():
        warnings.append(f"Kept {stale_count} page{pluralize(stale_count)} that could not be read this time.")
    render_errors = source.entries.exclude(render_error="").values_list("render_error", flat=True)
    # Without any page, `_explain_empty_sync` gives the cause.
    if Reason.OK in reason_counts and (error_count := render_errors.count()):
        warnings.append(
            f"Could not run the scripts of {error_count} page{pluralize(error_count)}, "
            f"so text may be missing: {render_errors.order_by('id')[0].rstrip('.')}."
        )
    if Reason.PLACEHOLDER in reason_counts:
        warnings.append(
            "Many pages were replaced by one notice, which looks like an outage. "
            f"The new text is taken if it is still there after {page_removal.GRACE_PERIOD.days} days."
        )
    if excess_count := reason_counts.get(Reason.PAGE_LIMIT):
        warnings.append(
            f"The limit of {source.max_pages} pages left out {excess_count} more. Raise it to get them."
        )
    if (
        source.kind == Source.Kind.SITE
        and reason_counts.get(Reason.OK) == 1
        and reason_counts.get(Reason.LOGIN)
    ):
        warnings.append("The other pages are behind a login wall. Give the source credentials.")
    return warnings


def _explain_empty_sync(source: Source, reason_counts: dict[Reason, int]) -> str:
    """Explain a sync without pages by the reason of the start URL, or else by the most common reason."""
    skipped_entries = source.entries.exclude(reason__in=UNCOUNTED_REASONS)
    most_common_reason = next((reason for reason in reason_counts if reason not in UNCOUNTED_REASONS), "")
    entry = (
        skipped_entries.filter(key=compute_url_key(source.location)).first()
        or skipped_entries.filter(reason=most_common_reason).first()
    )
    cause = describe_reason(entry.reason, entry.detail) if entry else "it is empty"
    advice = (
        " Give the source credentials." if entry and entry.reason in (Reason.LOGIN, Reason.DENIED) else ""
    )
    return f"Nothing could be taken from {source.location or source}: {cause}.{advice}"
