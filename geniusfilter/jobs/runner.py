"""Execute one job, under Celery or under the embedded scheduler."""

import logging
import threading
from contextlib import suppress

from django.db import DatabaseError, connection
from django.db.models import F
from django.utils import timezone
from typing_extensions import override

from clustering.common.errors import UserError
from geniusfilter.jobs.registry import get_tasks
from geniusfilter.models import Job

HEARTBEAT_SECONDS = 1
# The `max_length` of `Job.stage`.
_MAX_STAGE_LENGTH = 200

logger = logging.getLogger(__name__)


def execute_job(job_id: int) -> None:
    """Claim the job, run its task and store the outcome. Do nothing if another worker has claimed it."""
    started_at = timezone.now()
    if not Job.objects.filter(id=job_id, state=Job.State.QUEUED).update(
        state=Job.State.RUNNING, started_at=started_at, seen_at=started_at, attempts=F("attempts") + 1
    ):
        return
    job = Job.objects.get(id=job_id)
    heartbeat = _Heartbeat(job)
    heartbeat.start()
    outcome: dict[str, object]
    try:
        result = get_tasks()[job.task].function(heartbeat.report_progress, **job.arguments)
        outcome = {"state": Job.State.DONE, "result": result}
    except UserError as error:
        outcome = {"state": Job.State.FAILED, "error": str(error)}
    except Exception as error:
        logger.exception("Job %s (%s) failed", job.pk, job.task)
        outcome = {"state": Job.State.FAILED, "error": f"{type(error).__name__}: {error}"}
    finally:
        heartbeat.stop_event.set()
    heartbeat.leased_job.update(finished_at=timezone.now(), **heartbeat.progress_fields, **outcome)
    elapsed_seconds = (timezone.now() - started_at).total_seconds()
    logger.info("Job %s (%s) %s after %.1f s", job.pk, job.task, outcome["state"], elapsed_seconds)


class _Heartbeat(threading.Thread):
    """Renew the job's lease and store its progress, independently of how often the task reports."""

    def __init__(self, job: Job) -> None:
        super().__init__(daemon=True)
        # Matches no row once the job has been requeued, so a superseded attempt cannot write.
        self.leased_job = Job.objects.filter(id=job.pk, state=Job.State.RUNNING, attempts=job.attempts)
        self.progress_fields: dict[str, object] = {}
        self.stop_event = threading.Event()

    def report_progress(self, stage: str, done: int, total: int | None) -> None:
        self.progress_fields = {"stage": stage[:_MAX_STAGE_LENGTH], "done": done, "total": total}

    @override
    def run(self) -> None:
        while not self.stop_event.wait(HEARTBEAT_SECONDS):
            with suppress(DatabaseError):
                self.leased_job.update(seen_at=timezone.now(), **self.progress_fields)
            connection.close()
