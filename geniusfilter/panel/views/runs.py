"""The history of runs, what each one changed, and undo."""

from django.db.models import Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from clustering.common.errors import UserError
from clustering.common.formatting import format_count
from clustering.models import ClusteringRun, CollectionState, Snapshot
from clustering.runs import get_redoable_run
from geniusfilter.jobs.queue import OPEN_STATES
from geniusfilter.models import Job
from geniusfilter.panel import changes
from geniusfilter.panel.models import TUNE
from geniusfilter.panel.views import jobs
from geniusfilter.panel.views.base import (
    get_paginator_page,
    handle_action,
    render_screen,
    require_panel_access,
)
from geniusfilter.pipeline import publishing

MAX_LISTED_FAILURES = 10


@require_panel_access()
def list_runs(request: HttpRequest) -> HttpResponse:
    # The others are previews, and attempts that lost a publish conflict.
    is_listed = Q(scheduled=True) | Q(state__in=(ClusteringRun.State.PUBLISHED, ClusteringRun.State.UNDONE))
    return render_screen(
        request,
        "panel/runs.html",
        "Runs",
        rows=get_paginator_page(
            request, ClusteringRun.objects.filter(is_listed).defer("proposals").order_by("-id")
        ),
        collection_state=CollectionState.load(),
        redoable_run=get_redoable_run(),
        jobs=Job.objects.filter(state__in=OPEN_STATES).defer("arguments").order_by("id"),
        failures=Job.objects.filter(state=Job.State.FAILED)
        .defer("arguments")
        .order_by("-id")[:MAX_LISTED_FAILURES],
    )


@require_panel_access()
def show_run(request: HttpRequest, run_id: int) -> HttpResponse:
    run = get_object_or_404(ClusteringRun, id=run_id)
    context = {
        "run": run,
        "later_run_count": len(_get_runs_to_undo(run)) - 1,
        "redoable_run": get_redoable_run(),
    }
    has_snapshots = _has_snapshots(run)
    if has_snapshots:
        context["size_changes"] = changes.get_size_changes(run)
    if has_snapshots or run.kind != ClusteringRun.Kind.CLUSTER:
        context["rows"] = rows = get_paginator_page(request, changes.get_run_changes(run))
        context["changes"] = changes.describe_changes(rows.object_list)
    return render_screen(request, "panel/run.html", str(run), **context)


@handle_action(TUNE)
def start_refinement(request: HttpRequest) -> HttpResponse:
    if CollectionState.load().run_id is None:
        return jobs.start_job("build_topics", reverse("panel:topics"))
    return jobs.start_job("refine_topics", reverse("panel:review"))


@handle_action(TUNE)
def undo_runs(request: HttpRequest, run_id: int) -> str:
    """Undo `run_id` and every later run. The parameter `later` is the count that the admin confirmed."""
    run_ids = _get_runs_to_undo(get_object_or_404(ClusteringRun, id=run_id))
    if not run_ids:
        raise UserError(f"Run {run_id} cannot be undone: it is not in force, or it is too old.")
    if request.POST.get("later", "0") != str(len(run_ids) - 1):
        raise UserError("Another run was published meanwhile. Look at it before you undo.")
    for _ in run_ids:
        publishing.undo_run()
    subject = f"Run {run_id} is" if len(run_ids) == 1 else f"{format_count(len(run_ids), 'run')} are"
    return f"{subject} undone. Scheduled runs are paused until you press “Run now”."


@handle_action(TUNE)
def redo_run(request: HttpRequest, run_id: int) -> str:
    run = get_redoable_run()
    if run is None or run.pk != run_id:
        raise UserError(f"Run {run_id} cannot be redone: it is already in force, or the topics have changed.")
    publishing.redo_run()
    schedule = "are still paused" if CollectionState.load().paused else "are no longer paused"
    return f"Run {run_id} is in force again. Scheduled runs {schedule}."


def _get_runs_to_undo(run: ClusteringRun) -> list[int]:
    """Return the ids of `run` and of the later published runs, or [] if `run` cannot be undone."""
    if run.state != ClusteringRun.State.PUBLISHED or not _has_snapshots(run):
        return []
    return list(
        ClusteringRun.objects.filter(state=ClusteringRun.State.PUBLISHED, id__gte=run.pk).values_list(
            "id", flat=True
        )
    )


def _has_snapshots(run: ClusteringRun) -> bool:
    """Return True if neither the snapshot of `run` nor that of its parent was pruned."""
    required_ids = {run.pk, run.parent_id} - {None}
    return Snapshot.objects.filter(run__in=required_ids).count() == len(required_ids)
