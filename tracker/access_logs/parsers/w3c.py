"""Parse W3C extended logs, whose `#Fields:` header names the columns. IIS and CloudFront write them."""

import re
from collections.abc import Sequence
from functools import lru_cache
from operator import itemgetter
from urllib.parse import unquote

from tracker.access_logs.parsers.request import LoggedRequest, LogParseError, parse_iso_timestamp

_FIELD = re.compile(r'"((?:[^"]|"")*+)"(?!\S)|(\S+)')
_HEADER = re.compile(r"#(?<![^\n\ufeff]#)(?i:fields):.*")
# For each field, the names of the columns that may hold it, in order of preference.
_COLUMNS = (
    ("date", "date-local"),
    ("time", "time-local"),
    ("c-ip", "c-dns"),
    ("x-forwarded-for", "cs(x-forwarded-for)"),
    ("x-host-header", "cs-host", "cs(host)"),
    ("cs-method",),
    ("cs-uri-stem", "cs-uri"),
    ("cs-uri-query",),
    ("sc-status",),
    ("sc-bytes", "bytes"),
    ("cs(user-agent)",),
    ("cs(cookie)",),
    ("time-taken", "time-takenms"),
    ("sc-content-type", "sc(content-type)"),
)
_REQUIRED_COLUMNS = ("date", "time", "c-ip", "cs-uri-stem", "sc-status")


class W3CParser:
    def __init__(self, column_names: Sequence[str], is_cloudfront: bool = False) -> None:
        # A missing column gets index -1, which is the dash that `parse_values` appends.
        column_indexes = {
            aliases[0]: next((column_names.index(name) for name in aliases if name in column_names), -1)
            for aliases in _COLUMNS
        }
        self._column_count = len(column_names)
        self.missing_columns = [name for name in _REQUIRED_COLUMNS if column_indexes[name] < 0]
        self._select_fields = itemgetter(*column_indexes.values())
        self._is_cloudfront = is_cloudfront or "x-edge-location" in column_names
        self._has_uri_stem = "cs-uri-stem" in column_names

    def parse_line(self, line: str) -> LoggedRequest:
        if self.missing_columns:
            raise LogParseError(f"the #Fields header lacks {', '.join(self.missing_columns)}")
        values = _split_fields(line)
        if len(values) != self._column_count:
            raise LogParseError("not as many fields as the #Fields header names")
        return self.parse_values(values, is_space_delimited="\t" not in line)

    def parse_values(self, values: list[str], is_space_delimited: bool = False) -> LoggedRequest:
        """Parse `values`, one for each column."""
        (
            date,
            time,
            client,
            forwarded,
            host,
            method,
            path,
            query,
            status,
            size,
            user_agent,
            cookies,
            time_taken,
            content_type,
        ) = self._select_fields([*values, "-"])
        if not status.isdecimal():
            raise LogParseError("the status is not a number")
        query = "" if query == "-" else f"?{query}"
        # CloudFront percent-encodes twice.
        path = encoded_path = unquote(path) if self._is_cloudfront else path
        if self._has_uri_stem and not self._is_cloudfront and is_space_delimited:
            # IIS logs the decoded path, with `+` for a space because spaces delimit its fields.
            encoded_path = path.replace("+", "%20").replace("#", "%23")
        return LoggedRequest(
            parse_iso_timestamp(f"{date}T{time}"),
            client if forwarded == "-" else _unescape_text(forwarded),
            host,
            "GET" if method == "-" else method,
            encoded_path + query,
            status,
            size,
            _unescape_text(user_agent),
            _unescape_text(cookies),
            self._parse_time_taken(time_taken),
            "" if content_type == "-" else content_type,
            v1_target=path + query,
        )

    def _parse_time_taken(self, time_taken: str) -> float:
        """Return seconds, which the standard specifies. IIS writes integer milliseconds."""
        if not time_taken.replace(".", "", 1).isdecimal():
            return 0
        return float(time_taken) / (1 if self._is_cloudfront or "." in time_taken else 1000)


def make_parser(header: str) -> W3CParser | None:
    name, _, fields = header.lower().partition(":")
    return W3CParser(fields.split()) if name == "#fields" else None


@lru_cache(maxsize=64)
def make_cloudfront_parser(column_names: tuple[str, ...]) -> W3CParser:
    return W3CParser(column_names, is_cloudfront=True)


def find_last_header(text: str) -> str:
    return "".join(_HEADER.findall(text)[-1:])


def _split_fields(line: str) -> list[str]:
    if "\t" in line:
        return line.split("\t")
    return [quoted or unquoted for quoted, unquoted in _FIELD.findall(line)] if '"' in line else line.split()


@lru_cache(maxsize=4096)
def _unescape_text(value: str) -> str:
    """Decode `value`. IIS writes a space as `+`, CloudFront as `%20` or `%2520`."""
    return unquote(unquote(value.replace("+", " ")))
