"""The entry point of the filter and re-cluster phases: moves pages according to implicit feedback."""

from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.types import Clustering, ClusteringParams, Feedback, PageHistory, Refinement


def refine_clustering(
    corpus: Corpus, clustering: Clustering, feedback: Feedback, history: PageHistory, params: ClusteringParams
) -> Refinement:
    """Filter and re-cluster once, with the algorithm of `params.preset`."""
    # `adaptive` imports scipy.optimize and scipy.cluster, which a run without new feedback does not need.
    from clustering.algorithms.refinement import adaptive, paper

    refine = paper.refine_paper if params.preset == "paper" else adaptive.refine_adaptive
    return refine(corpus, clustering, feedback, history, params)
