"""Derives what a run stores about each topic from its pages: its profile, introduction and key pages."""

import json
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.topics.nearest_centroid import TopicProfile, build_topic_profiles
from clustering.algorithms.topics.summaries import TopicSummary, summarize_topics
from clustering.algorithms.types import Clustering, IntArray
from clustering.assignments import Assignments


class TopicDetails(NamedTuple):
    profiles: list[TopicProfile]
    summaries: list[TopicSummary]

    @classmethod
    def from_clustering(cls, corpus: Corpus, clustering: Clustering) -> "TopicDetails":
        # Clustering has cached its matrices and its site tree for the sorted corpus.
        order = np.argsort(corpus.url_ranks)
        corpus, clustering = (
            corpus.sort_by_url(),
            replace(clustering, assignment=clustering.assignment[order]),
        )
        summaries = [
            summary._replace(key_pages=order[summary.key_pages].tolist())
            for summary in summarize_topics(corpus, clustering)
        ]
        return cls(build_topic_profiles(corpus, clustering), summaries)

    def apply_to(self, assignments: Assignments, page_ids: IntArray) -> Assignments:
        """Return a copy of `assignments` with these details. `page_ids` are those of the corpus's rows."""
        tree = [
            replace(
                node,
                profile=json.dumps(profile),
                introduction=summary.introduction,
                key_page_ids=page_ids[summary.key_pages].tolist(),
                label_sources=node.label_sources if summary.introduction == node.introduction else None,
            )
            for node, profile, summary in zip(assignments.tree, *self, strict=True)
        ]
        return replace(assignments, tree=tree)
