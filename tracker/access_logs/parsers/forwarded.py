"""Classify the quoted IP addresses after the user agent as forwarded clients or as servers.

A log does not name these fields, and `$upstream_addr` or `$server_addr` has the syntax of
`X-Forwarded-For`, so each field is classified by its distribution over a sample of the file.
"""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from ipaddress import ip_address
from statistics import median

from tracker.access_logs.parsers.request import LoggedRequest, extract_ip_address

IP_ADDRESS_LIST = re.compile(
    r"\d+\.\d+\.\d+\.\d+(:\d+)?(,.*)?|\[?[\da-f]*:[\da-f]*:[\da-f:.\]]+(,.*)?", re.IGNORECASE
)
MAX_SERVER_COUNT = 8
MIN_EPHEMERAL_PORT = 32_768
_FIRST_PORT = re.compile(r"(?:[\d.]+|\[[^\]]*\]):(\d{1,5})")


def select_forwarded_list(ip_fields: Iterable[tuple[int, str]], is_forwarded: Mapping[int, bool]) -> str:
    """Return the first forwarded list in `ip_fields`, or "".

    A field whose index is not in `is_forwarded` counts as forwarded unless it has a port.
    """
    for index, value in ip_fields:
        if is_forwarded[index] if index in is_forwarded else not _FIRST_PORT.match(value):
            return value
    return ""


def classify_ip_fields(requests: Iterable[LoggedRequest]) -> dict[int, bool]:
    """Return, by field index, whether each field of `LoggedRequest.ip_fields` holds the client."""
    samples = defaultdict(list)
    for request in requests:
        for index, value in request.ip_fields:
            samples[index].append((value, request))
    # Of several candidates, the one with the most addresses is the client's.
    client_counts = {
        index: len({extract_ip_address(value) for value, _ in sample})
        for index, sample in samples.items()
        if _is_forwarded_field(sample)
    }
    max_count = max(client_counts.values(), default=0)
    return {index: client_counts.get(index) == max_count for index in samples}


def _is_forwarded_field(sample: Sequence[tuple[str, LoggedRequest]]) -> bool:
    field_agents = _group_agents((value, request.user_agent) for value, request in sample)
    peer_agents = _group_agents((request.peer, request.user_agent) for _, request in sample)
    ports = [int(match[1]) for value, _ in sample if (match := _FIRST_PORT.match(value))]
    if 2 * len(ports) > len(sample):
        # An upstream always has a port. Azure's gateways forward the client's, which is ephemeral.
        return len(field_agents) > len(peer_agents) and max(ports) >= MIN_EPHEMERAL_PORT
    if len(field_agents) > len(peer_agents):
        return True
    if len(field_agents) == len(peer_agents):
        return any(map(_is_public, field_agents)) or not any(map(_is_public, peer_agents))
    if len(peer_agents) <= MAX_SERVER_COUNT and not any(map(_is_public, peer_agents)):
        # A short log can have fewer clients than the private network has load balancers.
        return all(map(_is_public, field_agents))
    # A CDN can have more edge servers than the site has clients, but each serves more user agents.
    has_more_agents = median(map(len, field_agents.values())) > median(map(len, peer_agents.values()))
    return len(field_agents) > MAX_SERVER_COUNT and not has_more_agents


def _group_agents(pairs: Iterable[tuple[str, str]]) -> dict[str, set[str]]:
    """Return the user agents of each IP address in `pairs`."""
    agents = defaultdict(set)
    for client, user_agent in pairs:
        agents[extract_ip_address(client)].add(user_agent)
    return agents


def _is_public(host: str) -> bool:
    try:
        return ip_address(host).is_global
    except ValueError:
        return False
