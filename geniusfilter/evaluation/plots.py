"""Renders the plots of the evaluation report as SVG."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from clustering.common.formatting import replace_control_characters
from geniusfilter.evaluation.results import PHASES, Evaluation, PresetResult
from geniusfilter.evaluation.trials import THRESHOLD_GROUP, TRIAL_GROUPS, VISITOR_MODEL_GROUP
from geniusfilter.utils.plotting import render_svg

PRESET_COLORS = {"adaptive": "#0b6bcb", "paper": "#d1660f"}
PHASE_COLORS = ("#b4bcc6", "#e3a857", "#0b6bcb")
MAX_LABEL_LENGTH = 26


def render_comparison_plots(evaluation: Evaluation) -> list[tuple[str, bytes]]:
    """Return (caption, SVG) pairs that compare the presets in each trial group."""
    trials = next(iter(evaluation.presets.values())).trials
    plots = []
    for group in TRIAL_GROUPS:
        if row_count := sum(trial.group == group for trial in trials):
            draw = partial(_draw_trial_group, evaluation=evaluation, group=group, metric="macro_f1")
            plots.append((f"{group}: macro-F1 at the end", _render_plot(draw, row_count)))
            if group == THRESHOLD_GROUP:
                draw = partial(draw, metric="precision_after_filter")
                plots.append((f"{group}: precision after the filter", _render_plot(draw, row_count)))
    return plots


def render_preset_plots(result: PresetResult) -> list[tuple[str, bytes]]:
    """Return (caption, SVG) pairs of one preset's metrics by phase and by round."""
    plots = []
    for name in ("Precision", "Recall", "F1"):
        draw = partial(_draw_class_metrics, result=result, metric=name.lower())
        plots.append((f"{name} after each phase", _render_plot(draw, len(result.classes))))
    if len(result.trials[0].macro_f1_by_round) > 1:
        plots.append(("Macro-F1 round by round", _render_plot(partial(_draw_rounds, result=result), 5)))
    return plots


def _draw_trial_group(axes: Axes, evaluation: Evaluation, group: str, metric: str) -> None:
    """Draw a bar per preset and trial of `group`. `metric` names a field of `TrialResult`."""
    for index, (preset, result) in enumerate(evaluation.presets.items()):
        trials, color = [trial for trial in result.trials if trial.group == group], PRESET_COLORS[preset]
        values = [getattr(trial, metric) for trial in trials]
        positions = np.arange(len(trials)) + 0.38 * (index - (len(evaluation.presets) - 1) / 2)
        means, deviations = [value.mean for value in values], [value.sd for value in values]
        axes.barh(positions, means, 0.36, xerr=deviations, color=color, label=preset)
        for position, mean in zip(positions, means, strict=True):
            axes.text(1.02, position, f"{mean:.3f}", color=color, fontsize=8, va="center")
        if metric == "macro_f1":
            baselines, label = [result.macro_f1] * len(trials), "" if index else "before readers"
            axes.vlines(baselines, positions - 0.18, positions + 0.18, "#111", ":", label=label)
    _configure_bar_axes(axes, [trial.name for trial in trials])


def _draw_class_metrics(axes: Axes, result: PresetResult, metric: str) -> None:
    """Draw a bar per class and phase. `metric` names a field of `ClassMetrics`."""
    for index, (phase, color) in enumerate(zip(PHASES, PHASE_COLORS, strict=True)):
        values = [getattr(each.phases[phase], metric) for each in result.classes]
        positions = np.arange(len(values)) + 0.27 * (index - 1)
        means, deviations = [value.mean for value in values], [value.sd for value in values]
        axes.barh(positions, means, 0.26, xerr=deviations, color=color, label=phase.replace("rec", "re-c"))
    labels = [replace_control_characters(each.label)[:MAX_LABEL_LENGTH] for each in result.classes]
    _configure_bar_axes(axes, labels)


def _draw_rounds(axes: Axes, result: PresetResult) -> None:
    for trial in result.trials:
        if trial.group == VISITOR_MODEL_GROUP:
            means = np.array([result.macro_f1, *(value.mean for value in trial.macro_f1_by_round)])
            deviations = np.array([0, *(value.sd for value in trial.macro_f1_by_round)])
            axes.plot(means, marker="o", label=trial.name)
            axes.fill_between(range(len(means)), means - deviations, means + deviations, alpha=0.15)
    axes.set_xlabel("Round")
    axes.grid(axis="y")


def _configure_bar_axes(axes: Axes, row_labels: list[str]) -> None:
    axes.set_yticks(range(len(row_labels)), row_labels)
    axes.set_xticks(np.linspace(0, 1, 6))
    axes.set(xlim=(0, 1.12), ylim=(len(row_labels) - 0.5, -0.5))
    axes.grid(axis="x")


def _render_plot(draw: Callable[[Axes], None], row_count: int) -> bytes:
    def draw_with_legend(axes: Axes) -> None:
        draw(axes)
        axes.figure.legend(loc="outside upper center", ncols=3)

    return render_svg(draw_with_legend, (5.4, 0.9 + 0.42 * row_count))
