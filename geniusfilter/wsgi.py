"""The WSGI application."""

import os
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.http import HttpResponse
from django.urls import is_valid_path

from geniusfilter.utils.environment import OWNER_ONLY_UMASK

_PROBE_PATHS = ("/healthz", "/metrics")

os.umask(OWNER_ONLY_UMASK)
os.environ.setdefault("DJANGO_SETTINGS_MODULE", "geniusfilter.settings")
_django_application = get_wsgi_application()


def application(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
    """Restore the scheme and path of the public URL, which a reverse proxy may have changed."""
    if settings.PUBLIC_ORIGIN:
        environ["wsgi.url_scheme"] = settings.PUBLIC_ORIGIN.partition(":")[0]
    prefix, path = settings.FORCE_SCRIPT_NAME, environ["PATH_INFO"]
    # Under the sub-path /search, a bare /search is the results page from a proxy that strips it.
    if prefix and (path.startswith(f"{prefix}/") or (path == prefix and not is_valid_path(path))):
        environ["PATH_INFO"] = path.removeprefix(prefix)
    # Probes use an IP address or a service name. These views build no URL from the Host header.
    if environ["PATH_INFO"] in _PROBE_PATHS:
        environ["HTTP_HOST"] = "localhost"
    response = _django_application(environ, start_response)
    if not isinstance(response, HttpResponse):
        return response
    # Granian sends a list in one write, but streams any other iterable through a channel.
    response.close()
    return [response.content]
