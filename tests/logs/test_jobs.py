from datetime import timedelta

import pytest
from django.utils import timezone

from geniusfilter.jobs import queue
from geniusfilter.jobs.registry import get_tasks
from tests.logs.helpers import configure_logs, get_statistics, make_line, make_session, simulate_log
from tests.support.factories import make_page, run_queued_jobs
from tracker.access_logs import page_times, page_views
from tracker.access_logs.models import LogImport

pytestmark = pytest.mark.django_db(transaction=True)


def run_task(task):
    job = queue.enqueue_job(task)
    run_queued_jobs()
    job.refresh_from_db()
    return job


def test_the_schedule_imports_what_is_new(write_log, tmp_path):
    assert get_tasks()["import_logs"].get_interval() is None
    configure_logs(log_paths=f"{tmp_path}/access.log*\n", log_minutes=5)
    assert get_tasks()["import_logs"].get_interval() == timedelta(minutes=5)
    write_log([make_line(0)])
    assert run_task("import_logs").result.startswith("New lines: 1.")
    assert run_task("import_logs").result == "No new lines."
    write_log([make_line(0), make_line(10)], "access.log.1.gz")
    write_log([make_line(30)])
    assert run_task("import_logs").result.startswith("New lines: 2.")


def test_an_invalid_file_is_reported_and_does_not_block_others(write_log, tmp_path):
    configure_logs(log_paths=f"{tmp_path}/*.log\n{tmp_path}/gone")
    write_log(["no log"], "a.log")
    write_log([make_line()], "b.log")
    error = run_task("import_logs").error
    assert (
        "a.log is not an access log" in error and "No file matches" in error and get_statistics().views == 1
    )


def test_statistics_follow_the_settings(import_lines):
    import_lines(make_session([("/a", 10), ("/b", 400)]))
    assert (
        get_tasks()["summarise_logs"].get_interval() is None and get_statistics("/b").prepared["mean"] == 10
    )
    configure_logs(outliers="claypool")
    assert get_tasks()["summarise_logs"].get_interval()
    run_task("summarise_logs")
    assert get_statistics("/b").prepared["mean"] == 400


def test_expired_views_leave_their_totals_and_are_not_counted_again(import_lines):
    make_page("News", url="https://example.org/news/0.html")
    import_lines(log := simulate_log(20))
    before, times = get_statistics(), page_times.load_page_times()
    assert run_task("expire_log_views").result.endswith(": 0.")
    LogImport.objects.update(created_at=timezone.now() - timedelta(days=91))
    assert run_task("expire_log_views").result.endswith(": 260.")
    assert not page_views.get_unexpired_batches().exists() and import_lines(log)["lines"] == 0
    import_lines([make_line(path="/later")])
    assert (get_statistics().views, get_statistics().logged) == (261, pytest.approx(before.logged))
    assert page_times.load_page_times().visitor_count == times.visitor_count
    assert page_times.load_page_times().seconds == pytest.approx(times.seconds, rel=0.01)
