"""Phases 2 and 3: filters pages by dwell time, and re-clusters the filtered pages."""

from dataclasses import asdict, replace
from datetime import timedelta

import numpy as np
from django.utils import timezone

from clustering import runs
from clustering.algorithms.refinement.presets import refine_clustering
from clustering.algorithms.topics.nearest_centroid import build_topic_profiles
from clustering.algorithms.types import IRRELEVANT, ClusteringParams, PageHistory, Refinement
from clustering.assignments import Assignments
from clustering.common.errors import UserError
from clustering.models import ClusteringRun, ClusteringSettings, CollectionState, Move
from geniusfilter.pipeline import inputs
from geniusfilter.pipeline.corpus_loading import load_corpus
from geniusfilter.pipeline.inputs import compute_feedback_fingerprints, load_feedback
from geniusfilter.pipeline.publishing import RunPlan, assign_new_pages, publish_run, retry_on_conflict
from geniusfilter.pipeline.rejected_moves import get_rejected_mask
from geniusfilter.utils.progress import Progress, discard_progress
from tracker import rollup

# A scheduled run that moves more than this ratio of the pages waits for approval.
MAX_UNAPPROVED_MOVE_RATIO = 0.25
SUMMARY_FORMAT = (
    "Filtered: {filtered}. Moved to another topic: {moved}. In the irrelevant cluster: {irrelevant}."
)


def refine_topics(params: ClusteringParams, progress: Progress = discard_progress) -> ClusteringRun:
    """Refine and publish at once. A run without moves that follows a refinement is returned unsaved."""

    def try_refinement() -> ClusteringRun:
        plan = prepare_refinement(params, progress)
        # Undo must revert the last refinement: not an idle repeat of it, and not the build before it.
        if plan.moves or not plan.run.parent or plan.run.parent.kind != ClusteringRun.Kind.REFINE:
            return publish_run(plan.save())
        _record_idle_run(plan)
        CollectionState.objects.update(paused=False)
        return plan.run

    return retry_on_conflict(try_refinement)


def refine_on_schedule(progress: Progress = discard_progress) -> str:
    """Run a scheduled refinement, and return a status message."""
    state, settings = CollectionState.load(), ClusteringSettings.load()
    if state.paused:
        return "Paused by an undo, until the next run started by hand."
    if runs.get_waiting_run():
        return "An earlier run still waits for approval."
    plan = prepare_refinement(settings.to_params(), progress, timedelta(days=settings.observation_days))
    run = plan.run
    run.scheduled = True
    if not plan.moves:
        # No run is stored: idle runs would push real ones out of the undo history.
        _record_idle_run(plan)
        return "No page needed to move."
    plan.save()
    if settings.approval or run.details["changed"] > MAX_UNAPPROVED_MOVE_RATIO * run.details["pages"]:
        return f"{run.summary} It waits for approval."
    return publish_run(run).summary


def prepare_refinement(
    params: ClusteringParams,
    progress: Progress = discard_progress,
    observation_period: timedelta | None = None,
) -> RunPlan:
    """Compute a refinement run. Pages assigned within `observation_period` are not evaluated."""
    assign_new_pages(progress)
    # Recurring bursts get their weight there.
    rollup.process_pending_events()
    parent = CollectionState.load().run
    if parent is None:
        raise UserError("There are no topics to refine yet. Build them first, with `geniusfilter cluster`.")
    published = Assignments.load_run(parent.pk)
    live = inputs.select_live_pages(published)
    old_topic_ids = live.assigned_topics
    feedback = load_feedback(live)
    # Only new visits from a topic lift an admin's rejection. Typed searches reach most pages every day.
    is_rejected = get_rejected_mask(live, compute_feedback_fingerprints(feedback, live.is_locked, params))
    feedback = replace(feedback, searches=inputs.load_search_feedback(live, params))
    fingerprints = compute_feedback_fingerprints(feedback, live.is_locked, params)
    is_evaluated = fingerprints == live.fingerprints
    is_under_observation = live.assigned_at > (
        np.inf if observation_period is None else (timezone.now() - observation_period).timestamp()
    )
    is_excluded = is_under_observation | is_rejected
    is_pending = ~is_evaluated & ~is_excluded

    run = ClusteringRun(kind=ClusteringRun.Kind.REFINE, parent=parent, proposals=parent.proposals)
    # The keys are stored data.
    run.details = {"params": asdict(params), "pages": len(old_topic_ids), "judged": int(is_pending.sum())}
    moves = []
    if is_pending.any():
        corpus, clustering = (
            load_corpus(live.page_ids, progress, should_embed=params.preset != "paper"),
            live.to_clustering(),
        )
        progress("Weighing reading time", 0, 1)
        history = PageHistory(live.is_locked, is_evaluated, live.to_indexes(live.initial_topics), is_excluded)
        result = refine_clustering(corpus, clustering, feedback, history, params)
        live = live.replace_profiles(
            build_topic_profiles(corpus, replace(clustering, assignment=result.assignment))
        )
        live.assign_topics(live.to_topic_ids(result.assignment))
        live.fingerprints = np.where(is_pending, fingerprints, live.fingerprints)
        moves = _build_moves(result, live)
        run.proposals = _serialize_proposals(result, live)
        run.details["threshold"] = result.threshold
        progress("Weighing reading time", 1, 1)

    is_changed = live.assigned_topics != old_topic_ids
    run.details |= {
        "changed": int(is_changed.sum()),
        "filtered": sum(move.phase == Move.Phase.FILTER for move in moves),
        "moved": int((is_changed & (live.assigned_topics >= 0)).sum()),
        "irrelevant": int((live.assigned_topics == IRRELEVANT).sum()),
    }
    run.summary = SUMMARY_FORMAT.format(**run.details)
    if is_rejected.any():
        run.summary += f" Undone or discarded, and skipped until they get new readers: {is_rejected.sum()}."
    return RunPlan(run, replace(published.merge_rows(live), tree=live.tree), moves)


def _record_idle_run(plan: RunPlan) -> None:
    """Write the fingerprints and proposals of `plan`, which has no moves, into its parent run."""
    run = plan.run
    if run.parent_id and run.details["judged"]:
        runs.update_run_assignments(run.parent_id, plan.assignments)
        ClusteringRun.objects.filter(id=run.parent_id).update(proposals=run.proposals)


def _build_moves(result: Refinement, live: Assignments) -> list[Move]:
    endpoints = np.array([(move.source, move.target) for move in result.moves], dtype=np.int64)
    return [
        Move(
            page_id=int(live.page_ids[move.page]),
            phase=move.phase,
            source=source,
            target=target,
            reason=move.reason,
        )
        for move, (source, target) in zip(result.moves, live.to_topic_ids(endpoints).tolist(), strict=True)
    ]


def _serialize_proposals(result: Refinement, live: Assignments) -> list[dict[str, object]]:
    return [
        {
            "name": proposal.topic.name,
            "keywords": proposal.topic.keywords,
            "pages": live.page_ids[list(proposal.pages)].tolist(),
        }
        for proposal in result.proposals
    ]
