"""Select page views among requests, and derive their URL and visitor key. No IP address is returned."""

import re
from functools import lru_cache
from hashlib import blake2b
from typing import NamedTuple
from urllib.parse import quote, unquote

from tracker.access_logs.parsers import LoggedRequest
from tracker.access_logs.parsers.request import extract_ip_address
from tracker.user_agents import MAX_USER_AGENT_LENGTH, is_bot

MAX_URL_LENGTH = 1000

_PAGE_VIEW_STATUSES = frozenset({"200", "203", "304"})
_PAGE_CONTENT_TYPES = ("text/html", "application/xhtml", "application/pdf", "text/plain", "text/markdown")
_ASSET_PATH = re.compile(
    r"\.(css|m?js|map|json|jsonp|xml|xslt?|rss|atom|rdf|webmanifest|wasm|swf|jar|class|axd|ashx"
    r"|png|jpe?g|gif|svgz?|ico|webp|avif|bmp|tiff?|x[bp]m|cur|woff2?|[ot]tf|eot"
    r"|mp[34g]|mpeg|m4[avs]|m3u8?|ts|vtt|webm|og[gv]|wav|flac|avi|mov|wm[av]|flv"
    r"|zip|t?gz|bz2|xz|zst|7z|rar|tar|exe|msi|dmg|deb|rpm|apk|iso|bin|gem|whl)$"
    r"|/(robots\.txt|ads\.txt|feed|rss|atom|healthz?|admin-ajax\.php)/?$|^/\.well-known/",
    re.IGNORECASE,
)
_FEED_QUERY = re.compile(r"(^|&)(feed|flav|format|type|output)=(rss|atom)", re.IGNORECASE)
_ABSOLUTE_URL = re.compile(r"https?://(?:[^/?@]*@)?([^/?]*)/?", re.IGNORECASE)
_PATH_PARAMETER = re.compile(r";\w+=[^/]*")
_RAW_BYTE = re.compile(r"\\x([0-9a-fA-F]{2})")
_HOST = re.compile(r"(?:www\.)?([a-z0-9][a-z0-9_.-]*)(?::\d+)?")
# Without the lookbehind, a long run of digits would take quadratic time.
_VERSION_NUMBER = re.compile(r"(?<!\d)\d++(?:[._]\d++)+")
# In order of preference: persistent cookies, then session cookies.
_VISITOR_COOKIE_PATTERNS = (
    re.compile(r"_ga|_pk_id.*|__utma|apache|(.*[._-])?(visitor(_?id)?|[ug]?uid|user_?id|vid)"),
    re.compile(r".*sess(ion)?(_?id)?|aspsessionid\w+|s?sess[\da-f]+|(.*[._-])?sid|id"),
)
# Values that many visitors may share, such as `user_id=0`.
_PLACEHOLDER_COOKIE_VALUE = re.compile(
    r".{0,3}|null|none|undefined|deleted|guest|anonymous|redacted", re.IGNORECASE
)


class FilterRules(NamedTuple):
    # IP addresses can be enumerated, so an unkeyed hash would not hide one.
    secret: bytes
    page_parameters: str
    visitor_cookie: str


class RequestFilter:
    def __init__(self, rules: FilterRules) -> None:
        self._secret = rules.secret
        self._page_parameters = set(rules.page_parameters.lower().replace(",", " ").split())
        cookie_name = rules.visitor_cookie.strip().lower()
        self._cookie_patterns = (
            (re.compile(re.escape(cookie_name)),) if cookie_name else _VISITOR_COOKIE_PATTERNS
        )
        self._has_configured_cookie = bool(cookie_name)
        self._get_url = lru_cache(maxsize=65_536)(self._normalize_url)
        self.get_visitor_key = lru_cache(maxsize=4096)(self._compute_visitor_key)

    def compute_digest(self, text: str) -> bytes:
        """Return a keyed hash. With BLAKE2, a secret prefix is as secure as keyed mode and saves a block."""
        return blake2b(self._secret + text.encode("utf-8", "replace")).digest()[:8]

    def get_page_url(self, request: LoggedRequest) -> str | None:
        """Return the viewed URL as host and path, or None for assets, redirects, errors and form posts."""
        if request.status not in _PAGE_VIEW_STATUSES or request.method != "GET":
            return None
        if request.content_type and not request.content_type.lower().startswith(_PAGE_CONTENT_TYPES):
            return None
        url = self._get_url(request.host, request.target)
        return url and _redact_client(request.client, url)

    def _normalize_url(self, host: str, target: str) -> str | None:
        if absolute_match := _ABSOLUTE_URL.match(target):
            host, target = absolute_match[1], f"/{target[absolute_match.end() :]}"
        path, _, query = target.partition("#")[0].partition("?")
        path = _PATH_PARAMETER.sub("", path)
        if not path.startswith("/") or _ASSET_PATH.search(path) or _FEED_QUERY.search(query):
            return None
        path = re.sub(r"/index\.(html?|php)$", "/", path)
        page_parameters = sorted(
            pair for pair in query.split("&") if pair.partition("=")[0].lower() in self._page_parameters
        )
        host_match = _HOST.fullmatch(host.lower())
        url = _normalize_escapes(path) + (
            f"?{'&'.join(map(_normalize_escapes, page_parameters))}" if page_parameters else ""
        )
        return ((host_match[1] if host_match else "") + url)[:MAX_URL_LENGTH]

    def _compute_visitor_key(self, client: str, user_agent: str, cookies: str) -> int:
        cookie = cookies and self._find_visitor_cookie(cookies)
        is_unique = cookie and (
            self._has_configured_cookie or not _PLACEHOLDER_COOKIE_VALUE.fullmatch(cookie)
        )
        identity = cookie if is_unique else f"{extract_ip_address(client)}\n{user_agent}\n{cookie}"
        return int.from_bytes(self.compute_digest(identity), signed=True)

    def _find_visitor_cookie(self, cookies: str) -> str:
        pairs = sorted(cookie.strip().partition("=") for cookie in cookies.split(";") if "=" in cookie)
        for pattern in self._cookie_patterns:
            for name, _, value in pairs:
                if pattern.fullmatch(name.lower()):
                    return value
        return ""


@lru_cache(maxsize=1)
def get_request_filter(rules: FilterRules) -> RequestFilter:
    """Return one instance for all blocks, so that its caches stay warm."""
    return RequestFilter(rules)


@lru_cache(maxsize=16_384)
def is_bot_agent(user_agent: str) -> bool:
    """Return False for a missing `user_agent`, because many servers do not log it."""
    # An uncached lookup takes half a millisecond, and most user agents differ only in version numbers.
    return "+http" in user_agent or is_bot(_VERSION_NUMBER.sub("5.0", user_agent)[:MAX_USER_AGENT_LENGTH])


def _normalize_escapes(text: str) -> str:
    """Return one encoding for `ü`, `%c3%bc` and Apache's `\\xc3\\xbc`."""
    return quote(unquote(_RAW_BYTE.sub(r"%\1", text)), safe="/!$&'()*+,;=:@", errors="replace")


def _redact_client(client: str, url: str) -> str:
    """Remove the IP address of `client` from `url`, such as a wiki's page for an anonymous editor."""
    client = extract_ip_address(client)
    if client not in url or not ("." in client or ":" in client):
        return url
    host, _, path = url.partition("/")
    return f"{'' if host == client else host}/{path.replace(client, 'client')}"
