"""Log imports, by upload or on a schedule, and their settings."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from clustering.common.errors import UserError
from geniusfilter.analytics import staleness
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.models import Job
from geniusfilter.panel.models import SOURCES
from geniusfilter.panel.views import jobs
from geniusfilter.panel.views.access_logs.forms import LogSettingsForm
from geniusfilter.panel.views.base import (
    get_paginator_page,
    get_post_data,
    handle_action,
    render_screen,
    require_panel_access,
)
from tracker.access_logs.models import LogImport, LogSettings


@require_panel_access()
def show_imports(request: HttpRequest) -> HttpResponse:
    return render_screen(
        request,
        "panel/logs/imports.html",
        "Logs and intents",
        rows=get_paginator_page(request, LogImport.objects.order_by("-id")),
        settings=LogSettings.load(),
        last_job=Job.objects.filter(task="import_logs", finished_at__isnull=False).order_by("id").last(),
    )


@handle_action(SOURCES)
def upload_logs(request: HttpRequest) -> HttpResponse | str:
    # Loads the log parsers, which no other view needs.
    from geniusfilter.analytics import log_import

    if not (files := request.FILES.getlist("files")):
        raise UserError("Choose one or more log files.")
    importer = log_import.import_uploads(files)
    for note in importer.notes:
        messages.warning(request, note)
    if not importer.record.pk:
        return log_import.describe_import(importer.record)
    return jobs.start_job("summarise_logs", reverse("panel:log_times"), record=importer.record.pk)


@handle_action(SOURCES)
def start_log_import(request: HttpRequest) -> HttpResponse:
    return jobs.start_job("import_logs", reverse("panel:logs"))


@handle_action(SOURCES)
def remove_import(request: HttpRequest, import_id: int) -> HttpResponse | str:
    if not LogImport.objects.filter(id=import_id).exists():
        return "That import has already been removed."
    return jobs.start_job("remove_log_import", reverse("panel:logs"), import_id=import_id)


@require_panel_access(SOURCES)
def show_log_settings(request: HttpRequest) -> HttpResponse:
    form = LogSettingsForm(
        get_post_data(request), instance=LogSettings.load(), is_superuser=request.user.is_superuser
    )
    if not form.is_valid():
        return render_screen(request, "panel/logs/settings.html", "Logs and intents", form=form)
    form.save()
    if staleness.is_stale():
        enqueue_job("summarise_logs")
    messages.success(request, "Saved.")
    return redirect("panel:log_settings")
