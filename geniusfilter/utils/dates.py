"""Parse dates as documents, file names and visitors write them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime

_MONTHS = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
]
_MONTH = "|".join(f"{name[:3]}(?:{name[3:]})?" for name in _MONTHS)
_YEAR = r"(?P<year>(?:199|20\d)\d)"
_SEPARATOR = "[-_./ ]"
# The most precise first. A day before its month is taken only where that is the custom: with dots.
_NAME_PATTERNS = [
    re.compile(rf"(?<![^\W_]){pattern}(?![^\W_])", re.IGNORECASE)
    for pattern in (
        rf"{_YEAR}(?P<separator>{_SEPARATOR}?)(?P<month>\d\d)(?P=separator)(?P<day>\d\d)",
        rf"(?P<day>\d\d?)\.(?P<month>\d\d?)\.{_YEAR}",
        rf"(?P<day>\d\d?)(?:st|nd|rd|th)?{_SEPARATOR}?(?P<month>{_MONTH}),?{_SEPARATOR}?{_YEAR}",
        rf"(?P<month>{_MONTH}){_SEPARATOR}(?P<day>\d\d?)(?:st|nd|rd|th)?,?{_SEPARATOR}{_YEAR}",
        rf"(?P<month>{_MONTH}){_SEPARATOR}?{_YEAR}",
        rf"{_YEAR}{_SEPARATOR}(?P<month>0[1-9]|1[0-2])",
        rf"(?:[a-z]{{4,}})?{_YEAR}",
    )
]
_PARTIAL_DATE_PATTERN = re.compile(r"(\d{4})(?:[-/](\d\d?)(?:[-/](\d\d?))?)?", re.ASCII)


def parse_timestamp(text: str) -> datetime | None:
    """Parse `text` in ISO 8601, as in HTTP, or as a date in words. Return None if it is invalid."""
    text = text.strip()
    for parse in (datetime.fromisoformat, parsedate_to_datetime, _parse_date_in_words):
        with suppress(ValueError, OverflowError):
            # The local day is what the author means, and converting could change it.
            return parse(text).replace(tzinfo=UTC)
    return None


def find_partial_date(name: str) -> str:
    """Return the most precise date in `name` as `2024`, `2024-03` or `2024-03-05`, or "" if it has none."""
    for pattern in _NAME_PATTERNS:
        for match in reversed(list(pattern.finditer(name))):
            year, month, day = (match.groupdict().get(part) for part in ("year", "month", "day"))
            if month and month.isalpha():
                month = str([name[:3] for name in _MONTHS].index(month[:3].casefold()) + 1)
            partial_date = "-".join(f"{int(part):02}" for part in (year, month, day) if part)
            with suppress(ValueError):
                parse_partial_date(partial_date)
                return partial_date
    return ""


def parse_partial_date(text: str) -> date:
    """Return the first day of the year, month or day `text`, or raise `ValueError`."""
    if not (match := _PARTIAL_DATE_PATTERN.fullmatch(text)):
        raise ValueError(f"Expected YYYY, YYYY-MM or YYYY-MM-DD, got {text!r}.")
    return date(*map(int, match.groups("1")))


def _parse_date_in_words(text: str) -> datetime:
    return datetime.fromisoformat(find_partial_date(text[:100]))
