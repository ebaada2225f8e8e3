"""Detect the lines and title suffixes that a site repeats, and remove them from its pages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from clustering.common.batches import iter_batches
from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import Boilerplate, Source
from geniusfilter.ingest.pages.identity import CONTENT_FIELDS
from geniusfilter.ingest.pages.items import IngestItem
from geniusfilter.ingest.parsers.types import ExtractedContent, count_words
from geniusfilter.ingest.sections import remap_outline
from geniusfilter.ingest.translations.url_markers import find_markers
from geniusfilter.utils import url_normalization

# Rules are first computed after this many pages of an origin, so that most pages are written only once.
_EARLY_DETECTION_PAGE_COUNT = 60
_SAMPLE_SIZE = 120
# Of this many pages, each language contributes a sample of up to this size.
_LANGUAGE_SCAN_SIZE, _LANGUAGE_SAMPLE_SIZE = 2000, 40
_REWRITE_BATCH_SIZE = 100
# A line or a suffix is boilerplate if it is in this ratio of the sample, and in this many pages.
_MIN_LINE_RATIO, _MIN_LINE_PAGE_COUNT = 0.7, 4
_MIN_SUFFIX_RATIO, _MIN_SUFFIX_PAGE_COUNT = 0.5, 3
# Extending the rules rewrites the whole site, so a line that just missed `_MIN_LINE_RATIO` must not do it.
_STRICT_MIN_LINE_RATIO = 0.9
_MIN_TEMPLATE_PAGE_COUNT = 8
_FOOTER_LINE_COUNT = 3
_TITLE_SEPARATOR = re.compile(r" (?:[-–—|·•»«/]|::|--) | \((?=[^()]+\)$)")


class _SampledPage(NamedTuple):
    title: str
    text: str


@dataclass(frozen=True)
class BoilerplateRules:
    lines: frozenset[str] = frozenset()
    title_suffixes: tuple[str, ...] = ()

    def compute_changed_fields(self, page: ExtractedContent | Page) -> dict[str, Any]:
        """Return the `Page` fields that change when the boilerplate is removed from `page`."""
        title = page.title
        for suffix in self.title_suffixes:
            title = title.removesuffix(suffix) or title
        fields: dict[str, Any] = {"title": title} if title != page.title else {}
        text = self._remove_lines(page.text) if self.lines else ""
        # A page with nothing but boilerplate, such as a bare home page, keeps it to stay searchable.
        if text and text != page.text:
            # Assume that the removed lines were links, as most boilerplate is.
            link_length = page.link_share * len(page.text) - (len(page.text) - len(text))
            fields |= {
                "text": text,
                "link_share": max(0, link_length) / len(text),
                "words": count_words(text),
                "headings": self._remove_lines(page.headings),
                "outline": remap_outline(page.outline, self._list_kept_line_indexes(page.text)),
            }
        return fields

    def _list_kept_line_indexes(self, text: str) -> list[int]:
        return [index for index, line in enumerate(text.split("\n")) if line not in self.lines]

    def _remove_lines(self, text: str) -> str:
        return "\n".join([line for line in text.split("\n") if line not in self.lines])


class BoilerplateFilter:
    """Applies and updates the boilerplate rules of each origin of one source."""

    def __init__(self, source: Source) -> None:
        self._source = source
        self._page_counts_by_origin: Counter[str] = Counter()
        self._rules_by_origin = self._load_rules()

    def build_page_fields(self, item: IngestItem) -> dict[str, Any]:
        """Return the `Page` fields for `item`, without boilerplate."""
        content = item.get_content()
        fields = {"url": item.url} | {name: getattr(content, name) for name in CONTENT_FIELDS}
        if content.kind == "html" and (
            rules := self._rules_by_origin.get(url_normalization.get_origin(item.url))
        ):
            fields |= rules.compute_changed_fields(content)
        return fields

    def count_written_items(self, items: Iterable[IngestItem]) -> None:
        """Count the HTML pages in `items`, and update the rules of an origin once it has enough."""
        urls = (item.url for item in items if item.content and item.content.kind == "html")
        for origin, added_count in Counter(map(url_normalization.get_origin, urls)).items():
            old_count = self._page_counts_by_origin[origin]
            self._page_counts_by_origin[origin] += added_count
            if old_count < _EARLY_DETECTION_PAGE_COUNT <= old_count + added_count:
                self._update_origin_rules(origin)

    def update_rules(self) -> None:
        """Update the rules of every origin that `count_written_items` has seen."""
        for origin in self._page_counts_by_origin:
            self._update_origin_rules(origin)

    def _load_rules(self) -> dict[str, BoilerplateRules]:
        return {
            row.origin: BoilerplateRules(frozenset(row.lines), tuple(row.title_endings))
            for row in self._source.boilerplate.all()
        }

    def _update_origin_rules(self, origin: str) -> None:
        """Add the boilerplate in a sample of the pages of `origin` to its rules, and rewrite its pages."""
        entries = self._source.entries.filter(page__url__startswith=f"{origin}/", page__kind="html")
        # Keys are hashes, so the first ones are a uniform sample.
        canonical_entries = entries.filter(page__duplicate_of=None).order_by("key")
        rows = list(
            canonical_entries.values_list("page", "page__url", "page__language")[:_LANGUAGE_SCAN_SIZE]
        )
        sample = _load_sample([page_id for page_id, _, _ in rows[:_SAMPLE_SIZE]])
        if len(sample) < _MIN_SUFFIX_PAGE_COUNT:
            return
        # Another worker may have changed the rules.
        self._rules_by_origin = self._load_rules()
        min_line_ratio = _STRICT_MIN_LINE_RATIO if origin in self._rules_by_origin else _MIN_LINE_RATIO
        lines, suffixes = _find_common_lines(sample, min_line_ratio), _find_common_suffixes(sample)
        for group in _group_by_template(sample):
            lines |= _find_common_lines(group, _STRICT_MIN_LINE_RATIO)
            suffixes += _find_common_suffixes(group)
        for group in map(_load_sample, _group_by_language(rows)):
            if len(group) >= _MIN_TEMPLATE_PAGE_COUNT:
                lines |= _find_common_lines(group, _STRICT_MIN_LINE_RATIO)
            suffixes += _find_common_suffixes(group)
        if not lines and not suffixes:
            return
        old_rules = self._rules_by_origin.get(origin, BoilerplateRules())
        rules = BoilerplateRules(
            old_rules.lines | lines, tuple(dict.fromkeys(old_rules.title_suffixes + suffixes))
        )
        self._rules_by_origin[origin] = rules
        self._source.boilerplate.update_or_create(
            origin=origin, defaults={"lines": sorted(rules.lines), "title_endings": rules.title_suffixes}
        )
        _rewrite_pages(set(entries.values_list("page", flat=True)), rules)


def get_boilerplate_lines(page: Page) -> set[str]:
    rows = Boilerplate.objects.filter(
        source__entries__page=page, origin=url_normalization.get_origin(page.url)
    )
    return {line for lines in rows.values_list("lines", flat=True) for line in lines}


def _load_sample(page_ids: list[int]) -> list[_SampledPage]:
    return [_SampledPage(*row) for row in Page.objects.filter(id__in=page_ids).values_list("title", "text")]


def _group_by_language(rows: list[tuple[int, str, str]]) -> list[list[int]]:
    """Return a sample of page ids for each language version, from `rows` of (id, URL, declared language).

    Each version has its own translation of the template. A site in one language has no groups.
    """
    groups = defaultdict(list)
    for page_id, url, language in rows:
        groups[next((marker.tag for marker in find_markers(url)), language)].append(page_id)
    return [page_ids[:_LANGUAGE_SAMPLE_SIZE] for page_ids in groups.values() if len(groups) > 1]


def _group_by_template(sample: list[_SampledPage]) -> list[list[_SampledPage]]:
    """Group the pages that have the same first line above their title, and so share a template.

    Only the header and footer of each text are returned: other shared lines are about the pages' subject.
    """
    groups = defaultdict(list)
    for title, text in sample:
        lines = text.split("\n")
        if title_index := next((index for index, line in enumerate(lines) if title.startswith(line)), 0):
            groups[lines[0]].append(
                _SampledPage(title, "\n".join(lines[:title_index] + lines[-_FOOTER_LINE_COUNT:]))
            )
    return [group for group in groups.values() if len(group) >= _MIN_TEMPLATE_PAGE_COUNT]


def _find_common_lines(pages: list[_SampledPage], min_ratio: float) -> set[str]:
    page_counts = Counter(line for page in pages for line in set(page.text.split("\n")))
    min_count = max(_MIN_LINE_PAGE_COUNT, min_ratio * len(pages))
    return {line for line, count in page_counts.items() if count >= min_count}


def _find_common_suffixes(pages: list[_SampledPage]) -> tuple[str, ...]:
    """Return the common title suffixes, longest first."""
    page_counts = Counter(
        title[match.start() :] for title, _ in pages for match in _TITLE_SEPARATOR.finditer(title)
    )
    min_count = max(_MIN_SUFFIX_PAGE_COUNT, _MIN_SUFFIX_RATIO * len(pages))
    suffixes = [suffix for suffix, count in page_counts.items() if count >= min_count]
    return tuple(sorted(suffixes, key=len, reverse=True))


def _rewrite_pages(page_ids: Iterable[int], rules: BoilerplateRules) -> None:
    for batch in iter_batches(page_ids, _REWRITE_BATCH_SIZE):
        with CollectionState.start_revision() as revision:
            for page in Page.objects.filter(id__in=batch).only(*CONTENT_FIELDS):
                if fields := rules.compute_changed_fields(page):
                    Page.objects.filter(id=page.pk).update(revision=revision, **fields)
