"""Find the year, date or version number in the name of a page, and the name that all its versions share."""

import re
import zlib
from typing import NamedTuple

from geniusfilter.utils.dates import find_partial_date

# The rank of a name without a version number or status. Version n ranks 2n higher.
UNMARKED_RANK = 2
_BOUNDARY = r"(?<![^\W_])(?:{})(?![^\W_])"
_NUMBER_PATTERN = re.compile(_BOUNDARY.format(r"(?:v|ver|version|rev|revision)[ ._-]?(\d{1,3})(?:\.\d+)*"))
_EARLIER_PATTERN = re.compile(
    _BOUNDARY.format("draft|old|archived?|superseded|previous|entwurf|brouillon|borrador")
)
_LATER_PATTERN = re.compile(_BOUNDARY.format("final|current|latest|updated|revised"))
_DATE_PATTERN = re.compile(r"(?<!\d)(?:\d\d?[./ ]){0,2}(?:199|20\d)\d(?:[-_./ –]?\d\d){0,2}(?!\d)")
_LETTERS_OR_DIGITS_PATTERN = re.compile(r"[^\W_]+")


class VersionMarkers(NamedTuple):
    # As YYYYMMDD, with 00 for a part that the name lacks. 0 if it has no date.
    date_number: int
    rank: int

    @classmethod
    def from_name(cls, name: str) -> "VersionMarkers":
        name = name.lower()
        has_year = "19" in name or "20" in name
        number = int(match[1]) if (match := _NUMBER_PATTERN.search(name)) else 0
        status = bool(_LATER_PATTERN.search(name)) - bool(_EARLIER_PATTERN.search(name))
        return cls(
            to_date_number(find_partial_date(name)) if has_year else 0, UNMARKED_RANK + 2 * number + status
        )


def to_date_number(partial_date: str) -> int:
    return int(partial_date.replace("-", "").ljust(8, "0"))


def compute_version_features(directory: str, file_name: str, title: str) -> list[int]:
    """Return a row of `Features.versions`."""
    directory_words = _list_unmarked_words(directory)
    keys = [
        zlib.crc32(" ".join([*directory_words, "/", *words]).encode()) if words else 0
        for words in map(_list_unmarked_words, (file_name, title))
    ]
    # A version in the directory, as in /api/v2/, counts only if the names have none.
    markers = [VersionMarkers.from_name(name) for name in (file_name, title, directory)]
    date_number = next((marker.date_number for marker in markers if marker.date_number), 0)
    rank = next((marker.rank for marker in markers if marker.rank != UNMARKED_RANK), UNMARKED_RANK)
    return [*keys, date_number, rank]


def _list_unmarked_words(name: str) -> list[str]:
    name = name.lower()
    for pattern in (_NUMBER_PATTERN, _EARLIER_PATTERN, _LATER_PATTERN, _DATE_PATTERN):
        name = pattern.sub(" ", name)
    return _LETTERS_OR_DIGITS_PATTERN.findall(name)
