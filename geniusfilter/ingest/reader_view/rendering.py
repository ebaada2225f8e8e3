"""Renders a page for the reader view: caches its sanitized HTML, and points its links at indexed pages."""

import threading
from collections.abc import Callable, Collection, Hashable
from contextlib import closing
from html import escape
from typing import NamedTuple

from cachetools import LRUCache
from django.utils.safestring import SafeString

from clustering.common.batches import iter_batches
from clustering.models import CollectionState, Page
from geniusfilter.ingest import page_lookup
from geniusfilter.ingest.models import PageContent
from geniusfilter.ingest.pages.boilerplate import get_boilerplate_lines
from geniusfilter.ingest.parsers.types import compute_checksum
from geniusfilter.ingest.reader_view.sanitizer import (
    SanitizedHtml,
    StoredHtml,
    render_paragraphs,
    sanitize_html,
)
from geniusfilter.ingest.reader_view.section_targets import list_section_targets
from geniusfilter.utils import limits
from geniusfilter.utils.subprocess_rpc import RpcProcess
from geniusfilter.utils.url_normalization import get_origin

# Per web process.
MAX_CACHE_BYTES = 24 * limits.MB
# Parsing allocates many times a page's size, and a process does not return that memory. From this
# compressed size on, a child process sanitizes the page.
SUBPROCESS_THRESHOLD_BYTES = 50_000
# Estimated memory overhead.
_BYTES_PER_CACHE_ENTRY = 1500
_BYTES_PER_URL = 250
_LOOKUP_BATCH_SIZE = 500


class ReaderContent(NamedTuple):
    html: SafeString
    # The hosts of the images that have no `src` in `html`.
    blocked_image_hosts: tuple[str, ...]
    has_omitted_images: bool


class _CacheEntry(NamedTuple):
    # The whole entry is valid while this is unchanged. A running crawl changes it constantly.
    collection_version: Hashable
    # `sanitized_html` is valid while this is unchanged, which is much longer.
    content_version: Hashable
    sanitized_html: SanitizedHtml
    # The keys of the live pages that the links lead to.
    page_keys_by_url: dict[str, str]

    def estimate_bytes(self) -> int:
        url_bytes = sum(len(url) + _BYTES_PER_URL for url in self.sanitized_html.link_urls)
        return _BYTES_PER_CACHE_ENTRY + len(self.sanitized_html.compressed_template) + url_bytes


_cache = LRUCache[str, _CacheEntry](MAX_CACHE_BYTES, _CacheEntry.estimate_bytes)
_cache_lock = threading.Lock()


def render_reader_html(
    page: Page,
    build_open_url: Callable[[str], str],
    embedding_origins: Collection[str] = (),
    load_external_images: bool = False,
    collection_state: CollectionState | None = None,
) -> ReaderContent:
    """Return the sanitized main content of `page`.

    `build_open_url` maps a page key to the URL that opens the page. `embedding_origins` are the origins of
    the sites that embed the timing script. `collection_state` is that of the request's snapshot, and is
    loaded if None.
    """
    # Read the state before the data, so that a concurrent change invalidates the cache entry.
    entry = _load_cache_entry(page, collection_state or CollectionState.load())
    open_urls = {url: escape(build_open_url(key)) for url, key in entry.page_keys_by_url.items()}
    # These open the original page, which has the original fragment identifiers.
    embedding_urls = {url for url in open_urls if get_origin(url) in embedding_origins}

    def render_href(url: str, original_fragment: str, reader_fragment: str) -> str:
        if entry.page_keys_by_url.get(url) == page.key:
            return f' href="{reader_fragment or "#"}"'
        if url in open_urls:
            return (
                f' href="{open_urls[url]}{original_fragment if url in embedding_urls else reader_fragment}"'
            )
        # A local file that was not ingested is not served, so the link would be broken.
        return "" if url.startswith("/") else f' href="{escape(url)}{original_fragment}"'

    html = SafeString(entry.sanitized_html.render_markup(render_href, load_external_images))
    blocked_image_hosts = () if load_external_images else entry.sanitized_html.external_image_hosts
    return ReaderContent(html, blocked_image_hosts, entry.sanitized_html.has_omitted_images)


def _load_cache_entry(page: Page, state: CollectionState) -> _CacheEntry:
    """Return the cache entry of `page`, rebuilding the parts that are stale."""
    collection_version = (state.identity, state.revision, page.revision)
    with _cache_lock:
        cached_entry = _cache.get(page.key)
    if cached_entry and cached_entry.collection_version == collection_version:
        return cached_entry
    compressed_html = bytes(
        PageContent.objects.filter(page=page).values_list("html", flat=True).first() or b""
    )
    boilerplate_lines = get_boilerplate_lines(page)
    content_version = (
        state.identity,
        page.revision,
        compute_checksum(compressed_html),
        compute_checksum("\n".join(sorted(boilerplate_lines))),
    )
    if cached_entry and cached_entry.content_version == content_version:
        sanitized_html = cached_entry.sanitized_html
    else:
        sanitized_html = _sanitize_page(page, compressed_html, boilerplate_lines)
    page_keys_by_url = _find_live_page_keys(sanitized_html.link_urls)
    entry = _CacheEntry(collection_version, content_version, sanitized_html, page_keys_by_url)
    if entry.estimate_bytes() <= MAX_CACHE_BYTES:
        with _cache_lock:
            _cache[page.key] = entry
    return entry


def _sanitize_page(page: Page, compressed_html: bytes, boilerplate_lines: set[str]) -> SanitizedHtml:
    """Sanitize `compressed_html`. If it is empty or has no body, render `page.text` as paragraphs."""
    # The markup of a PDF has only the sizes of its pages.
    compressed_html = b"" if page.kind == "pdf" else compressed_html
    path_prefix, sections = page_lookup.get_path_prefix(), page_lookup.load_sections(page)
    text, targets = "\n".join(section.text for section in sections), list_section_targets(sections)
    stored_html = StoredHtml(
        compressed_html, page.url, page.title, boilerplate_lines, path_prefix, text, targets
    )
    if len(compressed_html) < SUBPROCESS_THRESHOLD_BYTES:
        sanitized_html = sanitize_html(stored_html) if compressed_html else None
    else:
        with closing(
            RpcProcess("geniusfilter.utils.subprocess_rpc:serve_requests", sanitize_html)
        ) as process:
            sanitized_html = process.call(stored_html)
    return sanitized_html or render_paragraphs(page.title, text, targets)


def _find_live_page_keys(urls: set[str]) -> dict[str, str]:
    page_ids_by_url = page_lookup.find_pages(urls)
    keys_by_id: dict[int, str] = {}
    for page_ids in iter_batches(set(page_ids_by_url.values()), _LOOKUP_BATCH_SIZE):
        keys_by_id |= dict(Page.objects.filter_live().filter(id__in=page_ids).values_list("id", "key"))
    return {url: keys_by_id[page_id] for url, page_id in page_ids_by_url.items() if page_id in keys_by_id}
