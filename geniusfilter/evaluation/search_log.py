"""Read the file of `evaluate --search-log`: searches in chronological order, with their clicks."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clustering.common.errors import UserError
from geniusfilter.evaluation.judged_queries import MAX_FILE_MEGABYTES
from geniusfilter.search.query.parser import normalize_query
from geniusfilter.utils import files, json_lines
from tracker.bulk_visits import MAX_POSITION
from tracker.visits import MAX_DWELL_MS

_BOOLEANS = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False, "none": False}


@dataclass(frozen=True)
class LoggedClick:
    url: str
    # The 1-based rank of the result, or 0 if unknown.
    position: int
    # None if unknown.
    seconds: float | None


@dataclass(frozen=True)
class LoggedSearch:
    user: str
    # As it was typed, and as `normalize_query` returns it.
    typed_query: str
    query: str
    clicks: list[LoggedClick]
    # The clicked URLs that the user rated useful. Only scoring may read them.
    useful_urls: set[str]


def read_search_log(path: Path) -> list[LoggedSearch]:
    """Return the searches in the file at `path`. Raise `UserError` at the first invalid one."""
    searches = []
    for line, fields, has_invalid_bytes in json_lines.iter_json_objects(
        files.read_input(path, MAX_FILE_MEGABYTES)
    ):
        if has_invalid_bytes:
            raise UserError(f"Line {line} is not valid UTF-8, which JSON requires. Save the file as UTF-8.")
        try:
            searches.append(_parse_search(fields))
        except UserError as error:
            raise UserError(f"Line {line}: {error}") from error
    return searches


def _parse_search(fields: dict[str, Any]) -> LoggedSearch:
    user, query, clicks = fields.get("user"), fields.get("query"), fields.get("clicks", [])
    # pandas writes an integer column with missing values as floats.
    user = int(user) if isinstance(user, float) and user.is_integer() else user
    if type(user) not in (str, int) or not str(user).strip():
        raise UserError("“user” must be an integer or a non-empty string.")
    if type(query) not in (str, int):
        raise UserError("“query” must be a string.")
    if not isinstance(clicks, list) or not all(isinstance(click, dict) for click in clicks):
        raise UserError("“clicks” must be a list of {url, position, seconds, useful}.")
    parsed = [_parse_click(click) for click in clicks]
    useful_urls = {click.url for click, values in zip(parsed, clicks, strict=True) if _parse_rating(values)}
    return LoggedSearch(str(user).strip(), str(query), normalize_query(str(query)), parsed, useful_urls)


def _parse_click(fields: dict[str, Any]) -> LoggedClick:
    if not isinstance(url := fields.get("url"), str) or not url.strip():
        raise UserError("each click needs “url”, as a non-empty string.")
    position, seconds = _parse_number(fields, "position"), _parse_number(fields, "seconds")
    return LoggedClick(
        # A JSON escape can produce a lone surrogate, which cannot be encoded.
        url.strip().encode(errors="replace").decode(),
        int(min(position or 0, MAX_POSITION)),
        seconds and min(seconds, MAX_DWELL_MS / 1000),
    )


def _parse_number(fields: dict[str, Any], name: str) -> float | None:
    if (value := fields.get(name)) in (None, ""):
        return None
    try:
        if (number := float(str(value))) >= 0:
            return number
    except ValueError:
        pass
    raise UserError(f"“{name}” must be a number of 0 or more, got {str(value)[:40]!r}.")


def _parse_rating(fields: dict[str, Any]) -> bool:
    text = str(fields.get("useful")).lower()
    if text not in _BOOLEANS:
        raise UserError(f"“useful” must be true or false, got {text[:40]!r}.")
    return _BOOLEANS[text]
