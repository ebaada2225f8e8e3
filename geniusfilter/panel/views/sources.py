"""Lists, adds, edits and removes sources."""

from collections.abc import Iterable
from copy import copy

from django.contrib import messages
from django.db import transaction
from django.db.models import Count, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import reverse

from clustering.common.errors import UserError
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.reasons import Reason
from geniusfilter.ingest.sources import lifecycle, uploads
from geniusfilter.ingest.sources.source_resolver import resolve_upload
from geniusfilter.jobs.queue import OPEN_STATES
from geniusfilter.operations import health
from geniusfilter.panel.forms import NameForm
from geniusfilter.panel.models import SOURCES
from geniusfilter.panel.source_forms import EditSourceForm, NewSourceForm
from geniusfilter.panel.views import jobs
from geniusfilter.panel.views.base import (
    get_paginator_page,
    get_parameter,
    get_post_data,
    get_site_origin,
    handle_action,
    render_screen,
    require_panel_access,
    validate_form,
)


@require_panel_access()
def list_sources(request: HttpRequest) -> HttpResponse:
    rows = get_paginator_page(request, _get_sources())
    ingested_entries = SourceEntry.objects.filter(source__in=[source.pk for source in rows], reason=Reason.OK)
    counts = dict(ingested_entries.values_list("source").annotate(Count("source")))
    source_rows = [(source, counts.get(source.pk, 0), _is_syncing(source)) for source in rows]
    return render_screen(
        request,
        "panel/sources.html",
        "Sources",
        rows=rows,
        source_rows=source_rows,
        is_syncing=any(map(_is_syncing, rows)),
    )


@require_panel_access(SOURCES)
def add_source(request: HttpRequest) -> HttpResponse:
    form_data = (request.POST, request.FILES) if request.method == "POST" else ()
    form = NewSourceForm(*form_data, is_superuser=request.user.is_superuser)
    existing_source = None
    if form.is_valid():
        values = form.cleaned_data
        location = values["location"] or values.get("path", "")
        try:
            source, notes = lifecycle.create_source(
                location, values["file"], overwrite=False, **form.get_changed_options()
            )
        except lifecycle.SourceExistsError as error:
            existing_source = error.source
            form.add_error(None, str(error))
        except UserError as error:
            form.add_error(None, str(error))
        else:
            if source.finished_at and not notes:
                messages.info(request, "This is already a source. It keeps its settings and is read again.")
            lifecycle.schedule_sync(source)
            return _redirect_to_source(request, source, notes)
    return render_screen(
        request, "panel/add_source.html", "Add a source", form=form, existing_source=existing_source
    )


@require_panel_access(SOURCES)
def show_source(request: HttpRequest, source_id: int) -> HttpResponse:
    source = get_object_or_404(_get_sources(), id=source_id)
    # Validation mutates the instance of a ModelForm, so the form gets a copy.
    form = EditSourceForm(get_post_data(request), request.FILES or None, instance=copy(source))
    if form.is_valid():
        upload, needed_credentials = form.cleaned_data.get("file"), bool(source.credentials_error)
        try:
            with transaction.atomic():
                if upload:
                    uploads.replace_upload(source, resolve_upload(*upload))
                notes = lifecycle.save_source(source, **form.get_changed_options())
        except UserError as error:
            form.add_error(None, str(error))
        else:
            if upload or (needed_credentials and source.credentials):
                lifecycle.schedule_sync(source)
                messages.success(request, "Saved. The source is being read again.")
            else:
                messages.success(request, "Saved. The changes apply from the next reading.")
            return _redirect_to_source(request, source, notes)
    counts = source.count_reasons()
    reason = next((candidate for candidate in counts if candidate == get_parameter(request, "reason")), None)
    entries = source.entries.filter(reason=reason).only("source", "url", "detail", "found_on").order_by("id")
    return render_screen(
        request,
        "panel/source.html",
        source.name,
        source=source,
        form=form,
        is_syncing=_is_syncing(source),
        workers=health.check_workers(),
        counts=[(reason.value, reason.label, count) for reason, count in counts.items()],
        max_count=max(counts.values(), default=0),
        reason=reason and {"value": reason.value, "label": reason.label},
        rows=reason and get_paginator_page(request, entries),
    )


@handle_action(SOURCES)
def refresh_source(request: HttpRequest, source_id: int) -> HttpResponse:
    lifecycle.schedule_sync(get_object_or_404(Source.objects.exclude_removing(), id=source_id))
    return redirect("panel:source", source_id)


@handle_action(SOURCES)
def remove_source(request: HttpRequest, source_id: int) -> HttpResponse:
    return jobs.redirect_to_job(
        lifecycle.schedule_removal(get_object_or_404(Source, id=source_id)), reverse("panel:sources")
    )


@handle_action(SOURCES)
def create_push_token(request: HttpRequest) -> HttpResponse:
    """Render the token in the response, because a redirect would have to store it."""
    try:
        if token_digest := get_parameter(request, "replaces"):
            source, token = lifecycle.replace_token(token_digest)
        else:
            source, token = lifecycle.create_push_source(validate_form(NameForm(request.POST))["name"])
    except lifecycle.SourceExistsError as error:
        return _redirect_to_source(request, error.source, [str(error)])
    return render_screen(
        request,
        "panel/push_token.html",
        source.name,
        source=source,
        token=token,
        origin=get_site_origin(request),
    )


def _get_sources() -> QuerySet[Source]:
    return Source.objects.select_related("job")


def _is_syncing(source: Source) -> bool:
    return source.status == Source.Status.SYNCING or bool(source.job and source.job.state in OPEN_STATES)


def _redirect_to_source(request: HttpRequest, source: Source, notes: Iterable[str]) -> HttpResponse:
    for note in notes:
        messages.warning(request, note)
    return redirect("panel:source", source.pk)
