"""The main process of `serve`: web workers, index compaction and, without a broker, the job scheduler."""

import ipaddress
import socket
from functools import partial

from django.conf import settings
from django.db import connections

from clustering.common.errors import UserError
from geniusfilter.jobs.embedded import EmbeddedScheduler
from geniusfilter.search.index.manager import start_periodic_compaction
from geniusfilter.web_server import create_web_server, load_application


def resolve_listen_address(host: str, port: int) -> str:
    """Return the IP address of `host`, and check that `port` is free before minutes are spent on a sync."""
    try:
        family, _, _, _, socket_address = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)[0]
        ip_address = str(socket_address[0])
        socket.create_server((ip_address, port), family=family).close()
    except (OSError, OverflowError) as error:
        raise UserError(
            f"Cannot listen on {host}, port {port}: {error}. Try another --host or --port."
        ) from error
    return ip_address


def format_site_url(ip_address: str, port: int) -> str:
    if settings.PUBLIC_ORIGIN:
        return f"{settings.PUBLIC_ORIGIN}{settings.FORCE_SCRIPT_NAME or ''}/"
    is_wildcard = ipaddress.ip_address(ip_address).is_unspecified
    return f"http://{_format_host('127.0.0.1' if is_wildcard else ip_address)}:{port}/"


def run_server(ip_address: str, port: int, worker_count: int) -> None:
    # On a non-loopback address without GENIUSFILTER_PUBLIC_URL, the clients' Host headers are unknown.
    allows_any_host = not ipaddress.ip_address(ip_address).is_loopback and not settings.PUBLIC_ORIGIN
    allowed_host = "*" if allows_any_host else _format_host(ip_address)
    connections.close_all()
    server = create_web_server(ip_address, port, worker_count)
    server.on_startup(start_periodic_compaction)
    if not settings.BROKER_URL:
        scheduler = EmbeddedScheduler()
        server.on_startup(scheduler.start)
        server.on_shutdown(scheduler.stop)
    server.serve(target_loader=partial(load_application, allowed_host), wrap_loader=False)


def _format_host(ip_address: str) -> str:
    return f"[{ip_address}]" if ":" in ip_address else ip_address
