"""Fetches a batch of entries, applying robots.txt, rate limits, retries and per-redirect checks."""

import asyncio
import time
from collections import Counter, defaultdict, deque
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from multidict import CIMultiDict
from protego import Protego

from geniusfilter.ingest import robots
from geniusfilter.ingest.crawl import rate_limit, ssrf
from geniusfilter.ingest.crawl.client import FetchResponse, HttpClient, RequestOptions
from geniusfilter.ingest.crawl.rate_limit import HostRateLimiter
from geniusfilter.ingest.crawl.scope import CrawlScope, is_login_url
from geniusfilter.ingest.crawl.session_ids import strip_session_id
from geniusfilter.ingest.models import SourceEntry
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.parsers.types import compute_checksum
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.ingest.robots import ROBOTS_USER_AGENT
from geniusfilter.utils import limits
from geniusfilter.utils.decoding import decode_text
from geniusfilter.utils.url_normalization import clean_url, get_host, get_origin, resolve_url

MAX_ATTEMPTS = 3
# The delay before the first retry. It doubles with each attempt.
INITIAL_BACKOFF_SECONDS = 0.5
# No request starts later in a batch, so that progress is saved often and other workers can lease the host.
MAX_BATCH_SECONDS = 4
_MAX_BATCH_BYTES = 16 * limits.MB
_MAX_ROBOTS_BYTES = 512 * 1024
# A site may set a cookie and redirect to the same URL.
_MAX_REQUESTS_PER_URL = 2
_DOCUMENT_REQUEST = RequestOptions()
_REDIRECT_STATUSES = (301, 302, 303, 307, 308)
_PERMANENT_REDIRECT_STATUSES = (301, 308)
_REASON_BY_STATUS = {401: Reason.DENIED, 403: Reason.DENIED, 404: Reason.NOT_FOUND, 410: Reason.GONE}


@dataclass
class FetchResult:
    """The fetch of one `entry`. `Fetcher` fills in the fields from `url` on."""

    entry: SourceEntry
    # `Page.key` of the page that `entry` refers to, if any.
    stored_page_key: str | None = None
    # The last URL of the redirect chain, even if it was rejected. Empty until the fetch is attempted.
    url: str = ""
    # True if every redirect in the chain is permanent.
    is_permanent: bool = True
    headers: CIMultiDict[str] = field(default_factory=CIMultiDict)
    # None after a failure or 304 Not Modified.
    body: bytes | None = None
    skip_error: SkipError | None = None
    # True if the page's text depends on its scripts, so that an unchanged `body` proves nothing.
    is_script_dependent: bool = False
    # Why the page was not rendered although it needed to be.
    render_error: str = ""

    @property
    def robots_directives(self) -> set[str]:
        return _parse_robots_header(self.headers)

    def compute_fingerprint(self) -> str:
        return compute_checksum((self.body or b"") + " ".join(sorted(self.robots_directives)).encode())

    @property
    def url_key(self) -> str:
        return self.entry.key if self.url == self.entry.url else compute_url_key(self.url)

    @property
    def is_redirected(self) -> bool:
        return self.url_key != self.entry.key


class Fetcher:
    def __init__(self, scope: CrawlScope) -> None:
        self.scope = scope
        self.client = HttpClient(scope)
        self.rate_limiters: dict[str, HostRateLimiter] = {}
        # The Sitemap directives and the text by origin of robots.txt files, until the crawler stores them.
        self.sitemap_urls: list[str] = []
        self.robots_texts: dict[str, str] = {}
        self._robots_rules: dict[str, asyncio.Future[Protego | SkipError]] = {}
        self._batch_deadline = 0.0
        self._batch_bytes = 0

    async def fetch_batch(self, batch: list[FetchResult]) -> list[FetchResult]:
        """Return the members of `batch` that were attempted within the time and size limits, in order."""
        self._batch_deadline = time.monotonic() + MAX_BATCH_SECONDS
        self._batch_bytes = 0
        queues: defaultdict[str, deque[FetchResult]] = defaultdict(deque)
        for fetch in batch:
            queues[get_host(fetch.entry.origin)].append(fetch)
        await asyncio.gather(*(self._fetch_from_host(host, queue) for host, queue in queues.items()))
        return [fetch for fetch in batch if fetch.url]

    async def fetch_resource(
        self, url: str, headers: dict[str, str], options: RequestOptions
    ) -> FetchResponse:
        """Send one request of a rendered page. The delay between pages does not apply, but a backoff does."""
        if options.is_anonymous and self.scope.is_trusted(url):
            # Even its robots.txt would be requested with the source's trust.
            return await self.client.send_request(url, headers, options)
        await self._check_robots(url)
        limiter = await self._get_rate_limiter(url)
        async with limiter.connection_semaphore:
            await limiter.wait_for_backoff()
            response = await self.client.send_request(url, headers, options)
        _apply_retry_after(response, limiter, INITIAL_BACKOFF_SECONDS)
        return response

    async def _fetch_from_host(self, host: str, queue: deque[FetchResult]) -> None:
        # The first fetch runs alone, since it may load a robots.txt with a Crawl-delay.
        await self._fetch_entry(queue.popleft())
        await asyncio.gather(
            *(self._process_queue(host, queue) for _ in range(rate_limit.MAX_CONNECTIONS_PER_HOST))
        )

    async def _process_queue(self, host: str, queue: deque[FetchResult]) -> None:
        while queue and self._batch_bytes < _MAX_BATCH_BYTES:
            limiter = self.rate_limiters.get(host)
            if (
                limiter
                and not limiter.block_reason
                and time.monotonic() + limiter.get_wait_seconds() > self._batch_deadline
            ):
                return
            await self._fetch_entry(queue.popleft())

    async def close(self) -> None:
        for future in self._robots_rules.values():
            future.cancel()
        await asyncio.gather(*self._robots_rules.values(), return_exceptions=True)
        await self.client.close()

    async def _fetch_entry(self, fetch: FetchResult) -> None:
        fetch.url = fetch.entry.url
        try:
            self.scope.check_entry(fetch.entry)
            response = await self._follow_redirects(fetch)
        except SkipError as error:
            fetch.skip_error = error
            return
        fetch.headers = response.headers
        self._batch_bytes += len(response.body)
        if response.status < 300:
            fetch.body = response.body
        elif response.status != 304 or not _build_conditional_headers(fetch):
            reason = _REASON_BY_STATUS.get(response.status, Reason.UNREACHABLE)
            fetch.skip_error = SkipError(reason, f"HTTP {response.status}")

    async def _follow_redirects(self, fetch: FetchResult) -> FetchResponse:
        """Return the final response, updating `fetch.url` and `fetch.is_permanent` at each redirect."""
        request_counts: Counter[str] = Counter()
        while (
            request_counts[fetch.url] < _MAX_REQUESTS_PER_URL
            and request_counts.total() <= limits.MAX_REDIRECTS
        ):
            request_counts[fetch.url] += 1
            await self._check_robots(fetch.url)
            response = await self._request_with_retries(fetch.url, _build_conditional_headers(fetch))
            if response.status == 304 and _parse_robots_header(response.headers):
                # A server's validators do not cover its headers, so the directives may be new.
                response = await self._request_with_retries(fetch.url, {})
            if not (target_url := _get_redirect_target(fetch.url, response)):
                if fetch.is_redirected and compute_url_key(strip_session_id(fetch.url)) == fetch.entry.key:
                    fetch.url = fetch.entry.url
                return response
            if not (
                response.status in _PERMANENT_REDIRECT_STATUSES or _is_https_upgrade(fetch.url, target_url)
            ):
                fetch.is_permanent = False
            fetch.url = target_url
            self._check_redirect(fetch)
        detail = "" if fetch.url in request_counts else f"over {limits.MAX_REDIRECTS} redirects"
        raise SkipError(Reason.REDIRECT_LOOP, detail)

    def _check_redirect(self, fetch: FetchResult) -> None:
        """Raise `SkipError` if `fetch.url` is a login page or is out of scope."""
        entry, scope = fetch.entry, self.scope
        if is_login_url(fetch.url) and not fetch.is_permanent and not is_login_url(entry.url):
            raise SkipError(Reason.LOGIN, f"it redirects to {fetch.url.partition('?')[0]}")
        if entry.url != scope.start_url and not entry.nesting and not scope.contains_url(fetch.url):
            raise SkipError(Reason.MOVED, f"to {fetch.url}, but {scope.describe_prefixes()}")

    async def _request_with_retries(
        self, url: str, headers: dict[str, str], options: RequestOptions = _DOCUMENT_REQUEST
    ) -> FetchResponse:
        limiter = await self._get_rate_limiter(url)
        async with limiter.connection_semaphore:
            for attempt in range(1, MAX_ATTEMPTS + 1):
                backoff_seconds = INITIAL_BACKOFF_SECONDS * 2 ** (attempt - 1)
                await limiter.acquire_slot()
                result = await self._try_request(url, headers, options, limiter, backoff_seconds)
                if isinstance(result, FetchResponse):
                    limiter.record_success()
                    return result
                error_detail = result
                if attempt < MAX_ATTEMPTS:
                    await asyncio.sleep(backoff_seconds)
        limiter.record_failure()
        raise SkipError(Reason.UNREACHABLE, error_detail)

    async def _try_request(
        self,
        url: str,
        headers: dict[str, str],
        options: RequestOptions,
        limiter: HostRateLimiter,
        backoff_seconds: float,
    ) -> FetchResponse | str:
        """Return the response, or the description of a retryable failure. Raise any other `SkipError`."""
        try:
            response = await self.client.send_request(url, headers, options)
        except SkipError as error:
            if error.reason != Reason.UNREACHABLE:
                raise
            return error.detail
        _apply_retry_after(response, limiter, backoff_seconds)
        status = response.status
        return f"HTTP {status}" if status in (408, 429) or status >= 500 else response

    async def _get_rate_limiter(self, url: str) -> HostRateLimiter:
        host = get_host(url)
        if host not in self.rate_limiters:
            delay_seconds = self.scope.source.delay
            if delay_seconds is None:
                is_local = self.scope.is_trusted(url) and await _is_private_host(host)
                delay_seconds = 0 if is_local else rate_limit.PUBLIC_HOST_DELAY_SECONDS
            # Another task may have created the limiter during the DNS lookup.
            self.rate_limiters.setdefault(host, HostRateLimiter(delay_seconds))
        return self.rate_limiters[host]

    async def _check_robots(self, url: str) -> None:
        origin = get_origin(url)
        if origin not in self._robots_rules:
            self._robots_rules[origin] = asyncio.ensure_future(self._fetch_robots_rules(origin))
        rules = await asyncio.shield(self._robots_rules[origin])
        if isinstance(rules, SkipError):
            raise SkipError(rules.reason, rules.detail)
        if not rules.can_fetch(url, ROBOTS_USER_AGENT):
            raise SkipError(Reason.ROBOTS)

    async def _fetch_robots_rules(self, origin: str) -> Protego | SkipError:
        """Load the robots.txt of `origin`. By RFC 9309 a missing file allows all, and a server error none."""
        url, body = f"{origin}/robots.txt", b""
        try:
            for _ in range(limits.MAX_REDIRECTS):
                response = await self._request_with_retries(url, {}, RequestOptions(is_document=False))
                body = response.body if response.status < 300 else b""
                url = _get_redirect_target(url, response)
                if not url:
                    break
        except SkipError as error:
            if error.reason == Reason.UNREACHABLE:
                return SkipError(error.reason, f"asking for robots.txt: {error.detail}")
        self.robots_texts[origin] = text = decode_text(body[:_MAX_ROBOTS_BYTES])
        rules = robots.parse_robots_txt(text)
        limiter = await self._get_rate_limiter(origin)
        crawl_delay_seconds = min(rules.crawl_delay(ROBOTS_USER_AGENT) or 0, rate_limit.MAX_WAIT_SECONDS)
        limiter.delay_seconds = max(limiter.delay_seconds, crawl_delay_seconds)
        self.sitemap_urls += [resolve_url(origin, sitemap) or "" for sitemap in rules.sitemaps]
        return rules


def _parse_robots_header(headers: CIMultiDict[str]) -> set[str]:
    return robots.parse_header_directives(headers.getall("X-Robots-Tag", ()))


def _apply_retry_after(response: FetchResponse, limiter: HostRateLimiter, min_seconds: float) -> None:
    if response.status == 429 or (response.status == 503 and "Retry-After" in response.headers):
        retry_after_seconds = rate_limit.parse_retry_after(response.headers.get("Retry-After", ""))
        limiter.apply_backoff(max(min_seconds, retry_after_seconds))


def _build_conditional_headers(fetch: FetchResult) -> dict[str, str]:
    """Return the entry's validators as request headers, if they belong to the page at `fetch.url`."""
    headers = {"If-None-Match": fetch.entry.etag, "If-Modified-Since": fetch.entry.last_modified}
    headers = {name: value for name, value in headers.items() if value}
    return headers if headers and fetch.url_key == fetch.stored_page_key else {}


def _get_redirect_target(url: str, response: FetchResponse) -> str:
    """Return the cleaned Location of `response`, resolved against `url`, or "" if it is no redirect."""
    if response.status not in _REDIRECT_STATUSES or "Location" not in response.headers:
        return ""
    if not (target_url := clean_url(resolve_url(url, response.headers["Location"]) or "")):
        raise SkipError(Reason.BAD_ADDRESS, "it redirects to one")
    return target_url


def _is_https_upgrade(url: str, target_url: str) -> bool:
    """Return True if `target_url` is `url` over https. Servers often send that redirect as a 302."""
    old, new = urlsplit(url), urlsplit(target_url)
    old_host, new_host = get_host(url).removeprefix("www."), get_host(target_url).removeprefix("www.")
    is_same_resource = (old_host, old.path, old.query) == (new_host, new.path, new.query)
    return is_same_resource and (old.scheme, new.scheme) == ("http", "https")


async def _is_private_host(host: str) -> bool:
    """Return True if `host` resolves, and to no public IP address."""
    addresses = await ssrf.resolve_host(host)
    return bool(addresses) and not any(map(ssrf.is_public_address, addresses))
