"""Removing an import reverts everything that it contributed."""

from datetime import timedelta
from pathlib import Path

import pytest
from django.urls import reverse
from django.utils import timezone

from clustering.common.errors import UserError
from geniusfilter.analytics import log_import, staleness, summary
from geniusfilter.jobs import queue
from tests.logs.helpers import configure_logs, get_statistics, make_line, make_session, simulate_log
from tests.logs.test_panel import create_staff_session, run_jobs_and_follow
from tests.support.corpus import run_command
from tests.support.factories import make_page, run_queued_jobs
from tracker.access_logs import importer, log_reader, page_times, page_views
from tracker.access_logs.log_reader import LogReader
from tracker.access_logs.models import IntentAnalysis, LogImport, LogStatistics, LogSummary

pytestmark = pytest.mark.django_db

FIRST_LOG = make_session([("/a", 10), ("/b", 20)])
SECOND_LOG = make_session([("/a", 100), ("/c", 50)], "192.0.2.2")


def get_derived_data():
    times = page_times.load_page_times()
    return (
        sorted(LogStatistics.objects.values_list("kind", "name", "views", "logged", "prepared"), key=str),
        [(page, round(seconds)) for page, seconds in zip(times.page, times.seconds, strict=True)],
        times.visitor_count.tolist(),
    )


def expire_imports():
    LogImport.objects.update(created_at=timezone.now() - timedelta(days=91))
    assert summary.expire_page_views()


@pytest.mark.parametrize("is_expired", [False, True])
def test_removal_restores_the_earlier_state_and_allows_a_new_import(import_lines, run_json, is_expired):
    for name in "abc":
        make_page(name, url=f"https://example.org/{name}")
    import_lines(FIRST_LOG)
    expected_after_removal = get_derived_data()
    counts = import_lines(SECOND_LOG, "second.log")
    expected_after_import = get_derived_data()
    assert expected_after_import != expected_after_removal
    if is_expired:
        expire_imports()
    first, second = run_json("importlog", "--list")["results"]
    assert second["files"].endswith("second.log")

    assert run_json("importlog", "--remove", second["id"]) == {"removed": [second]}
    assert run_json("importlog", "--list")["results"] == [first]
    assert get_derived_data() == expected_after_removal

    assert import_lines(SECOND_LOG) == counts
    assert get_derived_data() == expected_after_import


@pytest.mark.parametrize("is_expired", [False, True])
@pytest.mark.slow
def test_removing_the_only_import_leaves_no_data(import_lines, run_json, is_expired):
    make_page("News", url="https://example.org/news/0.html")
    import_lines(simulate_log(8))
    run_json("intents")
    if is_expired:
        expire_imports()
    import_id = LogImport.objects.get().pk
    assert run_command("importlog", "--list").startswith(f"{import_id}: ")
    assert "Page views: 104." in run_command("importlog", "--remove", import_id)
    assert get_derived_data() == ([], [], []) and LogSummary.load().sessions == 0
    assert not IntentAnalysis.objects.exists() and not staleness.is_stale()


@pytest.mark.parametrize("removed_count", [1, 2])
def test_statistics_are_stale_after_an_interrupted_removal(import_lines, removed_count):
    import_lines(FIRST_LOG)
    import_lines(SECOND_LOG)
    page_views.delete_imports([record.pk for record in LogImport.objects.order_by("id")[:removed_count]])
    assert staleness.is_stale()


@pytest.mark.parametrize("unknown_id", [0, 10**30])
def test_an_unknown_id_removes_nothing(import_lines, run_json, unknown_id):
    import_lines(FIRST_LOG)
    with pytest.raises(UserError, match=f"no log import with ID {unknown_id}"):
        run_json("importlog", "--remove", LogImport.objects.get().pk, unknown_id)
    assert LogImport.objects.exists()


@pytest.mark.parametrize("arguments", [(), ("access.log", "--list"), ("--list", "--remove", "1")])
def test_the_command_takes_one_mode(run_json, arguments):
    with pytest.raises(UserError, match="exactly one of"):
        run_json("importlog", *arguments)


def test_the_schedule_reads_an_unchanged_file_again_after_removal(write_log):
    configure_logs(log_paths=write_log(FIRST_LOG))
    log_import.import_scheduled()
    log_import.remove_imports([LogImport.objects.get().pk])
    assert log_import.import_scheduled().startswith("New lines: 3.")


def test_removal_stops_a_running_import(write_log, monkeypatch):
    monkeypatch.setattr(log_reader, "BLOCK_CHARACTERS", 1000)
    monkeypatch.setattr(importer, "BATCH_LINE_COUNT", 1)
    log_importer = importer.LogImporter(
        lambda _: page_views.delete_imports([row.pk for row in LogImport.objects.all()])
    )
    path = Path(write_log([make_line(at) for at in range(50)]))
    with path.open("rb") as file, pytest.raises(UserError, match="removed"):
        log_importer.import_log(LogReader(file, "access.log"))
    assert not LogImport.objects.exists()


@pytest.mark.django_db(transaction=True)
def test_the_panel_removes_an_import(client, import_lines):
    create_staff_session(client, "sources")
    import_lines(FIRST_LOG)
    import_id = LogImport.objects.get().pk
    url = reverse("panel:remove_log_import", args=[import_id])
    assert url in client.get(reverse("panel:logs")).text
    html = run_jobs_and_follow(client, client.post(url))
    assert "Removed the import" in html and "No log has been imported" in html and get_statistics() is None
    assert "already been removed" in run_jobs_and_follow(client, client.post(url))

    job = queue.enqueue_job("summarise_logs", record=import_id)
    run_queued_jobs()
    job.refresh_from_db()
    assert job.state == job.State.DONE


def test_removal_needs_the_sources_permission(client, import_lines):
    create_staff_session(client, "look", "curate", "tune")
    import_lines(FIRST_LOG)
    url = reverse("panel:remove_log_import", args=[LogImport.objects.get().pk])
    assert url not in client.get(reverse("panel:logs")).text and client.post(url).status_code == 403
