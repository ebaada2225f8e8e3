"""Phase 1: builds topics from the text of the pages."""

from contextlib import suppress
from dataclasses import asdict, replace
from typing import NamedTuple

import numpy as np

from clustering import topic_identity
from clustering.algorithms.text.corpus import Corpus
from clustering.algorithms.topics.nearest_centroid import score_documents
from clustering.algorithms.topics.presets import cluster_corpus
from clustering.algorithms.types import Clustering, ClusteringParams, IntArray
from clustering.assignments import Assignments
from clustering.common.cache import VersionedCache
from clustering.common.errors import UserError
from clustering.models import ClusteringRun, ClusteringSettings, CollectionState
from geniusfilter.pipeline import inputs
from geniusfilter.pipeline.corpus_loading import load_corpus
from geniusfilter.pipeline.publishing import RunPlan, publish_with_retry
from geniusfilter.pipeline.topic_profiles import TopicDetails
from geniusfilter.pipeline.translations import update_translation_groups
from geniusfilter.search.index.manager import get_index_manager
from geniusfilter.utils.progress import Progress, discard_progress

# The fields of `ClusteringParams` that determine the topics. Also keys in `ClusteringRun.details`.
BUILD_FIELDS = ("preset", "topics", "names", "global_support", "cluster_support", "start_from")
# For the runs of releases that lacked a field.
_DEFAULT_VALUES = {"start_from": "text"}
# A page that joined a locked topic stays in it from this ratio of the median score of the topic's pages.
MIN_SCORE_RATIO = 0.5
SCORE_SAMPLE_SIZE = 50


class _ClusteringResult(NamedTuple):
    clustering: Clustering
    details: TopicDetails
    language: str


def build_topics(params: ClusteringParams, progress: Progress = discard_progress) -> ClusteringRun:
    # A collection that an earlier release stored has no groups until its next sync.
    with suppress(OSError):
        update_translation_groups(get_index_manager().update_index(progress))
    planner = BuildPlanner(progress)
    return publish_with_retry(lambda: planner.prepare_build(params))


def prepare_build(params: ClusteringParams, progress: Progress = discard_progress) -> RunPlan:
    return BuildPlanner(progress).prepare_build(params)


def cluster_pages(corpus: Corpus, params: ClusteringParams) -> Clustering:
    try:
        return cluster_corpus(corpus, params)
    except ValueError as error:
        raise UserError(str(error)) from error


class BuildPlanner:
    """Computes build runs. Caches the last clustering, so that a retry after a publish conflict is fast."""

    def __init__(self, progress: Progress) -> None:
        self._progress = progress
        self._cache = VersionedCache[_ClusteringResult]()

    def prepare_rebuild(self, last_build: ClusteringRun) -> RunPlan:
        """Compute an automatic rebuild with the options of `last_build`."""
        params = _get_rebuild_params(last_build)
        try:
            return self.prepare_build(params, is_automatic=True)
        except UserError:
            if (fallback := replace(params, names=(), start_from="text")) == params:
                raise
            # No live page mentions any of the typed names, or the site has no sections.
            return self.prepare_build(fallback, is_automatic=True)

    def prepare_build(self, params: ClusteringParams, is_automatic: bool = False) -> RunPlan:
        """With `is_automatic`, also keep refinement's moves and the assignments of absent pages."""
        state = CollectionState.load()
        old, live_ids = Assignments.load_run(state.run_id), inputs.get_live_page_ids()
        locked_ids = topic_identity.find_locked_topics(old)
        if is_automatic:
            outlier_ids = _find_outliers(old.select_pages(live_ids), locked_ids)
            old = old.select_pages(np.setdiff1d(old.page_ids, outlier_ids))
        live = old.select_pages(live_ids)
        unlocked = live.select_pages(live.page_ids[~np.isin(live.assigned_topics, locked_ids)])

        result = self._get_clustering(unlocked.page_ids, _subtract_locked_topics(params, old, locked_ids))
        has_typed_names = bool(params.names) and params.start_from == "text"
        new = topic_identity.assign_topic_ids(unlocked, result.clustering, has_typed_names, locked_ids)
        new = replace(result.details.apply_to(new, unlocked.page_ids), language=result.language)
        new = topic_identity.apply_admin_decisions(new, old, locked_ids, should_keep_moves=is_automatic)
        summary = _summarize_build(new.select_pages(live_ids))
        if is_automatic:
            new = topic_identity.restore_absent_pages(new, old, live_ids)
        # An absent page keeps its flag. Otherwise it would return as a joined page, and could be an outlier.
        new.is_clustered |= np.isin(new.page_ids, live_ids)
        topic_identity.record_successors(old, new)

        run = ClusteringRun(kind=ClusteringRun.Kind.CLUSTER, parent_id=state.run_id, scheduled=is_automatic)
        run.summary = f"The collection has changed. {summary}" if is_automatic else summary
        run.details = {
            "params": asdict(params),
            "saved_params": _serialize_params(ClusteringSettings.load().to_params()),
            "revision": state.revision,
            "pages": len(live_ids),
        }
        return RunPlan(run, new)

    def _get_clustering(self, page_ids: IntArray, params: ClusteringParams) -> _ClusteringResult:
        def compute_result(previous: _ClusteringResult | None) -> _ClusteringResult:
            corpus = load_corpus(page_ids, self._progress, should_embed=params.preset != "paper")
            self._progress("Finding topics", 0, 1)
            clustering = cluster_pages(corpus, params)
            details = TopicDetails.from_clustering(corpus, clustering)
            self._progress("Finding topics", 1, 1)
            return _ClusteringResult(clustering, details, corpus.language)

        return self._cache.get_or_compute((page_ids.tobytes(), params), compute_result)


def _summarize_build(live: Assignments) -> str:
    top_level_count = sum(node.parent_id is None for node in live.tree)
    return (
        f"Sorted {(live.assigned_topics >= 0).sum()} of {len(live.page_ids)} pages "
        f"into {top_level_count} topics and {len(live.tree) - top_level_count} subtopics."
    )


def _get_rebuild_params(last_build: ClusteringRun) -> ClusteringParams:
    """Return the options of `last_build`, or the saved settings if those have changed since."""
    saved_params = ClusteringSettings.load().to_params()
    last_values, saved_values = last_build.details.get("params"), _serialize_params(saved_params)
    if (
        not last_values
        or _DEFAULT_VALUES | last_build.details.get("saved_params", saved_values) != saved_values
    ):
        return saved_params
    last_values = _DEFAULT_VALUES | last_values
    params = replace(saved_params, **{name: last_values[name] for name in BUILD_FIELDS})
    return replace(params, names=tuple(params.names))


def _serialize_params(params: ClusteringParams) -> dict[str, object]:
    """Return the `BUILD_FIELDS` as they compare after a JSON round trip."""
    return {name: getattr(params, name) for name in BUILD_FIELDS} | {"names": list(params.names)}


def _find_outliers(live: Assignments, locked_ids: list[int]) -> list[int]:
    """Return the pages that joined one of `locked_ids` only because no topic covered their subject."""
    is_joined = live.is_joined
    outlier_ids: list[int] = []
    for node, profile in zip(live.tree, live.load_profiles(), strict=True):
        if node.topic_id not in locked_ids or node.parent_id in locked_ids:
            continue
        is_member = np.isin(live.assigned_topics, live.get_subtree(node.topic_id))
        joined_ids = live.page_ids[is_member & is_joined]
        reference_ids = inputs.sample_ids(live.page_ids[is_member & ~is_joined], SCORE_SAMPLE_SIZE)
        scores, reference_scores = (
            score_documents(inputs.iter_documents(page_ids), profile, live.language)
            for page_ids in (joined_ids, reference_ids)
        )
        min_score = MIN_SCORE_RATIO * np.median(reference_scores) if reference_ids.size else np.inf
        outlier_ids += joined_ids[scores < min_score].tolist()
    return outlier_ids


def _subtract_locked_topics(
    params: ClusteringParams, old: Assignments, locked_ids: list[int]
) -> ClusteringParams:
    """Return `params` with the locked top-level topics deducted from the topic count and the names."""
    locked_names = [
        named_node.name.casefold()
        for node, named_node in zip(old.tree, old.to_clustering().topics, strict=True)
        if node.topic_id in locked_ids and node.parent_id is None
    ]
    return replace(
        params,
        topics=params.topics and max(params.topics - len(locked_names), 1),
        names=tuple(name for name in params.names if name.casefold() not in locked_names),
    )
