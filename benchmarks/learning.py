"""Macro-F1 of each preset's topics before and after simulated feedback, on labeled corpora.

python -m benchmarks.learning CORPUS... [--dwell FILE.csv]
"""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks.measure import print_table
from geniusfilter.evaluation.experiment import EvaluationOptions, run_evaluation
from geniusfilter.evaluation.inputs import read_corpus, read_dwell_times

HEADER = ["Corpus", "Preset", "Clustered", "`real`", "`trained`", "`noise`", "Wrongly moved, `real`"]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--dwell", type=Path)
    arguments = parser.parse_args()
    options = EvaluationOptions(
        dwell=read_dwell_times(arguments.dwell) if arguments.dwell else None, quick=True
    )
    rows = []
    for path in arguments.corpora:
        corpus_name = path.name.partition(".")[0]
        for preset, result in run_evaluation(read_corpus(path), options).presets.items():
            final_scores = [experiment.macro_f1 for experiment in result.trials]
            error_rate = f"{result.trials[0].wrongly_moved.mean:.1%}"
            rows.append([corpus_name, preset, f"{result.macro_f1:.3f}", *final_scores, error_rate])
    print_table(HEADER, rows)


if __name__ == "__main__":
    main()
