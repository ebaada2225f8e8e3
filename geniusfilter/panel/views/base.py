"""Access control, rendering and request parsing for the panel's views."""

from collections.abc import Callable, Container
from functools import wraps
from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.conf import settings
from django.contrib import messages
from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, HttpResponseRedirect, QueryDict
from django.shortcuts import render
from django.urls import reverse, reverse_lazy
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from clustering.common.errors import UserError
from geniusfilter.panel.admin_site import site
from geniusfilter.panel.models import VIEW

ROWS_PER_PAGE = 25
View = Callable[..., Any]


def has_permission(request: HttpRequest, permission: str = VIEW) -> bool:
    """Any of the panel's permissions implies `VIEW`."""
    user = request.user
    return user.has_module_perms("panel") if permission == VIEW else user.has_perm(permission)


def require_panel_access(write_permission: str = VIEW) -> Callable[[View], View]:
    """Restrict a view to staff with `VIEW`. Methods other than GET and HEAD need `write_permission`."""

    def wrap_view(view: View) -> View:
        @wraps(view)
        def check_access(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            if not has_permission(request, VIEW if request.method in ("GET", "HEAD") else write_permission):
                response = render_screen(request, "panel/forbidden.html", "Not allowed")
                response.status_code = 403
                return response
            return view(request, **kwargs)

        staff_view: Any = site.admin_view(check_access)
        staff_view.login_url = reverse_lazy("admin:login")
        return staff_view

    return wrap_view


def handle_action(permission: str) -> Callable[[View], View]:
    """Make a POST-only view that needs `permission`.

    The view returns a response or a success message. A message, a `UserError` and an `Http404` each redirect
    to the referring page, which displays them.
    """

    def wrap_view(view: View) -> View:
        @wraps(view)
        def run_action(request: HttpRequest, **kwargs: Any) -> HttpResponseBase:
            try:
                result = view(request, **kwargs)
            except UserError as error:
                messages.error(request, str(error))
                return redirect_back(request)
            except Http404:
                messages.error(request, "That was removed after you opened the page, so nothing was done.")
                return redirect_back(request)
            if isinstance(result, str):
                messages.success(request, result)
                return redirect_back(request)
            return result

        return require_panel_access(permission)(require_POST(run_action))

    return wrap_view


def render_screen(request: HttpRequest, template_name: str, title: str, **context: Any) -> HttpResponse:
    return render(request, template_name, {**site.each_context(request), "title": title, **context})


def redirect_back(request: HttpRequest) -> HttpResponseRedirect:
    return HttpResponseRedirect(get_safe_redirect_url(request, request.headers.get("Referer", "")))


def get_safe_redirect_url(request: HttpRequest, url: str) -> str:
    """Return `url` if it is on this site, and the URL of the dashboard otherwise."""
    allowed_hosts = {request.get_host(), urlsplit(get_site_origin(request)).netloc}
    is_safe = url.startswith(("/", "http")) and url_has_allowed_host_and_scheme(url, allowed_hosts)
    return url if is_safe else reverse("panel:today")


def get_site_origin(request: HttpRequest) -> str:
    """Return the scheme and host by which other sites reach this one."""
    return settings.PUBLIC_ORIGIN or request.build_absolute_uri("/").rstrip("/")


def get_paginator_page(request: HttpRequest, rows: Any) -> Any:
    return Paginator(rows, ROWS_PER_PAGE).get_page(request.GET.get("page"))


def get_post_data(request: HttpRequest) -> QueryDict | None:
    """Return the `data` argument for a form that is unbound on GET and bound on POST."""
    return request.POST if request.method == "POST" else None


def get_parameter(request: HttpRequest, name: str) -> str:
    """Return the free-text parameter `name`, stripped, and without NUL, which PostgreSQL rejects."""
    parameters = request.POST if request.method == "POST" else request.GET
    return parameters.get(name, "").replace("\0", "").strip()


def get_choice_parameter(request: HttpRequest, name: str, choices: Container[str], default: str) -> str:
    """Return the parameter `name` if it is one of `choices`, and `default` otherwise."""
    value = get_parameter(request, name)
    return value if value in choices else default


def validate_form(form: forms.BaseForm) -> dict[str, Any]:
    """Return `form.cleaned_data`, or raise `UserError`. For a form that is not rendered with its errors."""
    if not form.is_valid():
        raise UserError(
            " ".join(
                f"{form[name].label}: {error}" if name in form.fields else str(error)
                for name, errors in form.errors.items()
                for error in errors
            )
        )
    return form.cleaned_data
