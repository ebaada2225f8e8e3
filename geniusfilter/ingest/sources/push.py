"""Add, update and remove the pages of a push source."""

from collections.abc import Sequence

from django.utils import timezone

from clustering.common.errors import UserError
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.pages import page_dates, page_removal
from geniusfilter.ingest.pages.page_writer import PageWriter
from geniusfilter.ingest.reasons import Reason
from geniusfilter.ingest.sources import records
from geniusfilter.ingest.sync_report import SyncReport, describe_reason
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.utils import url_normalization


def push_pages(source: Source, values: Sequence[object]) -> SyncReport:
    """Store the decoded JSON records `values`. Raise `UserError` if there is only one and it is invalid."""
    located_values = ((f"item {number}", value) for number, value in enumerate(values, 1))
    items = list(records.build_ingest_items(source, records.parse_records(located_values)))
    # An invalid record has no URL, and so no origin.
    valid_items = [item for item in items if item.entry.origin]
    PageWriter(source).write_items(valid_items)
    page_dates.update_dates(source, [item.entry.key for item in valid_items])
    duplicate_entries = source.entries.filter(key__in=[item.key for item in items], reason=Reason.DUPLICATE)
    duplicate_keys = set(duplicate_entries.values_list("key", flat=True))
    report = SyncReport()
    for entry in (item.entry for item in items):
        reason = Reason.DUPLICATE if entry.key in duplicate_keys else entry.reason
        report.add_count(reason, entry.change)
        if reason != Reason.OK:
            report.item_statuses.append((entry.url, describe_reason(reason, entry.detail)))
    if len(items) == 1 and not valid_items:
        raise UserError(f"The page is skipped: {report.item_statuses[0][1]}.")
    _finish_push(source)
    return report


def remove_pushed_page(source: Source, url: str) -> bool:
    """Remove the page at `url`. Return False if `source` has no entry for it."""
    entries = source.entries.filter(key=compute_url_key(url_normalization.clean_url_with_fragment(url) or ""))
    if not entries.exists():
        return False
    page_removal.detach_entries(entries)
    entries.delete()
    _finish_push(source)
    return True


def _finish_push(source: Source) -> None:
    source.update_fields(finished_at=timezone.now())
    enqueue_job("sort_pushed_pages")
