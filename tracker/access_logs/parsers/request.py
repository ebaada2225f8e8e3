"""The parsed request that all log formats share, and helpers for its fields."""

from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache

# Unix time of the year 2200. Anything later is corrupt, or in another unit.
_MAX_TIMESTAMP = 7_258_118_400


class LogParseError(Exception):
    """The message is the reason. It never quotes the line, which contains an IP address."""


@dataclass(slots=True)
class LoggedRequest:
    """A text field that was not logged is empty or a dash."""

    # Unix seconds.
    timestamp: float
    client: str
    host: str
    method: str
    target: str
    status: str
    size: str
    user_agent: str
    cookies: str = ""
    server_seconds: float = 0
    content_type: str = ""
    # NCSA and HAProxy: the connection's address, and the unnamed fields that hold IP addresses, by index.
    peer: str = ""
    ip_fields: tuple[tuple[int, str], ...] = ()
    # `client` and `target` as version 1 of the line hash has them. Empty means the same.
    v1_client: str = ""
    v1_target: str = ""


def validate_timestamp(timestamp: float) -> float:
    if not 0 <= timestamp < _MAX_TIMESTAMP:
        raise LogParseError("impossible date or time")
    return timestamp


def parse_unix_timestamp(value: float) -> float:
    """Return `value` in seconds. Its unit, from seconds to nanoseconds, is inferred from its magnitude."""
    return validate_timestamp(
        value / (1e9 if value > 1e17 else 1e6 if value > 1e14 else 1e3 if value > 1e11 else 1)
    )


def parse_iso_timestamp(text: str) -> float:
    """Return `text` in Unix seconds. Without an offset it is UTC."""
    try:
        parsed = datetime.fromisoformat(text)
    except ValueError:
        raise LogParseError("the date and time are not like 2024-01-31 23:59:59") from None
    return validate_timestamp(parsed.replace(tzinfo=parsed.tzinfo or UTC).timestamp())


@lru_cache(maxsize=4096)
def extract_ip_address(client: str) -> str:
    """Return the first IP address in `client`, without brackets or port."""
    ip_address = client.partition(",")[0].strip(' "').lower()
    if ip_address.startswith("["):
        ip_address = ip_address[1:].partition("]")[0]
    ip_address = ip_address.removeprefix("::ffff:")
    return ip_address.partition(":")[0] if ip_address.count(":") == 1 else ip_address
