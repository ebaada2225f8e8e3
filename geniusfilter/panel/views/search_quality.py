"""Diagnoses of search quality: high-bounce pages, failed searches and score explanations."""

from django.http import HttpRequest, HttpResponse
from django.urls import reverse

from clustering.common.errors import UserError
from clustering.models import Page
from clustering.snapshot_cache import ABSENT, get_published_snapshot
from geniusfilter.analytics import high_bounce_pages
from geniusfilter.models import Job
from geniusfilter.panel.models import CURATE
from geniusfilter.panel.topic_choices import get_topic_names
from geniusfilter.panel.views import jobs
from geniusfilter.panel.views.base import (
    ROWS_PER_PAGE,
    get_choice_parameter,
    get_paginator_page,
    get_parameter,
    handle_action,
    render_screen,
    require_panel_access,
)
from geniusfilter.search.explanations import explain_search
from tracker import counters, rollup, statistics

HIGH_BOUNCE_TASK = "find_disappointing_pages"
FAILURE_KINDS = {
    "failed": "All",
    "no_results": "No results",
    "no_clicks": "No clicks",
    "abandoned": "Opened and left",
}
# Counting all failed queries for the paginator would cost more than fetching the worst.
MAX_FAILED_QUERIES = 4 * ROWS_PER_PAGE


@require_panel_access()
def show_high_bounce_pages(request: HttpRequest) -> HttpResponse:
    job = Job.objects.filter(task=HIGH_BOUNCE_TASK, state=Job.State.DONE).order_by("id").last()
    snapshot, names = get_published_snapshot(), get_topic_names()
    rows = [row for row in (job and job.result) or () if snapshot.get_assignment(row["id"]) != ABSENT]
    pages = Page.objects.only("title", "url").in_bulk([row["id"] for row in rows])
    return render_screen(
        request,
        "panel/high_bounce_pages.html",
        "Review",
        job=job,
        rows=[
            row | {"page": pages[row["id"]], "topic_name": names[snapshot.get_assignment(row["id"])]}
            for row in rows
        ],
        min_visitors=high_bounce_pages.MIN_VISITORS,
        min_bounce_ratio=high_bounce_pages.MIN_BOUNCE_RATIO,
        read_seconds=counters.LONG_DWELL_MS // 1000,
        has_simulated_data=statistics.has_simulated_data(),
    )


@handle_action(CURATE)
def refresh_high_bounce_pages(request: HttpRequest) -> HttpResponse:
    return jobs.start_job(HIGH_BOUNCE_TASK, reverse("panel:disappointing"))


@require_panel_access()
def show_failed_searches(request: HttpRequest) -> HttpResponse:
    rollup.process_one_batch()
    kind = get_choice_parameter(request, "kind", FAILURE_KINDS, "failed")
    return render_screen(
        request,
        "panel/failed_searches.html",
        "Failed searches",
        kinds=FAILURE_KINDS,
        kind=kind,
        rows=get_paginator_page(request, list(statistics.get_failed_searches(kind)[:MAX_FAILED_QUERIES])),
        has_simulated_data=statistics.has_simulated_data(),
    )


@handle_action(CURATE)
def dismiss_query(request: HttpRequest) -> str:
    queries = request.POST.getlist("query")
    statistics.dismiss_failed_search(*queries)
    if len(queries) > 1:
        return f"These {len(queries)} queries are off the list until they fail again."
    return f"“{get_parameter(request, 'query')}” is off the list until it fails again."


@require_panel_access()
def explain_results(request: HttpRequest) -> HttpResponse:
    context: dict[str, object] = {}
    if query := get_parameter(request, "q"):
        try:
            context["response"], context["explanations"] = explain_search(query)
        except UserError as error:
            context["error"] = str(error)
    return render_screen(request, "panel/results.html", "Search results", query=query, **context)
