"""The labels that date a result, and tell it from others with the same title."""

from collections import defaultdict
from collections.abc import Sequence
from urllib.parse import unquote

from django.utils.dateformat import format as format_datetime

from geniusfilter.search.responses import SearchResult
from geniusfilter.utils.dates import parse_partial_date

MAX_QUALIFIER_LENGTH = 60
# By the number of hyphens in a date.
_DATE_FORMATS = ("Y", "F Y", "j F Y")


def format_date(partial_date: str) -> str:
    """Return `partial_date` in the visitor's language, as precisely as it is known."""
    return partial_date and format_datetime(
        parse_partial_date(partial_date), _DATE_FORMATS[partial_date.count("-")]
    )


def find_title_qualifiers(results: Sequence[SearchResult]) -> dict[int, str]:
    """Map the id of each result that shares its title to the segments of its URL that differ."""
    segments_by_title: dict[str, dict[int, list[str]]] = defaultdict(dict)
    for result in results:
        segments_by_title[result.title.casefold()][result.page_id] = unquote(result.url).split("/")
    qualifiers = {}
    for segments_by_id in segments_by_title.values():
        if len(segments_by_id) > 1:
            shared_segments = set.intersection(*map(set, segments_by_id.values()))
            for page_id, segments in segments_by_id.items():
                distinct_segments = [
                    segment for segment in segments if segment and segment not in shared_segments
                ]
                qualifiers[page_id] = " / ".join(distinct_segments)[-MAX_QUALIFIER_LENGTH:]
    return qualifiers
