"""Parse and validate one row of an imported file as a visit."""

import ipaddress
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from typing import Any
from urllib.parse import unquote

from django.utils import timezone
from django.utils.crypto import salted_hmac

from clustering import snapshot_cache
from clustering.common.errors import UserError
from clustering.common.formatting import replace_control_characters
from clustering.models import Topic
from geniusfilter.ingest.page_lookup import find_pages
from geniusfilter.transfer.dates import infer_date_order, parse_date
from geniusfilter.transfer.numbers import AmbiguousValueError, infer_decimal_mark, parse_number
from geniusfilter.utils import csv_io
from tracker import keys
from tracker.bulk_visits import MAX_POSITION, ImportedVisit

MAX_SECONDS = 86_400
MAX_VISITOR_LENGTH = 200
# The columns, in the order of the fields of `ImportedVisit`, with their alternative headings.
# The last field, `section`, is the fragment of the URL.
COLUMN_ALIASES = {
    "url": ("address", "link", "page", "page url"),
    "visitor": ("visitor id", "user", "user id", "reader"),
    "seconds": ("secs", "time (s)", "seconds (s)", "duration (s)", "duration seconds"),
    "topic": ("topic slug",),
    "query": ("search", "search term"),
    "position": ("rank",),
    "at": ("date", "timestamp", "datetime"),
    "wrong_topic": (),
    "simulated": (),
}
REQUIRED_COLUMNS = ("url", "visitor", "seconds")
_CELL_CACHE_SIZE = 100_000
_MAX_QUOTED_LENGTH = 200
_MIN_TIMESTAMP = datetime(1990, 1, 1, tzinfo=UTC)
# What databases and spreadsheets write for an empty cell.
_NULL_VALUES = {"", "-", "–", "—", "\\n", "n/a", "#n/a", "na", "nan", "none", "null"}
_BOOLEAN_VALUES = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
_HMS_DURATION = re.compile(r"(\d{1,2}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_SECONDS_SUFFIX = re.compile(r"(?<=\d)\s*(s|secs?|seconds?)$", re.IGNORECASE)
_ROUNDED_NUMBER = re.compile(r"\d[.,]\d+E\+\d+")


class VisitRowParser:
    """Parse rows, with page IDs and formats resolved in a first pass over `rows`.

    A cell parser raises `ValueError` with a predicate, to which `parse_row` prepends the column and value.
    """

    def __init__(
        self,
        rows: Iterable[csv_io.CsvRow],
        is_comma_separated: bool,
        date_order: str | None,
        decimal_mark: str | None,
    ) -> None:
        urls, numbers, dates = set(), set(), set()
        for row in rows:
            urls.add(row.cells["url"])
            numbers.add(_SECONDS_SUFFIX.sub("", row.cells["seconds"]))
            # A date that starts with its year does not reveal the order of day and month.
            if not row.cells["at"][:4].isdecimal():
                dates.add(row.cells["at"])
        self._decimal_mark = decimal_mark or infer_decimal_mark(numbers, is_comma_separated)
        self._date_order = date_order or infer_date_order(dates)
        self._page_ids = find_pages(urls)
        self._topic_ids = dict(_iter_topic_keys())
        self._max_timestamp = timezone.now() + timedelta(days=1)
        cell_parsers: dict[str, Callable[[str], Any]] = {
            "url": self._parse_url,
            "visitor": _parse_visitor,
            "seconds": self._parse_seconds,
            "topic": self._parse_topic,
            "query": keys.normalize_query,
            "position": self._parse_position,
            "at": self._parse_timestamp,
            "wrong_topic": _parse_boolean,
            "simulated": _parse_boolean,
        }
        self._cell_parsers = {
            name: lru_cache(_CELL_CACHE_SIZE)(parse) for name, parse in cell_parsers.items()
        }

    def parse_row(self, row: csv_io.CsvRow) -> ImportedVisit:
        if row.has_extra_cells:
            raise ValueError(
                "it has more cells than the header; put quotation marks around a cell with a separator"
            )
        values = []
        for name, text in row.cells.items():
            try:
                values.append(self._cell_parsers[name](text))
            except ValueError as error:
                raise ValueError(
                    f"{name} {_quote_value(text)} {error}" if text else f"{name} is empty"
                ) from None
            except AmbiguousValueError as error:
                raise UserError(
                    f"Line {row.line}: {name} {_quote_value(text)} {error}. Nothing was imported."
                ) from None
        values.append(unquote(row.cells["url"].partition("#")[2]))
        visit = ImportedVisit(*values)
        if visit.wrong_topic and visit.topic_id is None:
            raise ValueError("wrong_topic needs a topic")
        if visit.seconds is None and not visit.wrong_topic:
            raise ValueError("seconds is empty")
        return visit

    def _parse_url(self, text: str) -> int:
        if text not in self._page_ids:
            raise ValueError("is not a page of this collection")
        return self._page_ids[text]

    def _parse_seconds(self, text: str) -> float | None:
        if _is_null(text):
            return None
        if duration := _HMS_DURATION.fullmatch(text):
            seconds = int(duration[1]) * 3600 + int(duration[2]) * 60 + float(duration[3])
        else:
            seconds = parse_number(_SECONDS_SUFFIX.sub("", text), self._decimal_mark)
        if not 0 <= seconds <= MAX_SECONDS:
            raise ValueError(f"is not from 0 to {MAX_SECONDS}")
        return seconds

    def _parse_topic(self, text: str) -> int | None:
        if text.casefold() not in self._topic_ids and not _is_null(text):
            raise ValueError("is not the slug or name of a topic")
        return self._topic_ids.get(text.casefold())

    def _parse_position(self, text: str) -> int | None:
        if _is_null(text):
            return None
        position = parse_number(text, self._decimal_mark)
        if not (0 <= position <= MAX_POSITION and position.is_integer()):
            raise ValueError(f"is not a whole number from 1 to {MAX_POSITION}")
        return int(position) or None

    def _parse_timestamp(self, text: str) -> datetime | None:
        if _is_null(text):
            return None
        timestamp = parse_date(text, self._date_order)
        if not _MIN_TIMESTAMP <= timestamp <= self._max_timestamp:
            raise ValueError(f"is in the future or before {_MIN_TIMESTAMP.year}")
        return timestamp


def _parse_visitor(text: str) -> str:
    if not text or len(text) > MAX_VISITOR_LENGTH or "\0" in text:
        raise ValueError(f"is not a name of 1 to {MAX_VISITOR_LENGTH} characters")
    if _ROUNDED_NUMBER.fullmatch(text):
        raise ValueError("was rounded by a spreadsheet; format that column as text")
    return _hash_ip_address(text)


def _parse_boolean(text: str) -> bool:
    if text.casefold() not in _BOOLEAN_VALUES and not _is_null(text):
        raise ValueError("is not true or false")
    return _BOOLEAN_VALUES.get(text.casefold(), False)


def _iter_topic_keys() -> Iterator[tuple[str, int]]:
    """Yield (key, topic ID) for the unique names of published topics, then for slugs, which override them."""
    topics = snapshot_cache.get_published_snapshot().topics.values()
    name_counts = Counter(topic.name.casefold() for topic in topics)
    yield from (
        (topic.name.casefold(), topic.id) for topic in topics if name_counts[topic.name.casefold()] == 1
    )
    yield from ((slug.casefold(), topic_id) for slug, topic_id in Topic.objects.values_list("slug", "id"))


def _hash_ip_address(visitor: str) -> str:
    """Return a keyed hash if `visitor` is an IP address, which is never stored, or else `visitor`."""
    try:
        ipaddress.ip_address(visitor)
    except ValueError:
        return visitor
    return "v" + salted_hmac("imported visitor", visitor, algorithm="sha256").hexdigest()[:24]


def _is_null(text: str) -> bool:
    return text.casefold() in _NULL_VALUES


def _quote_value(text: str) -> str:
    excerpt = replace_control_characters(text[:_MAX_QUOTED_LENGTH])
    return f"“{excerpt}…”" if len(text) > _MAX_QUOTED_LENGTH else f"“{excerpt}”"
