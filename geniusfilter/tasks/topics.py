"""Tasks that build, refine and edit topics. Most return the summary of the run that they publish."""

from contextlib import suppress
from datetime import timedelta
from typing import Any

from django.utils import timezone

from clustering.models import ClusteringRun, ClusteringSettings, CollectionState, Page, Snapshot
from clustering.runs import PublishConflictError
from geniusfilter.jobs.registry import register_task
from geniusfilter.utils.progress import Progress

PREVIEW_RETENTION = timedelta(days=1)


def _get_refinement_interval() -> timedelta | None:
    return timedelta(minutes=ClusteringSettings.load().schedule_minutes) or None


@register_task("build_topics", "Build topics")
def build_topics(progress: Progress) -> str:
    from geniusfilter.pipeline import topic_build

    return topic_build.build_topics(ClusteringSettings.load().to_params(), progress).summary


@register_task("build_first_topics", "Build the first topics")
def build_first_topics(progress: Progress) -> str | None:
    state = CollectionState.load()
    has_topics = state.run_id and Snapshot.objects.filter(run=state.run_id).exclude(tree=[]).exists()
    if has_topics or state.paused or not Page.objects.filter_live().exists():
        return None
    from geniusfilter.pipeline import publishing, topic_build

    # No retry: topics that were published concurrently take precedence.
    with suppress(PublishConflictError):
        plan = topic_build.prepare_build(ClusteringSettings.load().to_params(), progress)
        return publishing.publish_run(plan.save()).summary
    return None


@register_task("update_topics", "Update the topics")
def update_topics(progress: Progress) -> str | None:
    """Build the first topics, or rebuild stale ones. Return the summary of the last run, if any."""
    from geniusfilter.pipeline.staleness import rebuild_stale_topics

    summary = build_first_topics(progress)
    # A sync that ends during this job cannot enqueue it again, so repeat until nothing is stale.
    while run := rebuild_stale_topics(progress):
        summary = run.summary
    return summary


@register_task("refine_topics", "Refine topics")
def refine_topics(progress: Progress) -> str:
    from geniusfilter.pipeline import refinement

    return refinement.refine_topics(ClusteringSettings.load().to_params(), progress).summary


@register_task("refine_on_schedule", "Scheduled refining", _get_refinement_interval)
def run_scheduled_refinement(progress: Progress) -> str:
    from geniusfilter.pipeline import publishing, refinement

    if summary := update_topics(progress):
        return summary
    if CollectionState.load().run_id is None:
        return "There are no topics to refine."
    return publishing.retry_on_conflict(lambda: refinement.refine_on_schedule(progress))


@register_task("preview_tuning", "Preview the tuning")
def preview_settings(
    progress: Progress, tuning: dict[str, Any], replaces_stale: bool = False
) -> dict[str, int]:
    """Store an unpublished refinement with the `ClusteringSettings` values in `tuning`, and return its ID."""
    from geniusfilter.pipeline import refinement

    unpublished_previews = ClusteringRun.objects.filter(
        details__has_key="tuning", state__in=(ClusteringRun.State.WAITING, ClusteringRun.State.DISCARDED)
    )
    unpublished_previews.filter(created_at__lt=timezone.now() - PREVIEW_RETENTION).delete()
    candidate_settings = ClusteringSettings.load()
    vars(candidate_settings).update(tuning)
    plan = refinement.prepare_refinement(candidate_settings.to_params(), progress)
    plan.run.details |= {"tuning": tuning, "replaces_stale": replaces_stale}
    return {"preview": plan.save().pk}


@register_task("merge_topics", "Merge topics")
def merge_topics(progress: Progress, **arguments: Any) -> str:
    from geniusfilter.pipeline import topic_edits

    return topic_edits.merge_topics(progress=progress, **arguments).summary


@register_task("split_topic", "Split a topic")
def split_topic(progress: Progress, **arguments: Any) -> str:
    from geniusfilter.pipeline import topic_edits

    return topic_edits.split_topic(progress=progress, **arguments).summary


@register_task("create_topic", "Create a topic")
def create_topic(progress: Progress, **arguments: Any) -> str:
    from geniusfilter.pipeline import topic_edits

    return topic_edits.create_topic(progress=progress, **arguments).summary
