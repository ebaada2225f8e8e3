"""Merge pages with the same text digest under one canonical page."""

from collections import defaultdict
from collections.abc import Iterable

from django.db.models import QuerySet

from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import PageContent, RetiredText, SourceEntry
from geniusfilter.ingest.pages import identity
from geniusfilter.ingest.reasons import Reason


def merge_duplicates(digests: Iterable[str]) -> None:
    """For each of `digests`, make the oldest live or retired page with that digest the canonical page."""
    contents = PageContent.objects.filter(digest__in=list(digests)).order_by("page_id")
    _restore_retired_pages(contents)
    canonical_ids: dict[str, int] = {}
    # The pages whose `duplicate_of` must change, by its new value.
    changed_ids: defaultdict[int | None, list[int]] = defaultdict(list)
    duplicate_ids, ids_to_hide = [], []
    rows = contents.values_list("digest", "page_id", "page__duplicate_of", "page__duplicate_of__hidden")
    for digest, page_id, old_duplicate_of, was_hidden in rows:
        canonical_id = canonical_ids.setdefault(digest, page_id)
        duplicate_of = None if canonical_id == page_id else canonical_id
        if duplicate_of != old_duplicate_of:
            changed_ids[duplicate_of].append(page_id)
            if was_hidden:
                ids_to_hide.append(canonical_id)
        if duplicate_of:
            duplicate_ids.append(page_id)
    if changed_ids:
        with CollectionState.start_revision() as revision:
            # A duplicate of a hidden page stays hidden when the two texts diverge.
            Page.objects.filter(id__in=ids_to_hide).update(revision=revision, hidden=True)
            for duplicate_of, page_ids in changed_ids.items():
                if duplicate_of:
                    identity.mark_duplicates(page_ids, duplicate_of, revision)
                else:
                    Page.objects.filter(id__in=page_ids).update(revision=revision, duplicate_of=None)
    unmerged_ids = changed_ids.get(None, [])
    SourceEntry.objects.filter(page__in=duplicate_ids, reason=Reason.OK).update(reason=Reason.DUPLICATE)
    SourceEntry.objects.filter(page__in=unmerged_ids, reason=Reason.DUPLICATE).update(reason=Reason.OK)


def _restore_retired_pages(contents: QuerySet[PageContent]) -> None:
    """Move each retired page to the URL that has its text now, unless the page there is older."""
    retired_texts = RetiredText.objects.filter(digest__in=contents.values("digest")).order_by("page_id")
    for page_id, digest in list(retired_texts.values_list("page", "digest")):
        oldest_id = contents.filter(digest=digest).values_list("page", flat=True)[0]
        if page_id < oldest_id:
            identity.move_page(page_id, oldest_id)
        else:
            with CollectionState.start_revision() as revision:
                RetiredText.objects.filter(page=page_id).delete()
                identity.mark_duplicates([page_id], oldest_id, revision)
