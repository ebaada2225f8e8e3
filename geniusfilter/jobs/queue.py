"""Enqueue jobs, on demand and on schedule, and recover those whose worker has died."""

import hashlib
import json
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import Q
from django.utils import timezone

from geniusfilter.jobs.clock import MAX_CLOCK_SKEW, clock_set_back, verify_time
from geniusfilter.jobs.registry import get_tasks
from geniusfilter.models import Job, PeriodicTaskState

TICK_SECONDS = 2
# A running job without a heartbeat for this long has lost its worker.
LEASE_DURATION = timedelta(seconds=90)
MAX_ATTEMPTS = 3
JOB_RETENTION = timedelta(days=30)
OPEN_STATES = (Job.State.QUEUED, Job.State.RUNNING)
# The key of the `PeriodicTaskState` row that records the last tick.
_TICK_KEY = "tick"
_TICK_WRITE_INTERVAL = timedelta(seconds=20)


def enqueue_job(task: str, **arguments: Any) -> Job:
    """Enqueue the task with the stored name `task`, or return the identical job that is queued or running."""
    key = hashlib.blake2b(json.dumps([task, arguments], sort_keys=True).encode(), digest_size=16).hexdigest()
    job, is_created = Job.objects.filter(state__in=OPEN_STATES).get_or_create(
        key=key, defaults={"task": task, "arguments": arguments}
    )
    if is_created:
        transaction.on_commit(lambda: _send_to_broker(job.pk))
    return job


def run_tick() -> None:
    """Enqueue the periodic tasks that are due, and recover lost jobs. Safe to call concurrently."""
    # Loading the tasks also connects the receivers of `clock_set_back`.
    tasks = get_tasks()
    now = timezone.now()
    verified_at, last_tick_at = verify_time(now), get_last_tick_time()
    if last_tick_at and last_tick_at > now + MAX_CLOCK_SKEW:
        clock_set_back.send(sender=None, now=now)
    for name, task in tasks.items():
        if (interval := task.get_interval()) and _claim_if_due(name, interval, now):
            enqueue_job(name)
    if _claim_if_due(_TICK_KEY, _TICK_WRITE_INTERVAL, now):
        _requeue_expired_jobs(now)
        Job.objects.filter(finished_at__lt=verified_at - JOB_RETENTION).delete()


def get_last_tick_time() -> datetime | None:
    """Return when a scheduler, and with a broker also a worker, was last known to be alive."""
    return PeriodicTaskState.objects.filter(task=_TICK_KEY).values_list("last_at", flat=True).first()


def _claim_if_due(task_name: str, interval: timedelta, now: datetime) -> bool:
    """Return True in exactly one caller for each `interval`, by a compare-and-swap on `last_at`."""
    state, _ = PeriodicTaskState.objects.get_or_create(task=task_name, defaults={"last_at": now})
    # A `last_at` in the future was written before the clock was set back, so the task is due.
    if now - interval < state.last_at <= now + MAX_CLOCK_SKEW:
        return False
    return bool(PeriodicTaskState.objects.filter(task=task_name, last_at=state.last_at).update(last_at=now))


def _requeue_expired_jobs(now: datetime) -> None:
    """Requeue the open jobs whose lease has expired, or fail them after `MAX_ATTEMPTS`."""
    has_lease = Q(seen_at__range=(now - LEASE_DURATION, now + MAX_CLOCK_SKEW))
    expired_jobs = Job.objects.filter(~has_lease, state__in=OPEN_STATES)
    expired_jobs.filter(attempts__gte=MAX_ATTEMPTS).update(
        state=Job.State.FAILED,
        finished_at=now,
        error=f"Its worker stopped {MAX_ATTEMPTS} times. It may have run out of memory.",
    )
    for job_id in list(expired_jobs.values_list("id", flat=True)):
        if expired_jobs.filter(id=job_id).update(state=Job.State.QUEUED, seen_at=now):
            _send_to_broker(job_id)


def _send_to_broker(job_id: int) -> None:
    if settings.BROKER_URL:
        # Imported here because Celery is slow to load.
        from geniusfilter.jobs import broker

        broker.send_job(job_id)
