"""Among duplicates, show the URL that their `rel=canonical` links name, or else that of their language."""

from django.db.models import Q, QuerySet

from clustering.models import CollectionState, Page
from clustering.translations import get_language_code
from geniusfilter.ingest.models import PageContent, Source, SourceEntry
from geniusfilter.ingest.pages import identity
from geniusfilter.ingest.reasons import INGESTED_REASONS, Reason
from geniusfilter.ingest.translations.url_markers import find_markers, remove_markers


def apply_canonical_urls(source: Source) -> None:
    """Move each page to the URL of its duplicate, if only the duplicate's URL is declared canonical."""
    declared_keys = source.entries.filter(reason__in=INGESTED_REASONS).values("canonical_key")
    duplicates = Page.objects.filter(key__in=declared_keys, retired=False, duplicate_of__retired=False)
    rows = duplicates.exclude(duplicate_of__key__in=declared_keys).order_by("-id")
    duplicate_ids = {page_id: row_id for page_id, row_id in rows.values_list("duplicate_of", "id") if page_id}
    for page_id, duplicate_id in duplicate_ids.items():
        _swap_urls(page_id, duplicate_id)
    # These are the duplicates that the rule above would not swap back.
    allowed = Q(key__in=declared_keys) | ~Q(duplicate_of__key__in=declared_keys)
    _replace_untranslated_urls(Page.objects.filter(allowed, entries__source=source, retired=False))


def _replace_untranslated_urls(pages: QuerySet[Page]) -> None:
    """Move each page that has the URL of an untranslated copy to that of its original, one of `pages`."""
    rows = pages.filter(duplicate_of__retired=False).order_by("id")
    replaced_ids = set()
    for duplicate_id, url, page_id, page_url in list(
        rows.values_list("id", "url", "duplicate_of", "duplicate_of__url")
    ):
        page_markers = find_markers(page_url)
        if not page_id or not page_markers or page_id in replaced_ids:
            continue
        markers = find_markers(url)
        if remove_markers(url, markers) != remove_markers(page_url, page_markers):
            continue
        # Loads the stop word lists, which the sync of an unchanged source rarely needs.
        from geniusfilter.ingest.translations.identification import identify_language

        text, tag = Page.objects.values_list("text", flat=True).get(id=page_id), page_markers[-1].tag
        language = identify_language(text, tag, page_url, tag)
        if language != get_language_code(tag) and (
            not markers or language == get_language_code(markers[-1].tag)
        ):
            _swap_urls(page_id, duplicate_id)
            replaced_ids.add(page_id)


def _swap_urls(page_id: int, duplicate_id: int) -> None:
    """Exchange the URL, content and entries of two pages. Feedback, topic and pins stay with `page_id`."""
    with CollectionState.start_revision() as revision:
        pages = Page.objects.values("key", "url", *identity.CONTENT_FIELDS)
        contents = PageContent.objects.values("version", "html")
        swapped_rows = [
            (
                target_id,
                pages.get(id=origin_id),
                contents.get(page=origin_id),
                list(SourceEntry.objects.filter(page=origin_id).values_list("id", flat=True)),
            )
            for origin_id, target_id in ((page_id, duplicate_id), (duplicate_id, page_id))
        ]
        identity.release_key(page_id)
        for target_id, page_fields, content_fields, entry_ids in swapped_rows:
            Page.objects.filter(id=target_id).update(revision=revision, **page_fields)
            PageContent.objects.filter(page=target_id).update(**content_fields)
            entries = SourceEntry.objects.filter(id__in=entry_ids)
            entries.update(page=target_id)
            reason = Reason.OK if target_id == page_id else Reason.DUPLICATE
            entries.filter(reason__in=INGESTED_REASONS).update(reason=reason)
