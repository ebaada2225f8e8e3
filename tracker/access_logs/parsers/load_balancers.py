"""Parse the logs of AWS Application and Classic Load Balancers, and HAProxy's HTTP log."""

import re
from collections.abc import Mapping

from tracker.access_logs.parsers import ncsa
from tracker.access_logs.parsers.forwarded import IP_ADDRESS_LIST, select_forwarded_list
from tracker.access_logs.parsers.request import LoggedRequest, parse_iso_timestamp

# Only an Application Load Balancer writes the leading type. Classic logs before 2015 have no user agent.
_AWS_LINE = re.compile(
    r"(?:[a-z\d]+ )?(?P<time>\d{4}-\S+) \S+ (?P<client>\S+):\d+ \S+ (?P<timers>(?:-?\d+(?:\.\d+)? ){3})"
    r'(?P<status>\d{1,3}|-) \S+ \d+ (?P<size>\d+) "(?P<request>(?:[^"\\]|\\.)*+)"'
    r'(?: "(?P<user_agent>(?:[^"\\]|\\.)*+)"|$)'
)
# A syslog header may precede it. A `+` marks a value logged before the response ended (`option logasap`).
# HAProxy truncates a long line, so the request may lack its closing quote.
_HAPROXY_LINE = re.compile(
    r"(?<!\S)(?P<client>\S{1,60}):\d+ \[(?P<time>[^\]\s]{1,40})\] \S+ \S+ "
    r"(?:-?\d+/){4}\+?(?P<total_ms>-?\d{1,12}) "
    r"(?P<status>\d{1,3}|-1) \+?(?P<size>\d+) (?P<cookie>\S+) \S+ \S{4} \S+ \S+ "
    r'(?:\{(?P<headers>[^{}]*)\} )?(?:\{[^{}]*\} )?"(?P<request>.*?)"?$'
)
_HOST_HEADER = re.compile(r"[a-z\d.-]+\.[a-z][a-z\d-]+(:\d+)?", re.IGNORECASE)
# It starts with a product and its version, or names a bot's home page.
_USER_AGENT_HEADER = re.compile(r"[\w .-]+/v?\d.*|.*[ (]\+?https?://.*")


def parse_line(line: str, is_forwarded: Mapping[int, bool]) -> LoggedRequest | None:
    """Return None if `line` is in neither format."""
    if match := _AWS_LINE.match(line):
        return _build_aws_request(match)
    if match := _HAPROXY_LINE.search(line):
        return _build_haproxy_request(match, is_forwarded)
    return None


def _build_aws_request(match: re.Match[str]) -> LoggedRequest:
    # The target is an absolute URL, which includes the host.
    method, target = ncsa.parse_request_line(match["request"])
    return LoggedRequest(
        parse_iso_timestamp(match["time"]),
        match["client"],
        "",
        method,
        target,
        match["status"],
        match["size"],
        match["user_agent"] or "",
        # A timer is -1 if its phase failed.
        server_seconds=sum(max(0, float(seconds)) for seconds in match["timers"].split()),
    )


def _build_haproxy_request(match: re.Match[str], is_forwarded: Mapping[int, bool]) -> LoggedRequest:
    """The log does not name the captured request headers, so each is recognized by its syntax."""
    headers = (match["headers"] or "").split("|")
    ip_fields = tuple(field for field in enumerate(headers) if IP_ADDRESS_LIST.fullmatch(field[1]))
    # HAProxy escapes a byte as #HH.
    method, target = ncsa.parse_request_line(match["request"].replace("#", "%"))
    user_agent = next(filter(_USER_AGENT_HEADER.fullmatch, headers), "")
    cookies = (value for value in (match["cookie"], *headers) if re.match(r"[\w.-]+=", value))
    return LoggedRequest(
        ncsa.parse_timestamp(match["time"]),
        select_forwarded_list(ip_fields, is_forwarded) or match["client"],
        next(filter(_HOST_HEADER.fullmatch, headers), ""),
        method,
        target,
        match["status"],
        match["size"],
        user_agent,
        "; ".join(cookies),
        int(match["total_ms"]) / 1000,
        peer=match["client"],
        ip_fields=ip_fields,
    )
