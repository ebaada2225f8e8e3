"""The dashboard: health checks, daily activity and action items."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django.db.models import Exists, OuterRef
from django.http import HttpRequest, HttpResponse
from django.urls import reverse
from django.utils import timezone

from clustering import snapshot_cache
from clustering.common.formatting import format_count
from clustering.models import ClusteringRun
from clustering.runs import get_waiting_run
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.unread_files import UnreadGroup, summarize_unread_files
from geniusfilter.jobs.queue import OPEN_STATES
from geniusfilter.models import Job
from geniusfilter.operations import health
from geniusfilter.panel import changes, pseudo_topics
from geniusfilter.panel.formatting import get_job_title
from geniusfilter.panel.views.base import render_screen, require_panel_access
from geniusfilter.pipeline.staleness import CollectionDrift, measure_drift
from tracker import counters, rollup, statistics

CHART_DAYS = 30
MAX_LISTED_QUERIES = 3
MAX_LISTED_FAILURES = 3
MAX_LISTED_UNREAD_GROUPS = 8


@dataclass(frozen=True)
class ActionItem:
    icon: str
    text: str
    button_label: str
    url: str
    is_urgent: bool = False


@require_panel_access()
def show_dashboard(request: HttpRequest) -> HttpResponse:
    snapshot = snapshot_cache.get_published_snapshot()
    statuses, page_count = list(Source.objects.values_list("status", flat=True)), int(snapshot.is_live.sum())
    if not statuses and not page_count:
        return render_screen(request, "panel/welcome.html", "Today", workers=health.check_workers())
    rollup.process_one_batch()
    unread_groups = summarize_unread_files()
    days = statistics.get_daily_counts(CHART_DAYS)
    series = {
        "searches": [day.searches for day in days],
        "reads": [day.reads for day in days],
        "moves": _count_daily_moves([day.date.isoformat() for day in days]),
    }
    return render_screen(
        request,
        "panel/dashboard.html",
        "Today",
        checks=[
            health.check_workers(),
            health.check_sources(statuses, page_count, unread_groups),
            health.check_embeddings(),
            health.check_time_reports(),
        ],
        action_items=[
            *_iter_warnings(snapshot),
            *map(_build_unread_item, unread_groups[:MAX_LISTED_UNREAD_GROUPS]),
            *_iter_suggestions(snapshot),
        ],
        jobs=Job.objects.filter(state__in=OPEN_STATES).defer("arguments").order_by("id"),
        activity={"days": [f"{day.date.day} {day.date:%b}" for day in days], **series},
        totals={name: sum(counts) for name, counts in series.items()},
        read_seconds=counters.LONG_DWELL_MS // 1000,
        has_simulated_data=statistics.has_simulated_data(),
    )


def _count_daily_moves(days: list[str]) -> list[int]:
    counts = dict.fromkeys(days, 0)
    since = timezone.now() - timedelta(days=CHART_DAYS - 1)
    runs = ClusteringRun.objects.filter(
        kind=ClusteringRun.Kind.REFINE, state=ClusteringRun.State.PUBLISHED, created_at__date__gte=since
    )
    for created_at, moved_count in runs.values_list("created_at", "details__changed"):
        counts[min(created_at.date().isoformat(), days[-1])] += moved_count or 0
    return list(counts.values())


def _iter_warnings(snapshot: snapshot_cache.PublishedSnapshot) -> Iterator[ActionItem]:
    retries = Job.objects.filter(key=OuterRef("key"), id__gt=OuterRef("id"))
    failed_jobs = Job.objects.filter(
        state=Job.State.FAILED, finished_at__gt=timezone.now() - timedelta(days=1)
    )
    for job in (
        failed_jobs.exclude(task="read_source")
        .exclude(Exists(retries))
        .defer("arguments")
        .order_by("-id")[:MAX_LISTED_FAILURES]
    ):
        text = f"“{get_job_title(job)}” failed: {job.error}"
        yield ActionItem(
            "error", text, "See failures", reverse("panel:runs", fragment="failures"), is_urgent=True
        )
    for source in Source.objects.filter(status=Source.Status.WARNING)[:MAX_LISTED_FAILURES]:
        url = reverse("panel:source", args=[source.pk])
        yield ActionItem("cloud_off", f"{source}: {source.notes}", "Look", url, is_urgent=True)
    if snapshot.collection_state.paused:
        yield ActionItem(
            "pause_circle", "Scheduled runs are paused after an undo.", "Resume", reverse("panel:runs")
        )
    drift = measure_drift(snapshot)
    if drift and drift.is_material:
        url = reverse("panel:tuning", fragment="building")
        yield ActionItem("account_tree", _describe_drift(drift), "Rebuild", url, is_urgent=True)
    elif snapshot.is_live.any() and not snapshot.topics and not snapshot.collection_state.paused:
        yield ActionItem(
            "account_tree", "The pages have no topics yet.", "Build topics", reverse("panel:topics")
        )


def _build_unread_item(group: UnreadGroup) -> ActionItem:
    url = reverse(
        "panel:source", args=[group.source_id], query={"reason": group.reason}, fragment="addresses"
    )
    return ActionItem("draft", f"{group.source_name}: {group.message}", "See files", url)


def _describe_drift(drift: CollectionDrift) -> str:
    counts = {"added": drift.added_count, "removed": drift.removed_count, "rewritten": drift.rewritten_count}
    summary = ", ".join(
        f"{format_count(count, 'page')} {change}" for change, count in counts.items() if count
    )
    return f"The topics are out of date. Since they were built: {summary}."


def _iter_suggestions(snapshot: snapshot_cache.PublishedSnapshot) -> Iterator[ActionItem]:
    if move_count := len(changes.get_changes_to_review()):
        is_waiting = get_waiting_run() is not None
        text = (
            f"{format_count(move_count, 'move')} to approve."
            if is_waiting
            else f"Readers moved {format_count(move_count, 'page')}."
        )
        yield ActionItem("move_up", text, "Review", reverse("panel:review"), is_urgent=is_waiting)
    if queries := list(statistics.get_failed_searches().values_list("query", flat=True)[:MAX_LISTED_QUERIES]):
        text = "Searches are failing: " + ", ".join(f"“{query}”" for query in queries) + "."
        yield ActionItem("search_off", text, "Mend", reverse("panel:failed_searches"))
    if proposal_count := len(pseudo_topics.get_open_proposals(snapshot)):
        text = f"Pages that fit nowhere suggest {format_count(proposal_count, 'new topic')}."
        yield ActionItem("lightbulb", text, "Look", reverse("panel:topics"))
    for slug, count in pseudo_topics.count_unlocked_pages(snapshot).items():
        if count and snapshot.topics:
            text = f"{format_count(count, 'page')} in the {slug} pile."
            yield ActionItem("inbox", text, "Sort", reverse("panel:topic", args=[slug]))
