"""Render an intent analysis for the admin panel, or as a self-contained HTML file."""

import base64
from collections.abc import Callable
from datetime import datetime
from functools import partial
from typing import Any

from django.template.loader import render_to_string

from tracker.access_logs.models import IntentAnalysis, LogStatistics

# More lines cannot be distinguished in one chart.
MAX_SERIES_PER_CHART = 5
DWELL_TIME_CHART_TITLES = {
    "distribution": "How long views last, up to two minutes",
    "ranks": "Times by rank, on logarithmic scales",
    "frequency": "Time against frequency, by page",
}


def get_chart_renderers(analysis: IntentAnalysis) -> dict[str, Callable[[], bytes]]:
    """Return a function that renders each chart as SVG, by chart name."""
    # Imported here because Matplotlib is slow to load.
    from geniusfilter.analytics.intents import charts

    findings = analysis.findings
    renderers: dict[str, Callable[[], bytes]] = {"map": partial(charts.plot_session_map, findings["map"])}
    for index, group in enumerate(findings["groups"]):
        renderers[f"groups-{index}"] = partial(charts.plot_profile, group["profile"], index)
    for index, group in enumerate(findings["by_frequency"]):
        renderers[f"by_frequency-{index}"] = partial(charts.plot_profile, group["profile"], None)
    for kind, rows in findings["figures"].items():
        for name, plot in charts.DWELL_TIME_PLOTS.items():
            renderers[f"{kind}-{name}"] = partial(plot, rows[:MAX_SERIES_PER_CHART])
    return renderers


def build_groups_context(analysis: IntentAnalysis, get_chart_url: Callable[[str], str]) -> dict[str, Any]:
    """Return the context of intents/groups.html. `get_chart_url` takes a chart name."""
    findings = analysis.findings
    context = {
        **findings,
        "source": analysis.get_source_display(),
        "found_at": datetime.fromisoformat(findings["found_at"]),
        "map_url": get_chart_url("map"),
    }
    for key in ("groups", "by_frequency"):
        context[key] = [
            group | {"chart_url": get_chart_url(f"{key}-{index}")}
            for index, group in enumerate(findings[key])
        ]
    return context


def list_time_charts(get_chart_url: Callable[[str], str]) -> list[dict[str, str]]:
    """Return the variable `charts` of intents/charts.html."""
    return [{"title": title, "url": get_chart_url(name)} for name, title in DWELL_TIME_CHART_TITLES.items()]


def render_report(analysis: IntentAnalysis) -> str:
    renderers = get_chart_renderers(analysis)

    def render_data_url(*name_parts: str) -> str:
        svg = renderers["-".join(name_parts)]()
        return f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}"

    tables = [
        {
            "kind": kind,
            "rows": rows,
            "charts": []
            if kind == LogStatistics.Kind.PAGE
            else list_time_charts(partial(render_data_url, kind)),
        }
        for kind in LogStatistics.Kind.values
        if (rows := analysis.findings["figures"][kind])
    ]
    context = build_groups_context(analysis, render_data_url) | {"tables": tables}
    return render_to_string("intents/report.html", context)
