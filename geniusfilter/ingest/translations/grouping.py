"""Group the pages that translate each other. A wrong group hides a page, so any doubt prevents a merge."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from clustering.translations import get_language_code
from geniusfilter.ingest.translations.url_markers import (
    UrlMarker,
    find_markers,
    normalize_tag,
    remove_markers,
)

# A marker such as `/it/` names a language if this ratio of its pages have or declare that language.
MIN_CONFIRMED_RATIO = 0.2


class PageUrl(NamedTuple):
    """A URL of a live page: its own, or that of one of its duplicates."""

    page_id: int
    url: str
    declared_tag: str
    # The code of the language that the text is written in.
    language: str
    is_duplicate: bool = False


class TranslationGrouper:
    """Disjoint sets of page ids. No set has two pages that are published as the same language version."""

    def __init__(self, page_urls: Sequence[PageUrl]) -> None:
        # By page id, the language tag that the page is published under: its URL's, declared or real one.
        self.tags: dict[int, str] = {}
        # The same, for the pages with a URL that is published as the language of their text.
        self.translated_tags: dict[int, str] = {}
        self._ids_by_path: defaultdict[str, list[int]] = defaultdict(list)
        for page, markers in zip(page_urls, _find_confirmed_markers(page_urls), strict=True):
            self._ids_by_path[remove_markers(page.url, markers)].append(page.page_id)
            tag = markers[-1].tag if markers else _get_unmarked_tag(page)
            if not page.is_duplicate:
                self.tags[page.page_id] = tag
            if get_language_code(tag) == page.language:
                self.translated_tags.setdefault(page.page_id, tag)
        # By page id, the members of its group by tag. All members share one dictionary.
        self._groups: dict[int, dict[str, int]] = {}

    def merge_alternates(self, alternate_ids: Mapping[int, Iterable[int]]) -> None:
        """Merge each page with its `hreflang` targets, except one that several pages of its language name.

        Many sites point to the home page of a language where they have no translation.
        """
        links = sorted({(page_id, other) for page_id, others in alternate_ids.items() for other in others})
        link_counts = Counter((self.tags[page_id], other_id) for page_id, other_id in links)
        for page_id, other_id in links:
            if other_id in self.tags and link_counts[self.tags[page_id], other_id] == 1:
                self.merge_pages(page_id, other_id)

    def merge_parallel_paths(self) -> None:
        """Merge the pages whose URLs differ only in a language marker."""
        path_ids = [sorted(set(page_ids)) for page_ids in self._ids_by_path.values() if len(page_ids) > 1]
        # Such a page has one text for several paths, like a notice that a translation is missing.
        path_counts = Counter(page_id for page_ids in path_ids for page_id in page_ids)
        for page_ids in path_ids:
            unique_ids = [page_id for page_id in page_ids if path_counts[page_id] == 1]
            for page_id in unique_ids[1:]:
                self.merge_pages(unique_ids[0], page_id)

    def merge_pages(self, page_id: int, other_id: int) -> None:
        """Merge the groups of the two pages, unless both have a member with the same tag."""
        group, other_group = self.get_group(page_id), self.get_group(other_id)
        if group.keys().isdisjoint(other_group):
            group.update(other_group)
            self._groups.update(dict.fromkeys(group.values(), group))

    def get_group(self, page_id: int) -> dict[str, int]:
        return self._groups.get(page_id) or {self.tags[page_id]: page_id}

    def list_groups(self) -> list[list[int]]:
        """Return the sorted page ids of each group with several members."""
        groups = {id(group): group for group in self._groups.values()}
        return sorted(sorted(group.values()) for group in groups.values())


def _get_unmarked_tag(page: PageUrl) -> str:
    """A template may declare one language for all pages, so the text must confirm the declaration."""
    is_confirmed = get_language_code(page.declared_tag) == page.language
    return normalize_tag(page.declared_tag) if is_confirmed else page.language


def _find_confirmed_markers(page_urls: Sequence[PageUrl]) -> list[list[UrlMarker]]:
    """Return, for each of `page_urls`, the markers in its URL that do name a language."""
    candidates = [find_markers(page.url) for page in page_urls]
    balances: defaultdict[tuple[str, str], float] = defaultdict(float)
    for page, markers in zip(page_urls, candidates, strict=True):
        languages = (page.language, get_language_code(page.declared_tag))
        for marker in markers:
            is_confirmed = marker.is_unambiguous or get_language_code(marker.tag) in languages
            balances[marker.scope, marker.tag] += is_confirmed - MIN_CONFIRMED_RATIO
    return [
        [marker for marker in markers if balances[marker.scope, marker.tag] >= 0] for markers in candidates
    ]
