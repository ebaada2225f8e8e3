"""The cookies of one crawl. They are kept in memory only."""

from collections import defaultdict
from collections.abc import Sequence

import aiohttp
from yarl import URL

from geniusfilter.utils.url_normalization import get_origin


class CookieStore:
    """Has one jar for each origin and its `www` variant, since a session cookie is a credential."""

    def __init__(self) -> None:
        # `unsafe` accepts cookies from hosts that are IP addresses.
        self._jars = defaultdict[str, aiohttp.CookieJar](
            lambda: aiohttp.CookieJar(unsafe=True, quote_cookie=False)
        )

    def store_cookies(self, url: str, set_cookie_headers: Sequence[str]) -> None:
        if set_cookie_headers:
            self._jars[_get_jar_key(url)].update_cookies_from_headers(
                set_cookie_headers, URL(url, encoded=True)
            )

    def build_header(self, url: str, given_headers: Sequence[str]) -> str:
        """Merge the Cookie values in `given_headers` with the stored cookies for `url`, which override."""
        pairs = [pair.strip() for header in given_headers for pair in header.split(";")]
        if jar := self._jars.get(_get_jar_key(url)):
            cookies = jar.filter_cookies(URL(url, encoded=True))
            pairs += [f"{name}={cookie.coded_value}" for name, cookie in cookies.items()]
        return "; ".join({pair.partition("=")[0]: pair for pair in pairs if pair}.values())


def _get_jar_key(url: str) -> str:
    return get_origin(url).replace("://www.", "://")
