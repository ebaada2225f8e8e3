"""Estimates the probability of each top-level topic for each page, from text, URL and feedback.

Matrices have a row per page and a column per topic. The estimate starts from the assignment that clustering
chose, never from the moves of earlier runs, which would otherwise reinforce themselves.
"""

import numpy as np
from scipy.optimize import minimize

from clustering.algorithms.refinement.ridge import get_ridge_predictor
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.types import BoolArray, FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import Vectors
from clustering.algorithms.vectors.lsa import get_vector_space

# The weight of the text score in the logits, at each stage.
PRIOR_TEXT_WEIGHT = 2.7
INITIAL_TEXT_WEIGHT = 1.1
SELF_TRAINING_TEXT_WEIGHT = 4.8
FINAL_TEXT_WEIGHT = 4.3
PRIOR_ORIGIN_WEIGHT = 1.0
URL_LABEL_WEIGHT = 4.0
SELF_TRAINING_ITERATIONS = 2
# Below 1 because self-training has already transferred much of the correction to the text score.
FINAL_CORRECTION_WEIGHT = 0.45
# The weights of the components of the text score.
NEIGHBOR_WEIGHT = 0.1
SECTION_WEIGHT = 0.3
TOPIC_SIZE_WEIGHT = 0.75
# Ridge regression shrinks the scores of small topics, so they are divided by this power of the size ratio.
CLASS_BALANCE_EXPONENT = 0.55
# The scale of the correction's LSA features: how far evidence propagates among similar pages.
CORRECTION_FEATURE_SCALE = 1.35
MAX_CORRECTION_ITERATIONS = 20
# A topic is a candidate for a page whose text score exceeds this ratio of 1 / topic count.
MIN_CANDIDATE_SCORE_RATIO = 0.4


class TopicPosterior:
    def __init__(
        self,
        corpus: Corpus,
        origin: BoolArray,
        url_labels: BoolArray,
        neighbors: IntArray,
        should_use_sections: bool,
    ) -> None:
        """`origin` and `url_labels` are one-hot matrices. `neighbors` holds each page's nearest pages."""
        self._space, self._ridge = get_vector_space(corpus), get_ridge_predictor(corpus)
        self._origin, self._url_labels = origin.astype(np.float32), url_labels
        self._neighbors, self._should_use_sections = neighbors, should_use_sections
        self._url_logits = url_labels * np.float32(URL_LABEL_WEIGHT)
        scores = self._score_text(self._origin)
        # Scores are relative to the mean score of a page in its own topic, which removes the corpus size.
        self._scale = max(float((scores * origin).sum() / max(origin.sum(), 1) - scores.mean()), 0.05)
        self._initial_scores = scores / self._scale

    def compute_prior(self) -> Vectors:
        """Return the topic probabilities without any feedback."""
        return _apply_softmax(
            PRIOR_TEXT_WEIGHT * self._initial_scores + PRIOR_ORIGIN_WEIGHT * self._origin + self._url_logits
        )

    def predict_topics(self, topic_evidence: Vectors, search_evidence: Vectors) -> tuple[Vectors, BoolArray]:
        """Return each page's topic probabilities before its own evidence is applied, and its candidates.

        Both arguments hold log-likelihood ratios. The candidates are a mask of the topics a page may move to.
        `search_evidence` is indirect, so it makes no topic a candidate.
        """
        evidence = topic_evidence + search_evidence
        logits = INITIAL_TEXT_WEIGHT * self._initial_scores + self._url_logits
        correction = self._fit_correction(logits, evidence)
        soft_labels = _apply_softmax(logits + correction + evidence)
        for _ in range(SELF_TRAINING_ITERATIONS):
            logits = self._compute_logits(soft_labels, SELF_TRAINING_TEXT_WEIGHT)
            soft_labels = _apply_softmax(logits + correction + evidence)
        logits = self._compute_logits(soft_labels, FINAL_TEXT_WEIGHT)
        probabilities = _apply_softmax(logits + FINAL_CORRECTION_WEIGHT * correction)
        return probabilities, self._find_candidate_topics(soft_labels, topic_evidence)

    def _compute_logits(self, soft_labels: Vectors, text_weight: float) -> Vectors:
        return text_weight / self._scale * self._score_text(soft_labels) + self._url_logits

    def _score_text(self, soft_labels: Vectors) -> Vectors:
        """Predict each page's topic scores from the `soft_labels` of the other pages."""
        size_ratios = soft_labels.mean(axis=0)
        targets = soft_labels - size_ratios
        neighbor_means = sum(targets[pages] for pages in self._neighbors.T) / max(self._neighbors.shape[1], 1)
        scores = (1 - NEIGHBOR_WEIGHT) * self._ridge.predict_from_text(targets)
        scores = scores + NEIGHBOR_WEIGHT * neighbor_means
        if self._should_use_sections:
            scores += SECTION_WEIGHT * self._ridge.predict_from_section(targets)
        return (scores + TOPIC_SIZE_WEIGHT * size_ratios) * _compute_class_weights(size_ratios)

    def _fit_correction(self, logits: Vectors, evidence: Vectors) -> Vectors:
        """Return the offset to `logits`, linear in the LSA vectors, that best explains `evidence`.

        This is L2-regularized softmax regression: a few rejections lower a whole region of similar pages.
        """
        all_features = CORRECTION_FEATURE_SCALE * np.hstack([self._space.vectors, self._space.smoothed])
        has_evidence, topic_count = evidence.any(axis=1), logits.shape[1]
        features, base_logits = all_features[has_evidence], logits[has_evidence]
        likelihood_ratios = np.exp(evidence[has_evidence])

        def compute_loss_and_gradient(weights: FloatArray) -> tuple[float, FloatArray]:
            prior = _apply_softmax(
                base_logits + features @ weights.reshape(-1, topic_count).astype(np.float32)
            )
            joint = prior * likelihood_ratios
            likelihood = joint.sum(axis=1, keepdims=True)
            gradient = features.T @ (prior - joint / likelihood)
            loss = weights @ weights / 2 - np.log(likelihood).sum(dtype=np.float64)
            return loss, gradient.ravel() + weights

        result = minimize(
            compute_loss_and_gradient,
            np.zeros(all_features.shape[1] * topic_count),
            jac=True,
            method="L-BFGS-B",
            options={"maxiter": MAX_CORRECTION_ITERATIONS},
        )
        return all_features @ result.x.reshape(-1, topic_count).astype(np.float32)

    def _find_candidate_topics(self, soft_labels: Vectors, evidence: Vectors) -> BoolArray:
        """Return a mask of the topics that each page's text, URL, origin or `evidence` supports.

        The text model is trained only on labels that clustering or positive evidence confirms. Otherwise a
        rejected group of pages would confirm itself and take over an unrelated topic.
        """
        is_confirmed = (self._origin > 0) | (evidence > 0)
        labels = soft_labels * is_confirmed
        size_ratios = labels.sum(axis=0) / max(float(labels.sum()), 1e-6)
        targets = labels - labels.sum(axis=1, keepdims=True) * size_ratios
        scores = self._ridge.predict_from_text(targets) * _compute_class_weights(size_ratios) / self._scale
        return (scores > MIN_CANDIDATE_SCORE_RATIO / len(size_ratios)) | self._url_labels | is_confirmed


def encode_one_hot(columns: IntArray, column_count: int) -> BoolArray:
    """Return the one-hot matrix of `columns`. A negative column gives an all-False row."""
    return columns[:, None] == np.arange(column_count)


def _compute_class_weights(size_ratios: Vectors) -> Vectors:
    return (size_ratios * len(size_ratios) + 0.02) ** -CLASS_BALANCE_EXPONENT


def _apply_softmax(logits: Vectors) -> Vectors:
    exponentials = np.exp(logits - logits.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)
