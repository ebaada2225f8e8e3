"""Dwell time statistics from access logs, by page, section or topic."""

from typing import Any
from urllib.parse import urlencode

from django.db.models import FloatField, QuerySet
from django.db.models.fields.json import KT
from django.db.models.functions import Cast
from django.http import Http404, HttpRequest, HttpResponse
from django.urls import reverse

from geniusfilter.analytics import staleness
from geniusfilter.analytics.intents import report
from geniusfilter.panel.views.base import (
    get_choice_parameter,
    get_paginator_page,
    get_parameter,
    render_screen,
    require_panel_access,
)
from tracker import statistics
from tracker.access_logs.models import LogStatistics, LogSummary

# The median of fewer views is too noisy to sort by.
MIN_TIMED_VIEWS = 5
_MEDIAN = Cast(KT("prepared__median"), FloatField())


@require_panel_access()
def show_dwell_times(request: HttpRequest) -> HttpResponse:
    kind = get_choice_parameter(request, "by", LogStatistics.Kind.values, LogStatistics.Kind.SECTION)
    queryset = (
        LogStatistics.objects.filter(kind=kind).values("name", "views", "logged", "prepared").order_by("id")
    )
    if is_sorted_by_time := get_parameter(request, "order") == "time":
        queryset = queryset.filter(prepared__count__gte=MIN_TIMED_VIEWS).order_by(_MEDIAN.desc(), "id")
    rows = get_paginator_page(request, queryset)
    if kind != LogStatistics.Kind.PAGE:
        for row in rows:
            row["link"] = f"?{urlencode({'by': kind, 'name': row['name']})}"
    query = {"by": kind, "name": get_parameter(request, "name")}
    return render_screen(
        request,
        "panel/logs/times.html",
        "Logs and intents",
        selected=_filter_selected_statistics(request).defer("plots").first(),
        charts=report.list_time_charts(lambda chart: reverse("panel:log_chart", args=[chart], query=query)),
        session_count=LogSummary.load().sessions,
        is_stale=staleness.is_stale(),
        kind=kind,
        is_sorted_by_time=is_sorted_by_time,
        rows=rows,
        has_simulated_data=statistics.has_simulated_data(),
    )


@require_panel_access()
def serve_chart(request: HttpRequest, chart: str) -> HttpResponse:
    # Loads Matplotlib.
    from geniusfilter.analytics.intents import charts

    if chart not in charts.DWELL_TIME_PLOTS:
        raise Http404(f"Unknown chart {chart!r}.")
    rows: Any = _filter_selected_statistics(request).values("name", "prepared", "plots")
    return make_svg_response(charts.DWELL_TIME_PLOTS[chart](list(rows)))


def make_svg_response(svg: bytes) -> HttpResponse:
    policy = "default-src 'none'; style-src 'unsafe-inline'"
    return HttpResponse(svg, content_type="image/svg+xml", headers={"Content-Security-Policy": policy})


def _filter_selected_statistics(request: HttpRequest) -> QuerySet[LogStatistics]:
    """Return the row of the section or topic in the parameters `by` and `name`, or else that of the site."""
    selected = LogStatistics.objects.filter(
        kind=get_parameter(request, "by"), name=get_parameter(request, "name")
    ).exclude(kind=LogStatistics.Kind.PAGE)
    return selected if selected.exists() else LogStatistics.objects.filter(kind=LogStatistics.Kind.SITE)
