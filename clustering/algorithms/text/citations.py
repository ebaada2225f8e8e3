"""Detects citations: lines that equal another page's title, as in a table of contents."""

import re
from array import array
from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy import sparse

_NUMBERING = re.compile(r"^(?:\S+\s)?(?:\d+|[A-Z])(?:\.\d+)*\.\s+|^\d+(?:\.\d+)+\s+|^第\s?\d+\s?章\s*")
_SUBTITLE_SEPARATOR = re.compile(r"\s[-–—|·•»]\s|:\s|：|\s\(")


def normalize_title(title: str) -> str:
    """Strip the chapter number, subtitle and site name from `title`."""
    return _SUBTITLE_SEPARATOR.split(_NUMBERING.sub("", " ".join(title.split())))[0]


class LineIndex:
    """Stores a hash of every line, because the titles to match are known only after the last page."""

    def __init__(self) -> None:
        self._line_hashes = array("q")
        self._page_ends: list[int] = []

    def add_page(self, text: str) -> None:
        self._line_hashes.extend(map(hash, text.split("\n")))
        self._page_ends.append(len(self._line_hashes))

    def build_citation_matrix(self, titles: Sequence[str]) -> sparse.csr_array:
        """Return a (pages, pages) matrix where `[i, j]` is True if page `i` has `titles[j]` as a line."""
        page_by_hash = _index_titles(titles)
        hashes = np.asarray(self._line_hashes)
        lines = np.flatnonzero(np.isin(hashes, np.fromiter(page_by_hash, np.int64)))
        sources = np.searchsorted(self._page_ends, lines, side="right")
        targets = np.array([page_by_hash[key] for key in hashes[lines].tolist()], dtype=np.int64)
        keep = sources != targets
        return sparse.csr_array((keep[keep], (sources[keep], targets[keep])), (len(titles),) * 2)


def _index_titles(titles: Sequence[str]) -> dict[int, int]:
    """Map the hash of each title variant to its page. Variants that several pages share are omitted."""
    entries = [
        (hash(variant), page)
        for page, title in enumerate(titles)
        for variant in _get_title_variants(title)
        if variant
    ]
    page_counts = Counter(key for key, _ in entries)
    return {key: page for key, page in entries if page_counts[key] == 1}


def _get_title_variants(title: str) -> set[str]:
    normalized = normalize_title(title)
    # A line of one word is more often a heading than a shortened title.
    return {title, normalized} if " " in normalized else {title}
