"""The scheduler for installs without a broker: a thread of `serve` replaces Celery's beat and workers."""

import logging
import threading

from django.db import connection
from typing_extensions import override

from geniusfilter.jobs import queue
from geniusfilter.jobs.slots import SYNC_TASK
from geniusfilter.models import Job
from geniusfilter.utils.processes import ChildProcess, start_django_process

MAX_CONCURRENT_JOBS = 4
# Slow crawls must leave a process for other jobs.
MAX_CONCURRENT_SYNCS = MAX_CONCURRENT_JOBS - 1
POLL_SECONDS = 1
JOB_ENTRY_POINT = "geniusfilter.jobs.runner:execute_job"

logger = logging.getLogger(__name__)


class EmbeddedScheduler(threading.Thread):
    """Run each job in a child process, which releases its memory and isolates a crash."""

    def __init__(self) -> None:
        super().__init__(daemon=True)
        self._stop_event = threading.Event()
        self._processes_by_job_id: dict[int, ChildProcess] = {}

    @override
    def run(self) -> None:
        is_failing = False
        while not self._stop_event.wait(POLL_SECONDS):
            try:
                queue.run_tick()
                self._remove_exited_processes()
                self._start_jobs()
                is_failing = False
            except Exception:
                if not is_failing:
                    logger.exception("The scheduler could not poll the job queue. It keeps retrying.")
                is_failing = True
            finally:
                connection.close()

    def stop(self) -> None:
        """Stop the running jobs and requeue them for the next start."""
        self._stop_event.set()
        self.join()
        for process in self._processes_by_job_id.values():
            process.stop()
        Job.objects.filter(id__in=self._processes_by_job_id, state=Job.State.RUNNING).update(
            state=Job.State.QUEUED, attempts=0
        )

    def _remove_exited_processes(self) -> None:
        for job_id, process in list(self._processes_by_job_id.items()):
            if process.poll() is not None:
                self._processes_by_job_id.pop(job_id).close()

    def _start_jobs(self) -> None:
        while len(self._processes_by_job_id) < MAX_CONCURRENT_JOBS and (job_id := self._find_next_job()):
            self._processes_by_job_id[job_id] = start_django_process(JOB_ENTRY_POINT, job_id)

    def _find_next_job(self) -> int | None:
        started_ids = list(self._processes_by_job_id)
        queued_jobs = Job.objects.filter(state=Job.State.QUEUED).exclude(id__in=started_ids)
        if Job.objects.filter(id__in=started_ids, task=SYNC_TASK).count() >= MAX_CONCURRENT_SYNCS:
            queued_jobs = queued_jobs.exclude(task=SYNC_TASK)
        return queued_jobs.order_by("id").values_list("id", flat=True).first()
