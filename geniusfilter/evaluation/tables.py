"""Formats evaluation results as text tables, for both the terminal and the HTML report."""

from dataclasses import dataclass

from clustering.common.formatting import replace_control_characters
from geniusfilter.evaluation.results import PHASES, Evaluation, PresetResult


@dataclass(frozen=True)
class Table:
    title: str
    header: list[str]
    rows: list[list[str]]

    def __str__(self) -> str:
        lines = [self.header, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        lines.insert(1, ["-" * width for width in widths])
        padded = ("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)
        return "\n".join([self.title, *padded])


def format_introduction(evaluation: Evaluation) -> str:
    source = "drawn from the given file" if evaluation.measured_times else "fitted to a user study"
    return (
        f"{evaluation.pages:,} pages. All readers are simulated: “{evaluation.readers}” ones unless a row "
        f"says otherwise. The times of “real” and “noise” readers are {source}. "
        f"Figures are a mean ± standard deviation; seeds: {evaluation.seeds}."
    )


def build_trial_table(preset: str, result: PresetResult) -> Table:
    rows = [
        [
            f"{trial.group}: {trial.name}",
            str(trial.macro_f1),
            f"{trial.macro_f1.mean - result.macro_f1:+.3f}",
            str(trial.precision_after_filter),
            trial.wrongly_moved.format_percent(),
            trial.irrelevant.format_percent(),
        ]
        for trial in result.trials
    ]
    return Table(
        f"Preset {preset}: clustered to macro-F1 {result.macro_f1:.3f}, best-topic F {result.best_f:.3f}",
        ["Trial", "Macro-F1", "Change", "Precision, filtered", "Wrongly moved", "Irrelevant"],
        rows,
    )


def build_class_table(preset: str, result: PresetResult) -> Table:
    rows = []
    for class_result in result.classes:
        metrics = [class_result.phases[phase] for phase in PHASES]
        cells = [f"{each.precision.mean:.2f} {each.recall.mean:.2f} {each.f1.mean:.2f}" for each in metrics]
        cells[-1] += f" ± {metrics[-1].f1.sd:.2f}"
        rows.append(
            [
                replace_control_characters(class_result.label),
                str(class_result.pages),
                replace_control_characters(class_result.topic or "(none)"),
                *cells,
            ]
        )
    return Table(
        f"Preset {preset}: precision, recall and F1 after each phase",
        ["Class", "Pages", "Topic", "Cluster", "Filter", "Re-cluster"],
        rows,
    )
