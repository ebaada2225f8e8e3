"""Moves each page's vector toward the pages that the site's authors relate it to."""

import numpy as np
from scipy import sparse

from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.text.site_tree import (
    LARGE_SECTION_RATIO,
    build_indicator,
    get_site_tree,
    get_tag_sections,
)
from clustering.algorithms.vectors.kmeans import Vectors, normalize_rows

# The pseudo-count that shrinks the mean of a few related pages toward zero.
PRIOR_PAGES = 1


def add_site_context(corpus: Corpus, vectors: Vectors) -> Vectors:
    """Add to each row of the centered `vectors` the means of its section, its tags and its linked pages.

    The mean of unrelated pages is near zero, so a section such as a year's archive has little effect.
    """
    root = get_site_tree(corpus)
    sections = [
        section
        for section in root.list_descendants()
        if len(section.pages) <= LARGE_SECTION_RATIO * len(corpus)
    ]
    deepest = np.full(len(corpus), -1)
    for index, section in enumerate(sections):
        deepest[section.pages] = index
    context = np.zeros_like(vectors)
    means = _compute_means(build_indicator(sections, len(corpus)), vectors)
    context[deepest >= 0] = means[deepest[deepest >= 0]]
    if tags := get_tag_sections(corpus):
        indicator = build_indicator(tags, len(corpus))
        context += _compute_means(indicator.T, _compute_means(indicator, vectors))
    if corpus.links.nnz:
        context += _compute_means(corpus.links + corpus.links.T, vectors)
    return normalize_rows(vectors + context)


def _compute_means(indicator: sparse.csr_array, vectors: Vectors) -> Vectors:
    return (indicator @ vectors) / (indicator.sum(axis=1)[:, None] + PRIOR_PAGES).astype(np.float32)
