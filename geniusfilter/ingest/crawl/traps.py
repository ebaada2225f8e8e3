"""Detection of crawler traps: unbounded URL spaces such as calendars and facets, and soft 404s."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from geniusfilter.utils.url_normalization import get_origin

_NUMBER_PATTERN = re.compile(r"\d+")
_WORD_PATTERN = re.compile(r"[^\W\d]+")
# A year, a date without separators, or a Unix time.
_DATE_PATTERN = re.compile(r"(?<!\d)(?:(?:1[89]|2[01])\d\d(?:\d\d){0,2}|\d{10})(?!\d)")
_MAX_SEGMENT_REPEATS = 3
_MAX_PATH_SEGMENTS = 24
_MAX_QUERY_PARAMETERS = 12
# How long a URL pattern may yield no new word: in link depths, and in pages with and without a query.
_MAX_STALE_DEPTHS = 25
_MAX_STALE_QUERY_PAGES = 500
_MAX_STALE_PATH_PAGES = 20_000
# Beyond this many link depths, new links do not count, and a pattern with a query is a trap in any case.
_MAX_QUERY_DEPTHS = 500
_MAX_VOCABULARY_SIZE = 50_000


def detect_malformed_url(url: str) -> str:
    """Return a skip detail if `url` looks like the result of a recursive relative link, and "" otherwise."""
    path, _, query = url.partition("?")
    segments = [segment for segment in path.split("/")[3:] if not segment.isdecimal()]
    if path.count("/") > _MAX_PATH_SEGMENTS + 2:
        return "its path keeps growing"
    if len(segments) > _MAX_SEGMENT_REPEATS and max(Counter(segments).values()) > _MAX_SEGMENT_REPEATS:
        return "its path repeats itself"
    return "its query keeps growing" if query.count("&") >= _MAX_QUERY_PARAMETERS else ""


def get_url_pattern(url: str) -> str:
    """Return `url` with each number replaced by 0, and with its query reduced to sorted parameter names."""
    path, separator, query = url.partition("?")
    parameter_names = sorted({pair.partition("=")[0] for pair in query.split("&")})
    return _NUMBER_PATTERN.sub("0", path + separator + "&".join(parameter_names))


@dataclass
class _PatternStatistics:
    vocabulary: set[str] = field(default_factory=set)
    depths: set[int] = field(default_factory=set)
    # Both cover the pages since the last one with a new word.
    stale_depths: set[int] = field(default_factory=set)
    stale_page_count: int = 0


class TrapDetector:
    """Tracks pages that link to URLs of their own pattern, until they yield no new words or items."""

    def __init__(self) -> None:
        self._statistics: defaultdict[str, _PatternStatistics] = defaultdict(_PatternStatistics)

    def detect_trap(self, url: str, depth: int, text: str, new_links: list[str]) -> bool:
        """Record the page at `url` and link `depth`, and return True if its URL pattern is now a trap.

        `new_links` are its links in the crawl's scope that no earlier page had.
        """
        pattern = get_url_pattern(url)
        statistics, has_query = self._statistics[pattern], "?" in pattern
        statistics.depths.add(depth)
        if has_query and len(statistics.depths) > _MAX_QUERY_DEPTHS:
            return True
        words = set(_WORD_PATTERN.findall(text))
        item_links = (
            _select_item_links(pattern, new_links) if len(statistics.depths) <= _MAX_QUERY_DEPTHS else []
        )
        # A calendar links to ever new days, so a link with a date counts only by the words in its URL.
        words.update(word for link in item_links for word in _WORD_PATTERN.findall(link))
        new_words = words - statistics.vocabulary
        if new_words or any(not _DATE_PATTERN.search(link, len(get_origin(link))) for link in item_links):
            if len(statistics.vocabulary) < _MAX_VOCABULARY_SIZE:
                statistics.vocabulary |= new_words
            statistics.stale_depths.clear()
            statistics.stale_page_count = 0
            return False
        statistics.stale_depths.add(depth)
        statistics.stale_page_count += 1
        max_stale_pages = _MAX_STALE_QUERY_PAGES if has_query else _MAX_STALE_PATH_PAGES
        return (
            len(statistics.stale_depths) > _MAX_STALE_DEPTHS or statistics.stale_page_count > max_stale_pages
        )


def _select_item_links(pattern: str, links: list[str]) -> list[str]:
    """Return the `links` that lead out of the list with `pattern`, not to a page, order or filter of it."""
    path, _, query = pattern.partition("?")
    parameter_names = set(query.split("&")) - {""}

    def is_item_link(link: str) -> bool:
        link_path, _, link_query = get_url_pattern(link).partition("?")
        return link_path != path or not parameter_names <= set(link_query.split("&"))

    return list(filter(is_item_link, links))


class Soft404Detector:
    """Matches the text that a server returns for a nonexistent URL, ignoring numbers and the quoted URL."""

    def __init__(self, probe_url: str, probe_text: str) -> None:
        probe_name = probe_url.rpartition("/")[2]
        # None is a wildcard.
        self._template = [
            None if probe_name in word else _NUMBER_PATTERN.sub("0", word) for word in probe_text.split()
        ]

    def is_soft_404(self, text: str) -> bool:
        words = text.split(maxsplit=len(self._template))
        return len(words) == len(self._template) and all(
            expected in (None, _NUMBER_PATTERN.sub("0", word))
            for expected, word in zip(self._template, words, strict=True)
        )
