"""The diagnostic checks of the `doctor` command. Each failed check says how to fix the fault."""

import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from typing import Literal

from django.conf import settings
from django.db import DatabaseError, OperationalError, connection
from django.db.models import F
from django.utils import timezone

from clustering import snapshot_cache
from clustering.common.errors import UserError
from clustering.models import CollectionState
from clustering.runs import get_waiting_run
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.unread_files import summarize_unread_files
from geniusfilter.models import Job
from geniusfilter.operations import health, install
from geniusfilter.operations.integrity import check_integrity
from geniusfilter.search.index import manager, model_selection
from geniusfilter.utils.errors import describe_error
from tracker import networks

MIN_FREE_BYTES = 200_000_000
FAILED_JOB_WINDOW = timedelta(days=1)
PROXIED_VISIT_DAYS = 2


@dataclass(frozen=True)
class Finding:
    """The field names are the public keys of `doctor --json`."""

    level: Literal["ok", "note", "fault"]
    subject: str
    text: str


def run_checks() -> Iterator[Finding]:
    """Run every check. Stop at a fault in the data directory or the database, which the others need."""
    for check_prerequisite in (_check_data_directory, _check_database):
        yield (finding := check_prerequisite())
        if finding.level == "fault":
            return
    yield from _check_broker()
    yield from _check_jobs()
    yield from _check_sources()
    yield _check_index()
    yield _to_finding(health.check_embeddings(), "note")
    yield _check_topics()
    yield _to_finding(health.check_time_reports(), "note")
    yield from _check_public_url()
    yield from _check_trusted_proxies()


def _check_data_directory() -> Finding:
    try:
        install.prepare_data_directory()
    except UserError as error:
        return Finding("fault", "Data folder", f"{error} Mend that, or set GENIUSFILTER_DATA_DIR.")
    free_bytes = shutil.disk_usage(settings.DATA_DIR).free
    if free_bytes < MIN_FREE_BYTES:
        text = f"Only {free_bytes / 1e6:.0f} MB are free at {settings.DATA_DIR}. Make room."
        return Finding("fault", "Data folder", text)
    return Finding("ok", "Data folder", f"{settings.DATA_DIR}, with {free_bytes / 1e9:.1f} GB free.")


def _check_database() -> Finding:
    try:
        install.prepare_install()
        if connection.vendor == "sqlite":
            check_integrity(connection)
        # A no-op write, which fails on a read-only database.
        CollectionState.objects.update(paused=F("paused"))
    except DatabaseError as error:
        return Finding("fault", "Database", f"{describe_error(error)} {_suggest_database_fix(error)}")
    return Finding("ok", "Database", f"{connection.display_name}, fully migrated.")


def _suggest_database_fix(error: DatabaseError) -> str:
    if connection.vendor != "sqlite":
        return "Check that the server runs and takes writes, and check GENIUSFILTER_DATABASE_URL."
    path = connection.settings_dict["NAME"]
    # Corruption raises a plain DatabaseError. Replacing a locked or read-only file would lose data.
    if isinstance(error, OperationalError):
        return f"Check that this user can write to {path} and its folder, and that no other program locks it."
    return f"Move {path} away and restore a backup."


def _check_broker() -> Iterator[Finding]:
    if not settings.BROKER_URL:
        return
    # Imported here because Celery is slow to load.
    from kombu import exceptions

    from geniusfilter.jobs import broker

    try:
        broker.check_broker()
        yield Finding("ok", "Broker", "It answers.")
    except UserError as error:
        yield Finding("fault", "Broker", str(error))
    except exceptions.OperationalError as error:
        yield Finding(
            "fault", "Broker", f"{describe_error(error)} Start it, or check GENIUSFILTER_BROKER_URL."
        )
    if connection.vendor == "sqlite":
        yield Finding(
            "note", "Broker", "With SQLite, workers must be on this machine and share its data folder."
        )


def _check_jobs() -> Iterator[Finding]:
    # Without a broker, missing ticks only mean that `serve` is not running.
    yield _to_finding(health.check_workers(), "fault" if settings.BROKER_URL else "note")
    recent_jobs = Job.objects.filter(finished_at__gt=timezone.now() - FAILED_JOB_WINDOW)
    rows = recent_jobs.order_by("finished_at").values_list("key", "task", "error")
    latest_by_key = {key: (task_name, error) for key, task_name, error in rows}
    for task_name, error in latest_by_key.values():
        if error:
            yield Finding(
                "fault", "Jobs", f"{task_name} failed: {error} Start it again from the admin panel."
            )


def _check_sources() -> Iterator[Finding]:
    unread_groups = summarize_unread_files()
    failing_sources = Source.objects.filter(status=Source.Status.WARNING)
    for source in failing_sources:
        notes = " ".join(source.notes.splitlines())
        yield Finding(
            "fault", "Sources", f"{source}: {notes} Then run `geniusfilter sources refresh {source.slug}`."
        )
    if not failing_sources:
        statuses = list(Source.objects.values_list("status", flat=True))
        page_count = int(snapshot_cache.get_published_snapshot().is_live.sum())
        yield _to_finding(health.check_sources(statuses, page_count, unread_groups), "note")
    for group in unread_groups:
        yield Finding("note", "Unread files", f"{group.source_name}: {group.message}")


def _check_index() -> Finding:
    try:
        model_selection.clear_download_errors()
        manager.update_index()
    except (OSError, ValueError, UserError) as error:
        return Finding(
            "fault", "Text index", f"It cannot be written: {describe_error(error)} Check the data folder."
        )
    return Finding("ok", "Text index", "Whole and up to date.")


def _check_topics() -> Finding:
    snapshot = snapshot_cache.get_published_snapshot()
    if not snapshot.topics:
        return Finding("note", "Topics", "None yet. Once there are pages, run `geniusfilter cluster`.")
    if snapshot.collection_state.paused:
        return Finding(
            "note", "Topics", "An undo paused the schedule. `geniusfilter refine` starts it again."
        )
    if get_waiting_run():
        return Finding("note", "Topics", "A run waits for approval under Review in the admin panel.")
    return Finding("ok", "Topics", f"{len(snapshot.get_children(None))} at the top level.")


def _check_public_url() -> Iterator[Finding]:
    if settings.PUBLIC_ORIGIN.startswith("http://") and "//localhost" not in settings.PUBLIC_ORIGIN:
        yield Finding("note", "Address", "Passwords travel unencrypted. Give GENIUSFILTER_PUBLIC_URL https.")


def _check_trusted_proxies() -> Iterator[Finding]:
    if visit_count := networks.count_proxied_visits(PROXIED_VISIT_DAYS):
        cause = f"Visits since yesterday whose IP address was hidden by a proxy: {visit_count}."
    elif settings.PUBLIC_ORIGIN.startswith("https://") and not settings.TRUSTED_PROXIES:
        cause = "GENIUSFILTER_PUBLIC_URL is https, which needs a proxy, but no proxy is trusted."
    else:
        return
    yield Finding(
        "note",
        "Proxy",
        f"{cause} All new visitors then share one network, so their first day gives little or no feedback. "
        "Add the proxy's IP address to GENIUSFILTER_TRUSTED_PROXIES, and have it send X-Forwarded-For.",
    )


def _to_finding(check: health.HealthCheck, failure_level: Literal["note", "fault"]) -> Finding:
    level: Literal["ok", "note", "fault"] = "ok" if check.level == "good" else failure_level
    return Finding(level, check.name, f"{check.state}. {check.detail}")
