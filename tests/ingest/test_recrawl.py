"""Repeated crawls: conditional requests, outages, removals, scheduling and concurrent workers."""

import threading
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.models import F
from django.utils import timezone

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter.ingest import sync
from geniusfilter.ingest.crawl import frontier
from geniusfilter.ingest.crawl.seeds import seed_frontier
from geniusfilter.ingest.inspection import explain_ingestion
from geniusfilter.ingest.models import HostLease, Source, SourceEntry
from geniusfilter.ingest.page_lookup import find_page
from geniusfilter.ingest.pages.page_writer import PageWriter
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.utils.progress import discard_progress
from tests.ingest.support import (
    HTML_HEADERS,
    Website,
    get_counts,
    get_live_titles,
    make_html_page,
    make_redirect,
    search_titles,
)
from tests.support.factories import run_queued_jobs

pytestmark = pytest.mark.slow

NAMES = ["A", "B", "C", "D"]
ALL_TITLES = [*NAMES, "Home"]


@pytest.fixture
def crawled_site(site):
    site.routes = {
        "/": make_html_page("Home", *NAMES),
        **{f"/{name}": make_html_page(name) for name in NAMES},
    }
    add_sources([site.url])
    site.requests.clear()
    return site


def advance_days(days):
    SourceEntry.objects.update(missing_since=F("missing_since") - timedelta(days=days))


def test_second_crawl_sends_conditional_requests(site):
    def respond_conditionally(request):
        is_unchanged = request.headers.get("If-None-Match") == '"1"'
        return (
            (304, {}, "")
            if is_unchanged
            else (200, HTML_HEADERS | {"ETag": '"1"'}, make_html_page("Home", "/a"))
        )

    site.routes = {"/": respond_conditionally, "/a": make_html_page("A")}
    add_sources([site.url])
    site.routes["/a"] = make_html_page("A", "/new", text="Now with kingfishers.")
    site.routes["/new"] = make_html_page("New")
    assert get_counts(add_sources([site.url])) == (1, 1, 1, 0)
    assert [r.headers.get("If-None-Match") for r in site.requests if r.path == "/"] == [None, '"1"']
    assert search_titles("kingfishers") == ["A"]


@pytest.mark.parametrize(
    "response",
    [
        (503, {}, ""),
        (404, {}, ""),
        (403, {}, ""),
        make_redirect("/login"),
        make_redirect("http://parked.test/"),
    ],
)
def test_three_days_of_outage_remove_nothing(crawled_site, response):
    routes, crawled_site.routes, crawled_site.fallback = crawled_site.routes, {}, response
    for _ in range(3):
        add_sources([crawled_site.url])
        advance_days(1)
    assert (get_live_titles(), Source.objects.get().status) == (ALL_TITLES, "trouble")
    assert "stays searchable" in explain_ingestion(f"{crawled_site.url}/A")[-1]
    crawled_site.routes, crawled_site.fallback = routes, (404, {}, "")
    assert get_counts(add_sources([crawled_site.url]))[:3] == (0, 0, 5)


def test_outage_is_a_failure_regardless_of_other_skips(crawled_site):
    crawled_site.routes["/A"] = make_html_page("A", "http://[broken]/")
    add_sources([crawled_site.url])
    crawled_site.routes, crawled_site.fallback = {}, (503, {}, "")
    assert "HTTP 503" in add_sources([crawled_site.url]).failures[0]


def test_failing_start_url_is_a_failure_although_other_pages_respond(crawled_site):
    crawled_site.routes["/"] = (503, {}, "")
    with pytest.raises(UserError, match="HTTP 503"):
        call_command("add", crawled_site.url)
    assert Source.objects.get().status == Source.Status.WARNING
    assert Page.objects.filter_live().count() == 5


@pytest.mark.parametrize("status", [401, 403, 404, 410])
def test_denied_or_missing_start_url_is_a_failure(crawled_site, status, tmp_path):
    crawled_site.routes["/"] = crawled_site.fallback = (status, {}, "")
    (tmp_path / "urls.txt").write_text(f"{crawled_site.url}/x\n{crawled_site.url}/y")
    for location in (crawled_site.url, f"{crawled_site.url}/new/#top", tmp_path / "urls.txt"):
        with pytest.raises(UserError, match=f"HTTP {status}"):
            call_command("add", location)


def test_one_dead_link_in_a_list_is_not_a_failure(crawled_site, tmp_path):
    (tmp_path / "urls.txt").write_text(f"{crawled_site.url}/x\n{crawled_site.url}/A")
    assert add_sources([str(tmp_path / "urls.txt")]).failures == []


def test_refused_connection_removes_nothing(crawled_site):
    crawled_site.close()
    assert "takes no connection" in add_sources([crawled_site.url]).failures[0]
    advance_days(99)
    add_sources([crawled_site.url])
    assert get_live_titles() == ALL_TITLES


@pytest.mark.parametrize("response", [make_html_page("Maintenance"), make_redirect("/status")])
def test_maintenance_page_replaces_nothing(crawled_site, response):
    crawled_site.routes, crawled_site.fallback = {"/status": make_html_page("Maintenance")}, response
    add_sources([crawled_site.url])
    assert set(ALL_TITLES) <= set(get_live_titles())


@pytest.mark.parametrize(
    "response", [(404, {}, ""), (410, {}, ""), make_html_page("A", head="<meta name=robots content=none>")]
)
def test_page_is_retired_when_a_healthy_site_removes_it(crawled_site, response):
    crawled_site.routes["/A"] = response
    add_sources([crawled_site.url])
    assert (get_live_titles(), Page.objects.count()) == (ALL_TITLES[1:], 5)


def test_missing_pages_are_retired_after_the_grace_period(crawled_site):
    crawled_site.routes = {}
    add_sources([crawled_site.url])
    advance_days(8)
    add_sources([crawled_site.url])
    assert get_live_titles() == []


def test_permanent_redirect_keeps_the_page_id(crawled_site):
    original_page = find_page(f"{crawled_site.url}/A")
    crawled_site.routes |= {"/A": make_redirect("/new", 301), "/new": make_html_page("A")}
    add_sources([crawled_site.url])
    assert find_page(f"{crawled_site.url}/A") == find_page(f"{crawled_site.url}/new") == original_page
    assert (get_live_titles(), Page.objects.get(title="A").url) == (ALL_TITLES, f"{crawled_site.url}/new")


def test_source_is_synced_when_due(crawled_site):
    crawled_site.routes["/A"] = make_html_page("Altered")
    for hours, expected in [(23, []), (25, ["Altered"])]:
        Source.objects.update(started_at=timezone.now() - timedelta(hours=hours))
        enqueue_job("refresh_sources")
        run_queued_jobs()
        assert search_titles("altered") == expected
    assert Source.objects.get().job.result == {"added": 0, "updated": 1, "unchanged": 4, "skipped": 0}


def test_killed_crawl_resumes_from_its_frontier(site, monkeypatch):
    site.routes = {f"/{n}": make_html_page(f"Step {'i' * n}", f"/{n + 1}") for n in range(1, 7)}
    write_items, allowed_writes = PageWriter.write_items, iter(range(3))

    def write_or_exit(writer, items):
        if next(allowed_writes, None) is None:
            raise SystemExit
        write_items(writer, items)

    with monkeypatch.context() as patch, pytest.raises(SystemExit):
        patch.setattr(PageWriter, "write_items", write_or_exit)
        for cleanup in ("release_all", "release_hosts"):
            patch.setattr(frontier.Frontier, cleanup, lambda *_: None)
        patch.setattr(frontier, "LEASE_DURATION", timedelta(seconds=0.2))
        add_sources([f"{site.url}/1"])
    assert (Source.objects.get().status, len(get_live_titles())) == ("reading", 3)
    add_sources([f"{site.url}/1"])
    assert (Source.objects.get().status, len(get_live_titles())) == ("ok", 6)
    assert [site.get_paths().count(f"/{n}") for n in range(1, 7)] == [1, 1, 1, 2, 1, 1]


def test_workers_share_a_crawl_and_respect_the_host_delay(transactional_db, monkeypatch):
    site, delay, thread_ids = Website(), 0.05, []
    site.routes = {"/": make_html_page("Home", *(f"/{n}" for n in range(30)))} | {
        f"/{n}": make_html_page(f"P{n}") for n in range(30)
    }
    monkeypatch.setattr(frontier, "_BATCH_SIZE", 3)
    source, _ = lifecycle.create_source(site.url, delay=delay)
    seed_frontier(source)

    def run_worker():
        sync.join_crawl(Source.objects.get(), lambda *_: thread_ids.append(threading.get_ident()))
        connection.close()

    threads = [threading.Thread(target=run_worker) for _ in range(3)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, threads))
    site.close()
    pages = [path for path in site.get_paths() if path in site.routes]
    assert (len(get_live_titles()), len(pages), len(set(thread_ids)) > 1) == (31, 31, True)
    assert site.requests[-1].received_at - site.requests[1].received_at >= delay * (len(site.requests) - 3)
    assert not HostLease.objects.exclude(holder="")


def test_crawl_enqueues_extra_jobs_if_there_is_a_broker(crawled_site, settings, monkeypatch):
    settings.BROKER_URL, enqueued_tasks = "memory://", []
    monkeypatch.setattr(sync, "enqueue_job", lambda task, **arguments: enqueued_tasks.append(task))
    crawled_site.routes |= {"/A": make_html_page("A", "/E"), "/E": make_html_page("E")}
    sync.sync_source(Source.objects.get(), discard_progress)
    assert enqueued_tasks == ["help_crawl"] * sync.EXTRA_CRAWL_JOB_COUNT
