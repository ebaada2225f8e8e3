"""The entry point for storing pages.

A sync has two phases. `write_items` stores new pages at once, and holds back changed texts as pending
updates. `apply_pending_updates` stores those at the end, when edits can be told from moves and outages.
Both phases write through `BatchWriter`.
"""

from collections.abc import Iterable

from django.utils import timezone

from clustering.common.batches import iter_batches
from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import Source, SourceEntry, SourceFile
from geniusfilter.ingest.pages import identity, page_removal, pending_updates, replacements
from geniusfilter.ingest.pages.batch_writer import BatchWriter
from geniusfilter.ingest.pages.boilerplate import BoilerplateFilter
from geniusfilter.ingest.pages.items import BATCH_SIZE, MAX_BATCH_BYTES, IngestItem
from geniusfilter.ingest.pages.pending_updates import PageUpdate


class PageWriter:
    """Writes the items of one source, in one short transaction per batch."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._sync_start = source.started_at or timezone.now()
        self._boilerplate = BoilerplateFilter(source)
        self._batch_writer = BatchWriter(source, self._boilerplate, self._sync_start)

    def write_items(self, items: Iterable[IngestItem]) -> None:
        """Store `items`. A change to an existing page's text stays pending until `apply_pending_updates`."""
        for batch in iter_batches(items, BATCH_SIZE, IngestItem.get_size, MAX_BATCH_BYTES):
            self._batch_writer.write_batch(batch, should_defer_updates=True)
            self._boilerplate.count_written_items(batch)
        # A push has no end of sync.
        if self._source.kind == Source.Kind.PUSH:
            self.apply_pending_updates()

    def overwrite_items(self, items: list[IngestItem]) -> None:
        """Store `items` at once, outside a sync. Each must be another extraction of an unchanged file."""
        self._batch_writer.write_batch(items, should_defer_updates=False)

    def finish_sync(self) -> None:
        """Update the boilerplate rules of the origins that this writer has written to."""
        self._boilerplate.update_rules()

    def apply_pending_updates(self) -> None:
        for keys in pending_updates.iter_key_batches(self._source):
            with CollectionState.start_revision():
                self._source.lock_row()
                updates = pending_updates.load_updates(self._source, keys)
                self._apply_updates(updates)
                self._source.pending_updates.filter(key__in=keys).delete()
            self._boilerplate.count_written_items(update.item for update in updates)
        self.finish_sync()

    def _apply_updates(self, updates: list[PageUpdate]) -> None:
        """Write `updates`. An edit keeps its page; a replacement gets another page at the same URL."""
        new_texts = [self._boilerplate.build_page_fields(update.item)["text"] for update in updates]
        replaced_pages, keys_to_hide = [], []
        for page, is_new_text in replacements.find_replaced_pages(
            self._source, updates, new_texts, self._sync_start
        ):
            replaced_pages.append(page)
            if is_new_text and identity.is_page_hidden(page):
                keys_to_hide.append(page.key)

        entry_ids_by_key = {}
        for page in replaced_pages:
            identity.release_key(page.pk)
            SourceFile.objects.filter(key=page.key).delete()
            entry_ids_by_key[page.key] = list(page.entries.values_list("id", flat=True))

        self._batch_writer.write_batch([update.item for update in updates], should_defer_updates=False)

        # Aliases, and the entries of other sources, stay with the URL.
        for key, page_id in Page.objects.filter(key__in=entry_ids_by_key).values_list("key", "id"):
            entries = SourceEntry.objects.filter(id__in=entry_ids_by_key[key])
            entries.update(page=page_id, change=SourceEntry.Change.UPDATED)
        identity.hide_canonical_pages(keys_to_hide)
        page_removal.retire_orphaned_pages(page.pk for page in replaced_pages)
