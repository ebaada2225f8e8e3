"""Parse Common and Combined logs, with an optional leading virtual host and optional trailing fields."""

import re
from collections.abc import Mapping
from functools import lru_cache

from tracker.access_logs.parsers.forwarded import IP_ADDRESS_LIST, select_forwarded_list
from tracker.access_logs.parsers.request import LoggedRequest, LogParseError, parse_iso_timestamp

# Servers write English months whatever the locale, which strptime would follow.
_MONTHS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_INVALID_TIME_REASON = "the date and time are not like 31/Jan/2024:23:59:59 +0100"
_SECOND = re.compile(r"([0-5]\d|60)(\.\d+)?")
_STATUS_AND_SIZE = re.compile(r" +(\d\d\d|-) +(\d+|-)(?!\S)(.*)")
_EXTRA_FIELD = re.compile(r'(?:(\w+)=)?(?:"([^"]*)"|(\S+))')
_DURATION = re.compile(r"(\d{1,9}\.\d+)|(\d{1,9})ms")


def parse_line(line: str, is_forwarded: Mapping[int, bool]) -> LoggedRequest:
    """Split `line` into recurring parts whose parsing is cached. One regular expression is much slower."""
    before_request, _, from_request = line.partition('] "')
    client_fields, _, time_text = before_request.rpartition(" [")
    if not from_request or not client_fields:
        raise LogParseError('no [time] followed by a "request"')
    if "\\" in from_request:
        from_request = from_request.replace("\\\\", "\\x5c").replace('\\"', "\\x22")
    # The request line, the status and size, then optionally the referrer, a space, the user agent and more.
    parts = from_request.split('"', 5)
    status, size, extra_fields = _parse_status_and_size(parts[1] if len(parts) > 1 else "")
    user_agent = ""
    if len(parts) == 6:
        user_agent, extra_fields = parts[4], extra_fields + parts[5]
    host, client = _parse_client_fields(client_fields)
    method, target = parse_request_line(parts[0])
    request = LoggedRequest(
        parse_timestamp(time_text), client, host, method, target, status, size, user_agent
    )
    if extra_fields:
        request.ip_fields, cookie_fields, request.server_seconds = _parse_extra_fields(extra_fields)
        if cookie_fields:
            # `$args` has the syntax of a cookie, and `id=1234` would merge all visitors of one page.
            query = target.partition("?")[2]
            request.cookies = next((value for value in cookie_fields if value not in (query, target)), "")
        if request.ip_fields:
            request.peer, request.v1_client = client, request.ip_fields[0][1]
            request.client = select_forwarded_list(request.ip_fields, is_forwarded) or client
    return request


@lru_cache(maxsize=16_384)
def parse_request_line(text: str) -> tuple[str, str]:
    method, _, target = text.partition(" ")
    return method, target.rpartition(" HTTP/")[0] or target


@lru_cache(maxsize=16_384)
def _parse_status_and_size(text: str) -> tuple[str, str, str]:
    if not (match := _STATUS_AND_SIZE.match(text)):
        raise LogParseError("no status and size after the request")
    return match[1], match[2], match[3].strip()


@lru_cache(maxsize=4096)
def _parse_client_fields(text: str) -> tuple[str, str]:
    """Return the host and client of `[host] client ident user`. `user` may contain spaces."""
    tokens = text.replace(", ", ",").split()
    if len(tokens) < 3:
        raise LogParseError("no client before the time")
    ident_index = tokens.index("-", 1) if "-" in tokens[1:-2] else len(tokens) - 2
    # A token that ends in a colon is syslog's tag.
    has_host = ident_index > 1 and not tokens[ident_index - 2].endswith(":")
    return tokens[ident_index - 2] if has_host else "", tokens[ident_index - 1]


@lru_cache(maxsize=256)
def parse_timestamp(time_text: str) -> float:
    if time_text[4:5] == "-":
        return parse_iso_timestamp(time_text)
    local_time, _, zone = time_text.partition(" ")
    minute, _, second = local_time.rpartition(":")
    return _parse_minute(minute, zone) + _parse_second(second)


@lru_cache(maxsize=16_384)
def _parse_minute(text: str, zone: str) -> float:
    try:
        day, month, year, hour, minute = text.lower().replace("/", ":").split(":")
        return parse_iso_timestamp(f"{year}-{_MONTHS.index(month) + 1:02}-{day:0>2}T{hour}:{minute}{zone}")
    except (ValueError, LogParseError):
        raise LogParseError(_INVALID_TIME_REASON) from None


@lru_cache(maxsize=256)
def _parse_second(text: str) -> float:
    if not _SECOND.fullmatch(text):
        raise LogParseError(_INVALID_TIME_REASON)
    return float(text)


@lru_cache(maxsize=4096)
def _parse_extra_fields(text: str) -> tuple[tuple[tuple[int, str], ...], tuple[str, ...], float]:
    """Return the IP address fields, the cookie-like fields and the server's time, matched by syntax."""
    fields = _EXTRA_FIELD.findall(text)
    quoted = [value for _, value, token in fields if not token]
    ip_fields = tuple(field for field in enumerate(quoted) if IP_ADDRESS_LIST.fullmatch(field[1]))
    cookies = tuple(value for value in quoted if "=" in value)
    unquoted = [token for name, _, token in fields if token and name in ("", "rt", "request_time")]
    if duration := next(filter(None, map(_DURATION.fullmatch, unquoted)), None):
        return ip_fields, cookies, float(duration[1] or int(duration[2]) / 1000)
    # One integer is Apache's %D; two are the byte counts of its combinedio format.
    integers = [token for token in unquoted if token.isdecimal() and len(token) < 12]
    return ip_fields, cookies, int(integers[0]) / 1e6 if len(integers) == 1 else 0
