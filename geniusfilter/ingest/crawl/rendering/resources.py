"""Loads what a rendered page requests, through the crawler's own client and under the crawler's rules."""

from cachetools import TTLCache

from geniusfilter.ingest.crawl.client import FetchResponse, RequestOptions
from geniusfilter.ingest.crawl.fetcher import Fetcher
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits
from geniusfilter.utils.url_normalization import clean_url

_MAX_CACHE_BYTES = 4 * limits.MAX_ASSET_BYTES
_CACHE_ENTRY_OVERHEAD_BYTES = 2000
_CACHE_SECONDS = 600
# Queries to an API may use POST. The other methods only change data.
_ALLOWED_METHODS = ("GET", "HEAD", "OPTIONS", "POST")
_CLIENT_HEADERS = (
    "accept-encoding",
    "connection",
    "content-length",
    "host",
    "transfer-encoding",
    "user-agent",
)


class ResourceLoader:
    def __init__(self, fetcher: Fetcher) -> None:
        self._fetcher = fetcher
        # The pages of a site share their scripts. Keyed by URL, Origin header and `is_anonymous`.
        self._script_cache = TTLCache[tuple[str, str, bool], FetchResponse](
            _MAX_CACHE_BYTES,
            _CACHE_SECONDS,
            getsizeof=lambda response: len(response.body) + _CACHE_ENTRY_OVERHEAD_BYTES,
        )

    async def load_resource(
        self, page_url: str, method: str, raw_url: str, headers: dict[str, str], body: bytes, is_script: bool
    ) -> FetchResponse:
        """Send one request of the page at `page_url`, without following a redirect. May raise `SkipError`."""
        if not (url := clean_url(raw_url)):
            raise SkipError(Reason.BAD_ADDRESS)
        if method not in _ALLOWED_METHODS:
            raise SkipError(Reason.EXCLUDED, "its method is not allowed")
        scope = self._fetcher.scope
        scope.check_logout_url(url)
        is_anonymous = not scope.extends_trust(page_url, url)
        cache_key = (url, headers.get("Origin", ""), is_anonymous)
        if is_script and (response := self._script_cache.get(cache_key)):
            return response
        # A browser also sends a host's cookies to its other ports.
        dropped_headers = (*_CLIENT_HEADERS, "cookie") if is_anonymous else _CLIENT_HEADERS
        response = await self._fetcher.fetch_resource(
            url,
            {name: value for name, value in headers.items() if name.lower() not in dropped_headers},
            RequestOptions(method, body, is_document=False, is_anonymous=is_anonymous),
        )
        if is_script and response.status == 200:
            self._script_cache[cache_key] = response
        return response
