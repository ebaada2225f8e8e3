"""URL normalization and resolution.

A cleaned URL is the one that is fetched and displayed. A canonical URL is shared by all variants of a page,
and determines its key. A file URL, `/files/<source slug>/<path>`, identifies a file of a local source.
"""

import re
from functools import lru_cache
from posixpath import normpath
from urllib.parse import quote, unquote, urljoin, urlsplit

from geniusfilter.utils import limits

FILES_ROOT = "/files/"
DEFAULT_PORTS = {"http": 80, "https": 443}

_TRACKING_PARAMETER_PATTERN = re.compile(
    r"(utm_\w+|fbclid|gclid|dclid|gbraid|wbraid|msclkid|yclid|igshid|mc_[ce]id|_ga|_gl|_hs\w+|[pm]tm_\w+"
    r"|pk_(campaign|kwd|source|medium)|phpsessid|jsessionid|aspsessionid\w*|sessionid|cfid|cftoken)(=|$)",
    re.IGNORECASE,
)
_PATH_SESSION_ID_PATTERN = re.compile(r";jsessionid=[^/]*", re.IGNORECASE)
_INDEX_FILE_PATTERN = re.compile(r"/(index\.(html?|php)|default\.(aspx?|htm))$", re.IGNORECASE)
_PERCENT_ESCAPE_PATTERN = re.compile(r"%([0-9a-fA-F]{2})?")
_ABSOLUTE_URL_PATTERN = re.compile(r"//|[a-zA-Z][a-zA-Z0-9+.-]*:")
_BEFORE_QUERY_PATTERN = re.compile(r"^[^?#]*\\")
_HOST_PATTERN = re.compile(r"[a-z0-9_.-]+|\[[0-9a-f:.]+\]")
# A URL without a query, fragment, dot segment or character to escape. Most are, and skip `urlsplit`.
_SIMPLE_URL_PATTERN = re.compile(r"(https?)://([a-z0-9.-]+(?::\d+)?)((?:/[\w~-][\w.~-]*)*/?)", re.ASCII)
_SAFE_CHARACTERS = "/!$&'()*+,;=:@%?"


def clean_url(url: str) -> str | None:
    """Normalize `url`, and remove its fragment, tracking parameters and user information.

    Return None unless it is a valid http(s) URL of at most `MAX_URL_LENGTH` characters.
    """
    if len(url) > limits.MAX_URL_LENGTH:
        return None
    try:
        if match := _SIMPLE_URL_PATTERN.fullmatch(url):
            return _discard_if_overlong(_build_origin(match[1], match[2]) + (match[3] or "/"))
        parts = urlsplit(url.strip())
        origin = _build_origin(parts.scheme, parts.netloc)
        path = _PATH_SESSION_ID_PATTERN.sub("", _normalize_escapes(parts.path))
        parameters = _normalize_escapes(parts.query).split("&")
    except (KeyError, ValueError):
        return None
    query = "&".join(pair for pair in parameters if pair and not _TRACKING_PARAMETER_PATTERN.match(pair))
    if "/." in path:
        path = urlsplit(urljoin(origin, "/." + path)).path
    return _discard_if_overlong(origin + (path or "/") + (f"?{query}" if query else ""))


def clean_url_with_fragment(url: str) -> str | None:
    """Like `clean_url`, but keep the fragment: records may split one document at its anchors."""
    cleaned_url, fragment = clean_url(url), url.strip().partition("#")[2]
    if cleaned_url and fragment:
        return _discard_if_overlong(
            f"{cleaned_url}#{quote(fragment, safe=_SAFE_CHARACTERS, errors='replace')}"
        )
    return cleaned_url


def canonicalize_url(url: str) -> str:
    """Sort the query of a cleaned `url` and drop an index file name. A file URL is already canonical."""
    if url.startswith(FILES_ROOT):
        return url
    resource, separator, fragment = url.partition("#")
    path, _, query = resource.partition("?")
    query = query and "?" + "&".join(sorted(query.split("&"), key=lambda pair: pair.partition("=")[0]))
    return _INDEX_FILE_PATTERN.sub("/", path) + query + separator + fragment


def resolve_url(base_url: str, reference: str) -> str | None:
    """Resolve `reference` against `base_url`, which may be a file URL. Return None if it is malformed."""
    # As in a browser, a backslash before the query is a slash.
    reference = _BEFORE_QUERY_PATTERN.sub(lambda match: match[0].replace("\\", "/"), reference.strip())
    try:
        return urljoin(base_url, reference)
    except ValueError:
        return None


def build_file_url(slug: str, path: str) -> str:
    return f"{FILES_ROOT}{slug}/{quote(path, errors='surrogateescape')}"


def resolve_file_url(base_url: str, reference: str) -> str | None:
    """Resolve `reference` against the file URL `base_url`, with `/` as the root directory of its source.

    Return None if `base_url` is no file URL, or if `reference` leads outside the source.
    """
    path = reference.strip().partition("#")[0].partition("?")[0].replace("\\", "/")
    if not base_url.startswith(FILES_ROOT) or _ABSOLUTE_URL_PATTERN.match(path):
        return None
    return _join_file_path(base_url.rpartition("/")[0], path) if path else base_url


def infer_title(url: str) -> str:
    """Derive a title from the last path segment of `url`."""
    name = unquote(url.partition("?")[0].rstrip("/").rpartition("/")[2])
    return (name.rpartition(".")[0] or name).replace("_", " ")


def get_relative_path(url: str) -> str:
    """Return the path of `url` below its host or its directory source, without a leading slash."""
    return url.partition("?")[0].removeprefix(FILES_ROOT).split("://", 1)[-1].partition("/")[2]


def get_origin(url: str) -> str:
    """Return the scheme, host and port of a cleaned `url`, or "" for a file URL."""
    return "" if url.startswith("/") else "/".join(url.split("/", 3)[:3])


def get_host(url: str) -> str:
    return _parse_host(get_origin(url))


def get_www_variant(host: str) -> str:
    return host.removeprefix("www.") if host.startswith("www.") else f"www.{host}"


@lru_cache(maxsize=1024)
def _parse_host(origin: str) -> str:
    return urlsplit(origin).hostname or ""


@lru_cache(maxsize=4096)
def _join_file_path(directory_url: str, path: str) -> str | None:
    root_url = "/".join(directory_url.split("/", 3)[:3])
    escaped_path = quote(unquote(path))
    url = normpath(root_url + escaped_path if path.startswith("/") else f"{directory_url}/{escaped_path}")
    return url if f"{url}/".startswith(f"{root_url}/") else None


@lru_cache(maxsize=1024)
def _build_origin(scheme: str, netloc: str) -> str:
    """Return the normalized origin. Raise `KeyError` for a bad `scheme`, `ValueError` for a bad `netloc`."""
    default_port, parts = DEFAULT_PORTS[scheme], urlsplit(f"//{netloc}")
    host = _encode_idna(parts.hostname or "").rstrip(".")
    host = f"[{host}]" if ":" in host else host
    if not _HOST_PATTERN.fullmatch(host):
        raise ValueError(f"Parameter `netloc` has an invalid host: {host!r}.")
    return f"{scheme}://{host}" + ("" if parts.port in (None, default_port) else f":{parts.port}")


def _discard_if_overlong(url: str) -> str | None:
    """Recheck the length after escaping, so that a stored URL is still valid when it is cleaned again."""
    return url if len(url) <= limits.MAX_URL_LENGTH else None


def _encode_idna(host: str) -> str:
    if host.isascii():
        return host
    # The standard library implements IDNA 2003, which maps straße.de to another domain. The import is
    # deferred because it loads large tables that few hosts need.
    import idna

    return idna.encode(host, uts46=True).decode()


def _normalize_escapes(text: str) -> str:
    """Percent-encode `text`, decode the escapes of unreserved characters, and uppercase the others."""
    return _PERCENT_ESCAPE_PATTERN.sub(_normalize_escape, quote(text, safe=_SAFE_CHARACTERS))


def _normalize_escape(match: re.Match[str]) -> str:
    return quote(bytes.fromhex(match[1]), safe="") if match[1] else "%25"
