"""Names the site's sections in its authors' words, and finds the sections that match a group of pages."""

import re
from collections import Counter
from collections.abc import Iterator
from urllib.parse import unquote

import numpy as np

from clustering.algorithms.labeling.candidates import sample_evenly
from clustering.algorithms.text.citations import normalize_title
from clustering.algorithms.text.corpus import Corpus, wrap_with_corpus_cache
from clustering.algorithms.text.introductions import is_identifier
from clustering.algorithms.text.language import is_navigation_phrase
from clustering.algorithms.text.site_tree import SiteSection, build_indicator, get_site_tree, get_tag_sections
from clustering.algorithms.types import IntArray

MAX_NAME_WORDS = 9
MAX_NAME_LENGTH = 64
MAX_SAMPLE_PAGES = 60
# The ratio of a group that must be in a section to take its name, and the minimum F-measure of the two.
MIN_PRECISION = 0.7
MIN_F_MEASURE = 0.6
# A section that also holds this ratio of all other pages is the site itself.
MAX_OUTSIDE_RATIO = 0.25
# A title suffix names a section if this ratio of its pages has it, and few other pages do.
MIN_SUFFIX_RATIO = 0.6

_TITLE_SUFFIX = re.compile(r".*\s[-–—|·•»]\s(.+)")
_READABLE_NAME = re.compile(r"(?:\d{4} )?[^\W\d_]{3,20}(?: (?:[^\W\d_]{1,20}|&)){0,3}")
_SUBTITLE = re.compile(r"\S+ [-–—] (?:An? |The )?([^—|]+)")


def iter_section_names(corpus: Corpus, section: SiteSection) -> Iterator[str]:
    """Yield the names that the site has for `section`, best first."""
    for name in _iter_raw_names(corpus, section):
        words = name.split()
        is_short = len(words) <= MAX_NAME_WORDS and len(name) <= MAX_NAME_LENGTH
        if is_short and any(map(str.isalpha, name)) and not is_navigation_phrase(words):
            yield name


def get_directory_name(section: SiteSection) -> str:
    return re.sub(r"[-_+\s]+", " ", unquote(section.label)).strip()


def find_matching_sections(corpus: Corpus, pages: IntArray) -> list[SiteSection]:
    """Return the sections and tags that nearly coincide with `pages`, best first."""
    return _get_section_index(corpus).find_matches(pages)


class _SectionIndex:
    def __init__(self, corpus: Corpus) -> None:
        # Of sections with the same pages, the innermost comes first.
        self._sections = [*get_site_tree(corpus).list_descendants()[::-1], *get_tag_sections(corpus)]
        self._page_count = len(corpus)
        self._sections_by_page = build_indicator(self._sections, len(corpus)).T.tocsr()
        self._sizes = np.array([len(section.pages) for section in self._sections])

    def find_matches(self, pages: IntArray) -> list[SiteSection]:
        overlaps = np.bincount(self._sections_by_page[pages].indices, minlength=len(self._sections))
        f_measures = 2 * overlaps / (self._sizes + len(pages))
        is_match = (
            (overlaps >= MIN_PRECISION * len(pages))
            & (f_measures >= MIN_F_MEASURE)
            & (self._sizes - overlaps < MAX_OUTSIDE_RATIO * (self._page_count - len(pages)))
        )
        matches = np.flatnonzero(is_match)
        return [self._sections[index] for index in matches[np.argsort(-f_measures[matches], kind="stable")]]


@wrap_with_corpus_cache
def _get_section_index(corpus: Corpus) -> _SectionIndex:
    return _SectionIndex(corpus)


def _iter_raw_names(corpus: Corpus, section: SiteSection) -> Iterator[str]:
    if section.kind != "directory":
        yield from _iter_title_names(section.label)
    elif suffix := _find_title_suffix(corpus, section.pages):
        yield suffix
    if section.index_page is not None:
        yield corpus.introductions[section.index_page].tagline
        yield from _iter_title_names(corpus.titles[section.index_page])
    if section.kind == "directory":
        name = get_directory_name(section)
        if _READABLE_NAME.fullmatch(name) and _is_natural_language(corpus, name):
            yield name


def _iter_title_names(title: str) -> Iterator[str]:
    """Yield `title` without its number and subtitle. For "os — Operating system", the subtitle is first."""
    name = normalize_title(title)
    if is_identifier(name) and (match := _SUBTITLE.fullmatch(title)):
        yield match[1]
    yield name
    if is_navigation_phrase(name.split()):
        yield normalize_title(title.partition(": ")[2])


def _find_title_suffix(corpus: Corpus, pages: IntArray) -> str | None:
    """Return the title of the book or subsite that `pages` make up, as in "Traits - The Rust Reference"."""
    sample = sample_evenly(pages, MAX_SAMPLE_PAGES)
    [(suffix, count)] = Counter(_get_title_suffix(corpus.titles[page]) for page in sample).most_common(1)
    ratio = count / len(sample)
    is_exclusive = ratio * len(pages) >= MIN_SUFFIX_RATIO * _count_title_suffixes(corpus)[suffix]
    return suffix if suffix and ratio >= MIN_SUFFIX_RATIO and is_exclusive else None


@wrap_with_corpus_cache
def _count_title_suffixes(corpus: Corpus) -> Counter[str]:
    return Counter(map(_get_title_suffix, corpus.titles))


def _get_title_suffix(title: str) -> str:
    return match[1] if (match := _TITLE_SUFFIX.fullmatch(title)) else ""


def _is_natural_language(corpus: Corpus, name: str) -> bool:
    """Return False if `name` is one lowercase word that no title has, such as the slug "whatsnew"."""
    if not name.islower() or " " in name:
        return True
    return not _get_title_words(corpus).isdisjoint([name, f"{name}s", name.removesuffix("s")])


@wrap_with_corpus_cache
def _get_title_words(corpus: Corpus) -> set[str]:
    return {word.strip(",:?!") for word in set(" ".join(corpus.titles).lower().split())}
