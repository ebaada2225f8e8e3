from datetime import timedelta

import pytest
from django.db.models import F

from clustering.common.errors import UserError
from geniusfilter.jobs import queue, runner
from geniusfilter.jobs.registry import Task, get_tasks
from geniusfilter.models import Job, PeriodicTaskState
from tests.support.corpus import run_command
from tests.support.factories import run_queued_jobs

pytestmark = pytest.mark.django_db


@pytest.fixture
def calls(monkeypatch):
    """Register the task `invert`, and return the list of the arguments that it is called with."""
    calls = []

    def compute_inverse(progress, number):
        calls.append(number)
        progress("Inverting", 1, 2)
        if number < 0:
            raise UserError("number must not be negative.")
        return 1 / number

    monkeypatch.setitem(get_tasks(), "invert", Task("Invert", compute_inverse, lambda: None))
    return calls


def simulate_elapsed_time(**duration):
    PeriodicTaskState.objects.update(last_at=F("last_at") - timedelta(**duration))
    Job.objects.update(seen_at=F("seen_at") - timedelta(**duration))


def test_a_job_runs_once_however_often_it_is_queued_or_delivered(calls):
    job = queue.enqueue_job("invert", number=2)
    assert queue.enqueue_job("invert", number=2) == job
    runner.execute_job(job.pk)
    runner.execute_job(job.pk)
    job.refresh_from_db()
    assert (calls, job.state, job.result, job.stage) == ([2], "done", 0.5, "Inverting")
    assert queue.enqueue_job("invert", number=2) != job


def test_a_failed_job_stores_its_error_and_blocks_no_other_job(calls):
    for number in (-1, 0, 1):
        queue.enqueue_job("invert", number=number)
    run_queued_jobs()
    assert list(Job.objects.order_by("id").values_list("state", "error")) == [
        ("failed", "number must not be negative."),
        ("failed", "ZeroDivisionError: division by zero"),
        ("done", ""),
    ]


@pytest.mark.parametrize(("attempts", "state"), [(1, "done"), (queue.MAX_ATTEMPTS, "failed")])
def test_a_job_whose_worker_died_is_retried_up_to_max_attempts(calls, attempts, state):
    queue.run_tick()
    job = queue.enqueue_job("invert", number=2)
    Job.objects.update(state=Job.State.RUNNING, attempts=attempts)
    simulate_elapsed_time(seconds=60)
    queue.run_tick()
    assert Job.objects.get(id=job.pk).state == "running"
    simulate_elapsed_time(seconds=60)
    queue.run_tick()
    runner.execute_job(job.pk)
    assert Job.objects.get(id=job.pk).state == state


def test_refinement_runs_at_the_configured_interval():
    def count_runs_after(minutes):
        simulate_elapsed_time(minutes=minutes)
        queue.run_tick()
        run_queued_jobs()
        return Job.objects.filter(task="refine_on_schedule", state="done").count()

    run_command("config", "schedule_minutes", 30)
    assert [count_runs_after(minutes) for minutes in (0, 20, 20, 0, 31)] == [0, 0, 1, 1, 2]
    run_command("config", "schedule_minutes", 0)
    assert count_runs_after(1000) == 2


def test_stored_task_names_are_stable():
    """`Job.task` and `PeriodicTaskState.task` hold these names in released databases."""
    assert set(get_tasks()) >= {
        *("import_logs", "summarise_logs", "remove_log_import", "expire_log_views", "find_intents"),
        *("find_disappointing_pages", "expire_visits", "count_visits"),
        *("read_source", "sort_pushed_pages", "help_crawl", "remove_source", "refresh_sources"),
        *("build_topics", "build_first_topics", "update_topics", "refine_topics", "refine_on_schedule"),
        *("preview_tuning", "merge_topics", "split_topic", "create_topic"),
    }
