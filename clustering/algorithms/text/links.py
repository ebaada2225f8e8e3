"""Matches the URLs in links and breadcrumbs to the pages of a corpus."""

import re
from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import sparse

_URL_PREFIX = re.compile(r"^\w+://(?:www\.)?")
_INDEX_FILE_NAME = re.compile(r"(?:index\.\w{2,5})?")


@lru_cache(maxsize=2**16)
def make_url_key(url: str) -> str:
    """Return `example.org/docs` for `https://www.example.org/docs/index.html#top`."""
    key = url.partition("#")[0][match.end() if (match := _URL_PREFIX.match(url)) else 0 :]
    directory, separator, file_name = key.rpartition("/")
    return directory if separator and _INDEX_FILE_NAME.fullmatch(file_name) else key


def index_urls(urls: Sequence[str]) -> dict[str, int]:
    """Map the key of each of `urls` to its index. Of URLs that share a key, the lowest is used."""
    by_url = sorted(range(len(urls)), key=urls.__getitem__, reverse=True)
    return {make_url_key(urls[page]): page for page in by_url}


def build_link_matrix(urls: Sequence[str], links: Sequence[Sequence[str]]) -> sparse.csr_array:
    """Return a (pages, pages) matrix where `[i, j]` is True if `links[i]` contains `urls[j]`."""
    page_by_key = index_urls(urls) if any(links) else {}
    sources = np.repeat(np.arange(len(urls)), list(map(len, links)))
    targets = np.array([page_by_key.get(make_url_key(url), -1) for row in links for url in row], np.int64)
    keep = (targets >= 0) & (sources != targets)
    return sparse.csr_array((keep[keep], (sources[keep], targets[keep])), (len(urls),) * 2)
