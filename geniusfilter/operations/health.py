"""Health checks shared by the admin panel's dashboard and the `doctor` command."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from django.conf import settings
from django.utils import timezone

from clustering.common.formatting import format_count
from geniusfilter.embeddings import sources
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.unread_files import UnreadGroup
from geniusfilter.jobs import queue
from geniusfilter.models import SiteSettings
from geniusfilter.search.index import generations, model_selection
from geniusfilter.utils.formatting import format_time_ago
from tracker import statistics

# A tick is recorded three times a minute.
MAX_TICK_AGE = timedelta(seconds=90)
MAX_TIME_REPORT_AGE = timedelta(days=3)


@dataclass(frozen=True)
class HealthCheck:
    name: str
    level: Literal["good", "idle", "bad"]
    state: str
    detail: str


def check_workers() -> HealthCheck:
    last_tick_at = queue.get_last_tick_time()
    commands = (
        "“geniusfilter worker” and “geniusfilter scheduler”"
        if settings.BROKER_URL
        else "“geniusfilter serve”"
    )
    if last_tick_at is None:
        return HealthCheck("Workers", "idle", "Not heard from yet", f"They start with {commands}.")
    detail = f"Last heard from {format_time_ago(last_tick_at)}."
    if timezone.now() - last_tick_at < MAX_TICK_AGE:
        return HealthCheck("Workers", "good", "Alive", detail)
    return HealthCheck("Workers", "bad", "Silent", f"{detail} Check {commands}.")


def check_sources(statuses: list[str], page_count: int, unread_groups: list[UnreadGroup]) -> HealthCheck:
    detail = f"{format_count(page_count, 'page')} from {format_count(len(statuses), 'source')}."
    if failing_count := statuses.count(Source.Status.WARNING):
        return HealthCheck("Sources", "bad", f"{failing_count} in trouble", detail)
    if not statuses:
        return HealthCheck("Sources", "idle", "None yet", "Add one to get pages.")
    if set(statuses) != {Source.Status.OK}:
        return HealthCheck("Sources", "idle", "Being read", detail)
    if unread_count := sum(group.file_count for group in unread_groups):
        return HealthCheck("Sources", "idle", f"{format_count(unread_count, 'file')} not read", detail)
    return HealthCheck("Sources", "good", "Healthy", detail)


def check_embeddings() -> HealthCheck:
    """Describe the embeddings in this host's index."""
    name, manifest = "Search by meaning", generations.read_manifest()
    if SiteSettings.load().embedding_model == sources.OFF:
        return HealthCheck(name, "idle", "Off", "Search uses keywords only, because embedding_model is off.")
    if not (manifest and manifest.model.name) or model_selection.is_outdated(manifest.model):
        return HealthCheck(name, "idle", "Not ready yet", "It starts when pages are indexed.")
    if cause := model_selection.describe_missing_model(manifest.model):
        fix = "“geniusfilter doctor” tries again. Without a network, set embedding_model to a directory."
        return HealthCheck(name, "idle", "Keywords only", f"{cause} {fix}")
    return HealthCheck(name, "good", "On", f"The model is {manifest.model.name}.")


def check_time_reports() -> HealthCheck:
    last_report_at = statistics.get_last_report_time()
    if last_report_at is None:
        return HealthCheck(
            "Reading times", "idle", "None yet", "They arrive when a reader opens a search result."
        )
    detail = f"The last came {format_time_ago(last_report_at)}."
    if timezone.now() - last_report_at > MAX_TIME_REPORT_AGE:
        return HealthCheck("Reading times", "bad", "Stopped", f"{detail} Open a result to test it.")
    return HealthCheck("Reading times", "good", "Arriving", detail)
