"""Compares FIHC with the F-measures in the logs that accompany its reference implementation.

python -m benchmarks.fihc DIRECTORY_WITH_classic4_AND_re0
"""

import argparse
from collections import Counter
from collections.abc import Callable
from pathlib import Path

import numpy as np
import Stemmer
from scipy import sparse
from sklearn.feature_extraction import DictVectorizer

from benchmarks.measure import print_table, read_records
from clustering.algorithms.fihc.clusters import build_disjoint_clusters, find_frequent_terms
from clustering.algorithms.fihc.tree import build_fihc_tree
from geniusfilter.evaluation.scores import encode_labels

CLUSTER_SUPPORT = 0.25
# The reference implementation stems its input again and applies its own stop list. These are the frequent
# stems of Re0 that are missing from the frequent terms in its log.
REFERENCE_STOP_WORDS = (
    "ad below bill billion call due five follow half low lower move not recent short six system time week"
)
PORTER_STEMMER = Stemmer.Stemmer("porter")


def normalize_like_reference(term: str) -> str:
    stem = PORTER_STEMMER.stemWord(term)
    return "" if stem in REFERENCE_STOP_WORDS.split() else stem


# Name, file stem, term normalizer, global support, topic count, F-measure in the reference log.
EXPERIMENTS = [
    ("Classic4", "classic4", str, 0.10, None, 0.626),
    ("Re0", "re0", normalize_like_reference, 0.06, 3, 0.529),
    ("Re0, without the program's stemming and stop list", "re0", str, 0.06, 3, None),
]


def load_dataset(path: Path, normalize_term: Callable[[str], str]) -> tuple[sparse.csr_array, np.ndarray]:
    """Return the document-term counts and class labels. Terms that normalize to "" are dropped."""
    records = read_records(path)
    documents: list[Counter[str]] = [Counter() for _ in records]
    for document, record in zip(documents, records, strict=True):
        for term, count in record["terms"].items():
            document[normalize_term(term)] += count
        del document[""]
    term_counts = sparse.csr_array(DictVectorizer().fit_transform(documents))
    return term_counts, encode_labels([record["label"] for record in records])[1]


def compute_reference_f(labels: np.ndarray, nodes: list[list[int]], is_assigned: np.ndarray) -> float:
    """Return the authors' F-measure: each class takes its best of `nodes`, ignoring unassigned documents."""
    class_sizes = np.bincount(labels[is_assigned])
    overlaps = np.array([np.bincount(labels[rows], minlength=len(class_sizes)) for rows in nodes])
    f1_scores = 2 * overlaps / (class_sizes + overlaps.sum(axis=1, keepdims=True))
    return float(np.average(f1_scores.max(axis=0), weights=class_sizes))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("directory", type=Path)
    directory = parser.parse_args().directory
    rows = []
    for name, file_stem, normalize_term, support, topic_count, reference_f in EXPERIMENTS:
        term_counts, labels = load_dataset(directory / f"{file_stem}.jsonl.gz", normalize_term)
        clusters = build_disjoint_clusters(find_frequent_terms(term_counts, support, CLUSTER_SUPPORT))
        nodes = [
            node.get_subtree_pages()
            for root in build_fihc_tree(clusters, topic_count)
            for node in root.iter_subtree()
        ]
        score = compute_reference_f(labels, nodes, clusters.assignment >= 0)
        rows.append(
            [name, support, topic_count or "free", len(clusters.labels), f"{score:.3f}", reference_f or ""]
        )
    print_table(["Set", "Global support", "Topics", "Itemsets", "F", "Authors' log"], rows)


if __name__ == "__main__":
    main()
