"""Metrics of the agreement between topics and ground-truth classes.

`classes` holds each page's class index, and `topics` its top-level topic. A negative topic (unsorted or
irrelevant) counts as a false negative.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import precision_recall_fscore_support
from sklearn.metrics.cluster import contingency_matrix

from clustering.algorithms.types import BoolArray, FloatArray, IntArray

UNMATCHED = -1


@dataclass(frozen=True)
class ClassScores:
    """Arrays with one value per class."""

    precision: FloatArray
    recall: FloatArray
    f1: FloatArray


def encode_labels(labels: Sequence[str]) -> tuple[list[str], IntArray]:
    """Return the sorted distinct `labels`, and each label's index among them."""
    names, classes = np.unique(labels, return_inverse=True)
    return names.tolist(), classes.astype(np.int64)


def compute_best_f(classes: IntArray, topics: IntArray) -> float:
    """Return the clustering F-measure: each class's best F1 with any topic, weighted by class size."""
    counts = contingency_matrix(classes, topics)
    class_sizes = counts.sum(axis=1)
    f1 = 2 * counts / (class_sizes[:, None] + counts.sum(axis=0))
    best_f1 = f1[:, np.unique(topics) >= 0].max(axis=1, initial=0)
    return float(np.average(best_f1, weights=class_sizes))


def match_classes(classes: IntArray, topics: IntArray) -> IntArray:
    """Return each class's topic in the one-to-one matching that maximizes accuracy.

    If there are fewer topics than classes, the remaining classes are UNMATCHED.
    """
    class_ids, topic_ids = np.unique(classes), np.unique(topics)
    is_topic = topic_ids >= 0
    rows, columns = linear_sum_assignment(contingency_matrix(classes, topics)[:, is_topic], maximize=True)
    matching = np.full(classes.max() + 1, UNMATCHED, dtype=np.int64)
    matching[class_ids[rows]] = topic_ids[is_topic][columns]
    return matching


def is_correctly_assigned(classes: IntArray, topics: IntArray, matching: IntArray) -> BoolArray:
    """Return a mask of the pages that are in the topic that `matching` gives their class."""
    return (topics >= 0) & (topics == matching[classes])


def compute_class_scores(classes: IntArray, topics: IntArray, matching: IntArray) -> ClassScores:
    """Score `topics` as a classifier that predicts the class that `matching` pairs with each topic."""
    predicted = np.full(len(topics), UNMATCHED)
    for class_index in np.flatnonzero(matching != UNMATCHED):
        predicted[topics == matching[class_index]] = class_index
    precision, recall, f1, _ = precision_recall_fscore_support(
        classes, predicted, labels=np.arange(len(matching)), zero_division=0
    )
    return ClassScores(precision, recall, f1)
