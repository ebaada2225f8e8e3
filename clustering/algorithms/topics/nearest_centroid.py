"""Assigns pages that were added after the last run to topics, using a truncated centroid of each topic."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from clustering.algorithms.text.language import MAX_TEXT_LENGTH, extract_terms
from clustering.algorithms.topics.tree import get_subtree_pages
from clustering.algorithms.types import UNSORTED, Clustering, Document, FloatArray, IntArray

if TYPE_CHECKING:
    from clustering.algorithms.text.corpus import Corpus

# A sparse vector: the weight of each stem.
TopicProfile = dict[str, float]

MAX_TOPIC_STEMS = 300
MAX_SUBTOPIC_STEMS = 100
# A lower score is consistent with chance term overlap.
MIN_SCORE = 0.03


def build_topic_profiles(corpus: "Corpus", clustering: Clustering) -> list[TopicProfile]:
    """Return the top stems of each topic's TF-IDF centroid, with the IDF of the query side included."""
    # Imports SciPy, which `add` does not need for `assign_topics`.
    from clustering.algorithms.vectors.lsa import compute_idf, get_tfidf

    tfidf, idf = get_tfidf(corpus), compute_idf(corpus.counts)
    # With unit RMS IDF, a score approximates the cosine of the page and the centroid.
    idf = idf / np.sqrt(np.mean(idf[tfidf.indices] ** 2)) if tfidf.nnz else idf
    profiles = []
    for node, pages in zip(clustering.topics, get_subtree_pages(clustering), strict=True):
        max_stems = MAX_TOPIC_STEMS if node.parent is None else MAX_SUBTOPIC_STEMS
        centroid = tfidf[pages].sum(axis=0, dtype=np.float64)
        nonzero = np.flatnonzero(centroid)
        columns = nonzero[np.argsort(-centroid[nonzero], kind="stable")[:max_stems]]
        weights = centroid[columns] / np.linalg.norm(centroid[columns]) * idf[columns]
        entries = zip(columns, weights.tolist(), strict=True)
        profiles.append({corpus.stems[column]: round(weight, 4) for column, weight in entries})
    return profiles


def assign_topics(
    documents: Iterable[Document],
    profiles: Sequence[TopicProfile],
    parents: Sequence[int | None],
    language: str,
) -> IntArray:
    """Return each document's deepest topic, descending greedily through the tree that `parents` defines.

    A document that scores below `MIN_SCORE` with every top-level topic is UNSORTED.
    """
    children: dict[int | None, list[int]] = defaultdict(list)
    for topic, parent in enumerate(parents):
        children[parent].append(topic)
    vectors = (_build_term_vector(document, language) for document in documents)
    return np.array([_find_deepest_topic(vector, profiles, children) for vector in vectors], dtype=np.int64)


def score_documents(documents: Iterable[Document], profile: TopicProfile, language: str) -> FloatArray:
    """Return each document's approximate cosine with the topic of `profile`."""
    vectors = (_build_term_vector(document, language) for document in documents)
    return np.array([_compute_dot_product(vector, profile) for vector in vectors])


def _compute_dot_product(vector: TopicProfile, profile: TopicProfile) -> float:
    # Sorted so that rounding does not depend on the hash seed.
    return sum(vector[stem] * profile[stem] for stem in sorted(vector.keys() & profile.keys()))


def _build_term_vector(document: Document, language: str) -> TopicProfile:
    """Return the L2-normalized sublinear term frequencies of `document`."""
    counts = Counter(extract_terms(f"{document.title}\n{document.text[:MAX_TEXT_LENGTH]}", language))
    weights = {stem: 1 + math.log(count) for stem, count in counts.items()}
    norm = math.hypot(*weights.values())
    return {stem: weight / norm for stem, weight in weights.items()}


def _find_deepest_topic(
    vector: TopicProfile, profiles: Sequence[TopicProfile], children: dict[int | None, list[int]]
) -> int:
    topic = None
    while candidates := children.get(topic):
        scores = [_compute_dot_product(vector, profiles[candidate]) for candidate in candidates]
        if max(scores) < MIN_SCORE:
            break
        topic = candidates[scores.index(max(scores))]
    return UNSORTED if topic is None else topic
