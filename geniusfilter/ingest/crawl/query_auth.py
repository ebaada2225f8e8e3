"""Adds a source's credential parameters to requests and removes them from responses.

The rest of the crawler therefore never sees them, and cannot store or show them.
"""

import gzip
from contextlib import suppress

from geniusfilter.ingest.credentials.secret_queries import (
    append_secret_query,
    has_signature,
    redact_bytes,
    redact_text,
)
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.parsers.media_types import OLE_MAGIC, ZIP_MAGIC
from geniusfilter.utils import limits
from geniusfilter.utils.files import GZIP_MAGIC, CorruptGzipError, SizeLimitError, decompress_gzip
from geniusfilter.utils.url_normalization import clean_url, get_host, get_origin, get_www_variant, resolve_url

# PDF and office files hold byte offsets, which redaction would invalidate.
_BINARY_MAGICS = (b"%PDF-", ZIP_MAGIC, OLE_MAGIC)


class QueryAuth:
    def __init__(self, source: Source) -> None:
        credentials = source.credentials
        self._source = source
        self._secret_query = credentials.secret_query
        self._is_start_url_only = credentials.start_url_only or has_signature(credentials.secret_query)
        self._authorized_urls = {source.location}

    def authorize_url(self, url: str) -> str:
        """Return `url` with the credential parameters if it may receive them, and unchanged otherwise."""
        if self._secret_query and (
            url in self._authorized_urls or (not self._is_start_url_only and self._is_source_server(url))
        ):
            return append_secret_query(url, self._secret_query)
        return url

    def redact_location(self, url: str, location: str) -> str:
        """Redact `location`, the Location header of `url`. If it had the parameters, authorize its target."""
        if not self._secret_query:
            return location
        redacted_location = redact_text(location, self._secret_query)
        target_url = clean_url(resolve_url(url, redacted_location) or "")
        if target_url and self._secret_query.partition("&")[0] in location:
            self._authorized_urls.add(target_url)
        return redacted_location

    def redact_body(self, body: bytes) -> bytes:
        if not self._secret_query or body.startswith(_BINARY_MAGICS):
            return body
        if body.startswith(GZIP_MAGIC):
            # Corrupt or oversized gzip data stays compressed, and the parser reports the error.
            with suppress(CorruptGzipError, SizeLimitError):
                data = decompress_gzip(body, limits.MAX_DOCUMENT_BYTES)
                return gzip.compress(redact_bytes(data, self._secret_query), compresslevel=1, mtime=0)
        return redact_bytes(body, self._secret_query)

    def _is_source_server(self, url: str) -> bool:
        """Return True if `url` has the source's origin, its https upgrade, or its `www` redirect target."""
        start_url, origin = self._source.location, get_origin(url)
        host, start_host = get_host(url), get_host(start_url)
        if start_url.startswith("https:") and url.startswith("http:"):
            return False
        if host == get_www_variant(start_host):
            return origin == get_origin(self._source.redirected_to)
        is_upgrade = host == start_host and start_url.startswith("http:") and url.startswith("https:")
        return is_upgrade or origin == get_origin(start_url)
