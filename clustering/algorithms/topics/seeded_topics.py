"""Seeded clustering: grows each topic that the admin named from the pages that mention its name."""

from bisect import bisect_left
from collections.abc import Sequence

import numpy as np
from scipy import sparse

from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.text.language import extract_terms
from clustering.algorithms.topics.naive_bayes import refine_labels
from clustering.algorithms.types import UNSORTED, FloatArray, IntArray
from clustering.algorithms.vectors.kmeans import (
    Vectors,
    assign_nearest_centroid,
    cluster_from_seeds,
    compact_labels,
    compute_centroids,
)
from clustering.algorithms.vectors.lsa import build_neighbor_graph, get_vector_space

PROPAGATION_ITERATIONS = 3
# A core page has at least this density of a name, relative to the mean over the pages that mention it.
MIN_CORE_DENSITY = 0.3
# Pages outside every core form background clusters. One whose cosine with every core is below
# MIN_RELATED_COSINE stays unsorted.
MAX_BACKGROUND_CLUSTERS = 40
MIN_RELATED_COSINE = 0.28
MIN_PREFIX_LENGTH = 4


def build_seeded_groups(corpus: Corpus, names: Sequence[str]) -> list[IntArray]:
    """Return the pages of each of `names`. A name that no page mentions has none.

    Raises ValueError if no page mentions any of `names`.
    """
    space = get_vector_space(corpus)
    pages = np.flatnonzero(~space.is_blank)
    mentions = np.array([_score_mentions(corpus, name.strip())[pages] for name in names]).T
    if len(pages) and not mentions.any():
        raise ValueError(f"No page mentions {' or '.join(names)}. Use words that the pages use.")
    labels = np.full(len(pages), UNSORTED)
    if len(pages):
        graph = build_neighbor_graph(space, pages)
        labels = _expand_cores(space.smoothed[pages], _find_cores(mentions, graph), len(names))
        labels = np.unique(labels)[refine_labels(space.tfidf[pages], graph, compact_labels(labels))]
    return [pages[labels == label] for label in range(len(names))]


def _find_cores(mentions: FloatArray, graph: sparse.csr_array) -> IntArray:
    """Propagate `mentions` over `graph`. Return each page's densest name, or UNSORTED if none is dense."""
    density = mentions
    for _ in range(PROPAGATION_ITERATIONS):
        density = (density + 3 * (graph @ density)) / 4
    mean_density = (density * mentions).sum(axis=0) / mentions.sum(axis=0).clip(1e-9)
    density = density / mean_density.clip(1e-9)
    return np.where(density.max(axis=1) >= MIN_CORE_DENSITY, density.argmax(axis=1), UNSORTED)


def _expand_cores(vectors: Vectors, cores: IntArray, name_count: int) -> IntArray:
    """Label each page with its nearest core. Labels from `name_count` up are background clusters."""
    centroids = compute_centroids(vectors, cores, name_count)
    outside = vectors[cores == UNSORTED]
    if len(outside):
        seeds = outside[:: -(-len(outside) // MAX_BACKGROUND_CLUSTERS)]
        background = compute_centroids(outside, cluster_from_seeds(outside, seeds, iterations=6))
        is_unrelated = (background @ centroids.T).max(axis=1) < MIN_RELATED_COSINE
        centroids = np.vstack([centroids, background[is_unrelated]])
    nonzero = np.flatnonzero(centroids.any(axis=1))
    return nonzero[assign_nearest_centroid(vectors, centroids[nonzero])] if len(nonzero) else cores.clip(0)


def _score_mentions(corpus: Corpus, name: str) -> FloatArray:
    """Return each page's total TF-IDF weight of the terms of `name`."""
    stems, surface_forms = extract_terms(name, corpus.language), corpus.surface_forms
    if not stems and name in surface_forms.forms:
        # "C" (one letter) and "IT" (a stop word) have no stem, so they are matched verbatim in the leads.
        form_id = surface_forms.forms.index(name)
        return np.array([np.log1p(np.count_nonzero(lead == form_id)) for lead in surface_forms.leads])
    tfidf = get_vector_space(corpus).tfidf
    scores = np.zeros(len(corpus))
    for stem in stems:
        start = bisect_left(corpus.stems, stem)
        # Prefix match: "Tech" also matches "technology".
        end = bisect_left(corpus.stems, stem + ("\U0010ffff" if len(stem) >= MIN_PREFIX_LENGTH else "\0"))
        scores += tfidf[:, start:end].sum(axis=1)
    return scores
