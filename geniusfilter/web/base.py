"""Request and response helpers shared by the views of the public site."""

from typing import Any

from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.middleware.csrf import get_token
from django.template.loader import render_to_string

from geniusfilter.middleware import get_site_settings
from tracker.visitors import has_opted_out

# Defense in depth: markup that evades the sanitizer can neither run a script nor contact another origin.
CONTENT_SECURITY_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; connect-src 'self'; "
    "img-src 'self' data:; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)
MAX_INTEGER_DIGITS = 6


def render_page(request: HttpRequest, template_name: str, status: int = 200, **context: Any) -> HttpResponse:
    """Render `template_name`, which extends `site/base.html`, and set the security and cache headers."""
    html = render_to_string(template_name, _build_base_context(request) | context, using="jinja2")
    response = HttpResponse(html, status=status)
    response["Content-Security-Policy"] = CONTENT_SECURITY_POLICY
    # Over plain HTTP, browsers otherwise resolve the host of every link in advance.
    response["X-DNS-Prefetch-Control"] = "off"
    # Not "no-store", which disables the back/forward cache. `LoginOnlyMiddleware` adds it to private pages.
    response["Cache-Control"] = "private, no-cache"
    return response


def _build_base_context(request: HttpRequest) -> dict[str, Any]:
    site = get_site_settings(request)
    # Accessing `request.user` loads the session and adds "Vary: Cookie", so check for the cookie first.
    is_authenticated = settings.SESSION_COOKIE_NAME in request.COOKIES and request.user.is_authenticated
    return {
        "site_name": site.name,
        "notice": site.notice,
        "has_opted_out": has_opted_out(request),
        "is_authenticated": is_authenticated,
        "is_staff": is_authenticated and request.user.is_staff,
        "needs_login": site.login_only and not is_authenticated,
        # `get_token` sets a cookie, so it is called only for a page with a form, here the logout form.
        "csrf_token": get_token(request) if is_authenticated else "",
        # The initial state of the search box.
        "query": "",
        "scope": None,
    }


def is_user_navigation(request: HttpRequest) -> bool:
    """Return True for a GET request that is not a browser's prefetch."""
    purposes = (request.META.get(name, "") for name in ("HTTP_SEC_PURPOSE", "HTTP_PURPOSE", "HTTP_X_MOZ"))
    return request.method == "GET" and "prefetch" not in "".join(purposes)


def parse_positive_integer(text: str | None) -> int | None:
    """Parse the untrusted query parameter `text`. Return None if it is missing or invalid."""
    return (int(text) or None) if text and text.isdecimal() and len(text) <= MAX_INTEGER_DIGITS else None
