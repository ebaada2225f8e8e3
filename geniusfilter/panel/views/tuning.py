"""The clustering settings screen, with the dwell time histogram."""

from typing import Any

import numpy as np
from django import forms
from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from clustering.algorithms.refinement import calibration
from clustering.algorithms.types import ClusteringParams
from clustering.models import ClusteringRun, ClusteringSettings, CollectionState
from geniusfilter.panel.forms import CompactNumberInput, IdField
from geniusfilter.panel.models import TUNE
from geniusfilter.panel.views import jobs, runs
from geniusfilter.panel.views.base import get_post_data, render_screen, require_panel_access
from geniusfilter.panel.views.previews import find_preview
from tracker import rollup, statistics

# Seconds. Each bar spans about the same ratio, so that their heights can be compared.
HISTOGRAM_EDGES = (0, 2, 3, 4, 5, 7, 10, 14, 20, 28, 40, 56, 80, 110, 150, 210, 300, 420, 600)
# A preview tries these fields without saving them.
PREVIEWED_FIELDS = ("preset", "threshold", "neighbours", "exemplars", "url_labels")
LABELS = {
    "threshold": "Threshold, in seconds",
    "schedule_minutes": "Schedule, in minutes",
    "observation_days": "Observation period, in days",
}


WIDGETS: dict[str, Any] = dict.fromkeys(LABELS, CompactNumberInput) | {
    "preset": forms.RadioSelect,
    "names": forms.Textarea({"rows": 2, "placeholder": "Sport, Travel, …"}),
}
HELP_TEXTS = {
    "start_from": "Navigation or directories become the topics as they are, in place of any names or number. "
    "Reading time then corrects them."
}
TuningForm = forms.modelform_factory(
    ClusteringSettings, exclude=(), widgets=WIDGETS, labels=LABELS, help_texts=HELP_TEXTS
)


class PreviewForm(forms.Form):
    preview = IdField()


@require_panel_access(TUNE)
def show_tuning(request: HttpRequest) -> HttpResponse:
    """All cards are one form, so that every button submits all values."""
    form = TuningForm(
        get_post_data(request), instance=ClusteringSettings.load(), initial=_get_previewed_values(request)
    )
    has_topics = CollectionState.load().run_id is not None
    if not form.is_valid():
        return render_screen(
            request,
            "panel/tuning.html",
            "Tuning",
            form=form,
            has_topics=has_topics,
            **_build_histogram_context(),
        )
    if "show_preview" in request.POST and has_topics:
        return _start_preview(request, form)
    form.save()
    messages.success(request, "The tuning is saved.")
    if "rebuild" in request.POST:
        return jobs.start_job("build_topics", reverse("panel:topics"))
    if "run_now" in request.POST:
        return runs.start_refinement(request)
    return redirect("panel:tuning")


def _start_preview(request: HttpRequest, form: forms.ModelForm) -> HttpResponse:
    """Save the fields outside `PREVIEWED_FIELDS`, and start a preview of those in it."""
    values = dict(form.cleaned_data)
    previewed = {name: values.pop(name) for name in PREVIEWED_FIELDS}
    ClusteringSettings.objects.update(**values)
    if values.keys() & form.changed_data:
        messages.success(request, "The schedule and the topic settings are saved.")
    return jobs.start_job("preview_tuning", reverse("panel:tuning"), tuning=previewed)


def _build_histogram_context() -> dict[str, object]:
    """Return the dwell time histogram, and the threshold that each preset uses if none is set."""
    rollup.process_one_batch()
    buckets = statistics.get_dwell_histogram(HISTOGRAM_EDGES)
    seconds = np.array([(bucket.low + (bucket.high or bucket.low)) / 2 for bucket in buckets])
    visits = np.array([bucket.visits for bucket in buckets])
    default_thresholds = {
        name: calibration.calibrate_threshold(seconds, visits, ClusteringParams(name))
        for name in ClusteringSettings.Preset.values
    }
    # The last run calibrated per visitor and page, which is more exact than this histogram.
    calibrated_runs = ClusteringRun.objects.filter(
        state=ClusteringRun.State.PUBLISHED, details__has_key="threshold"
    ).order_by("id")
    if (details := calibrated_runs.values_list("details", flat=True).last()) and details["params"][
        "threshold"
    ] is None:
        default_thresholds[details["params"]["preset"]] = round(details["threshold"], 1)
    chart = {"edges": HISTOGRAM_EDGES, "visits": visits.tolist(), "automatic": default_thresholds}
    return {
        "histogram": chart,
        "visit_count": int(visits.sum()),
        "has_simulated_data": statistics.has_simulated_data(),
    }


def _get_previewed_values(request: HttpRequest) -> dict[str, object]:
    """Return the settings of the run in the parameter `preview`, as initial values for the form."""
    form = PreviewForm(request.GET)
    run = find_preview(form.cleaned_data["preview"]) if form.is_valid() else None
    return run.details["tuning"] if run else {}
