import numpy as np
import pytest

from clustering.algorithms.types import IRRELEVANT, UNSORTED
from geniusfilter.evaluation import scores

CLASSES = np.array([0, 0, 0, 0, 1, 1])
TOPICS = np.array([7, 7, 7, 2, 2, IRRELEVANT])


def test_best_f_weights_classes_by_size():
    assert scores.compute_best_f(CLASSES, TOPICS) == pytest.approx(4 / 6 * 6 / 7 + 2 / 6 * 1 / 2)


def test_precision_recall_and_f1_follow_the_matching():
    matching = scores.match_classes(CLASSES, TOPICS)
    result = scores.compute_class_scores(CLASSES, TOPICS, matching)
    assert matching.tolist() == [7, 2]
    assert result.precision.tolist() == [1, 0.5]
    assert result.recall.tolist() == [0.75, 0.5]
    assert scores.compute_class_scores(CLASSES, TOPICS, matching).f1.mean() == pytest.approx(
        (6 / 7 + 1 / 2) / 2
    )


def test_an_unmatched_class_scores_zero():
    topics = np.array([3, 3, 3, 3, 3, UNSORTED])
    matching = scores.match_classes(CLASSES, topics)
    assert matching.tolist() == [3, scores.UNMATCHED]
    assert scores.compute_class_scores(CLASSES, topics, matching).f1[1] == 0


def test_all_unsorted_pages_score_zero():
    topics = np.full(6, UNSORTED)
    assert scores.compute_best_f(CLASSES, topics) == 0
    assert scores.compute_class_scores(CLASSES, topics, scores.match_classes(CLASSES, topics)).f1.mean() == 0
