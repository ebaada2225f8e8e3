"""The root URLconf."""

from django.http import HttpRequest, HttpResponse, JsonResponse
from django.urls import include, path
from django.views import defaults

from geniusfilter.operations import monitoring

urlpatterns = [
    path("api/v1/", include("geniusfilter.api.urls")),
    path("", include("geniusfilter.web.urls")),
    path("admin/", include("geniusfilter.panel.urls")),
    path("healthz", monitoring.serve_health, name="healthz"),
    path("metrics", monitoring.serve_metrics, name="metrics"),
]


def handle_not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    if request.path_info.startswith("/api/"):
        return JsonResponse({"detail": "There is no such endpoint."}, status=404)
    return defaults.page_not_found(request, exception)


handler404 = handle_not_found
