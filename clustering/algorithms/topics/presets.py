"""The entry point of the cluster phase: builds a labeled topic tree from a corpus."""

from dataclasses import replace

from clustering.algorithms.labeling.labels import generate_labels
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.topics.adaptive import add_subtopics, build_adaptive_topics
from clustering.algorithms.topics.paper import build_paper_topics
from clustering.algorithms.topics.seeded_topics import build_seeded_groups
from clustering.algorithms.topics.site_topics import build_site_topics
from clustering.algorithms.topics.tree import MAX_TOPICS, Subtree, flatten_tree
from clustering.algorithms.types import Clustering, ClusteringParams

PRESETS = {"adaptive": build_adaptive_topics, "paper": build_paper_topics}


def cluster_corpus(corpus: Corpus, params: ClusteringParams) -> Clustering:
    """Cluster `corpus` into topics. The result is independent of its row order.

    There are fewer than `params.topics` topics if the pages are too few or too similar.
    Raises ValueError, with a message for the admin, if `params` is invalid.
    """
    _validate_params(params)
    build_topics = _build_named_topics if params.names else PRESETS[params.preset]
    if params.start_from != "text":
        build_topics = build_site_topics
    clustering = flatten_tree(build_topics(corpus.sort_by_url(), params), len(corpus))
    return Clustering(clustering.topics, clustering.assignment[corpus.url_ranks])


def _build_named_topics(corpus: Corpus, params: ClusteringParams) -> list[Subtree]:
    """Build one top-level topic for each of `params.names`, with generated keywords."""
    groups = build_seeded_groups(corpus, params.names)
    generated = generate_labels(corpus, groups)
    nodes = [replace(node, name=name.strip()) for node, name in zip(generated, params.names, strict=True)]
    if params.preset == "paper":
        return [Subtree(node, pages) for node, pages in zip(nodes, groups, strict=True)]
    return add_subtopics(corpus, nodes, groups)


def _validate_params(params: ClusteringParams) -> None:
    if params.preset not in PRESETS:
        raise ValueError(f"There is no preset “{params.preset}”. Choose {' or '.join(PRESETS)}.")
    topic_count = len(params.names) or params.topics
    if topic_count is not None and not 1 <= topic_count <= MAX_TOPICS:
        raise ValueError(f"The number of topics must be between 1 and {MAX_TOPICS}, got {topic_count}.")
    supports = {"global_support": params.global_support, "cluster_support": params.cluster_support}
    for field, support in supports.items():
        if support is not None and not 0 < support <= 1:
            raise ValueError(f"{field} must be greater than 0 and at most 1, got {support}.")
    keys = [name.strip().casefold() for name in params.names]
    if "" in keys:
        raise ValueError("A topic's name cannot be blank.")
    if duplicates := [name for index, name in enumerate(params.names) if keys[index] in keys[:index]]:
        raise ValueError(f"The name “{duplicates[0].strip()}” is given twice.")
