"""Protection against server-side request forgery: blocks connections to non-public IP addresses."""

import asyncio
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import Any

TRUST_ADVICE = "list its host as trusted in the source to allow it"
_NAT64_NETWORK = ip_network("64:ff9b::/96")


class PrivateAddressError(OSError):
    """Subclasses `OSError`, so that aiohttp tries the host's other addresses.

    The message omits the address, since aiohttp merges errors that differ into a plain `OSError`.
    """


def is_public_address(text: str) -> bool:
    """Return True if the IP address `text`, or the IPv4 address embedded in it, is global unicast."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if address.is_site_local:
            return False
        nat64_address = IPv4Address(address.packed[-4:]) if address in _NAT64_NETWORK else None
        address = address.ipv4_mapped or address.sixtofour or nat64_address or address
    return address.is_global and not address.is_multicast and not address.is_reserved


async def resolve_host(host: str) -> list[str]:
    """Return the IP addresses of `host`, or none if it does not resolve."""
    with suppress(OSError, UnicodeError):
        address_infos = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
        return [str(address[0]) for *_, address in address_infos]
    return []


def create_public_socket(address_info: Any) -> socket.socket:
    """Socket factory for aiohttp. It checks the resolved `address_info`, which defeats DNS rebinding."""
    family, socket_type, protocol, _, (address, *_) = address_info
    if not is_public_address(address):
        raise PrivateAddressError("not a public address")
    return socket.socket(family, socket_type, protocol)
