"""Write one batch of items in one transaction: pages, then entries and files, then duplicates."""

from datetime import datetime
from typing import NamedTuple

from django.db import transaction

from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import PageContent, RetiredText, Source, SourceEntry, SourceFile
from geniusfilter.ingest.pages import (
    bulk,
    duplicates,
    entries,
    page_removal,
    pending_updates,
    replacements,
    text_periods,
)
from geniusfilter.ingest.pages.boilerplate import BoilerplateFilter
from geniusfilter.ingest.pages.items import IngestItem
from geniusfilter.ingest.reasons import REMOVAL_REASONS


class _StoredPage(NamedTuple):
    """A page before the batch. `version` and `digest` are None if it is retired."""

    page_id: int
    version: str | None
    digest: str | None


class BatchWriter:
    def __init__(self, source: Source, boilerplate: BoilerplateFilter, sync_start: datetime) -> None:
        self._source = source
        self._boilerplate = boilerplate
        self._sync_start = sync_start

    def write_batch(self, items: list[IngestItem], should_defer_updates: bool) -> None:
        """Store `items`. With `should_defer_updates`, a changed text becomes a `PendingUpdate`."""
        batch_entries = [item.entry for item in items]
        page_items = [item for item in items if item.content]
        has_removals = any(entry.page_id and entry.reason in REMOVAL_REASONS for entry in batch_entries)
        # A new revision invalidates caches, so a batch that changes no page must not start one.
        with (
            CollectionState.start_revision()
            if page_items or has_removals
            else transaction.atomic() as revision
        ):
            self._source.lock_row()
            entries.reload_page_ids(self._source, batch_entries)
            old_page_ids = {entry.page_id for entry in batch_entries if entry.page_id}
            digests = (
                self._write_pages(page_items, revision or 0, should_defer_updates) if page_items else set()
            )
            entries.save_entries(items)
            bulk.upsert_rows([item.file for item in items if item.file and not item.is_pending], ["key"])
            duplicates.merge_duplicates(digests)
            page_removal.retire_orphaned_pages(old_page_ids - {entry.page_id for entry in batch_entries})

    def _write_pages(self, items: list[IngestItem], revision: int, should_defer_updates: bool) -> set[str]:
        """Create or update the page of each item. Return the digests of the old and the new texts."""
        first_items: dict[str, IngestItem] = {}
        for item in items:
            first_items.setdefault(item.key, item)
        keys_to_hide = replacements.release_retired_keys(first_items, self._boilerplate, self._sync_start)
        rows = Page.objects.filter(key__in=first_items).values_list(
            "key", "id", "copy__version", "copy__digest"
        )
        stored_pages = {key: _StoredPage(page_id, version, digest) for key, page_id, version, digest in rows}

        new_items = [item for key, item in first_items.items() if key not in stored_pages]
        existing_ids = {key: page.page_id for key, page in stored_pages.items()}
        page_ids = existing_ids | self._create_pages(new_items, keys_to_hide, revision)
        primary_items = entries.attach_entries(self._source, items, page_ids, list(existing_ids.values()))

        contents, digests = [], set()
        for item in primary_items:
            content, stored_page = item.get_content(), stored_pages.get(item.key)
            if not stored_page:
                item.entry.change = SourceEntry.Change.ADDED
            elif stored_page.version != content.version:
                self._update_page(item, stored_page, revision, should_defer_updates)
            if item.is_pending:
                continue
            digests.add(content.digest)
            if stored_page and stored_page.digest:
                digests.add(stored_page.digest)
            contents.append(
                PageContent(
                    page_id=page_ids[item.key],
                    version=content.version,
                    digest=content.digest,
                    html=content.html,
                )
            )
        bulk.upsert_rows(contents, ["page_id"])
        pending_updates.replace_updates(self._source, items)
        return digests

    def _create_pages(self, items: list[IngestItem], keys_to_hide: set[str], revision: int) -> dict[str, int]:
        """Insert a page for each item, and return the page IDs by key."""
        build_fields = self._boilerplate.build_page_fields
        pages = [
            Page(key=item.key, revision=revision, hidden=item.key in keys_to_hide, **build_fields(item))
            for item in items
        ]
        bulk.upsert_rows(pages, ["key"])
        page_ids = dict(Page.objects.filter(key__in=[item.key for item in items]).values_list("key", "id"))
        digests = {page_ids[item.key]: item.get_content().digest for item in items}
        text_periods.apply_earlier_periods(digests, revision)
        return page_ids

    def _update_page(
        self, item: IngestItem, stored_page: _StoredPage, revision: int, should_defer_updates: bool
    ) -> None:
        """Overwrite or restore `stored_page`, or set `item.is_pending` if the change must be deferred."""
        page_id, old_version, old_digest = stored_page
        item.entry.change = SourceEntry.Change.UPDATED if old_version else SourceEntry.Change.ADDED
        if should_defer_updates and old_digest not in (None, item.get_content().digest):
            item.is_pending = True
            return
        fields = self._boilerplate.build_page_fields(item)
        text_periods.record_text_change(page_id, old_digest or "", fields["text"])
        Page.objects.filter(id=page_id).update(revision=revision, retired=False, **fields)
        RetiredText.objects.filter(page=page_id).delete()
        SourceFile.objects.filter(key=item.key).delete()
