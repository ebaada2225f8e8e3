"""Tasks that sync and remove sources."""

from datetime import datetime, timedelta
from typing import Any

from django.dispatch import receiver

from clustering.models import CollectionState, Page, TextPeriod
from geniusfilter.ingest.models import HostLease, Source, SourceEntry
from geniusfilter.jobs.clock import MAX_CLOCK_SKEW, clock_set_back
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.jobs.registry import register_task
from geniusfilter.jobs.slots import CRAWL_HELPER_TASK, OCR_TASK, SYNC_TASK
from geniusfilter.utils.progress import Progress
from tracker import keys


@register_task(SYNC_TASK, "Read a source")
def sync_source(progress: Progress, source_id: int) -> dict[str, int] | None:
    from geniusfilter.ingest import sync
    from geniusfilter.pipeline.staleness import handle_sync_finished

    if not (source := Source.objects.exclude_removing().filter(id=source_id).first()):
        return None
    try:
        return sync.sync_source(source, progress).get_counts()
    finally:
        handle_sync_finished(progress)
        enqueue_job("build_first_topics")


@register_task("sort_pushed_pages", "Take in pushed pages")
def process_pushed_pages(progress: Progress) -> None:
    from geniusfilter.pipeline import publishing, staleness

    # A push during this job is deduplicated against it, so repeat until the revision is stable.
    revision = None
    while revision != (revision := CollectionState.load().revision):
        publishing.handle_page_changes(progress)
        # A separate job, so that later pushes are indexed during the build.
        if CollectionState.load().run_id is None or staleness.is_rebuild_due():
            enqueue_job("update_topics")


@register_task(CRAWL_HELPER_TASK, "Help with a crawl")
def join_crawl(progress: Progress, source_id: int, number: int) -> None:
    """`number` only gives the jobs of one crawl distinct keys."""
    from geniusfilter.ingest import sync

    if source := Source.objects.filter(id=source_id, status=Source.Status.SYNCING).first():
        sync.join_crawl(source, progress)


def _get_ocr_interval() -> timedelta | None:
    """A sync enqueues the job itself. The schedule covers a later installation of Tesseract."""
    # Every tick calls this, and the import loads the parsers.
    if not SourceEntry.objects.filter(needs_ocr=True).exists():
        return None
    from geniusfilter.ingest import recognition

    return timedelta(minutes=5) if recognition.is_recognition_due() else None


@register_task(OCR_TASK, "Read scans and pictures", _get_ocr_interval)
def recognize_text(progress: Progress) -> int:
    from geniusfilter.pipeline import ingestion

    document_count = ingestion.recognize_text(progress)
    enqueue_job("build_first_topics")
    return document_count


@register_task("remove_source", "Remove a source")
def remove_source(progress: Progress, source_id: int) -> None:
    from geniusfilter.ingest.sources import lifecycle
    from geniusfilter.pipeline.staleness import handle_sync_finished

    if source := Source.objects.filter(id=source_id).first():
        lifecycle.remove_source(source)
    handle_sync_finished(progress)


@register_task("refresh_sources", "Queue the sources that are due", lambda: timedelta(minutes=15))
def schedule_due_syncs(progress: Progress) -> int:
    from geniusfilter.ingest.sources import lifecycle

    return len([lifecycle.schedule_sync(source) for source in lifecycle.find_due_sources()])


@receiver(clock_set_back)
def reset_future_timestamps(now: datetime, **_: Any) -> None:
    """Reset the sync times, rewrite times and crawl leases written before the clock was set back to `now`."""
    limit = now + MAX_CLOCK_SKEW
    Source.objects.filter(started_at__gt=limit).update(started_at=now)
    Source.objects.filter(finished_at__gt=limit).update(finished_at=now)
    HostLease.objects.filter(free_at__gt=limit).update(free_at=now)
    SourceEntry.objects.filter(waiting=True, claimed_until__gt=limit).update(claimed_until=now)
    # Feedback from before `rewritten_at` is suspended. Every rewrite also writes a `TextPeriod`.
    if TextPeriod.objects.filter(end_ms__gt=keys.to_ms(limit)).update(end_ms=keys.to_ms(now)):
        Page.objects.filter(rewritten_at__gt=limit).update_with_revision(rewritten_at=now)
