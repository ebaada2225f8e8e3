"""The filters that are not fields of the text index: topic, source, language and date."""

from collections import defaultdict
from collections.abc import Mapping
from functools import reduce
from operator import or_

from django.utils.translation import gettext as _

from clustering.common.errors import UserError
from clustering.translations import get_language_code
from geniusfilter.search.context import SearchContext
from geniusfilter.search.index.bitset import PageSet
from geniusfilter.search.index.version_markers import to_date_number
from geniusfilter.search.query.parser import DATE_FIELDS, MAX_QUERY_LENGTH, FieldFilter, is_valid_filter
from geniusfilter.utils.dates import parse_partial_date

# Each is also an operator.
FILTER_PARAMETERS = ("type", "language", "source", "after", "before")
INDEXED_FIELDS = ("site", "type")


def parse_filter_parameters(parameters: Mapping[str, object]) -> tuple[FieldFilter, ...]:
    """Return a filter for each of `FILTER_PARAMETERS` that has a value. Raise `UserError` for a bad date."""
    values = {name: str(parameters.get(name) or "").strip()[:MAX_QUERY_LENGTH] for name in FILTER_PARAMETERS}
    for name, value in values.items():
        if value and not is_valid_filter(name, value):
            message = _("“%(name)s” must be a date such as 2024-03-05, 2024-03 or 2024, not “%(value)s”.")
            raise UserError(message % {"name": name, "value": value[:40]})
    return tuple(FieldFilter(name, value, is_negated=False) for name, value in values.items() if value)


def apply_filters(filters: list[FieldFilter], context: SearchContext) -> PageSet:
    """Return the live pages that pass `filters`, apart from those on `INDEXED_FIELDS`."""
    pages, alternatives = context.live_pages, defaultdict(list)
    for field_filter in filters:
        if field_filter.field not in INDEXED_FIELDS:
            alternatives[field_filter.field, field_filter.is_negated].append(
                _find_pages(field_filter, context)
            )
    for (_field, is_negated), page_sets in alternatives.items():
        members = reduce(or_, page_sets)
        pages = pages - members if is_negated else pages & members
    return pages


def _find_pages(field_filter: FieldFilter, context: SearchContext) -> PageSet:
    field, value = field_filter.field, field_filter.value
    if field == "topic":
        topic_id = context.find_topic_id(value)
        return context.reader.empty_set if topic_id is None else context.get_topic_pages(topic_id)
    if field in DATE_FIELDS:
        date_number = to_date_number(parse_partial_date(value).isoformat())
        return context.attributes.find_pages_in_period(date_number, is_after=field == "after")
    value = value.lower()
    return context.attributes.find_pages(field, get_language_code(value) if field == "language" else value)
