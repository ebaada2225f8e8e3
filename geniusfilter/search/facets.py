"""The attributes of pages that a search can filter, count and sort by."""

from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from clustering.algorithms.types import IntArray
from geniusfilter.ingest.models import Source
from geniusfilter.search.index.bitset import PageSet, Partition
from geniusfilter.search.index.reader import IndexReader
from tracker import sql

MAX_FACET_VALUES = 50
# Raw SQL, because a row object for each entry would take ten times as long.
_DATE_NUMBER_SQL = "CAST(SUBSTR(REPLACE(entry.date, '-', '') || '00000000', 1, 8) AS INTEGER)"
_ENTRIES_SQL = (
    "FROM ingest_entry entry LEFT JOIN (SELECT DISTINCT id, duplicate_of_id FROM clustering_page "
    "WHERE duplicate_of_id IS NOT NULL) page ON page.id = page_id WHERE page_id IS NOT NULL"
)


class FacetCount(NamedTuple):
    value: str
    page_count: int


class PageAttributes:
    """Those of one `SearchContext`. Dates and sources come from the database, the others from the index."""

    def __init__(self, reader: IndexReader, live_pages: PageSet) -> None:
        self._features, self._live_pages = reader.features, live_pages

    @cached_property
    def date_numbers(self) -> IntArray:
        """The date of each page id as YYYYMMDD, with 00 for an unknown part. 0 if it has none."""
        page_ids, _, entry_dates = self._entries
        date_numbers = np.zeros(len(self._features), dtype=np.int64)
        np.maximum.at(date_numbers, page_ids, entry_dates)
        return date_numbers

    def get_date(self, page_id: int) -> str:
        """Return YYYY-MM-DD, YYYY-MM, YYYY or "", as far as the date of `page_id` is known."""
        digits = f"{self.date_numbers.item(page_id):08}"
        return "-".join(part for part in (digits[:4], digits[4:6], digits[6:]) if int(part))

    def find_pages(self, facet_name: str, value: str) -> PageSet:
        return self._pages_by_value[facet_name].get(value) or self._live_pages - self._live_pages

    def find_pages_in_period(self, date_number: int, is_after: bool) -> PageSet:
        """Return the dated pages from the day `date_number` on, or else before it."""
        # A year or a month counts as its first day.
        days = self.date_numbers + (self.date_numbers % 100 == 0) + 100 * (self.date_numbers % 10_000 == 0)
        return PageSet.from_mask(((days >= date_number) == is_after) & (self.date_numbers > 0))

    def count_facets(
        self, pages: PageSet, collapse: Callable[[PageSet], PageSet]
    ) -> dict[str, list[FacetCount]]:
        """Count what `collapse` leaves of the `pages` with each value, latest or largest first."""
        collapsed_pages, facets = pages - collapse(pages), {}
        total_collapsed = len(collapsed_pages)
        counts = zip(*map(self._partition.count_pages, (pages, collapsed_pages)), strict=True)
        for name, pages_by_value in self._pages_by_value.items():
            values = []
            for (value, value_pages), (count, collapsed_count) in zip(
                pages_by_value.items(), counts, strict=False
            ):
                # A collapsed page counts under a value that the page which represents it lacks.
                if collapsed_count and count > 1:
                    count = (
                        count - total_collapsed if count == len(pages) else len(collapse(pages & value_pages))
                    )
                values += [FacetCount(value, count)] if count else []
            values.sort(key=lambda facet: -int(facet.value) if name == "year" else -facet.page_count)
            facets[name] = values[:MAX_FACET_VALUES]
        return facets

    @cached_property
    def _partition(self) -> Partition:
        page_sets = [pages for values in self._pages_by_value.values() for pages in values.values()]
        # A partition needs at least one part.
        return Partition([*page_sets, self._live_pages])

    @cached_property
    def _pages_by_value(self) -> dict[str, dict[str, PageSet]]:
        live_ids, (page_ids, source_ids, _) = self._live_pages.to_ids(), self._entries

        def group_pages(values: np.ndarray) -> dict[str, PageSet]:
            distinct_values = filter(None, np.unique(values[live_ids]))
            return {str(value.astype(str)): PageSet.from_mask(values == value) for value in distinct_values}

        return {
            "type": group_pages(self._features.kinds),
            "language": group_pages(self._features.content_languages),
            "source": {
                slug: self._live_pages.make_same_size(np.unique(page_ids[source_ids == source_id]))
                for source_id, slug in Source.objects.order_by("slug").values_list("id", "slug")
            },
            "year": group_pages(self.date_numbers // 10_000),
        }

    @cached_property
    def _entries(self) -> IntArray:
        """Three rows, with a column for each entry of an indexed page: canonical page id, source id, date."""
        columns = ["COALESCE(duplicate_of_id, page_id)", "source_id", _DATE_NUMBER_SQL]
        entries = sql.select_int_array(columns, _ENTRIES_SQL)
        return entries[entries[:, 0] < len(self._features)].T
