"""Report what a sync would do, without fetching or storing anything."""

from collections.abc import Iterator

from clustering.common.batches import iter_batches
from clustering.models import Page
from geniusfilter.ingest.crawl.scope import CrawlScope
from geniusfilter.ingest.crawl.seeds import iter_seed_entries
from geniusfilter.ingest.models import PageContent, Source, SourceEntry
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.parsers.pool import ParserPool
from geniusfilter.ingest.parsers.types import ExtractedContent, RawDocument
from geniusfilter.ingest.reasons import UNREAD_REASONS, Reason, SkipError
from geniusfilter.ingest.sources import records
from geniusfilter.ingest.sources.directory_scan import scan_source
from geniusfilter.ingest.sync_report import SyncReport, describe_reason

_BATCH_SIZE = 100
# A URL, and its content, the error that skips it, or None if it would have to be fetched.
_PreviewItem = tuple[str, ExtractedContent | SkipError | None]


class _NameOnlySkip(SkipError):
    """The content of a file is skipped, but its name is indexed."""


def preview_sources(sources: list[Source]) -> SyncReport:
    report = SyncReport()
    for source in sources:
        _add_item_statuses(source, report)
        if source.kind == Source.Kind.BOOKMARKS and not source.pk:
            report.notes.append("Adding bookmarks would make the site open to signed-in users only.")
        if source.is_remote:
            report.notes.append(
                f"A dry run fetches nothing, so it cannot tell where {source.location} leads."
            )
    return report


def _add_item_statuses(source: Source, report: SyncReport) -> None:
    canonical_keys: dict[str, str] = {}
    for batch in iter_batches(_iter_items(source), _BATCH_SIZE):
        pages = Page.objects.filter(key__in=[compute_url_key(url) for url, _ in batch], retired=False)
        stored_versions = dict(pages.values_list("key", "copy__version"))
        digests = [result.digest for _, result in batch if isinstance(result, ExtractedContent)]
        canonical_contents = PageContent.objects.filter(digest__in=digests, page__duplicate_of=None)
        canonical_keys |= dict(canonical_contents.values_list("digest", "page__key"))
        for url, result in batch:
            key, change = compute_url_key(url), ""
            if isinstance(result, ExtractedContent) and canonical_keys.setdefault(result.digest, key) != key:
                result = SkipError(Reason.DUPLICATE)
            if isinstance(result, SkipError):
                report.add_count(result.reason)
                is_listed = isinstance(result, _NameOnlySkip)
                status = f"skipped: {describe_reason(result.reason, result.detail)}"
                report.item_statuses.append((url, status + "; findable by name" * is_listed))
                continue
            if key not in stored_versions:
                change = SourceEntry.Change.ADDED.value
            elif result and result.version != stored_versions[key]:
                change = SourceEntry.Change.UPDATED.value
            report.add_count(Reason.OK, change)
            report.item_statuses.append((url, change or "unchanged"))


def _iter_items(source: Source) -> Iterator[_PreviewItem]:
    if source.kind in Source.FILE_KINDS:
        return _iter_file_items(source)
    return _iter_record_items(source) if source.kind == Source.Kind.RECORDS else _iter_seed_items(source)


def _iter_file_items(source: Source) -> Iterator[_PreviewItem]:
    files = {url: file for url, file in scan_source(source).items() if not file.is_empty_directory}
    documents = [RawDocument(url, file.size, file.path) for url, file in files.items() if not file.skip_error]
    asset_urls: set[str] = set()
    with ParserPool() as pool:
        for document, result in zip(documents, pool.parse_documents(documents), strict=True):
            asset_urls.update(result.asset_urls)
            error = result.skip_error
            is_unread = error and error.reason in UNREAD_REASONS
            yield document.url, _NameOnlySkip(*error.args) if error and is_unread else result.content or error
    for url, file in files.items():
        if file.skip_error and url not in asset_urls:
            yield url, _NameOnlySkip(*file.skip_error.args) if file.is_indexed_by_name else file.skip_error


def _iter_record_items(source: Source) -> Iterator[_PreviewItem]:
    for record in records.iter_records(source):
        try:
            yield record.url, record.skip_error or record.to_content()
        except SkipError as error:
            yield record.url, error


def _iter_seed_items(source: Source) -> Iterator[_PreviewItem]:
    scope = CrawlScope(source)
    for entry in iter_seed_entries(source):
        try:
            if not entry.waiting:
                raise SkipError(Reason(entry.reason))
            scope.check_entry(entry)
            yield entry.url, None
        except SkipError as error:
            yield entry.url, error
