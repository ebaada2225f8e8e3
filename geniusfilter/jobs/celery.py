"""Celery's worker and beat. Beat sends ticks; workers run them and the jobs that they enqueue."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from celery import beat, signals
from django.conf import settings
from django.utils import timezone
from kombu.exceptions import OperationalError
from typing_extensions import override

from clustering.common.errors import UserError
from geniusfilter.jobs.broker import RUN_JOB_TASK, app, check_broker
from geniusfilter.jobs.queue import TICK_SECONDS, run_tick
from geniusfilter.jobs.runner import execute_job
from geniusfilter.jobs.slots import SyncSlots
from geniusfilter.models import Job

SLOT_RETRY_SECONDS = 5
_TICK_TASK = "geniusfilter.tick"

app.conf.update(
    worker_prefetch_multiplier=1,
    # In kilobytes. Python does not release the memory of a clustering run.
    worker_max_memory_per_child=400_000,
    worker_hijack_root_logger=False,
    beat_schedule={"tick": {"task": _TICK_TASK, "schedule": TICK_SECONDS, "options": {"expires": 60}}},
)
app.task(name=_TICK_TASK)(run_tick)


@app.task(name=RUN_JOB_TASK)
def run_job(job_id: int) -> None:
    """Run the job, or send it back to the broker if it is a sync and this worker has no slot for one."""
    queued_job = Job.objects.filter(id=job_id, state=Job.State.QUEUED)
    if not (task_name := queued_job.values_list("task", flat=True).first()):
        return
    with app.conf.sync_slots.acquire_slot(task_name) as is_acquired:
        if is_acquired:
            execute_job(job_id)
        elif queued_job.update(seen_at=timezone.now()):
            run_job.apply_async([job_id], countdown=SLOT_RETRY_SECONDS)


class TickScheduler(beat.Scheduler):
    """Send a tick after each sleep. Celery's schedulers stall when the system clock is set back."""

    @override
    def tick(self, *args: Any, **kwargs: Any) -> float:
        self.apply_entry(self.schedule["tick"], producer=self.producer)
        return TICK_SECONDS


def start_worker(liveness_file: Path | None, concurrency: int) -> None:
    with tempfile.TemporaryDirectory(prefix="geniusfilter-slots-") as lock_directory:
        app.conf.sync_slots = SyncSlots(Path(lock_directory), concurrency)
        arguments = ["worker", f"--concurrency={concurrency}", "--without-mingle", "--without-gossip"]
        _start_celery(arguments, liveness_file, signals.heartbeat_sent)


def start_beat(liveness_file: Path | None) -> None:
    arguments = ["beat", f"--scheduler={__name__}:{TickScheduler.__name__}"]
    _start_celery(arguments, liveness_file, signals.after_task_publish)


def _start_celery(arguments: list[str], liveness_file: Path | None, liveness_signal: Any) -> None:
    """Run Celery's command line, and touch `liveness_file` on every `liveness_signal`."""
    if not settings.BROKER_URL:
        raise UserError(
            "Set GENIUSFILTER_BROKER_URL to use Celery. Without it, `serve` runs the jobs itself."
        )
    # Only an invalid URL is fatal: Celery waits for a broker that is down.
    with suppress(OperationalError):
        check_broker()
    if liveness_file:
        liveness_signal.connect(lambda **_: liveness_file.touch(), weak=False)
    app.start(arguments)
