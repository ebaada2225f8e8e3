"""Choose which member of each translation group a visitor gets, and link to the others."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from clustering.algorithms.text.language import get_stop_words
from clustering.algorithms.types import FloatArray, IntArray
from clustering.models import Page
from clustering.translations import GroupMember, TranslationGroups, get_language_code
from geniusfilter.search.index.bitset import PageSet, Partition
from geniusfilter.search.index.reader import IndexReader
from geniusfilter.search.page_groups import PageGroups

# The query's words must be this many times as likely in another language to override the browser's first
# one. A language that the browser ranks lower, and the collection's main language, get part of the odds.
BROWSER_LANGUAGE_ODDS = 16
MAIN_LANGUAGE_ODDS = 4
STOP_WORD_ODDS = 4
# A word's frequency in one language is smoothed with this many pages of the whole collection.
SMOOTHING_PAGE_COUNT = 5
LINK_CACHE_SIZE = 2000


class TranslatedPage(NamedTuple):
    page_id: int
    # A language tag.
    language: str
    key: str
    url: str
    title: str


class MemberSelector(NamedTuple):
    """One order of preference over the members of all groups."""

    groups: PageGroups
    ranks: IntArray
    live_pages: PageSet

    def prefer_pages(self, pages: PageSet) -> "MemberSelector":
        """Return a selector that ranks `pages` before all other members."""
        if not len(self.ranks):
            return self
        is_other = ~pages.contains_pages(self.groups.member_ids)
        return self._replace(ranks=self.ranks + is_other * (self.ranks.max() + 1))

    def collapse_pages(self, pages: PageSet) -> PageSet:
        return self.groups.collapse_pages(pages, self.ranks)

    def select_members(self, page_ids: IntArray | list[int], allowed: PageSet | None = None) -> IntArray:
        """Return the preferred member, of those in `allowed`, of each group in `page_ids`, in order."""
        ids = np.asarray(page_ids, dtype=np.int64)
        if not len(self.ranks):
            return ids
        ids = self.groups.replace_members(ids, self.live_pages if allowed is None else allowed, self.ranks)
        return ids[np.sort(np.unique(ids, return_index=True)[1])]


class TranslationIndex:
    """The translation groups of one `SearchContext`."""

    def __init__(self, groups: TranslationGroups, live_pages: PageSet, reader: IndexReader) -> None:
        is_indexed = live_pages.contains_pages(groups.page_ids)
        self.groups = groups if is_indexed.all() else TranslationGroups(compress(groups.members, is_indexed))
        self._live_pages, self._reader = live_pages, reader
        self._page_groups = PageGroups(self.groups.page_ids, self.groups.original_ids)
        members = self.groups.members
        # A browser that asks for "en" must not get an untranslated copy in place of the "en-US" original.
        self._tags = np.array(
            ["" if each.is_untranslated else each.language.lower() for each in members], str
        )
        self._member_ranks = np.array([member.rank for member in members], dtype=np.int64)
        codes = np.array([get_language_code(member.language) for member in members], dtype=str)
        self._codes, self._code_indexes = np.unique(codes, return_inverse=True)
        self._load_group = lru_cache(LINK_CACHE_SIZE)(self._fetch_group)

    def get_language(self, page_id: int) -> str:
        """Return the code of the language that `page_id` is written in."""
        codes = self._reader.features.content_languages
        return str(codes[page_id].decode()) if page_id < len(codes) else ""

    def build_selector(
        self, browser_tags: Sequence[str], clauses: Sequence[Sequence[str]] = ()
    ) -> MemberSelector:
        """Prefer the language of the query, then `browser_tags` in order, then the original.

        `clauses` has the variants of each word of the query.
        """
        if not self.groups.members:
            return MemberSelector(self._page_groups, self._member_ranks, self._live_pages)
        scores = self._compute_log_priors(browser_tags) + sum(map(self._compute_log_likelihoods, clauses))
        language_ranks = np.unique(-scores, return_inverse=True)[1][self._code_indexes]
        # Only this distinguishes zh-TW from zh-CN.
        is_other_region = ~np.isin(self._tags, [tag.lower() for tag in browser_tags])
        ranks = (2 * language_ranks + is_other_region) * (self._member_ranks.max() + 1) + self._member_ranks
        return MemberSelector(self._page_groups, ranks, self._live_pages)

    def build_page_selector(self, page_id: int) -> MemberSelector:
        """Prefer `page_id` itself, then its language: that is the one which its visitor reads."""
        tags = [member.language for member in self.groups.list_members(page_id) if member.page_id == page_id]
        selector = self.build_selector(tags or [self.get_language(page_id)])
        return selector.prefer_pages(self._live_pages.make_same_size([page_id]))

    def list_translations(self, page_id: int) -> list[TranslatedPage]:
        """Return the versions of `page_id` in other languages, sorted by tag, without redundant copies."""
        if not (members := self.groups.list_members(page_id)):
            return []
        own = next(member for member in members if member.page_id == page_id)
        return [page for page in self._load_group(members[0].page_id) if not _is_same_language(page, own)]

    def _fetch_group(self, original_id: int) -> list[TranslatedPage]:
        tags: dict[int, str] = {}
        for member in sorted(self.groups.list_members(original_id), key=attrgetter("is_untranslated")):
            if not (member.is_untranslated and member.language in map(get_language_code, tags.values())):
                tags[member.page_id] = member.language
        rows = Page.objects.filter(id__in=tags).values_list("id", "key", "url", "title")
        pages = (TranslatedPage(page_id, tags[page_id], *fields) for page_id, *fields in rows)
        return sorted(pages, key=attrgetter("language"))

    def _compute_log_priors(self, browser_tags: Sequence[str]) -> FloatArray:
        original_counts = np.bincount(self._code_indexes[self.groups.page_ids == self.groups.original_ids])
        odds = np.ones(len(self._codes))
        odds[original_counts.argmax()] = MAIN_LANGUAGE_ODDS
        for index, code in reversed(list(enumerate(dict.fromkeys(map(get_language_code, browser_tags))))):
            extra_odds = (BROWSER_LANGUAGE_ODDS - MAIN_LANGUAGE_ODDS) / (1 + index)
            odds[self._codes == code] = MAIN_LANGUAGE_ODDS + extra_odds
        return np.log(odds)

    def _compute_log_likelihoods(self, variants: Sequence[str]) -> FloatArray:
        """Return, for each language, the log odds that a query in it has a word with these `variants`."""
        pages = self._reader.find_pages_containing(*variants)
        counts, sizes = np.array(self._languages.count_pages(pages)), self._language_sizes
        overall_ratio = (counts.sum() + 1) / (sizes.sum() + 1)
        ratios = (counts + SMOOTHING_PAGE_COUNT * overall_ratio) / (sizes + SMOOTHING_PAGE_COUNT)
        # Partly translated pages have the stop words of two languages, so their frequencies say little.
        is_stop_word = [not get_stop_words(code).isdisjoint(map(str.lower, variants)) for code in self._codes]
        return np.log(ratios * np.where(is_stop_word, STOP_WORD_ODDS, 1))

    @cached_property
    def _languages(self) -> Partition:
        codes = self._reader.features.content_languages
        return Partition(
            [PageSet.from_mask(codes == code.encode()) & self._live_pages for code in self._codes]
        )

    @cached_property
    def _language_sizes(self) -> IntArray:
        return np.array(self._languages.count_pages(self._live_pages))


def _is_same_language(page: TranslatedPage, member: GroupMember) -> bool:
    is_copy_of_page = member.is_untranslated and get_language_code(page.language) == member.language
    return page.page_id == member.page_id or is_copy_of_page
