"""At the end of a sync, find the new URL of each page that is missing from its old one."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from django.db.models import Exists, OuterRef, Q, QuerySet

from clustering.common.batches import iter_batches
from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import PageContent, RetiredText, Source, SourceEntry
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.pages import duplicates, identity, page_removal
from geniusfilter.ingest.pages.similarity import compute_signature, estimate_similarity, unpack_signature
from geniusfilter.ingest.reasons import INGESTED_REASONS, MISSING_REASONS, Reason

# A move takes about 20 statements, and a batch is one transaction.
_BATCH_SIZE = 25
_MIN_SIMILARITY = 0.75
# Candidates are looked up by their smallest hashes. A hash that many texts have is boilerplate.
_INDEXED_HASH_COUNT = 32
_MAX_POSTING_COUNT = 50
_MAX_CANDIDATE_COUNT = 5


def follow_moves(source: Source) -> int:
    """Move the missing pages of `source` to their new URLs, and return how many moved."""
    move_count = _move_to_duplicates(source)
    # `finished_at` is that of the previous sync, so this includes the pages of an interrupted one.
    added_pages = Page.objects.filter(
        id__in=source.entries.filter(reason=Reason.OK, listed=True).values("page"),
        added_at__gte=source.finished_at or source.created_at,
        duplicate_of=None,
    )
    if added_pages.exists():
        for find_moves in (_find_redirect_moves, _find_similar_pages):
            for page_id, target_id in list(find_moves(source, added_pages)):
                _move_page(page_id, target_id)
                move_count += 1
    return move_count


def _filter_missing_entries(entries: QuerySet[SourceEntry]) -> QuerySet[SourceEntry]:
    """Return the `entries` whose page no source has found at its URL."""
    is_missing = Q(reason__in=MISSING_REASONS) | Q(listed=False) | Q(reason=Reason.UNREACHABLE, origin="")
    present_entries = SourceEntry.objects.filter(page=OuterRef("page")).exclude(is_missing)
    return entries.filter(is_missing, ~Exists(present_entries), page__isnull=False)


def _move_to_duplicates(source: Source) -> int:
    """Detach the missing pages whose text is at another URL; `retire_orphaned_pages` moves them."""
    missing_entries = _filter_missing_entries(source.entries.all())
    present_entries = SourceEntry.objects.filter(reason__in=INGESTED_REASONS, listed=True)
    duplicate_entries = present_entries.filter(page__duplicate_of=OuterRef("page"))
    page_ids = set(missing_entries.filter(Exists(duplicate_entries)).values_list("page", flat=True))
    for batch in iter_batches(page_ids, _BATCH_SIZE):
        # Missing duplicates are detached too, or the page could move to one of their URLs.
        group_entries = SourceEntry.objects.filter(Q(page__in=batch) | Q(page__duplicate_of__in=batch))
        entry_ids = list(_filter_missing_entries(group_entries).values_list("id", flat=True))
        page_removal.detach_entries(SourceEntry.objects.filter(id__in=entry_ids))
    return len(page_ids)


def _find_redirect_moves(source: Source, added_pages: QuerySet[Page]) -> Iterator[tuple[int, int]]:
    """Yield `(page_id, target_id)` for each added page that exactly one missing page redirects to."""
    redirects = _filter_missing_entries(source.entries.filter(reason=Reason.MOVED, page__duplicate_of=None))
    target_urls = dict(redirects.exclude(redirect_url="").values_list("page", "redirect_url"))
    page_ids = defaultdict(list)
    for page_id, url in target_urls.items():
        page_ids[compute_url_key(url)].append(page_id)
    for batch in iter_batches(page_ids, _BATCH_SIZE):
        for key, target_id in added_pages.filter(key__in=batch).values_list("key", "id"):
            if len(page_ids[key]) == 1 and page_ids[key][0] < target_id:
                yield page_ids[key][0], target_id


def _find_similar_pages(source: Source, added_pages: QuerySet[Page]) -> Iterator[tuple[int, int]]:
    """Pair missing and retired pages with added pages of nearly the same text, best match first."""
    missing_ids = _filter_missing_entries(source.entries.all()).values("page")
    missing_pages = Page.objects.filter(id__in=missing_ids, duplicate_of=None).values_list("id", "text")
    signatures = dict(RetiredText.objects.values_list("page", "signature"))
    signatures |= {page_id: compute_signature(text) for page_id, text in missing_pages.iterator(_BATCH_SIZE)}
    if not signatures:
        return
    postings = defaultdict(list)
    for page_id, signature in signatures.items():
        for shingle_hash in unpack_signature(signature)[:_INDEXED_HASH_COUNT]:
            postings[shingle_hash].append(page_id)
    matches = []
    for target_id, text in added_pages.values_list("id", "text").iterator(_BATCH_SIZE):
        signature = compute_signature(text)
        hits = (
            postings.get(shingle_hash, ())
            for shingle_hash in unpack_signature(signature)[:_INDEXED_HASH_COUNT]
        )
        candidates = Counter(page_id for ids in hits if len(ids) <= _MAX_POSTING_COUNT for page_id in ids)
        for page_id, _ in candidates.most_common(_MAX_CANDIDATE_COUNT):
            similarity = estimate_similarity(signatures[page_id], signature)
            if text and page_id < target_id and similarity >= _MIN_SIMILARITY:
                matches.append((-similarity, page_id, target_id))
    paired_ids: set[int] = set()
    for _, page_id, target_id in sorted(matches):
        if paired_ids.isdisjoint((page_id, target_id)):
            paired_ids |= {page_id, target_id}
            yield page_id, target_id


def _move_page(page_id: int, target_id: int) -> None:
    with CollectionState.start_revision():
        digests = dict(
            PageContent.objects.filter(page__in=(page_id, target_id)).values_list("page", "digest")
        )
        # Another source's sync may have moved or retired the target since it was matched.
        if target_id in digests:
            identity.move_page(page_id, target_id)
            duplicates.merge_duplicates(digests.values())
