"""The `cluster` command against BERTopic with MiniLM, including embedding. Both are given the topic count.

python -m benchmarks.topics_bertopic PEER_PYTHON CORPUS...

PEER_PYTHON is the interpreter of a virtual environment built from benchmarks/topics-peers.txt.
"""

import json
import os
import subprocess
from argparse import ArgumentParser
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from benchmarks.measure import (
    GENIUSFILTER,
    CommandResult,
    create_temporary_install,
    measure_command,
    print_table,
)
from geniusfilter.evaluation.inputs import read_corpus
from geniusfilter.evaluation.scores import compute_best_f

PEER_SCRIPT = Path(__file__).with_name("topics_peer.py")


def measure_with_cpu_time(
    command: Sequence[str | Path], env: dict[str, str] | None = None
) -> tuple[CommandResult, float]:
    before = os.times()
    result = measure_command(command, env)
    after = os.times()
    return result, after.children_user + after.children_system - before.children_user - before.children_system


def run_cluster_command(corpus_path: Path, topic_count: int) -> tuple[CommandResult, float, dict[str, int]]:
    """Return the measurement, the CPU seconds, and the topic index of each assigned page by URL."""
    with create_temporary_install() as env:
        subprocess.run([*GENIUSFILTER, "add", corpus_path], env=env, check=True, stdout=subprocess.DEVNULL)
        result, cpu_seconds = measure_with_cpu_time(
            [*GENIUSFILTER, "cluster", "--topics", str(topic_count)], env
        )
        export = subprocess.check_output([*GENIUSFILTER, "export", "pages", "--format", "jsonl"], env=env)
    topic_indexes: dict[str, int] = {}
    pages = [page for page in map(json.loads, export.splitlines()) if page["topic"]]
    topics_by_url = {
        page["url"]: topic_indexes.setdefault(page["topic"], len(topic_indexes)) for page in pages
    }
    return result, cpu_seconds, topics_by_url


def main() -> None:
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("python", type=Path)
    parser.add_argument("corpora", nargs="+", type=Path)
    options = parser.parse_args()
    # Download the model before anything is timed.
    subprocess.run([options.python, PEER_SCRIPT], check=True)
    rows = []
    for path in options.corpora:
        labeled = read_corpus(path)
        *product_costs, topics_by_url = run_cluster_command(path, len(labeled.class_names))
        product_topics = np.array([topics_by_url.get(page.url, -1) for page in labeled.documents])
        peer_costs = measure_with_cpu_time([options.python, PEER_SCRIPT, path, str(len(labeled.class_names))])
        for name, (result, cpu_seconds), topics in [
            ("Genius Filter", product_costs, product_topics[labeled.document_indexes]),
            ("BERTopic", peer_costs, np.array(json.loads(peer_costs[0].stdout))),
        ]:
            f_measure = f"{compute_best_f(labeled.classes, topics):.3f}"
            costs = [f"{result.seconds:.1f}", f"{cpu_seconds:.1f}", f"{result.peak_megabytes:.0f}"]
            rows.append([path.name.partition(".")[0], name, f_measure, *costs])
    print_table(["Corpus", "Program", "F", "Seconds", "CPU seconds", "Peak MB"], rows)


if __name__ == "__main__":
    main()
