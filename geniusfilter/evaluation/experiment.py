"""Runs the evaluation: clusters once per preset, then simulates every trial with every seed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clustering.algorithms.text.corpus import Corpus, build_corpus
from clustering.algorithms.topics.presets import cluster_corpus
from clustering.algorithms.types import IRRELEVANT, Clustering, ClusteringParams, IntArray
from geniusfilter.evaluation import scores
from geniusfilter.evaluation.embeddings import add_embeddings
from geniusfilter.evaluation.inputs import LabeledCorpus
from geniusfilter.evaluation.results import (
    PHASES,
    ClassMetrics,
    ClassResult,
    Evaluation,
    MeanAndDeviation,
    PresetResult,
    TrialResult,
)
from geniusfilter.evaluation.simulated_visitors import MeasuredDwellTimes, VisitorModel
from geniusfilter.evaluation.simulation import (
    GroundTruth,
    SimulationResult,
    Traffic,
    simulate_refinement,
    simulate_text_only,
)
from geniusfilter.evaluation.trials import Trial, TrialConfig, build_trials
from geniusfilter.utils.progress import Progress, discard_progress


@dataclass(frozen=True)
class EvaluationOptions:
    """The options of the `evaluate` command, under the same names."""

    presets: Sequence[str] = ("adaptive", "paper")
    seeds: int = 3
    readers: VisitorModel = "real"
    dwell: MeasuredDwellTimes | None = None
    # Run only the trial of each visitor model, without sweeps and controls.
    quick: bool = False
    # If not empty, run only these trials. They must include the one that `readers` names.
    trial_names: Sequence[str] = ()


def run_evaluation(
    dataset: LabeledCorpus, options: EvaluationOptions, progress: Progress = discard_progress
) -> Evaluation:
    corpus = build_corpus(dataset.documents)
    if "adaptive" in options.presets:
        corpus = add_embeddings(corpus, dataset.documents)
    presets = {name: _Experiment(dataset, corpus, name, options).run(progress) for name in options.presets}
    return Evaluation(len(dataset.classes), options.seeds, options.readers, bool(options.dwell), presets)


class _Experiment:
    """The trials of one preset.

    Metrics are computed over the records of the file, so a duplicate page counts once per record.
    """

    def __init__(
        self, dataset: LabeledCorpus, corpus: Corpus, preset: str, options: EvaluationOptions
    ) -> None:
        self.dataset, self.corpus, self.options = dataset, corpus, options
        self.params = ClusteringParams(preset=preset, topics=len(dataset.class_names))
        self.clustering = cluster_corpus(corpus, self.params)
        self.initial_topics = self.clustering.get_top_level_topics()
        self.matching = scores.match_classes(dataset.classes, self.initial_topics[dataset.document_indexes])

    def run(self, progress: Progress) -> PresetResult:
        traffic, stage = Traffic(self.options.readers), f"Simulating readers, preset {self.params.preset}"
        trials = build_trials(self.params, traffic, self.options.quick)
        if names := self.options.trial_names:
            trials = [trial for trial in trials if trial.name in names]
        configs = dict.fromkeys(trial.config for trial in trials)
        runs: dict[TrialConfig, list[SimulationResult]] = {}
        for config in configs:
            progress(stage, len(runs), len(configs))
            runs[config] = self._simulate_seeds(config)
        progress(stage, len(configs), len(configs))
        best_f = scores.compute_best_f(
            self.dataset.classes, self.initial_topics[self.dataset.document_indexes]
        )
        return PresetResult(
            best_f=round(best_f, 4),
            macro_f1=round(float(self._score_topics(self.initial_topics).f1.mean()), 4),
            classes=self._summarize_classes(runs[TrialConfig(self.params, traffic)]),
            trials=[self._summarize_trial(trial, runs[trial.config]) for trial in trials],
        )

    def _simulate_seeds(self, config: TrialConfig) -> list[SimulationResult]:
        if config.traffic is None:
            return [simulate_text_only(self.corpus, self.clustering, config.params)]
        first_records = np.unique(self.dataset.document_indexes, return_index=True)[1]
        truth = GroundTruth(self.dataset.classes[first_records], self.matching, self.options.dwell)
        clustering = self._rename_topics_to_classes() if config.should_use_class_names else self.clustering
        return [
            simulate_refinement(self.corpus, clustering, config.params, truth, config.traffic, seed)
            for seed in range(self.options.seeds)
        ]

    def _rename_topics_to_classes(self) -> Clustering:
        names = dict(zip(self.matching.tolist(), self.dataset.class_names, strict=True))
        nodes = enumerate(self.clustering.topics)
        topics = tuple(replace(node, name=names.get(topic, node.name)) for topic, node in nodes)
        return replace(self.clustering, topics=topics)

    def _score_topics(self, topics: IntArray) -> scores.ClassScores:
        return scores.compute_class_scores(
            self.dataset.classes, topics[self.dataset.document_indexes], self.matching
        )

    def _summarize_trial(self, trial: Trial, runs: list[SimulationResult]) -> TrialResult:
        pages, initial = self.dataset.document_indexes, self.initial_topics
        correct_pages = pages[
            scores.is_correctly_assigned(self.dataset.classes, initial[pages], self.matching)
        ]
        final_topics = [run.rounds[-1] for run in runs]
        f1_by_round = [
            MeanAndDeviation.from_values(self._score_topics(topics).f1.mean() for topics in topics_by_seed)
            for topics_by_seed in zip(*(run.rounds for run in runs), strict=True)
        ]
        return TrialResult(
            group=trial.group,
            name=trial.name,
            macro_f1=f1_by_round[-1],
            precision_after_filter=MeanAndDeviation.from_values(
                self._score_topics(run.filtered).precision.mean() for run in runs
            ),
            wrongly_moved=MeanAndDeviation.from_values(
                (final != initial)[correct_pages].sum() / max(len(correct_pages), 1) for final in final_topics
            ),
            irrelevant=MeanAndDeviation.from_values(
                np.mean(final[pages] == IRRELEVANT) for final in final_topics
            ),
            macro_f1_by_round=f1_by_round,
        )

    def _summarize_classes(self, runs: list[SimulationResult]) -> list[ClassResult]:
        topics_by_phase = (
            [self.initial_topics],
            [run.filtered for run in runs],
            [run.rounds[-1] for run in runs],
        )
        scores_by_phase = {
            phase: list(map(self._score_topics, topics_by_seed))
            for phase, topics_by_seed in zip(PHASES, topics_by_phase, strict=True)
        }
        sizes = np.bincount(self.dataset.classes).tolist()
        return [
            ClassResult(
                label=label,
                pages=sizes[index],
                topic=None if topic == scores.UNMATCHED else self.clustering.topics[topic].name,
                phases={
                    phase: _aggregate_seeds(by_seed, index) for phase, by_seed in scores_by_phase.items()
                },
            )
            for index, (label, topic) in enumerate(zip(self.dataset.class_names, self.matching, strict=True))
        ]


def _aggregate_seeds(scores_by_seed: list[scores.ClassScores], class_index: int) -> ClassMetrics:
    return ClassMetrics(
        precision=MeanAndDeviation.from_values(each.precision[class_index] for each in scores_by_seed),
        recall=MeanAndDeviation.from_values(each.recall[class_index] for each in scores_by_seed),
        f1=MeanAndDeviation.from_values(each.f1[class_index] for each in scores_by_seed),
    )
