"""Login-only mode. It covers the API, and every other view that is not marked `login_not_required`."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.views import redirect_to_login
from django.db import connection
from django.http import HttpRequest, HttpResponseBase, JsonResponse
from django.utils.cache import patch_cache_control

from geniusfilter.models import SiteSettings

# These endpoints authenticate with a token instead of a session.
TOKEN_ENDPOINTS = ("api-time", "api-pages")
# Keys of `request.META`.
_SITE_SETTINGS_KEY = "geniusfilter.site"
_IS_PRIVATE_KEY = "geniusfilter.private"
_SITE_SETTINGS_FIELDS = [field.attname for field in SiteSettings._meta.fields]
_SELECT_SITE_SETTINGS = f"SELECT {', '.join(_SITE_SETTINGS_FIELDS)} FROM {SiteSettings._meta.db_table}"


def get_site_settings(request: HttpRequest) -> SiteSettings:
    """Return the site settings, loaded once for each `request`."""
    if _SITE_SETTINGS_KEY not in request.META:
        request.META[_SITE_SETTINGS_KEY] = _load_site_settings()
    return request.META[_SITE_SETTINGS_KEY]


def _load_site_settings() -> SiteSettings:
    # Every request runs this. The ORM takes four times as long, which adds 5-10% to a search.
    with connection.cursor() as cursor:
        cursor.execute(_SELECT_SITE_SETTINGS)
        row = cursor.fetchone()
    return SiteSettings.from_db(None, _SITE_SETTINGS_FIELDS, row) if row else SiteSettings.load()


class LoginOnlyMiddleware:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        if request.META.get(_IS_PRIVATE_KEY):
            # Browsers ignore "no-cache" on history navigation, so Back would show the page after a logout.
            patch_cache_control(response, private=True, no_store=True)
        return response

    def process_view(self, request: HttpRequest, view: Any, *_: Any) -> HttpResponseBase | None:
        if _is_exempt(request, view) or not get_site_settings(request).login_only:
            return None
        request.META[_IS_PRIVATE_KEY] = True
        if request.user.is_authenticated:
            return None
        if _is_api_request(request):
            return JsonResponse({"detail": "This site is open to signed-in readers only."}, status=403)
        return redirect_to_login(request.get_full_path(), getattr(view, "login_url", None))


def _is_exempt(request: HttpRequest, view: Any) -> bool:
    # Django REST framework marks all of its views `login_not_required`, so the mark is ignored there.
    if _is_api_request(request):
        return request.resolver_match is not None and request.resolver_match.url_name in TOKEN_ENDPOINTS
    return not getattr(view, "login_required", True)


def _is_api_request(request: HttpRequest) -> bool:
    return request.path_info.startswith("/api/")
