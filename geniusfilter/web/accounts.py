"""Login, logout and password change on the public site."""

from typing import Any
from urllib.parse import urlsplit

from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, LogoutView, PasswordChangeView
from django.http import HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.middleware.csrf import get_token
from django.urls import reverse
from typing_extensions import override

from geniusfilter.web.base import render_page
from geniusfilter.web.section_links import SectionReference


class SiteLoginView(LoginView):
    @override
    def get_success_url(self) -> str:
        """Restore the fragment of a search result's URL, which the redirect to this view has lost."""
        url = super().get_success_url()
        reference = SectionReference.from_query(QueryDict(urlsplit(url).query))
        return url if "#" in url else url + reference.build_reader_fragment()

    @override
    def render_to_response(self, context: dict[str, Any], **_: Any) -> HttpResponse:
        return render_page(
            self.request,
            "site/login.html",
            form=context["form"],
            next_url=context["next"],
            csrf_token=get_token(self.request),
        )


class SitePasswordChangeView(PasswordChangeView):
    @override
    def get_success_url(self) -> str:
        return f"{reverse('password')}?changed"

    @override
    def render_to_response(self, context: dict[str, Any], **_: Any) -> HttpResponse:
        is_changed = "changed" in self.request.GET
        return render_page(self.request, "site/password.html", form=context["form"], is_changed=is_changed)


@login_not_required
def log_out(request: HttpRequest) -> HttpResponseBase:
    response = LogoutView.as_view()(request)
    # Removes pages cached before login-only mode was enabled. Browsers ignore it over plain HTTP.
    response["Clear-Site-Data"] = '"cache"'
    return response
