"""HTTP client that sends one request, with size limits, timeouts, cookies, a proxy and SSRF protection."""

import ssl
from dataclasses import dataclass
from functools import cached_property

import aiohttp
from multidict import CIMultiDict
from yarl import URL

from clustering.common.errors import UserError
from geniusfilter.ingest.crawl import proxies, ssrf
from geniusfilter.ingest.crawl.cookies import CookieStore
from geniusfilter.ingest.crawl.query_auth import QueryAuth
from geniusfilter.ingest.crawl.scope import CrawlScope
from geniusfilter.ingest.parsers import file_names, media_types
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits

USER_AGENT = "Mozilla/5.0 (compatible; GeniusFilter/1; site search crawler)"
_DEFAULT_HEADERS = {"User-Agent": USER_AGENT, "Accept": "text/html,application/xhtml+xml,*/*;q=0.8"}
# An error body up to this size is consumed, so that the connection can be reused.
_MAX_ERROR_BODY_BYTES = 64 * 1024
_MAX_HEADER_BYTES = 64 * 1024
_MAX_HEADER_COUNT = 1000


@dataclass(frozen=True)
class RequestOptions:
    method: str = "GET"
    body: bytes = b""
    # Of a document, only a successful response with a supported media type is read.
    is_document: bool = True
    # An anonymous request has no credentials and no stored cookies, and may not reach a private address.
    is_anonymous: bool = False


@dataclass(frozen=True)
class FetchResponse:
    status: int
    headers: CIMultiDict[str]
    body: bytes


class HttpClient:
    def __init__(self, scope: CrawlScope) -> None:
        # Without credentials a site may serve its public pages, which would replace the private ones.
        if error := scope.source.credentials_error:
            raise UserError(error)
        self._scope = scope
        self._query_auth = QueryAuth(scope.source)
        self._cookies = CookieStore()
        self._proxy_selector = proxies.ProxySelector()
        # Keyed by `allows_private`. Separate connection pools keep untrusted URLs off private connections.
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    async def send_request(self, url: str, headers: dict[str, str], options: RequestOptions) -> FetchResponse:
        """Request `url` without following redirects. Raise `SkipError` if there is no usable response."""
        is_trusted = not options.is_anonymous and self._scope.is_trusted(url)
        proxy_url = self._proxy_selector.select_proxy(url)
        if proxy_url and not is_trusted:
            await proxies.check_proxied_url(url)
        try:
            # The proxy itself may have a private address.
            async with self._get_session(allows_private=is_trusted or bool(proxy_url)).request(
                options.method,
                URL(url if options.is_anonymous else self._query_auth.authorize_url(url), encoded=True),
                headers=headers if options.is_anonymous else self._add_credentials(url, headers),
                data=options.body or None,
                allow_redirects=False,
                proxy=proxy_url,
                ssl=self._ssl_context if url.startswith("https:") else True,
            ) as response:
                response_headers = response.headers.copy()
                if not options.is_anonymous:
                    self._cookies.store_cookies(url, response_headers.getall("Set-Cookie", ()))
                if location := response_headers.get("Location"):
                    response_headers["Location"] = self._query_auth.redact_location(url, location)
                body = await (
                    _read_document(url, response)
                    if options.is_document
                    else _read_body(response, limits.MAX_ASSET_BYTES)
                )
                return FetchResponse(response.status, response_headers, self._query_auth.redact_body(body))
        except (aiohttp.ClientError, OSError, ValueError) as error:
            raise _to_skip_error(error) from None

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    @cached_property
    def _ssl_context(self) -> ssl.SSLContext:
        context = ssl.create_default_context()
        # Python 3.13 sets this flag. It rejects a certificate authority that lacks an extension such as
        # key usage, as many private ones do and as browsers accept.
        context.verify_flags &= ~ssl.VERIFY_X509_STRICT
        return context

    def _add_credentials(self, url: str, headers: dict[str, str]) -> CIMultiDict[str]:
        """Return `headers` with the credential headers and the cookies that `url` may receive."""
        merged, auth_headers = CIMultiDict(headers), CIMultiDict(self._scope.get_auth_headers(url))
        cookie_headers = [*merged.popall("Cookie", ()), *auth_headers.popall("Cookie", ())]
        merged.update(auth_headers)
        if cookie_header := self._cookies.build_header(url, cookie_headers):
            merged["Cookie"] = cookie_header
        return merged

    def _get_session(self, allows_private: bool) -> aiohttp.ClientSession:
        if allows_private not in self._sessions:
            self._sessions[allows_private] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(
                    limit=0,
                    resolver=aiohttp.ThreadedResolver(),
                    socket_factory=None if allows_private else ssrf.create_public_socket,
                ),
                headers=_DEFAULT_HEADERS,
                cookie_jar=aiohttp.DummyCookieJar(),
                timeout=aiohttp.ClientTimeout(
                    total=limits.FETCH_TIMEOUT_SECONDS, sock_connect=limits.CONNECT_TIMEOUT_SECONDS
                ),
                max_field_size=_MAX_HEADER_BYTES,
                max_headers=_MAX_HEADER_COUNT,
            )
        return self._sessions[allows_private]


async def _read_document(url: str, response: aiohttp.ClientResponse) -> bytes:
    """Return the body of a 200 or 203 `response`, and b"" for any other status."""
    if response.status not in (200, 203):
        await response.content.read(_MAX_ERROR_BODY_BYTES)
        return b""
    content_type = response.headers.get("Content-Type", "")
    is_binary = (
        media_types.get_suffix(url) in media_types.NON_DOCUMENT_SUFFIXES and "html" not in content_type
    )
    if is_binary or not media_types.is_parseable(url, content_type):
        # Such a file is indexed by its name, for which the headers suffice.
        if file_names.is_download(url, content_type):
            return b""
        raise SkipError(Reason.UNSUPPORTED, media_types.get_media_type(content_type))
    return await _read_body(response, limits.MAX_DOCUMENT_BYTES)


async def _read_body(response: aiohttp.ClientResponse, max_bytes: int) -> bytes:
    chunks, byte_count = [], 0
    async for chunk in response.content.iter_any():
        byte_count += len(chunk)
        if max(byte_count, response.content_length or 0) > max_bytes:
            raise SkipError(Reason.TOO_BIG, f"over {max_bytes // limits.MB} MB")
        chunks.append(chunk)
    return b"".join(chunks)


def _to_skip_error(error: Exception) -> SkipError:
    """Describe `error` without its message, since aiohttp's may quote a request and its credentials."""
    match error:
        case aiohttp.ClientConnectorCertificateError():
            cause = getattr(error.certificate_error, "verify_message", "").rstrip(".")
            detail = (
                f"its certificate is not trusted: {cause}. Renew or correct it, name its issuer's "
                "certificate in SSL_CERT_FILE, or use http:// if the site offers that"
            )
        case aiohttp.ClientProxyConnectionError():
            detail = "the proxy takes no connection; check http_proxy, https_proxy and no_proxy"
        case aiohttp.ClientHttpProxyError():
            detail = f"the proxy answered HTTP {error.status}"
        case aiohttp.ClientConnectorDNSError():
            detail = "its host name is unknown"
        case aiohttp.ClientConnectorError(os_error=ssrf.PrivateAddressError()):
            return SkipError(Reason.PRIVATE, ssrf.TRUST_ADVICE)
        case aiohttp.ClientSSLError() | aiohttp.ClientConnectorError(os_error=ConnectionResetError()):
            detail = "the secure connection failed, so the address may need http://"
        case aiohttp.ClientConnectorError():
            detail = "its host takes no connection"
        case TimeoutError():
            detail = "it took too long to answer"
        case ValueError():
            return SkipError(Reason.BAD_ADDRESS)
        case _:
            detail = "its answer was cut short or malformed"
    return SkipError(Reason.UNREACHABLE, detail)
