"""Parse a JSON `log_format` of nginx. Its author chooses the keys, so each field has several usual names."""

import re
from typing import Any

from tracker.access_logs.parsers import ncsa
from tracker.access_logs.parsers.request import LoggedRequest, LogParseError, parse_unix_timestamp

# For each field, the keys that may hold it, in order of preference. nginx's variable name is among them.
_KEYS_BY_FIELD = {
    "time": ("msec", "time_iso8601", "time_local", "timestamp", "@timestamp", "time", "ts", "datetime"),
    "client": (
        *("http_x_forwarded_for", "x_forwarded_for", "forwarded_for", "xff"),
        *("remote_addr", "remote_ip", "client_ip", "clientip", "client", "ip"),
    ),
    "host": ("host", "http_host", "vhost", "server_name"),
    "method": ("request_method", "method"),
    "request_line": ("request",),
    "request_uri": ("request_uri",),
    "path": ("uri", "path", "url"),
    "query": ("args", "query_string", "request_query", "query"),
    "status": ("status", "status_code", "response_status"),
    "size": ("body_bytes_sent", "bytes_sent", "bytes", "size"),
    "user_agent": ("http_user_agent", "user_agent", "useragent", "agent", "ua"),
    "cookies": ("http_cookie", "cookie", "cookies"),
    "seconds": ("request_time",),
    "content_type": ("sent_http_content_type",),
}
_DECIMAL_NUMBER = re.compile(r"\d+(\.\d+)?")


def parse_entry(entry: dict[str, Any]) -> LoggedRequest:
    # nginx writes an unset variable as "" or "-".
    values = {
        key.lower().replace("-", "_"): str(value)
        for key, value in entry.items()
        if isinstance(value, str | int | float) and value not in ("", "-")
    }
    fields = {
        field: next((values[key] for key in keys if key in values), "")
        for field, keys in _KEYS_BY_FIELD.items()
    }
    method, target = _get_method_and_target(fields)
    required_values = {
        "time_iso8601": fields["time"],
        "remote_addr": fields["client"],
        # A malformed request has a status of 400 and an empty request line.
        "request": target or fields["status"] == "400",
        "status": fields["status"].isdecimal(),
    }
    if missing_keys := [key for key, value in required_values.items() if not value]:
        raise LogParseError(f"JSON that is not a request: it lacks {', '.join(missing_keys)}")
    is_unix_time = _DECIMAL_NUMBER.fullmatch(fields["time"])
    return LoggedRequest(
        parse_unix_timestamp(float(fields["time"])) if is_unix_time else ncsa.parse_timestamp(fields["time"]),
        fields["client"],
        fields["host"],
        method,
        target,
        fields["status"],
        fields["size"],
        fields["user_agent"],
        fields["cookies"],
        float(fields["seconds"]) if _DECIMAL_NUMBER.fullmatch(fields["seconds"]) else 0,
        fields["content_type"],
    )


def _get_method_and_target(fields: dict[str, str]) -> tuple[str, str]:
    """Prefer the target as the client sent it: nginx decodes and rewrites `$uri`."""
    request_line = fields["request_line"]
    # Some formats give the key `request` to `$request_uri`.
    method, target = ("", request_line) if request_line[:1] == "/" else ncsa.parse_request_line(request_line)
    path = fields["path"]
    if path and fields["query"] and "?" not in path:
        path += f"?{fields['query']}"
    return fields["method"] or method or "GET", fields["request_uri"] or target or path
