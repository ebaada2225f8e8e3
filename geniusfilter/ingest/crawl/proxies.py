"""Selects the proxy that the environment configures for a URL, and applies the SSRF protection to it."""

from urllib.request import getproxies, proxy_bypass

from clustering.common.errors import UserError
from geniusfilter.ingest.crawl import ssrf
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils.url_normalization import get_host, get_origin


class ProxySelector:
    """Reads `http_proxy`, `https_proxy`, `all_proxy` and `no_proxy`, in either case."""

    def __init__(self) -> None:
        self._proxies = getproxies()

    def select_proxy(self, url: str) -> str | None:
        scheme, _, authority = get_origin(url).partition("://")
        proxy_url = self._proxies.get(scheme) or self._proxies.get("all")
        if not proxy_url or proxy_bypass(authority):
            return None
        if "://" not in proxy_url:
            return f"http://{proxy_url}"
        if not proxy_url.lower().startswith(("http://", "https://")):
            # The value may contain a password.
            raise UserError(f"The proxy for {scheme} must be an http:// or https:// URL. Set {scheme}_proxy.")
        return proxy_url


async def check_proxied_url(url: str) -> None:
    """Raise `SkipError` unless a proxy's request for the untrusted `url` can only reach a public address.

    The proxy resolves the host name again, and may get another address (DNS rebinding). Over https that
    server fails the certificate check before it is sent a request. Plain http has no such check.
    """
    host = get_host(url)
    addresses = await ssrf.resolve_host(host)
    if not addresses:
        detail = "its host name cannot be resolved here; list it as trusted to leave that to the proxy"
        raise SkipError(Reason.PRIVATE, detail)
    if not all(map(ssrf.is_public_address, addresses)):
        raise SkipError(Reason.PRIVATE, ssrf.TRUST_ADVICE)
    if url.startswith("http:") and host not in addresses:
        raise SkipError(Reason.PRIVATE, f"through a proxy, only https can be checked; {ssrf.TRUST_ADVICE}")
