"""Sync a source whose documents this site serves: a directory, a single file or an uploaded document."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from clustering.common.batches import iter_batches
from clustering.common.errors import UserError
from geniusfilter.ingest.models import Source, SourceEntry, SourceFile
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.pages import page_removal
from geniusfilter.ingest.pages.document_items import build_document_item
from geniusfilter.ingest.pages.items import BATCH_SIZE, IngestItem, make_entry
from geniusfilter.ingest.pages.page_writer import PageWriter
from geniusfilter.ingest.parsers import media_types
from geniusfilter.ingest.parsers.pool import ParserPool
from geniusfilter.ingest.parsers.types import ParseResult, RawDocument, compress_bytes
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.ingest.sources.directory_scan import scan_source
from geniusfilter.utils import url_normalization
from geniusfilter.utils.decoding import decode_text
from geniusfilter.utils.progress import Progress

_CSS_REFERENCE = re.compile(r"""(?:url\(\s*['"]?|@import\s+['"])([^'")\s]+)""")
# An empty directory that had more pages than this is assumed to be an unmounted mount point.
_MAX_EMPTIED_PAGE_COUNT = 10


class _EntryState(NamedTuple):
    """The `SourceEntry` fields that carry over from the previous sync."""

    reason: str = Reason.NEW
    fingerprint: str = ""
    page_id: int | None = None
    assets: str = ""
    missing_since: datetime | None = None
    is_name_only: bool = False
    needs_ocr: bool = False
    declared_at: datetime | None = None
    date: str = ""


def sync_directory(source: Source, progress: Progress) -> None:
    if not Path(source.location).exists():
        raise UserError(f"{source.location} is not there. It may not be mounted, so its pages are kept.")
    _DirectorySync(source, progress).run()


def sync_upload(source: Source) -> None:
    url = url_normalization.build_file_url(source.slug, source.upload.filename)
    data = bytes(source.upload.content)
    with ParserPool() as pool:
        (result,) = pool.parse_documents([RawDocument(url, len(data), data=data)])
    entry = source.entries.filter(key=compute_url_key(url)).first() or make_entry(source, url)
    PageWriter(source).write_items([build_document_item(entry, result)])


class _DirectorySync:
    def __init__(self, source: Source, progress: Progress) -> None:
        self._source = source
        self._progress = progress
        self._writer = PageWriter(source)
        scanned_files = scan_source(source)
        self._files = {url: file for url, file in scanned_files.items() if not file.is_empty_directory}
        self._empty_directory_urls = [url for url in scanned_files if url not in self._files]
        rows = source.entries.values_list("url", *_EntryState._fields)
        self._states = {url: _EntryState(*values) for url, *values in rows}

    def run(self) -> None:
        with ParserPool() as pool:
            self._writer.write_items(self._iter_document_items(pool))
        self._writer.finish_sync()
        self._writer.write_items(self._iter_missing_items())
        self._remove_pages(
            url
            for url, file in self._files.items()
            if file.skip_reason == Reason.UNSUPPORTED and not file.is_indexed_by_name
        )
        asset_urls = self._write_assets()
        self._writer.write_items(self._iter_skipped_items(asset_urls))
        self._delete_unused_rows(asset_urls)

    def _iter_document_items(self, pool: ParserPool) -> Iterator[IngestItem]:
        """Parse the documents that are new or changed."""
        urls = [url for url, file in self._files.items() if not file.skip_error and self._is_stale(url)]
        # Of two duplicates, the shallower becomes canonical. The key interleaves the directories of a level.
        urls.sort(key=lambda url: (url.count("/"), compute_url_key(url)))
        documents = (RawDocument(url, self._files[url].size, self._files[url].path) for url in urls)
        for done_count, (url, result) in enumerate(
            zip(urls, pool.parse_documents(documents), strict=True), 1
        ):
            self._progress(f"Reading {self._source}", done_count, len(urls))
            item = build_document_item(self._make_entry(url), result)
            if not result.skip_error or result.skip_error.reason != Reason.UNREACHABLE:
                item.entry.fingerprint = self._files[url].fingerprint
            yield item

    def _iter_missing_items(self) -> Iterator[IngestItem]:
        """Yield an item for each page whose file was not found."""
        urls = [url for url, state in self._states.items() if state.page_id and url not in self._files]
        unavailable_prefixes = self._find_unavailable_prefixes(urls)
        for url in urls:
            entry = self._make_entry(url)
            if url.startswith(unavailable_prefixes):
                error = SkipError(Reason.UNREACHABLE, "its folder is missing, empty or unreadable")
            else:
                error = SkipError(Reason.NOT_FOUND, "the file was deleted")
                entry.listed = False
            yield IngestItem.from_skip(entry, error)

    def _find_unavailable_prefixes(self, missing_urls: list[str]) -> tuple[str, ...]:
        """Return the URLs of directories that seem unmounted or unreadable, whose files may still exist."""
        # In a directory that never had a document, any listed file shows that it is mounted.
        had_documents = not all(self._states[url].is_name_only for url in missing_urls)
        if not any(
            file.skip_reason in (None, Reason.EXCLUDED)
            or (file.is_indexed_by_name and (self._get_state(url).page_id or not had_documents))
            for url, file in self._files.items()
        ):
            return (url_normalization.FILES_ROOT,)
        unreadable_urls = [url for url, file in self._files.items() if file.skip_reason == Reason.UNREACHABLE]
        unmounted_urls = [
            directory_url
            for directory_url in self._empty_directory_urls
            if sum(url.startswith(directory_url) for url in missing_urls) > _MAX_EMPTIED_PAGE_COUNT
        ]
        return (*unreadable_urls, *unmounted_urls)

    def _write_assets(self) -> set[str]:
        """Store the images and style sheets that pages refer to, and no others. Return their URLs."""
        asset_urls: set[str] = set()
        page_entries = self._source.entries.filter(page__isnull=False).exclude(reason=Reason.NOT_FOUND)
        references = _parse_asset_lists(page_entries.values_list("assets", flat=True).distinct())
        while new_urls := set(filter(self._is_asset, references - asset_urls)):
            asset_urls |= new_urls
            self._remove_pages(new_urls)
            self._writer.write_items(
                self._read_asset(url)
                for url in new_urls
                if url in self._files and (self._is_stale(url) or self._get_state(url).reason != Reason.ASSET)
            )
            # A style sheet may refer to further assets.
            rows = (
                self._source.entries.filter(reason=Reason.ASSET)
                .exclude(assets="")
                .values_list("url", "assets")
            )
            references = _parse_asset_lists(assets for url, assets in rows if url in asset_urls)
        return asset_urls

    def _is_asset(self, url: str) -> bool:
        if file := self._files.get(url):
            return file.skip_reason in (Reason.UNSUPPORTED, Reason.NEEDS_OCR) and file.is_asset
        # A page that is kept through an outage keeps its assets.
        return self._get_state(url).reason == Reason.ASSET

    def _read_asset(self, url: str) -> IngestItem:
        file, media_type = (
            self._files[url],
            media_types.ASSET_MEDIA_TYPE_BY_SUFFIX[media_types.get_suffix(url)],
        )
        try:
            data = Path(file.path).read_bytes()
        except OSError as error:
            return IngestItem.from_skip(
                self._make_entry(url), SkipError(Reason.UNREACHABLE, error.strerror or "")
            )
        entry = make_entry(self._source, url, reason=Reason.ASSET, fingerprint=file.fingerprint)
        if media_type == "text/css":
            references = _CSS_REFERENCE.findall(decode_text(data))
            urls = {url_normalization.resolve_file_url(url, reference) for reference in references}
            entry.assets = "\n".join(filter(None, urls))
        stored_file = SourceFile(
            key=entry.key, source=self._source, media_type=media_type, content=compress_bytes(data)
        )
        return IngestItem(entry, file=stored_file)

    def _iter_skipped_items(self, asset_urls: set[str]) -> Iterator[IngestItem]:
        """Yield an item for each skipped file whose reason or name-only page has changed."""
        for url, file in self._files.items():
            state = self._get_state(url)
            if not file.skip_error or url in asset_urls:
                continue
            if not file.is_indexed_by_name:
                if state.reason != file.skip_reason:
                    yield IngestItem.from_skip(self._make_entry(url), file.skip_error)
            elif not state.page_id or state.fingerprint != file.fingerprint:
                result = ParseResult(
                    skip_error=file.skip_error, needs_ocr=file.skip_reason == Reason.NEEDS_OCR
                )
                item = build_document_item(self._make_entry(url), result)
                item.entry.fingerprint = file.fingerprint
                yield item

    def _remove_pages(self, urls: Iterable[str]) -> None:
        """Remove the pages of files that have become assets of a site."""
        for batch in iter_batches((url for url in urls if self._get_state(url).page_id), BATCH_SIZE):
            page_removal.detach_entries(self._source.entries.filter(key__in=map(compute_url_key, batch)))
            self._states |= {url: self._states[url]._replace(page_id=None, fingerprint="") for url in batch}

    def _delete_unused_rows(self, asset_urls: set[str]) -> None:
        """Delete unreferenced assets, and the entries of deleted files that were not pages.

        The entry of a deleted page stays, so that the inspector can explain the removal.
        """
        states = {url: state for url, state in self._states.items() if url not in asset_urls}
        unused_asset_urls = [url for url, state in states.items() if state.reason == Reason.ASSET]
        deleted_urls = [
            url
            for url, state in states.items()
            if url not in self._files and not state.page_id and not state.missing_since
        ]
        for keys in iter_batches(map(compute_url_key, unused_asset_urls), BATCH_SIZE):
            self._source.files.filter(key__in=keys).delete()
        for keys in iter_batches(map(compute_url_key, deleted_urls), BATCH_SIZE):
            self._source.entries.filter(key__in=keys).delete()

    def _get_state(self, url: str) -> _EntryState:
        return self._states.get(url) or _EntryState()

    def _make_entry(self, url: str) -> SourceEntry:
        return make_entry(self._source, url, **self._get_state(url)._asdict())

    def _is_stale(self, url: str) -> bool:
        state = self._get_state(url)
        # A parser timeout or crash may be due to load, so a failed parse is repeated.
        return state.fingerprint != self._files[url].fingerprint or state.reason == Reason.BROKEN


def _parse_asset_lists(asset_lists: Iterable[str]) -> set[str]:
    """Return the URLs in values of `SourceEntry.assets`."""
    return {url for asset_list in asset_lists for url in asset_list.split()}
