"""The crawl loop: claim, fetch, parse, render, store. Each batch is parsed while the next one is fetched."""

import asyncio
import threading
import time
from collections.abc import Coroutine, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from typing import Any, TypeVar

from geniusfilter.ingest.crawl.fetcher import Fetcher, FetchResult
from geniusfilter.ingest.crawl.frontier import LEASE_DURATION, Frontier
from geniusfilter.ingest.crawl.rendering import policy
from geniusfilter.ingest.crawl.rendering.renderer import Renderer, RenderError
from geniusfilter.ingest.crawl.response_handler import ParsedFetch, ResponseHandler
from geniusfilter.ingest.crawl.scope import CrawlScope
from geniusfilter.ingest.models import RobotsFile, Source
from geniusfilter.ingest.pages import bulk
from geniusfilter.ingest.pages.items import make_entry
from geniusfilter.ingest.pages.page_writer import PageWriter
from geniusfilter.ingest.parsers.pool import ParserPool
from geniusfilter.ingest.parsers.types import ParseResult, RawDocument, sanitize_text
from geniusfilter.ingest.reasons import Reason
from geniusfilter.utils.progress import Progress
from geniusfilter.utils.url_normalization import clean_url

Result = TypeVar("Result")
_POLL_INTERVAL_SECONDS = 0.1


class Crawler:
    def __init__(self, scope: CrawlScope, progress: Progress) -> None:
        self.scope = scope
        self.source = scope.source
        self.progress = progress
        self.frontier = Frontier(scope.source)
        self.page_writer = PageWriter(scope.source)
        self.fetcher = Fetcher(scope)
        self.renderer = Renderer(self.fetcher)
        self.response_handler = ResponseHandler(scope)
        self._has_sent_probe = False

    def run(self) -> None:
        """Crawl until the frontier is empty, which includes the entries that other workers have claimed."""
        with ParserPool() as self._parser_pool, _run_event_loop() as self._event_loop:
            self._parser_pool.start_processes()
            try:
                self._process_frontier()
            finally:
                self._submit_coroutine(self.renderer.close()).result()
                self._submit_coroutine(self.fetcher.close()).result()
                self.frontier.release_hosts(self.fetcher.rate_limiters)
                self.frontier.release_all()
        self.page_writer.finish_sync()

    def _process_frontier(self) -> None:
        previous_batch: Iterator[ParsedFetch] | None = None
        while previous_batch or self.frontier.waiting_entries.exists():
            fetches = self._fetch_batch(self._claim_batch())
            current_batch = self._start_parsing(fetches) if fetches else None
            if previous_batch:
                for part in policy.split_batch(self.source.render, list(previous_batch)):
                    self._store_batch(
                        [(fetch, parsed and self._render_page(fetch, parsed)) for fetch, parsed in part]
                    )
            elif not current_batch:
                time.sleep(_POLL_INTERVAL_SECONDS)
            previous_batch = current_batch

    def _claim_batch(self) -> list[FetchResult]:
        """Claim entries. The soft 404 probe precedes the first ones beyond a site's start URL."""
        batch = [FetchResult(entry, vars(entry)["page_key"]) for entry in self.frontier.claim_entries()]
        is_beyond_start = any(fetch.entry.url != self.scope.start_url for fetch in batch)
        if is_beyond_start and self.source.kind == Source.Kind.SITE and not self._has_sent_probe:
            self._has_sent_probe = True
            return [self.response_handler.make_soft_404_probe(), *batch]
        return batch

    def _fetch_batch(self, batch: list[FetchResult]) -> list[FetchResult]:
        """Return the attempted members of `batch`, and release the others to the frontier."""
        fetches = (
            self._wait_for_result(self._submit_coroutine(self.fetcher.fetch_batch(batch))) if batch else []
        )
        self.frontier.release_hosts(self.fetcher.rate_limiters)
        self.frontier.release_entries(fetch.entry for fetch in batch if not fetch.url)
        return fetches

    def _start_parsing(self, fetches: list[FetchResult]) -> Iterator[ParsedFetch]:
        """Submit `fetches` to the parser pool, which runs in the background until the result is consumed."""
        flagged = [(fetch, _needs_parsing(fetch)) for fetch in fetches]
        results = self._parser_pool.parse_documents(
            _to_raw_document(fetch) for fetch, needs_parsing in flagged if needs_parsing
        )
        return ((fetch, next(results) if needs_parsing else None) for fetch, needs_parsing in flagged)

    def _render_page(self, fetch: FetchResult, parsed: ParseResult) -> ParseResult:
        """Return the result of parsing the rendered page if it needs rendering, and otherwise `parsed`."""
        needs_rendering = policy.needs_rendering(self.source.render, parsed)
        fetch.is_script_dependent = needs_rendering
        if not needs_rendering:
            policy.skip_empty_shell(parsed, "rendering is turned off for this source")
            return parsed
        self.frontier.renew_leases()
        try:
            page = self._wait_for_result(self._submit_coroutine(self.renderer.render_page(fetch)))
        except RenderError as error:
            policy.apply_render_error(fetch, parsed, str(error), is_transient=not self.renderer.launch_error)
            return parsed
        document = RawDocument(
            fetch.url, len(page.markup), data=page.markup, content_type="text/html; charset=utf-8"
        )
        return policy.apply_rendering_outcome(
            fetch, page, next(self._parser_pool.parse_documents([document]))
        )

    def _store_batch(self, batch: list[ParsedFetch]) -> None:
        for fetch, parsed in batch:
            if fetch.entry.url == self.scope.start_url:
                self._update_source_from_start_url(fetch, parsed)
        items, link_entries = self.response_handler.handle_responses(batch)
        # Links are stored first: after a crash in between, a page is refetched and no link is lost.
        self.frontier.add_entries(link_entries)
        self._enqueue_sitemaps()
        self._store_robots_files()
        self.page_writer.write_items(items)
        self.frontier.release_entries(fetch.entry for fetch, _ in batch)
        self.progress(f"Fetching {self.source}", *self.frontier.measure_progress())

    def _update_source_from_start_url(self, fetch: FetchResult, parsed: ParseResult | None) -> None:
        """Record whether the start URL is a feed or sitemap, and its redirect target."""
        if parsed and parsed.listing_kind:
            self.source.update_fields(
                kind=Source.Kind.FEED if parsed.listing_kind == "feed" else Source.Kind.SITEMAP
            )
        # A temporary redirect, as to a login form or a status page, must not move an indexed site's scope.
        if (
            parsed
            and fetch.is_redirected
            and (fetch.is_permanent or not (parsed.has_password_field or fetch.entry.page_id))
        ):
            self.source.update_fields(redirected_to=fetch.url)
        self.scope.refresh_boundaries()

    def _enqueue_sitemaps(self) -> None:
        sitemap_urls, self.fetcher.sitemap_urls = self.fetcher.sitemap_urls, []
        if self.source.kind == Source.Kind.SITE and self.source.max_depth:
            urls = filter(None, map(clean_url, sitemap_urls))
            self.frontier.add_entries(make_entry(self.source, url, waiting=True, nesting=1) for url in urls)

    def _store_robots_files(self) -> None:
        robots_texts, self.fetcher.robots_texts = self.fetcher.robots_texts, {}
        if self.source.kind not in (Source.Kind.BOOKMARKS, Source.Kind.URLS):
            rows = [
                RobotsFile(source=self.source, origin=origin, text=sanitize_text(text))
                for origin, text in robots_texts.items()
            ]
            bulk.upsert_rows(rows, ["source_id", "origin"])

    def _submit_coroutine(self, coroutine: Coroutine[Any, Any, Result]) -> Future[Result]:
        return asyncio.run_coroutine_threadsafe(coroutine, self._event_loop)

    def _wait_for_result(self, future: Future[Result]) -> Result:
        """Block on `future`, renewing the frontier's leases meanwhile."""
        try:
            while not wait([future], LEASE_DURATION.total_seconds() / 4).done:
                self.frontier.renew_leases()
        finally:
            future.cancel()
        return future.result()


def _needs_parsing(fetch: FetchResult) -> bool:
    """Return False for an unchanged body. Many servers send no validators, so compare checksums too."""
    if fetch.body is None:
        return False
    was_ingested = fetch.entry.reason in (Reason.OK, Reason.DUPLICATE, Reason.NO_TEXT)
    is_unchanged = was_ingested and fetch.entry.fingerprint == fetch.compute_fingerprint()
    return not is_unchanged or fetch.stored_page_key != fetch.url_key


def _to_raw_document(fetch: FetchResult) -> RawDocument:
    body = fetch.body or b""
    return RawDocument(fetch.url, len(body), data=body, content_type=fetch.headers.get("Content-Type", ""))


@contextmanager
def _run_event_loop() -> Iterator[asyncio.AbstractEventLoop]:
    """Run an event loop in its own thread, since Django's ORM cannot be called in a thread that has one."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, daemon=True)
    thread.start()
    try:
        yield loop
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
