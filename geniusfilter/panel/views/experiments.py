"""The A/B experiment of feedback ranking against text-only ranking, titled “Is it working?”."""

from django import forms
from django.http import HttpRequest, HttpResponse

from geniusfilter.panel.models import TUNE
from geniusfilter.panel.views.base import (
    get_paginator_page,
    handle_action,
    render_screen,
    require_panel_access,
    validate_form,
)
from tracker import counters, experiments, rollup, statistics
from tracker.algorithms import experiment_statistics
from tracker.models import Experiment


class ExperimentForm(forms.Form):
    share = forms.IntegerField(
        label="Visitors who get text-only ranking (%)",
        min_value=round(100 * experiments.MIN_SHARE),
        max_value=round(100 * experiments.MAX_SHARE),
        initial=round(100 * experiments.DEFAULT_SHARE),
        help_text="Half gives an answer soonest.",
    )


@require_panel_access()
def show_experiment(request: HttpRequest) -> HttpResponse:
    rollup.process_one_batch()
    experiment = experiments.get_latest_experiment()
    result = experiment and experiments.compare_experiment_arms(experiment)
    earlier_experiments = get_paginator_page(
        request, Experiment.objects.filter(id__lt=experiment.pk if experiment else 0).order_by("-id")
    )
    return render_screen(
        request,
        "panel/experiment.html",
        "Is it working?",
        experiment=experiment,
        result=result,
        arms=result and {"Learns from readers": result.learning, "Text only": result.text_only},
        rows=earlier_experiments,
        earlier_results=experiments.get_results(earlier_experiments),
        form=ExperimentForm(),
        confidence=experiment_statistics.CONFIDENCE,
        min_visitors=experiment_statistics.MIN_VISITORS,
        min_outcomes=experiment_statistics.MIN_OUTCOME_COUNT,
        read_seconds=counters.LONG_DWELL_MS // 1000,
        has_simulated_data=statistics.has_simulated_data(),
    )


@handle_action(TUNE)
def start_experiment(request: HttpRequest) -> str:
    experiments.start_experiment(validate_form(ExperimentForm(request.POST))["share"] / 100)
    return "The trial is running."


@handle_action(TUNE)
def stop_experiment(request: HttpRequest) -> str:
    experiments.stop_experiment()
    return "The trial is over. Every visitor gets the ranking that learns again."
