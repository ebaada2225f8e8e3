"""Callables that the django-axes settings refer to."""

from django.http import HttpRequest


def get_no_ip_address(request: HttpRequest) -> None:
    """Return None as the client's IP address, so that django-axes stores none."""
