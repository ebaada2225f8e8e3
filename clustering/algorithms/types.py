"""The input and output types of the clustering algorithms.

Pages and topics are identified by index: page `i` is row `i` of the corpus, and topic `t` is
`clustering.topics[t]`.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.int64]
FloatArray = NDArray[np.float64]
BoolArray = NDArray[np.bool_]

UNSORTED = -1
IRRELEVANT = -2
# The two assignments that are not topics, by URL slug.
PSEUDO_TOPICS = {"irrelevant": IRRELEVANT, "unsorted": UNSORTED}


class Breadcrumb(NamedTuple):
    title: str
    # Empty for an ancestor without a page, such as a bookmark folder.
    url: str = ""


@dataclass(frozen=True)
class Document:
    url: str
    title: str
    text: str
    # Its nearest ancestors in the site's navigation, or its bookmark folders. Outermost first.
    breadcrumbs: tuple[Breadcrumb, ...] = ()
    # The URLs that its main content links to.
    links: tuple[str, ...] = ()
    # The text of links to it, one per line.
    anchor_text: str = ""
    tags: tuple[str, ...] = ()


class Embeddings(NamedTuple):
    # One row per page, of any norm. A page without an embedding has a zero row.
    vectors: np.ndarray
    # Returns a unit row for each text, in the same space.
    embed_texts: Callable[[Sequence[str]], np.ndarray]


@dataclass(frozen=True)
class ClusteringParams:
    """The admin's clustering settings. `None` selects the preset's default.

    The field names are stored in each run's details and in the feedback fingerprint: do not rename them.
    """

    preset: str = "adaptive"
    # The number of top-level topics, or their names.
    topics: int | None = None
    names: tuple[str, ...] = ()
    # The dwell time threshold, in seconds.
    threshold: float | None = None
    # K of the nearest-neighbor vote, and the number of exemplar pages per topic.
    neighbours: int = 5
    exemplars: int = 8
    # FIHC's minimum supports, as ratios of the corpus and of a cluster.
    global_support: float | None = None
    cluster_support: float = 0.25
    url_labels: bool = True
    # "navigation" or "directories" takes the site's sections as the topics, ignoring `topics` and `names`.
    start_from: str = "text"


@dataclass(frozen=True)
class TopicNode:
    """A node of the topic tree. `parent` is a topic index, always lower than the node's own."""

    name: str
    parent: int | None = None
    keywords: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()


@dataclass(frozen=True)
class Clustering:
    topics: tuple[TopicNode, ...]
    # Per page: the index of its deepest topic, UNSORTED or IRRELEVANT.
    assignment: IntArray

    def get_lineage(self, topic: int) -> list[int]:
        """Return `topic` followed by its ancestors, ending with the top-level topic."""
        lineage = [topic]
        while (parent := self.topics[lineage[-1]].parent) is not None:
            lineage.append(parent)
        return lineage

    def get_top_level_topics(self) -> IntArray:
        """Return each page's top-level topic. UNSORTED and IRRELEVANT are passed through."""
        roots = [self.get_lineage(topic)[-1] for topic in range(len(self.topics))]
        return np.array([*roots, IRRELEVANT, UNSORTED], dtype=np.int64)[self.assignment]


@dataclass(frozen=True)
class Feedback:
    """Dwell times in columns, with one row per (page, topic it was shown under, visitor)."""

    page: IntArray
    topic: IntArray
    # Negative for a bucket of an anonymous histogram, which represents `visitor_count` distinct visitors.
    visitor: IntArray
    visitor_count: IntArray
    # Per visitor, in seconds: the total dwell time of their visits, and that of the longest visit.
    seconds: FloatArray
    longest: FloatArray
    # The total weight of the row's visitors, each up to 1. None gives each visitor the weight 1.
    weight: FloatArray | None = None
    # The visits that followed a typed query. Their `topic` column identifies the query.
    searches: "Feedback | None" = None

    def get_weights(self) -> FloatArray:
        return self.visitor_count.astype(np.float64) if self.weight is None else self.weight


@dataclass(frozen=True)
class PageHistory:
    """Per-page state from earlier runs and admin edits."""

    # The admin assigned the page: it never moves, and it is a labeled example of its topic.
    is_locked: BoolArray
    # A run has evaluated the page, and it has had no visit since.
    is_evaluated: BoolArray
    # The page's assignment by the last `cluster` run, or by `assign_topics` if it was added later.
    origin: IntArray
    # The page is within its observation period and must not move.
    is_under_observation: BoolArray | np.bool_ = np.False_


@dataclass(frozen=True)
class PageMove:
    """One reassignment. A page that is filtered and then re-clustered has two."""

    page: int
    phase: Literal["filter", "recluster"]
    source: int
    target: int
    reason: str


@dataclass(frozen=True)
class TopicProposal:
    """A suggested new topic, made of irrelevant or unsorted pages."""

    topic: TopicNode
    pages: tuple[int, ...]


@dataclass(frozen=True)
class Refinement:
    assignment: IntArray
    moves: tuple[PageMove, ...]
    # The dwell time threshold that the run used, in seconds.
    threshold: float
    proposals: tuple[TopicProposal, ...] = ()
