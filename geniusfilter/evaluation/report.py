"""Renders the evaluation as a self-contained HTML file."""

from base64 import b64encode

from django.template.loader import render_to_string

from geniusfilter.evaluation import plots, tables
from geniusfilter.evaluation.results import Evaluation


def render_report(evaluation: Evaluation, corpus_name: str) -> str:
    presets = [
        {
            "name": preset,
            "tables": [tables.build_trial_table(preset, result), tables.build_class_table(preset, result)],
            "plots": _encode_plots(plots.render_preset_plots(result)),
        }
        for preset, result in evaluation.presets.items()
    ]
    context = {
        "corpus": corpus_name,
        "introduction": tables.format_introduction(evaluation),
        "plots": _encode_plots(plots.render_comparison_plots(evaluation)),
        "presets": presets,
    }
    return render_to_string("evaluation/report.html", context)


def _encode_plots(captioned_plots: list[tuple[str, bytes]]) -> list[tuple[str, str]]:
    return [(caption, b64encode(svg).decode()) for caption, svg in captioned_plots]
