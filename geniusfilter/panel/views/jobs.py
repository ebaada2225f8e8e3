"""Enqueues jobs, and shows their progress."""

from typing import Any

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.models import Job
from geniusfilter.operations import health
from geniusfilter.panel.formatting import get_job_title
from geniusfilter.panel.views.base import (
    get_parameter,
    get_safe_redirect_url,
    render_screen,
    require_panel_access,
)


def start_job(task: str, next_url: str, **arguments: Any) -> HttpResponse:
    return redirect_to_job(enqueue_job(task, **arguments), next_url)


def redirect_to_job(job: Job, next_url: str) -> HttpResponse:
    """Redirect to the progress screen of `job`, which redirects to `next_url` when the job is done."""
    return redirect(reverse("panel:job", args=[job.pk], query={"then": next_url}))


@require_panel_access()
def show_job(request: HttpRequest, job_id: int) -> HttpResponse:
    job = get_object_or_404(Job, id=job_id)
    next_url = get_safe_redirect_url(request, get_parameter(request, "then"))
    if job.state != Job.State.DONE:
        return render_screen(
            request,
            "panel/job.html",
            get_job_title(job),
            job=job,
            next_url=next_url,
            workers=health.check_workers(),
        )
    if isinstance(job.result, dict) and "preview" in job.result:
        next_url = reverse("panel:preview", args=[job.result["preview"]])
    elif isinstance(job.result, str):
        messages.success(request, job.result)
    return (
        HttpResponse(headers={"HX-Redirect": next_url})
        if "HX-Request" in request.headers
        else redirect(next_url)
    )
