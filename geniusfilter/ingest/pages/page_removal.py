"""Retire pages that their sources no longer have. An outage resembles deletion, so absence is not enough."""

from collections.abc import Iterable
from datetime import timedelta

from django.db.models import Count, Q, QuerySet
from django.utils import timezone

from clustering.common.batches import iter_batches
from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import PageContent, RetiredText, Source, SourceEntry, SourceFile
from geniusfilter.ingest.pages import bulk, duplicates
from geniusfilter.ingest.pages.items import BATCH_SIZE
from geniusfilter.ingest.pages.similarity import compute_signature
from geniusfilter.ingest.reasons import INGESTED_REASONS, MISSING_REASONS

# How long an outage may last before it is accepted as the new state of the source.
GRACE_PERIOD = timedelta(days=7)


def remove_missing_pages(source: Source) -> int:
    """Detach the missing entries of `source`, unless an outage explains them. Return how many."""
    attached_entries = source.entries.filter(page__isnull=False)
    missing_entries = attached_entries.filter(reason__in=MISSING_REASONS)
    expired_entries = missing_entries.filter(missing_since__lt=timezone.now() - GRACE_PERIOD)
    entry_ids = set(expired_entries.values_list("id", flat=True))
    if missing_entries.exists():
        origin_counts = attached_entries.values_list("origin").annotate(
            missing_count=Count("id", filter=Q(reason__in=MISSING_REASONS)),
            present_count=Count("id", filter=Q(reason__in=INGESTED_REASONS)),
        )
        for origin, missing_count, present_count in origin_counts:
            if missing_count and not is_outage(origin, missing_count, present_count):
                entry_ids.update(missing_entries.filter(origin=origin).values_list("id", flat=True))
    for batch in iter_batches(entry_ids, BATCH_SIZE):
        detach_entries(SourceEntry.objects.filter(id__in=batch))
    return len(entry_ids)


def is_outage(origin: str, missing_count: int, present_count: int) -> bool:
    """Return True if too many pages of `origin`, which is empty for a directory, are missing at once."""
    if not present_count:
        return True
    # A partial listing of a disk is more reliable than a partial response of a server.
    return missing_count > (2 * present_count if origin else max(10, 9 * present_count))


def detach_entries(entries: QuerySet[SourceEntry]) -> None:
    """Unlink `entries` from their pages, and retire the pages that have no entry left."""
    with CollectionState.start_revision():
        page_ids = list(entries.values_list("page", flat=True))
        entries.update(**SourceEntry.DETACHED_FIELDS)
        retire_orphaned_pages(filter(None, page_ids))


def retire_orphaned_pages(page_ids: Iterable[int]) -> None:
    """Retire those of `page_ids` that have no entry. A page with a duplicate moves to the duplicate's URL."""
    orphan_keys = dict(Page.objects.filter(id__in=list(page_ids), entries=None).values_list("id", "key"))
    if not orphan_keys:
        return
    contents = PageContent.objects.filter(page__in=orphan_keys)
    digests = set(contents.values_list("digest", flat=True))
    canonical_rows = contents.filter(page__duplicate_of=None).values_list("page", "digest", "page__text")
    retired_texts = [
        RetiredText(page_id=page_id, digest=digest, signature=compute_signature(text))
        for page_id, digest, text in canonical_rows
    ]
    bulk.upsert_rows(retired_texts, ["page_id"])
    contents.delete()
    SourceFile.objects.filter(key__in=orphan_keys.values()).delete()
    Page.objects.filter(id__in=orphan_keys).update_with_revision(retired=True)
    duplicates.merge_duplicates(digests)
