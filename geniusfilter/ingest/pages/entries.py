"""Update the `SourceEntry` rows of a sync."""

from django.utils import timezone

from clustering.common.batches import iter_batches
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.pages import bulk
from geniusfilter.ingest.pages.items import BATCH_SIZE, IngestItem
from geniusfilter.ingest.reasons import INGESTED_REASONS, MISSING_REASONS, REMOVAL_REASONS, Reason

# Stored at the end of `SourceEntry.detail`, where it is also the only record of the truncation.
TRUNCATED_DETAIL = "its text was cut at the length limit"


def reload_page_ids(source: Source, entries: list[SourceEntry]) -> None:
    """Refresh `entries` from their rows, which `identity.move_page` may have changed since the load."""
    attached_entries = {entry.key: entry for entry in entries if entry.page_id}
    rows = source.entries.filter(key__in=attached_entries).values_list("key", "page", "reason")
    for key, page_id, stored_reason in rows:
        entry = attached_entries[key]
        entry.page_id = page_id
        if page_id is None:
            entry.clear_validators()
        elif entry.reason in INGESTED_REASONS and stored_reason in INGESTED_REASONS:
            entry.reason = stored_reason


def attach_entries(
    source: Source, items: list[IngestItem], page_ids: dict[str, int], existing_page_ids: list[int]
) -> list[IngestItem]:
    """Point the entry of each item at `page_ids[item.key]`, and return the items that are not aliases.

    Of the entries that lead to one page, only the first (the primary entry) supplies its content.
    """
    stored_entries = source.entries.filter(page__in=existing_page_ids, reason__in=INGESTED_REASONS)
    primary_keys = dict(stored_entries.values_list("page", "key"))
    primary_items = []
    for item in items:
        entry = item.entry
        entry.page_id = page_id = page_ids[item.key]
        entry.is_name_only = item.is_name_only
        if item.is_name_only:
            # Such a page must not replace the text that another entry supplies.
            primary_items += [item] if primary_keys.setdefault(page_id, entry.key) == entry.key else []
            continue
        details = [f"redirects to {item.url}"] if item.redirected_to else []
        if item.get_content().is_truncated:
            details.append(TRUNCATED_DETAIL)
        entry.detail = "; ".join(details)
        if primary_keys.setdefault(page_id, entry.key) == entry.key:
            entry.reason = Reason.OK
            primary_items.append(item)
        else:
            entry.reason = Reason.ALIAS
            entry.clear_validators()
    return primary_items


def save_entries(items: list[IngestItem]) -> None:
    """Store the entries of `items` as checked, which takes them out of the crawl frontier."""
    now = timezone.now()
    for item in items:
        entry = item.entry
        entry.checked_at, entry.waiting, entry.claimed_until = now, False, None
        # A pending update may be a placeholder, whose grace period runs from its first sync.
        if not item.is_pending:
            entry.missing_since = (entry.missing_since or now) if entry.reason in MISSING_REASONS else None
        if entry.reason in REMOVAL_REASONS:
            entry.page_id = None
    bulk.upsert_rows([item.entry for item in items], ["key", "source_id"])


def mark_unlisted_entries(source: Source, listed_keys: set[str]) -> None:
    """Mark the entries outside `listed_keys` as unlisted, or delete them if they have no page."""
    unlisted_keys = [key for key in source.entries.values_list("key", flat=True) if key not in listed_keys]
    for keys in iter_batches(unlisted_keys, BATCH_SIZE):
        source.entries.filter(key__in=keys, page=None).delete()
        source.entries.filter(key__in=keys).update(listed=False)
