"""Crawl scope: the URLs that a source may fetch, the hosts it trusts, and those that get its credentials."""

import re
from base64 import b64encode
from collections.abc import Collection, Iterable
from urllib.parse import urlsplit

from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.parsers import media_types
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits
from geniusfilter.utils.url_normalization import DEFAULT_PORTS, clean_url, get_host, get_origin

_LOGIN_PATTERN = re.compile(
    r"/((wp-|user_?)?(log|sign)[-_]?(in|on)|sso|saml2?|auth|authorize|adfs/ls)(\.\w+)?/?(\?|$)", re.IGNORECASE
)
_LOGOUT_PATTERN = re.compile(r"\b(log|sign)[-_]?(out|off)\b", re.IGNORECASE)


def is_login_url(url: str) -> bool:
    return bool(_LOGIN_PATTERN.search(url, len(get_origin(url))))


class CrawlScope:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.start_url = clean_url(source.location) or ""
        self._include_prefixes = _parse_prefixes(source.include)
        self._exclude_prefixes = _parse_prefixes(source.exclude)
        # Pairs of host and port. A port of None matches any port.
        self._trusted_endpoints: set[tuple[str, int | None]] = set()
        self.add_trusted_hosts([self.start_url, *source.trusted_hosts.replace(",", " ").split()])
        self.add_trusted_hosts(line for line in source.include.split() if "://" in line)
        # Without the hosts that a list of URLs or bookmarks adds later.
        self._configured_endpoints = frozenset(self._trusted_endpoints)
        self.refresh_boundaries()

    def refresh_boundaries(self) -> None:
        """Recompute the sites and default prefixes from `source.kind` and `source.redirected_to`."""
        start_urls = [url for url in (self.start_url, self.source.redirected_to) if url]
        self._sites = {_get_site(url) for url in start_urls}
        is_site = self.source.kind == Source.Kind.SITE
        self._default_prefixes = _compute_default_prefixes(start_urls) if is_site else ()

    def add_trusted_hosts(self, locations: Iterable[str]) -> None:
        """Let `locations` resolve to private addresses. Each is a URL, `host:port`, or a host (any port)."""
        for location in locations:
            has_scheme = "://" in location
            if url := clean_url(location if has_scheme else f"http://{location}"):
                port = _get_port(url) if has_scheme else urlsplit(url).port
                self._trusted_endpoints.add((get_host(url).removeprefix("www."), port))

    def is_trusted(self, url: str) -> bool:
        """Return True if `url` may resolve to a private address."""
        return _matches_endpoint(url, self._trusted_endpoints)

    def extends_trust(self, page_url: str, url: str) -> bool:
        """Return True if a script of `page_url` may request `url` with the source's trust and credentials.

        Otherwise a page of any site that a feed or list names could send requests to the intranet.
        """
        if get_origin(url) == get_origin(page_url):
            return True
        return self.is_trusted(page_url) and _matches_endpoint(url, self._configured_endpoints)

    def get_auth_headers(self, url: str) -> dict[str, str]:
        """Return the credential headers if `url` has the start URL's origin or its https upgrade."""
        source, start_url = self.source, self.start_url
        if not source.has_credentials or not start_url:
            return {}
        is_https_upgrade = (
            start_url.startswith("http:")
            and url.startswith("https:")
            and get_host(url) == get_host(start_url)
        )
        if get_origin(url) != get_origin(start_url) and not is_https_upgrade:
            return {}
        header_fields = (line.partition(":") for line in source.headers.splitlines() if line.strip())
        headers = {name.strip(): value.strip() for name, _, value in header_fields}
        if source.username or source.password:
            token = b64encode(f"{source.username}:{source.password}".encode()).decode()
            headers["Authorization"] = f"Basic {token}"
        return headers

    def is_on_site(self, url: str) -> bool:
        """Return True if a link to `url` gets an entry, even one that only records why it is skipped."""
        return _get_site(url) in self._sites or _strip_scheme_and_www(url).startswith(self._include_prefixes)

    def contains_url(self, url: str) -> bool:
        """Return True if the include and exclude prefixes allow `url`."""
        if _has_prefix(url, self._exclude_prefixes):
            return False
        if self.source.kind == Source.Kind.SITE and not self.is_on_site(url):
            return False
        prefixes = self._include_prefixes or self._default_prefixes
        return not prefixes or _has_prefix(url, prefixes)

    def check_entry(self, entry: SourceEntry) -> None:
        """Raise `SkipError` if `entry` must not be fetched."""
        if entry.url == self.start_url:
            return
        # Sitemaps are exempt from the prefixes.
        if entry.nesting:
            if entry.nesting > limits.MAX_SITEMAP_DEPTH:
                raise SkipError(Reason.TOO_DEEP, f"sitemaps may be nested {limits.MAX_SITEMAP_DEPTH} deep")
            return
        if not self.contains_url(entry.url):
            raise SkipError(Reason.EXCLUDED, self.describe_prefixes())
        self.check_logout_url(entry.url)
        if self.source.kind == Source.Kind.SITE and entry.depth > self.source.max_depth:
            raise SkipError(Reason.TOO_DEEP, f"the limit is {self.source.max_depth}")
        # A name with a colon, such as a wiki's File:Map.png, is an HTML page about the file.
        is_wiki_page = ":" in entry.url.rpartition("/")[2]
        if media_types.get_suffix(entry.url) in media_types.UNFETCHED_SUFFIXES and not is_wiki_page:
            raise SkipError(Reason.UNSUPPORTED)

    def check_logout_url(self, url: str) -> None:
        if self.source.has_credentials and _LOGOUT_PATTERN.search(url):
            raise SkipError(Reason.EXCLUDED, "it might end the crawler's session")

    def describe_prefixes(self) -> str:
        """Describe the include and exclude prefixes, for a skip reason."""
        included = " and ".join(self._include_prefixes or self._default_prefixes) or "everything"
        excluded = " and ".join(self._exclude_prefixes)
        return f"the source takes {included}" + (f" except {excluded}" if self._exclude_prefixes else "")


def _matches_endpoint(url: str, endpoints: Collection[tuple[str, int | None]]) -> bool:
    """Return True if `url` is on one of `endpoints`, or on port 80 or https of one's host.

    Other ports are excluded: trust in a web server does not extend to a database on the same host.
    """
    host, port = get_host(url).removeprefix("www."), _get_port(url)
    if (host, None) in endpoints or (host, port) in endpoints:
        return True
    is_web_port = port == 80 or url.startswith("https:")
    return is_web_port and any(host == trusted_host for trusted_host, _ in endpoints)


def _get_port(url: str) -> int:
    parts = urlsplit(get_origin(url))
    return parts.port or DEFAULT_PORTS[parts.scheme]


def _strip_scheme_and_www(url: str) -> str:
    """Return the form in which scopes compare URLs: the scheme and `www.` do not distinguish sites."""
    return url.partition("://")[2].removeprefix("www.")


def _get_site(url: str) -> str:
    """Return the host and port of `url`, without `www.`."""
    return _strip_scheme_and_www(url).partition("/")[0]


def _compute_default_prefixes(start_urls: list[str]) -> tuple[str, ...]:
    """Return the start directory on the site of each of `start_urls`: the start URL and its redirect target.

    If the target is outside that directory, or only appends a slash, use the target's directory.
    """
    start_path, final_path = urlsplit(start_urls[0]).path, urlsplit(start_urls[-1]).path
    directory = start_path.rpartition("/")[0] + "/"
    if final_path == f"{start_path}/" or not final_path.startswith(directory):
        directory = final_path.rpartition("/")[0] + "/"
    return tuple(dict.fromkeys(_get_site(url) + directory for url in start_urls))


def _parse_prefixes(text: str) -> tuple[str, ...]:
    return tuple(_normalize_prefix(line.strip().rstrip("*")) for line in text.splitlines() if line.strip())


def _normalize_prefix(prefix: str) -> str:
    """Return `prefix` as a URL without its scheme, or as an absolute path, which matches on any host."""
    if "://" not in prefix and "." not in prefix.partition("/")[0]:
        url = clean_url(f"http://host/{prefix.lstrip('/')}") or ""
        return url.removeprefix("http://host") or prefix
    return _strip_scheme_and_www(clean_url(prefix if "://" in prefix else f"http://{prefix}") or "") or prefix


def _has_prefix(url: str, prefixes: tuple[str, ...]) -> bool:
    location = _strip_scheme_and_www(url)
    return location.startswith(prefixes) or location[location.find("/") :].startswith(prefixes)
