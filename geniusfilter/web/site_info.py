"""Views that describe the site: search tips, robots.txt and the OpenSearch description."""

from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.templatetags.static import static
from django.urls import reverse
from django.views.decorators.http import require_safe

from geniusfilter.middleware import get_site_settings
from geniusfilter.web.base import render_page


@require_safe
def show_search_tips(request: HttpRequest) -> HttpResponse:
    return render_page(request, "site/help.html")


@login_not_required
@require_safe
def serve_robots_txt(request: HttpRequest) -> HttpResponse:
    disallowed_paths = (
        [""] if get_site_settings(request).login_only else ["search", "open/", "api/", "admin/"]
    )
    rules = "".join(f"Disallow: {reverse('home')}{path}\n" for path in disallowed_paths)
    return HttpResponse(f"User-agent: *\n{rules}", content_type="text/plain")


# Browsers fetch it without cookies. It discloses no more than the login page does.
@login_not_required
@require_safe
def serve_opensearch(request: HttpRequest) -> HttpResponse:
    origin = settings.PUBLIC_ORIGIN or f"{request.scheme}://{request.get_host()}"
    context = {
        "site": get_site_settings(request),
        "search_url": origin + reverse("search"),
        "icon_url": origin + static("site/icon.svg"),
    }
    return render(request, "site/opensearch.xml", context, "application/opensearchdescription+xml")
