"""Converts between the nested topic tree that the presets build and the flat `Clustering`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from clustering.algorithms.types import UNSORTED, Clustering, IntArray, TopicNode

MAX_TOPICS = 200
MAX_DEPTH = 4


@dataclass(frozen=True)
class Subtree:
    node: TopicNode
    # Includes the pages of descendants.
    pages: IntArray
    children: Sequence["Subtree"] = ()


def group_by_label(pages: IntArray, labels: IntArray) -> list[IntArray]:
    """Split `pages` by their `labels`, largest group first."""
    return sorted((pages[labels == label] for label in np.unique(labels)), key=len, reverse=True)


def flatten_tree(roots: Sequence[Subtree], page_count: int) -> Clustering:
    """Number the topics under `roots` breadth-first, so that top-level topics come first."""
    topics = []
    assignment = np.full(page_count, UNSORTED, dtype=np.int64)
    queue: list[tuple[Subtree, int | None]] = [(root, None) for root in roots]
    for topic, (subtree, parent) in enumerate(queue):
        topics.append(replace(subtree.node, parent=parent))
        assignment[subtree.pages] = topic
        queue += [(child, topic) for child in subtree.children]
    return Clustering(tuple(topics), assignment)


def get_subtree_pages(clustering: Clustering) -> list[IntArray]:
    """Return the pages of each topic, including those of its descendants."""
    order = np.argsort(clustering.assignment, kind="stable")
    offsets = np.searchsorted(clustering.assignment[order], np.arange(len(clustering.topics) + 1))
    pages = np.split(order, offsets)[1:-1]
    for topic in reversed(range(len(pages))):
        if (parent := clustering.topics[topic].parent) is not None:
            pages[parent] = np.concatenate([pages[parent], pages[topic]])
    return pages
