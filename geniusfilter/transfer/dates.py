"""Parse dates in the formats of locales, programs and spreadsheets, and reject ambiguous ones."""

import re
import unicodedata
from collections.abc import Iterable
from datetime import UTC, datetime, timedelta, tzinfo

from dateutil import parser, tz

from geniusfilter.transfer.numbers import AmbiguousValueError

# A weekday or the time may precede the date.
_YEAR_LAST = re.compile(
    r"(?P<prefix>\D*+(?:\d\d?:[\d:]++\D++)?)"
    r"(?P<first>\d\d?)(?P<separator>[-/. ]) ?(?P<second>\d\d?)(?P=separator) ?(?P<year>\d{4}|\d\d)(?![\d:])"
)
# The year comes first or the month is named. Otherwise dateutil would guess which number is the month.
_UNAMBIGUOUS_ORDER = re.compile(
    r"^\D*(19|20)\d\d|\d{4}[-/.]\d|jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", re.I
)
_SPREADSHEET_DAYS = re.compile(r"\d{5}([.,]\d+)?")
# Seconds with an optional fraction, or milliseconds, or microseconds.
_UNIX_TIME = re.compile(r"(\d{9,10})(?:[.,](\d+))?|(\d{10})(\d{3}|\d{6})")
_NORMALIZATIONS = [
    # dateutil would read GMT+2 in the POSIX way, as two hours behind, and GMT +2 as GMT.
    (re.compile(r"(GMT|UTC) *(?=[+-]\d)", re.IGNORECASE), ""),
    # The name of a zone after its offset.
    (re.compile(r"(:\d\d(?:\.\d+)? ?[+-]\d\d:?\d\d) ?(\(.*\)|\[.*\]|[A-Z]{3,4})$"), r"\1"),
    # 14.05 means 14:05, not a fraction of an hour.
    (re.compile(r"(?<=-\d\d),?[ T](\d\d?)\.(\d\d)(?!\d)"), r" \1:\2"),
    (re.compile(r"(?<= )(\d\d?:\d\d)\.(\d\d)$"), r"\1:\2"),
    (re.compile(r"(\d{4})[年년] ?(\d\d?)[月월] ?(\d\d?)[日일]"), r"\1-\2-\3 "),
    # The Common Log Format separates date and time with a colon.
    (re.compile(r"(?<=/\d{4}):"), " "),
]
# dateutil's running time is quadratic in the length.
_MAX_DATE_LENGTH = 100
_SPREADSHEET_EPOCH = datetime(1899, 12, 30, tzinfo=UTC)
# dateutil fills missing fields from a default, so an incomplete date parses differently with these two.
_PROBE_DEFAULTS = (datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC))


def infer_date_order(column: Iterable[str]) -> str | None:
    """Return "dmy" or "mdy" if the unambiguous values in `column` agree on it, or else None."""
    orders = {_detect_date_order(match) for match in map(_YEAR_LAST.match, column) if match} - {None}
    return orders.pop() if len(orders) == 1 else None


def parse_date(text: str, order: str | None) -> datetime:
    """Return `text` as a UTC datetime. It is read as UTC unless it has an offset.

    `order` resolves an ambiguous day and month. Raise `ValueError` or `AmbiguousValueError`.
    """
    try:
        timestamp = _parse_datetime(unicodedata.normalize("NFKC", text), order)
        return timestamp.astimezone(UTC) if timestamp.tzinfo else timestamp.replace(tzinfo=UTC)
    except (ValueError, ArithmeticError):
        raise ValueError("is not a date like 2025-03-31 or 2025-03-31T14:05:00+02:00") from None


def _parse_datetime(text: str, order: str | None) -> datetime:
    if len(text) > _MAX_DATE_LENGTH:
        raise ValueError(text)
    if _SPREADSHEET_DAYS.fullmatch(text):
        return _SPREADSHEET_EPOCH + timedelta(seconds=round(float(text.replace(",", ".")) * 86_400))
    if unix_match := _UNIX_TIME.fullmatch(text):
        return datetime.fromtimestamp(float(".".join(filter(None, unix_match.groups()))), UTC)
    if match := _YEAR_LAST.match(text):
        text = f"{_to_iso_date(match, order)}{text[match.end() :]} {match['prefix']}".strip()
    for pattern, replacement in _NORMALIZATIONS:
        text = pattern.sub(replacement, text)
    try:
        return datetime.fromisoformat(text)
    except ValueError:
        first, second = (
            parser.parse(text, default=default, tzinfos=_resolve_timezone) for default in _PROBE_DEFAULTS
        )
    if first != second or not _UNAMBIGUOUS_ORDER.search(text):
        raise ValueError(text)
    return first


def _detect_date_order(match: re.Match[str]) -> str | None:
    if int(match["second"]) > 12:
        return "mdy"
    # Dates separated by periods always start with the day.
    return "dmy" if int(match["first"]) > 12 or match["separator"] == "." else None


def _to_iso_date(match: re.Match[str], order: str | None) -> str:
    first, second, year = map(int, match.group("first", "second", "year"))
    order = _detect_date_order(match) or order
    if order is None and first != second:
        raise AmbiguousValueError("could have its day or its month first", "Give --dates dmy or --dates mdy")
    day, month = (first, second) if order == "dmy" else (second, first)
    return f"{year if year > 99 else 2000 + year}-{month:02}-{day:02}"


def _resolve_timezone(name: str | None, offset: int | None) -> tzinfo:
    if name and offset is None:
        raise AmbiguousValueError(
            "names its time zone by letters, which several zones may share", "Write an offset: +01:00"
        )
    return tz.tzoffset(None, offset or 0)
