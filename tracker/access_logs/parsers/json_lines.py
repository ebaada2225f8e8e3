"""Parse logs of one JSON object per line: Caddy, Traefik, CloudFront and nginx."""

import json
import re
from datetime import UTC, datetime
from typing import Any

from tracker.access_logs.parsers import nginx_json, w3c
from tracker.access_logs.parsers.request import (
    LoggedRequest,
    LogParseError,
    parse_iso_timestamp,
    parse_unix_timestamp,
)

_SECONDS_PER_UNIT = {"h": 3600, "m": 60, "s": 1, "ms": 1e-3, "µs": 1e-6, "ns": 1e-9}
_GO_DURATION = re.compile(r"([\d.]{1,20})(h|ms|m|s|µs|ns)")
# Without `escape=json`, nginx writes a quote, a backslash or a byte outside ASCII as \xHH, which JSON lacks.
_BYTE_ESCAPE = re.compile(r"\\\\|\\(?=x[\dA-Fa-f]{2})")


def decode_entry(line: str) -> dict[str, Any]:
    """Decode `line`, which must start with a brace."""
    try:
        return json.loads(_BYTE_ESCAPE.sub(r"\\\\", line) if "\\x" in line else line)
    except (ValueError, RecursionError):
        raise LogParseError("broken JSON") from None


def parse_entry(entry: dict[str, Any]) -> LoggedRequest:
    try:
        if "RequestPath" in entry:
            return _parse_traefik_entry(entry)
        if isinstance(entry.get("request"), dict):
            return _parse_caddy_entry(entry)
        if "cs-uri-stem" in entry or "x-edge-location" in entry:
            return _parse_cloudfront_entry(entry)
        return nginx_json.parse_entry(entry)
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        raise LogParseError("JSON that is not a request in a known format") from None


def _parse_cloudfront_entry(entry: dict[str, Any]) -> LoggedRequest:
    """The keys are the columns of CloudFront's W3C format, of which the admin chooses any subset."""
    fields = {key.lower(): str(value) for key, value in entry.items() if value not in (None, "")}
    if "date" not in fields and (unix_time := fields.get("timestamp(ms)") or fields.get("timestamp")):
        moment = datetime.fromtimestamp(parse_unix_timestamp(float(unix_time)), UTC)
        fields |= {"date": moment.date().isoformat(), "time": moment.time().isoformat()}
    parser = w3c.make_cloudfront_parser(tuple(fields))
    if parser.missing_columns:
        raise LogParseError(f"CloudFront JSON that lacks {', '.join(parser.missing_columns)}")
    return parser.parse_values(list(fields.values()))


def _parse_caddy_entry(entry: dict[str, Any]) -> LoggedRequest:
    request = entry["request"]
    headers = request.get("headers") or {}
    # Caddy resolves `client_ip` through its trusted proxies, whereas any client can send the header.
    client_ip, forwarded_list = request.get("client_ip"), _get_header(headers, "X-Forwarded-For")
    return LoggedRequest(
        _parse_caddy_timestamp(entry["ts"]),
        str(client_ip or forwarded_list or request.get("remote_ip") or request["remote_addr"]),
        str(request.get("host", "")),
        str(request["method"]),
        str(request["uri"]),
        _format_integer(entry["status"]),
        _format_integer(entry.get("size") or 0),
        _get_header(headers, "User-Agent"),
        _get_header(headers, "Cookie"),
        _parse_caddy_duration(entry.get("duration", 0)),
        _get_header(entry.get("resp_headers") or {}, "Content-Type"),
        v1_client=forwarded_list,
    )


def _parse_caddy_timestamp(value: Any) -> float:
    """Parse `value`, which is text, seconds, milliseconds or nanoseconds, as Caddy is configured."""
    if isinstance(value, str):
        return parse_iso_timestamp(value.replace("/", "-"))
    return parse_unix_timestamp(value)


def _parse_caddy_duration(duration: Any) -> float:
    if isinstance(duration, str):
        return sum(float(number) * _SECONDS_PER_UNIT[unit] for number, unit in _GO_DURATION.findall(duration))
    return float(duration)


def _format_integer(number: Any) -> str:
    return str(int(number))


def _get_header(headers: dict[str, list[str]], name: str) -> str:
    return "; ".join(headers.get(name, ()))


def _parse_traefik_entry(entry: dict[str, Any]) -> LoggedRequest:
    return LoggedRequest(
        parse_iso_timestamp(entry.get("StartUTC") or entry.get("StartLocal") or entry["time"]),
        str(entry.get("ClientHost") or entry["ClientAddr"]),
        str(entry.get("RequestHost", "")),
        str(entry["RequestMethod"]),
        str(entry["RequestPath"]),
        _format_integer(entry["DownstreamStatus"]),
        _format_integer(entry.get("DownstreamContentSize") or 0),
        str(entry.get("request_User-Agent", "")),
        str(entry.get("request_Cookie", "")),
        float(entry.get("Duration", 0)) / 1e9,
        str(entry.get("downstream_Content-Type", "")),
    )
