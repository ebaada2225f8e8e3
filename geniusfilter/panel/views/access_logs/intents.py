"""The latest intent analysis of each session source."""

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import reverse

from geniusfilter.analytics.intents import report
from geniusfilter.panel.models import TUNE
from geniusfilter.panel.views import jobs
from geniusfilter.panel.views.access_logs.dwell_times import make_svg_response
from geniusfilter.panel.views.access_logs.forms import IntentsForm
from geniusfilter.panel.views.base import (
    get_parameter,
    handle_action,
    render_screen,
    require_panel_access,
    validate_form,
)
from tracker.access_logs.models import IntentAnalysis, LogBatch


@require_panel_access()
def show_intents(request: HttpRequest) -> HttpResponse:
    analyses = IntentAnalysis.objects.in_bulk()
    source = get_parameter(request, "source")
    if source not in IntentAnalysis.Source.values:
        source = min(
            analyses,
            default=IntentAnalysis.Source.LOGS if LogBatch.objects.exists() else IntentAnalysis.Source.VISITS,
        )
    analysis = analyses.pop(source, None)
    context = (
        report.build_groups_context(analysis, lambda name: _get_chart_url(source, name)) if analysis else {}
    )
    form = IntentsForm(initial={"source": source})
    return render_screen(
        request,
        "panel/logs/intents.html",
        "Logs and intents",
        form=form,
        analysis=analysis,
        other_analyses=analyses,
        has_simulated_data=context.get("simulated"),
        **context,
    )


@handle_action(TUNE)
def start_intent_analysis(request: HttpRequest) -> HttpResponse:
    options = validate_form(IntentsForm(request.POST))
    return jobs.start_job(
        "find_intents", reverse("panel:intents", query={"source": options["source"]}), **options
    )


@require_panel_access()
def serve_chart(request: HttpRequest, source: str, name: str) -> HttpResponse:
    if not (
        render_chart := report.get_chart_renderers(get_object_or_404(IntentAnalysis, source=source)).get(name)
    ):
        raise Http404(f"Unknown chart {name!r}.")
    return make_svg_response(render_chart())


@require_panel_access()
def download_report(request: HttpRequest, source: str) -> HttpResponse:
    html = report.render_report(get_object_or_404(IntentAnalysis, source=source))
    return HttpResponse(
        html, headers={"Content-Disposition": f'attachment; filename="intents-{source}.html"'}
    )


def _get_chart_url(source: str, name: str) -> str:
    return reverse("panel:intents_chart", args=[source, name])
