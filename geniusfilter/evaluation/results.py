"""The results of an evaluation. The field names are the keys of `evaluate --json`: do not rename them."""

from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean, stdev

PHASES = ("cluster", "filter", "recluster")


@dataclass(frozen=True)
class MeanAndDeviation:
    """A mean over seeds, and its sample standard deviation."""

    mean: float
    sd: float

    @classmethod
    def from_values(cls, values: Iterable[float]) -> "MeanAndDeviation":
        values = [float(value) for value in values]
        return cls(round(fmean(values), 4), round(stdev(values), 4) if len(values) > 1 else 0.0)

    def __str__(self) -> str:
        return f"{self.mean:.3f} ± {self.sd:.3f}"

    def format_percent(self) -> str:
        return f"{self.mean:.1%} ± {self.sd * 100:.1f}"


@dataclass(frozen=True)
class ClassMetrics:
    precision: MeanAndDeviation
    recall: MeanAndDeviation
    f1: MeanAndDeviation


@dataclass(frozen=True)
class ClassResult:
    label: str
    pages: int
    # The name of the topic matched with the class, or None if there are fewer topics than classes.
    topic: str | None
    phases: dict[str, ClassMetrics]


@dataclass(frozen=True)
class TrialResult:
    group: str
    name: str
    macro_f1: MeanAndDeviation
    precision_after_filter: MeanAndDeviation
    # Ratios: of the pages that clustering had assigned correctly, and of all pages.
    wrongly_moved: MeanAndDeviation
    irrelevant: MeanAndDeviation
    macro_f1_by_round: list[MeanAndDeviation]


@dataclass(frozen=True)
class PresetResult:
    # After clustering, before any feedback.
    best_f: float
    macro_f1: float
    classes: list[ClassResult]
    trials: list[TrialResult]


@dataclass(frozen=True)
class Evaluation:
    pages: int
    seeds: int
    # The default visitor model of the trials, and whether its dwell times came from `--dwell`.
    readers: str
    measured_times: bool
    presets: dict[str, PresetResult]
