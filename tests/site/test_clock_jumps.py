from datetime import timedelta

import pytest
from django.utils import timezone

from clustering.models import Page, TextPeriod
from geniusfilter.ingest.models import HostLease, Source
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.jobs import queue, runner
from geniusfilter.jobs.celery import TickScheduler, app
from geniusfilter.models import Job
from tests.support.factories import make_page
from tracker import feedback, keys
from tracker.bulk_visits import ImportedVisit, store_visits
from tracker.models import Visit

pytestmark = pytest.mark.django_db


@pytest.fixture
def set_clock(monkeypatch):
    """Set the system clock to the test's start time plus the given `timedelta` arguments."""
    start_time = timezone.now()

    def set_clock(**offset):
        now = start_time + timedelta(**offset)
        monkeypatch.setattr(timezone, "now", lambda: now)
        monkeypatch.setattr(keys, "get_time_ms", lambda: keys.to_ms(now))

    set_clock()
    return set_clock


def run_tick_and_expiry():
    """Tick, run the expiry job if the tick queued it, and return whether it did."""
    queue.run_tick()
    job = Job.objects.filter(task="expire_visits", state=Job.State.QUEUED).first()
    if job:
        runner.execute_job(job.pk)
        job.refresh_from_db()
        assert job.state == Job.State.DONE, job.error
    return bool(job)


@pytest.fixture
def visits(set_clock):
    """One visit from today and one from 89.8 days ago, under the default retention of 90 days."""
    page = make_page("Tennis", "Rackets and balls.")
    store_visits(
        ImportedVisit(page.pk, visitor, 30, at=timezone.now() - timedelta(days=age_days))
        for visitor, age_days in (("recent", 0), ("old", 89.8))
    )
    queue.run_tick()


def test_a_corrected_jump_expires_no_visit_and_stops_no_job(visits, set_clock):
    for hours in (0, 7, 48):
        set_clock(days=400, hours=hours)
        assert run_tick_and_expiry()
    set_clock(minutes=5)
    run_tick_and_expiry()
    assert Visit.objects.count() == 2
    assert queue.get_last_tick_time() == timezone.now()
    set_clock(hours=7)
    assert run_tick_and_expiry()
    assert Visit.objects.get().visitor == "recent"


def test_expiry_resumes_three_days_after_real_downtime(visits, set_clock):
    set_clock(days=100)
    run_tick_and_expiry()
    assert Visit.objects.count() == 2
    set_clock(days=103)
    run_tick_and_expiry()
    assert Visit.objects.count() == 0


def test_expiry_advances_on_an_install_that_runs_once_a_week(visits, set_clock):
    for days in (7, 14):
        set_clock(days=days)
        run_tick_and_expiry()
    assert Visit.objects.get().visitor == "recent"


def test_syncs_and_leases_dated_during_a_jump_recover(set_clock):
    source = Source.objects.create(slug="wiki", kind=Source.Kind.SITE, refresh_hours=1)
    set_clock(days=400)
    queue.run_tick()
    source.update_fields(started_at=timezone.now())
    HostLease.objects.create(name="wiki.example", free_at=timezone.now())
    Job.objects.create(task="build_topics", state=Job.State.RUNNING, attempts=1, seen_at=timezone.now())
    set_clock(minutes=5)
    queue.run_tick()
    set_clock(hours=2)
    assert lifecycle.find_due_sources() == [source]
    assert HostLease.objects.get().free_at < timezone.now()
    assert Job.objects.get(task="build_topics").state == Job.State.QUEUED


def test_a_rewrite_dated_during_a_jump_suspends_no_later_feedback(set_clock):
    page = make_page("Tennis", "Rackets and balls.")
    set_clock(days=400)
    queue.run_tick()
    Page.objects.update_with_revision(rewritten_at=timezone.now())
    TextPeriod.objects.create(page=page, start_ms=0, end_ms=keys.get_time_ms(), signature=b"")
    set_clock(minutes=5)
    queue.run_tick()
    set_clock(minutes=10)
    store_visits([ImportedVisit(page.pk, "visitor", 30, at=timezone.now())])
    assert len(feedback.load_page_feedback()) == 1


def test_beat_sends_ticks_after_the_clock_is_set_back(monkeypatch):
    scheduler, sent_tasks = TickScheduler(app), []
    monkeypatch.setattr(TickScheduler, "producer", None)
    monkeypatch.setattr(scheduler, "apply_async", lambda entry, **_: sent_tasks.append(entry.task))
    for days in (400, 0, 0):
        monkeypatch.setattr(app, "now", lambda days=days: timezone.now() + timedelta(days=days))
        assert scheduler.tick() == queue.TICK_SECONDS
    assert sent_tasks == ["geniusfilter.tick"] * 3
