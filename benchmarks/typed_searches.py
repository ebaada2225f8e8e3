"""The change in macro-F1 of the `adaptive` topics when simulated visitors type searches, on labeled corpora.

python -m benchmarks.typed_searches CORPUS... [--dwell FILE.csv] [--seeds N]
"""

from argparse import ArgumentParser
from pathlib import Path

from benchmarks.measure import print_table
from geniusfilter.evaluation.experiment import EvaluationOptions, run_evaluation
from geniusfilter.evaluation.inputs import read_corpus, read_dwell_times
from geniusfilter.evaluation.trials import TYPED_SEARCH_TRAFFIC

TRIAL_NAMES = ["real", *TYPED_SEARCH_TRAFFIC]


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("corpora", nargs="+", type=Path)
    parser.add_argument("--dwell", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    arguments = parser.parse_args()
    dwell_times = read_dwell_times(arguments.dwell) if arguments.dwell else None
    options = EvaluationOptions(["adaptive"], arguments.seeds, dwell=dwell_times, trial_names=TRIAL_NAMES)
    rows = []
    for path in arguments.corpora:
        result = run_evaluation(read_corpus(path), options).presets["adaptive"]
        gains = [f"{trial.macro_f1.mean - result.macro_f1:+.3f}" for trial in result.trials]
        rows.append([path.name.partition(".")[0], f"{result.macro_f1:.3f}", *gains])
    print_table(["Corpus", "Clustered", "browsing alone", *TYPED_SEARCH_TRAFFIC], rows)


if __name__ == "__main__":
    main()
