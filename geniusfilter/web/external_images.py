"""Consent to load one page's images from other origins, which discloses the visitor's IP address to them.

The consent is a single-use cookie scoped to the page's path. A query parameter would be shared with the URL.
"""

from django.conf import settings
from django.http import HttpRequest, HttpResponse, HttpResponseRedirect

from tracker.visits import parse_visit_token

CONSENT_COOKIE = "gf_images"
_MAX_AGE_SECONDS = 60


def set_consent_cookie(request: HttpRequest) -> HttpResponse:
    """Redirect to the same URL. The cookie holds the `visit` token, so that the visit continues there."""
    token = request.POST.get("visit", "")
    response = HttpResponseRedirect(request.get_full_path())
    response.set_cookie(
        CONSENT_COOKIE,
        token if parse_visit_token(token) is not None else "none",
        max_age=_MAX_AGE_SECONDS,
        path=request.path,
        secure=settings.SESSION_COOKIE_SECURE,
        httponly=True,
        samesite="Strict",
    )
    return response


def has_consent(request: HttpRequest) -> bool:
    return bool(request.COOKIES.get(CONSENT_COOKIE))


def get_continued_token(request: HttpRequest) -> str:
    """Return the token of the visit in which consent was granted, or "" if there is none."""
    token = request.COOKIES.get(CONSENT_COOKIE, "")
    return token if token and parse_visit_token(token) is not None else ""


def apply_consent(request: HttpRequest, response: HttpResponse) -> None:
    """Allow images from any origin in `response`, and delete the cookie."""
    policy = response["Content-Security-Policy"]
    response["Content-Security-Policy"] = policy.replace("img-src 'self'", "img-src *")
    response.delete_cookie(CONSENT_COOKIE, path=request.path, samesite="Strict")
