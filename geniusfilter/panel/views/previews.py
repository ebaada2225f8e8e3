"""Shows and applies a preview: an unpublished refinement run with unsaved settings."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from clustering.models import ClusteringRun, ClusteringSettings
from clustering.runs import PublishConflictError
from geniusfilter.panel import changes
from geniusfilter.panel.models import TUNE
from geniusfilter.panel.views import jobs
from geniusfilter.panel.views.base import (
    get_paginator_page,
    handle_action,
    render_screen,
    require_panel_access,
)
from geniusfilter.pipeline import approval
from tracker import statistics


@require_panel_access()
def show_preview(request: HttpRequest, run_id: int) -> HttpResponse:
    run = find_preview(run_id)
    if run is None:
        return _report_expired_preview(request)
    if run.state in (ClusteringRun.State.PUBLISHED, ClusteringRun.State.UNDONE):
        return redirect("panel:run", run.pk)
    all_changes = changes.get_run_changes(run)
    moves = changes.filter_moved(all_changes)
    rows = get_paginator_page(request, moves)
    return render_screen(
        request,
        "panel/preview.html",
        "Preview",
        run=run,
        rows=rows,
        changes=changes.describe_changes(rows.object_list),
        returned_count=len(all_changes) - len(moves),
        has_simulated_data=statistics.has_simulated_data(),
        changed_settings=_list_changed_settings(run.details["tuning"]),
    )


@handle_action(TUNE)
def apply_preview(request: HttpRequest, run_id: int) -> HttpResponse:
    """Save the settings and publish the previewed run. A stale run is previewed again instead."""
    run = find_preview(run_id)
    if run is None:
        return _report_expired_preview(request)
    if run.state in (ClusteringRun.State.PUBLISHED, ClusteringRun.State.UNDONE):
        status = "applied and then undone" if run.state == ClusteringRun.State.UNDONE else "applied"
        messages.info(request, f"This preview was already {status}, so nothing was changed.")
        return redirect("panel:run", run.pk)
    ClusteringSettings.objects.update(**run.details["tuning"])
    try:
        approval.approve_run(run)
    except PublishConflictError:
        # The progress page would consume a message, so the new preview carries the explanation.
        return jobs.start_job(
            "preview_tuning", reverse("panel:tuning"), tuning=run.details["tuning"], replaces_stale=True
        )
    messages.success(request, "The tuning is saved, and these moves are made.")
    return redirect("panel:run", run.pk)


def find_preview(run_id: int) -> ClusteringRun | None:
    return ClusteringRun.objects.filter(id=run_id, details__has_key="tuning").first()


def _report_expired_preview(request: HttpRequest) -> HttpResponse:
    messages.error(request, "That preview has expired, and its values were not saved. Make a new one.")
    return redirect("panel:tuning")


def _list_changed_settings(previewed_values: dict[str, object]) -> list[tuple[object, str, str]]:
    saved = ClusteringSettings.load()
    fields = (field for field in ClusteringSettings._meta.fields if field.name in previewed_values)
    return [
        (
            field.verbose_name,
            _format_setting(getattr(saved, field.name)),
            _format_setting(previewed_values[field.name]),
        )
        for field in fields
        if previewed_values[field.name] != getattr(saved, field.name)
    ]


def _format_setting(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    return "automatic" if value is None else f"{value:g}" if isinstance(value, float) else str(value)
