"""Decide whether a changed text is an edit, which keeps the page, or a replacement by another document."""

from collections.abc import Iterator
from datetime import datetime

from django.db.models import Exists, OuterRef, Q

from clustering.models import Page, TextPeriod
from geniusfilter.ingest.models import PageContent, RetiredText, Source
from geniusfilter.ingest.pages import identity
from geniusfilter.ingest.pages.boilerplate import BoilerplateFilter
from geniusfilter.ingest.pages.items import IngestItem
from geniusfilter.ingest.pages.pending_updates import PageUpdate
from geniusfilter.ingest.pages.similarity import is_mostly_changed


def find_replaced_pages(
    source: Source, updates: list[PageUpdate], new_texts: list[str], sync_start: datetime
) -> Iterator[tuple[Page, bool]]:
    """Yield `(page, is_new_text)` for each of `updates` that puts another document at the page's URL.

    `new_texts` are the texts of `updates` without boilerplate. `is_new_text` is True if no page had the
    text before `sync_start`.
    """
    old_digests = [update.old_digest for update in updates]
    new_digests = [update.new_digest for update in updates]
    known_digests = _find_known_digests(new_digests, sync_start)
    moved_digests = set(
        source.pending_updates.filter(digest__in=old_digests).values_list("digest", flat=True)
    )
    surviving_digests = _find_surviving_digests(source, old_digests)
    earlier_versions = set(TextPeriod.objects.filter(digest__in=new_digests).values_list("page", "digest"))
    for update, new_text in zip(updates, new_texts, strict=True):
        is_known, has_survived = update.new_digest in known_digests, update.old_digest in surviving_digests
        if update.old_digest in moved_digests:
            is_replaced = True
        elif (update.page.pk, update.new_digest) in earlier_versions:
            is_replaced = False
        elif is_known != has_survived:
            is_replaced = is_mostly_changed(update.page.text, new_text)
        else:
            is_replaced = is_known
        if is_replaced:
            yield update.page, not is_known
        else:
            known_digests.add(update.new_digest)


def release_retired_keys(
    items_by_key: dict[str, IngestItem], boilerplate: BoilerplateFilter, sync_start: datetime
) -> set[str]:
    """Release the key of each retired page whose URL now has another document.

    Return the keys whose new page must be hidden: those with a new text at the URL of a hidden page.
    """
    keys_to_hide = set()
    retired_pages = Page.objects.filter(key__in=items_by_key, retired=True)
    for page_id, key, old_text, is_hidden in retired_pages.values_list("id", "key", "text", "hidden"):
        item = items_by_key[key]
        digest, new_text = item.get_content().digest, boilerplate.build_page_fields(item)["text"]
        if new_text == old_text or RetiredText.objects.filter(page=page_id, digest=digest).exists():
            continue
        is_known = bool(_find_known_digests([digest], sync_start))
        if is_known or is_mostly_changed(old_text, new_text):
            identity.release_key(page_id)
            if is_hidden and not is_known:
                keys_to_hide.add(key)
    return keys_to_hide


def _find_known_digests(digests: list[str], added_before: datetime) -> set[str]:
    """Return those of `digests` that a live or retired page from before `added_before` has."""
    condition = Q(digest__in=digests, page__added_at__lt=added_before)
    querysets = (PageContent.objects.filter(condition), RetiredText.objects.filter(condition))
    return {digest for queryset in querysets for digest in queryset.values_list("digest", flat=True)}


def _find_surviving_digests(source: Source, digests: list[str]) -> set[str]:
    """Return those of `digests` that a page without a pending update from `source` has."""
    is_pending = Exists(source.pending_updates.filter(key=OuterRef("key")))
    pending_entries = source.entries.filter(is_pending, page=OuterRef("page"))
    unchanged_contents = PageContent.objects.filter(~Exists(pending_entries), digest__in=digests)
    return set(unchanged_contents.values_list("digest", flat=True))
