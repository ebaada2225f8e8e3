"""Store changed texts until the end of a sync, when it is known which are moves or an outage."""

from collections.abc import Iterator
from dataclasses import dataclass

from clustering.common.batches import iter_batches
from clustering.models import Page
from geniusfilter.ingest.models import PageContent, PendingUpdate, Source, SourceEntry, SourceFile
from geniusfilter.ingest.pages import bulk
from geniusfilter.ingest.pages.entries import TRUNCATED_DETAIL
from geniusfilter.ingest.pages.items import MAX_BATCH_BYTES, IngestItem
from geniusfilter.ingest.parsers.types import ExtractedContent
from geniusfilter.ingest.reasons import INGESTED_REASONS

_BATCH_SIZE = 100
# Both columns of `PendingUpdate` and fields of `ExtractedContent`.
_STORED_FIELDS = (
    "title",
    "text",
    "kind",
    "headings",
    "outline",
    "site_links",
    "language",
    "link_share",
    "robots_directives",
    "html",
)


@dataclass(frozen=True)
class PageUpdate:
    """A loaded `PendingUpdate`: `item` has the new content, and `page` still has the old."""

    item: IngestItem
    page: Page
    old_digest: str

    @property
    def new_digest(self) -> str:
        return self.item.get_content().digest


def replace_updates(source: Source, items: list[IngestItem]) -> None:
    """Delete the earlier pending updates of `items`, and store one for each item with `is_pending`."""
    source.pending_updates.filter(key__in=[item.entry.key for item in items]).delete()
    bulk.upsert_rows([_build_row(item) for item in items if item.is_pending], ["source_id", "key"])


def iter_key_batches(source: Source) -> Iterator[list[str]]:
    """Yield the keys of the pending updates, those of canonical (older) pages first."""
    byte_counts = dict(source.pending_updates.values_list("key", "byte_count"))
    entries = source.entries.filter(key__in=source.pending_updates.values("key"))
    page_ids = dict(entries.values_list("key", "page"))
    keys = sorted(byte_counts, key=lambda key: page_ids.get(key) or 0)
    return iter_batches(keys, _BATCH_SIZE, byte_counts.__getitem__, MAX_BATCH_BYTES)


def load_updates(source: Source, keys: list[str]) -> list[PageUpdate]:
    """Return the updates with `keys`, except those whose entry has since failed or lost its page."""
    rows = {row.key: row for row in source.pending_updates.filter(key__in=keys)}
    entries = source.entries.filter(key__in=rows, reason__in=INGESTED_REASONS)
    old_digests = dict(
        PageContent.objects.filter(page__in=entries.values("page")).values_list("page", "digest")
    )
    pages = Page.objects.in_bulk(old_digests)
    updates = []
    for entry in entries.filter(page__in=pages).order_by("page"):
        page = pages[entry.page_id]
        updates.append(PageUpdate(_build_item(rows[entry.key], entry), page, old_digests[page.pk]))
    return updates


def _build_row(item: IngestItem) -> PendingUpdate:
    content = item.get_content()
    return PendingUpdate(
        source_id=item.entry.source_id,
        key=item.entry.key,
        url=item.url,
        digest=content.digest,
        byte_count=item.get_size(),
        media_type=item.file.media_type if item.file else "",
        file_content=item.file.content if item.file else b"",
        **{name: getattr(content, name) for name in _STORED_FIELDS},
    )


def _build_item(row: PendingUpdate, entry: SourceEntry) -> IngestItem:
    content = ExtractedContent(**{name: getattr(row, name) for name in _STORED_FIELDS})
    content.html = bytes(content.html)
    content.is_truncated = entry.detail.endswith(TRUNCATED_DETAIL)
    item = IngestItem(entry, content, redirected_to="" if row.url == entry.url else row.url)
    if row.media_type:
        item.file = SourceFile(
            key=row.key, source_id=row.source_id, media_type=row.media_type, content=bytes(row.file_content)
        )
    return item
