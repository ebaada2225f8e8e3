"""Match the URLs in access logs to the pages of the collection.

A logged URL is an optional host and a path. A root is a site's origin, or the path prefix under which a
directory source is served.
"""

import re
from collections import defaultdict

import numpy as np

from clustering.algorithms.types import IntArray
from clustering.models import Page
from geniusfilter.ingest.page_lookup import find_pages
from geniusfilter.utils import url_normalization
from tracker.access_logs.models import LogSettings

NO_PAGE = -1
_ROOT = re.compile(rf"{url_normalization.FILES_ROOT}[^/]*|\w+://[^/]*|")
_INDEX_FILE_AND_QUERY = re.compile(r"(/(index\.\w+|default\.\w+)?)?([?#].*)?$", re.IGNORECASE)


def match_page_ids(logged_urls: list[str]) -> IntArray:
    """Return the page ID of each of `logged_urls`, or NO_PAGE."""
    paths_by_root = _load_paths_by_root() if logged_urls else {}
    if not paths_by_root:
        return np.full(len(logged_urls), NO_PAGE)
    hosts_and_paths = [(host, f"/{path}") for host, _, path in (url.partition("/") for url in logged_urls)]
    paths_by_host = defaultdict(set)
    for host, path in hosts_and_paths:
        paths_by_host[host].add(_normalize_path(path))
    root_by_host = _match_roots(paths_by_host, paths_by_root)
    # Most logged URLs are not pages, and this filter saves looking up all their variants.
    urls = [
        root_by_host[host] + path
        if host in root_by_host and _normalize_path(path) in paths_by_root[root_by_host[host]]
        else _get_local_file_url(path)
        for host, path in hosts_and_paths
    ]
    page_id_by_url = find_pages(filter(None, urls))
    return np.array([page_id_by_url.get(url or "", NO_PAGE) for url in urls], dtype=np.int64)


def _load_paths_by_root() -> dict[str, set[str]]:
    paths_by_root = defaultdict(set)
    for url in Page.objects.filter(retired=False).values_list("url", flat=True).iterator():
        root = _ROOT.match(url)[0]  # type: ignore[index]
        paths_by_root[root].add(_normalize_path(url[len(root) :]))
    return dict(paths_by_root)


def _match_roots(paths_by_host: dict[str, set[str]], paths_by_root: dict[str, set[str]]) -> dict[str, str]:
    """Return, for each logged host, the candidate root that shares the most paths with it."""

    def count_shared_paths(host: str, root: str) -> int:
        return len(paths_by_host[host] & paths_by_root[root])

    roots_by_name = defaultdict(list)
    for root in paths_by_root:
        roots_by_name[_normalize_root(root)].append(root)
    default_site = LogSettings.load().log_site.strip()
    candidates = {host: roots_by_name.get(host, []) for host in paths_by_host if host}
    candidates[""] = (
        roots_by_name.get(_normalize_root(default_site), []) if default_site else list(paths_by_root)
    )
    # A directory has no host, so it becomes a candidate for the most similar unmatched host.
    unmatched_hosts = [host for host, roots in candidates.items() if host and not roots]
    for directory in (root for root in paths_by_root if root.startswith("/") and unmatched_hosts):
        host = max(unmatched_hosts, key=lambda host: count_shared_paths(host, directory))
        candidates[host] = [*candidates[host], directory]
    return {
        host: max(roots, key=lambda root: (count_shared_paths(host, root), root))
        for host, roots in candidates.items()
        if roots and host in paths_by_host
    }


def _get_local_file_url(path: str) -> str | None:
    """Return `path` if it is a file that this site serves, as in this site's own access log."""
    return path if url_normalization.FILES_ROOT in path else None


def _normalize_root(root: str) -> str:
    """Return a site's host in the form that logs are stored in, or a directory's path."""
    if root.startswith("/"):
        return root.rstrip("/")
    url = url_normalization.clean_url(root if "//" in root else f"https://{root}") or ""
    return url_normalization.get_host(url).removeprefix("www.")


def _normalize_path(path: str) -> str:
    return _INDEX_FILE_AND_QUERY.sub("", path, count=1).lower()
