"""Change the URL or the canonical page of a `Page` row. Feedback, topic, lock and pins refer to its ID."""

import secrets

from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import PageContent, RetiredText, SourceEntry, SourceFile
from geniusfilter.ingest.pages.text_periods import record_text_change
from geniusfilter.ingest.reasons import Reason

# The fields that `Page` takes from `ExtractedContent`.
CONTENT_FIELDS = (
    "title",
    "text",
    "headings",
    "outline",
    "site_links",
    "words",
    "kind",
    "language",
    "link_share",
    "robots_directives",
)


def release_key(page_id: int) -> None:
    """Give `page_id` a key that no URL has, so that another page can take its URL."""
    Page.objects.filter(id=page_id).update(key=secrets.token_hex(16))


def move_page(page_id: int, target_id: int) -> None:
    """Give `page_id` the URL, content and entries of `target_id`.

    The target row becomes a retired duplicate under the old key, so that old links still resolve.
    """
    with CollectionState.start_revision() as revision:
        page = Page.objects.only("key", "url").get(id=page_id)
        fields = Page.objects.values("key", "url", *CONTENT_FIELDS).get(id=target_id)
        old_digest = ""
        for rows in (PageContent.objects.filter(page=page_id), RetiredText.objects.filter(page=page_id)):
            old_digest = rows.values_list("digest", flat=True).first() or old_digest
            rows.delete()
        record_text_change(page_id, old_digest, fields["text"])
        SourceFile.objects.filter(key=page.key).delete()
        SourceEntry.objects.filter(page=page_id).update(**SourceEntry.DETACHED_FIELDS)
        SourceEntry.objects.filter(page=target_id, reason=Reason.DUPLICATE).update(reason=Reason.OK)
        SourceEntry.objects.filter(page=target_id).update(page=page_id)
        PageContent.objects.filter(page=target_id).update(page=page_id)
        release_key(page_id)
        Page.objects.filter(id=target_id).update(key=page.key, url=page.url, retired=True)
        Page.objects.filter(id=page_id).update(revision=revision, retired=False, duplicate_of=None, **fields)
        mark_duplicates([target_id], page_id, revision)


def mark_duplicates(page_ids: list[int], canonical_id: int, revision: int) -> None:
    """Point `page_ids` and their retired duplicates at `canonical_id`, which takes over a hidden state."""
    pages = Page.objects.filter(id__in=page_ids)
    if pages.filter(hidden=True).exists():
        Page.objects.filter(id=canonical_id).update(revision=revision, hidden=True)
    pages.update(revision=revision, duplicate_of=canonical_id, hidden=False)
    aliases = Page.objects.filter(duplicate_of__in=page_ids, retired=True)
    aliases.update(revision=revision, duplicate_of=canonical_id)


def is_page_hidden(page: Page) -> bool:
    """Return True if `page` or its canonical page is hidden."""
    return Page.objects.filter(id__in=(page.pk, page.duplicate_of_id), hidden=True).exists()


def hide_canonical_pages(keys: list[str]) -> None:
    """Hide the canonical page of each of `keys`."""
    rows = Page.objects.filter(key__in=keys).values_list("duplicate_of", "id")
    canonical_ids = [duplicate_of or page_id for duplicate_of, page_id in rows]
    Page.objects.filter(id__in=canonical_ids).update_with_revision(hidden=True)
