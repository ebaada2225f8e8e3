"""Find a client's network from its IP address, which `settings.TRUSTED_PROXIES` may have forwarded."""

from ipaddress import IPv4Address, IPv6Address, IPv6Network, ip_address

from django.conf import settings
from django.http import HttpRequest

from tracker.access_logs.parsers.request import extract_ip_address

# One subscriber can get a whole /48.
IPV6_PREFIX_LENGTH = 48
_PROXY_HEADERS = ("HTTP_X_FORWARDED_FOR", "HTTP_FORWARDED", "HTTP_X_REAL_IP")

_Address = IPv4Address | IPv6Address


def get_client_network(request: HttpRequest) -> str:
    """Return the client's IPv4 address or IPv6 prefix, or "" if it has neither."""
    address, _ = _resolve_client(request)
    if isinstance(address, IPv6Address):
        return str(IPv6Network((int(address), IPV6_PREFIX_LENGTH), strict=False))
    return str(address or "")


def is_hidden_by_proxy(request: HttpRequest) -> bool:
    """Return True if the client's address seems to be that of a local proxy that is not trusted."""
    address, is_forwarded = _resolve_client(request)
    return is_forwarded and not (address and address.is_global)


def _resolve_client(request: HttpRequest) -> tuple[_Address | None, bool]:
    """Return the nearest address that is not a trusted proxy, and whether it forwarded another one.

    Each proxy appends its peer to X-Forwarded-For. The entries before that address are the client's claim.
    """
    address = _parse_address(request.META.get("REMOTE_ADDR", ""))
    if not _is_trusted_proxy(address):
        return address, any(header in request.META for header in _PROXY_HEADERS)
    entries = request.META.get("HTTP_X_FORWARDED_FOR", "").split(",")
    while entries and _is_trusted_proxy(address):
        address = _parse_address(entries.pop())
    return address, bool(entries) or address is None


def _is_trusted_proxy(address: _Address | None) -> bool:
    return address is not None and any(address in network for network in settings.TRUSTED_PROXIES)


def _parse_address(text: str) -> _Address | None:
    try:
        return ip_address(extract_ip_address(text))
    except ValueError:
        return None
