"""The /healthz and /metrics views. Metrics come from the database, so all web workers agree."""

from collections.abc import Iterator

from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils.crypto import constant_time_compare
from django.views.decorators.cache import never_cache
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest
from prometheus_client.core import GaugeMetricFamily, Metric
from prometheus_client.registry import Collector
from typing_extensions import override

from clustering import snapshot_cache
from clustering.algorithms.types import IRRELEVANT, UNSORTED
from clustering.models import ClusteringRun, CollectionState
from geniusfilter.ingest.models import Source
from geniusfilter.jobs import queue
from geniusfilter.models import Job
from geniusfilter.search.index import manager
from geniusfilter.utils import environment


@login_not_required
@never_cache
def serve_metrics(request: HttpRequest) -> HttpResponse:
    token = environment.get_variable("METRICS_TOKEN")
    has_token = token and constant_time_compare(request.headers.get("Authorization", ""), f"Bearer {token}")
    try:
        if not (has_token or request.user.is_staff):
            return HttpResponse("Sign in as staff, or send the metrics token.\n", "text/plain", status=403)
        return HttpResponse(generate_latest(_MetricsCollector()), CONTENT_TYPE_LATEST)
    except DatabaseError:
        return HttpResponse("The database does not answer.\n", "text/plain", status=503)


class _MetricsCollector(Collector):
    @override
    def collect(self) -> Iterator[Metric]:
        snapshot = snapshot_cache.get_published_snapshot()
        page_counts = {
            "placed": int((snapshot.topic_by_page >= 0).sum()),
            "irrelevant": int((snapshot.topic_by_page == IRRELEVANT).sum()),
            "unsorted": int((snapshot.topic_by_page == UNSORTED).sum()),
        }
        job_counts = dict.fromkeys(Job.State.values, 0) | dict(
            Job.objects.values_list("state").annotate(Count("id"))
        )
        source_counts = dict.fromkeys(Source.Status.values, 0)
        source_counts |= dict(Source.objects.order_by().values_list("status").annotate(Count("id")))
        event_times = {
            "tick": queue.get_last_tick_time(),
            "run": ClusteringRun.objects.filter(state=ClusteringRun.State.PUBLISHED).aggregate(
                at=Max("created_at")
            )["at"],
        }
        yield _build_gauge("pages", "Pages that readers can see.", "state", page_counts)
        yield _build_gauge("jobs", "Open jobs, and those finished in the last 30 days.", "state", job_counts)
        yield _build_gauge("sources", "Sources of pages.", "status", source_counts)
        # 0 means never. An absent sample would not trigger an alert on its age.
        timestamps = {event: time.timestamp() if time else 0.0 for event, time in event_times.items()}
        yield _build_gauge("last_timestamp_seconds", "When each thing last happened.", "event", timestamps)
        yield GaugeMetricFamily("geniusfilter_topics", "Topics and subtopics in use.", len(snapshot.topics))
        waiting_count = ClusteringRun.objects.filter(
            state=ClusteringRun.State.WAITING, scheduled=True
        ).count()
        yield GaugeMetricFamily("geniusfilter_runs_waiting", "Runs that wait for approval.", waiting_count)


def _build_gauge(name: str, help_text: str, label: str, values: dict[str, int] | dict[str, float]) -> Metric:
    family = GaugeMetricFamily(f"geniusfilter_{name}", help_text, labels=[label])
    for key, value in values.items():
        family.add_metric([key], value)
    return family


@login_not_required
def serve_health(request: HttpRequest) -> JsonResponse:
    try:
        is_ready = manager.check_index_readiness(CollectionState.load())
    except DatabaseError:
        return JsonResponse({"status": "the database does not answer"}, status=503)
    if not is_ready:
        return JsonResponse({"status": "the text index is being built"}, status=503)
    return JsonResponse({"status": "ok"})
