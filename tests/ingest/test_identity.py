"""Feedback and an admin's decisions follow a page's text through moves, duplicates and outages."""

import random
import shutil
import uuid
from datetime import timedelta

import pytest
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.models import F

from clustering import snapshot_cache
from clustering.assignments import Assignments
from clustering.models import CollectionState, Page, Topic
from geniusfilter.ingest.inspection import explain_ingestion
from geniusfilter.ingest.models import PendingUpdate, Source, SourceEntry
from geniusfilter.ingest.page_lookup import find_page
from geniusfilter.ingest.pages.page_writer import PageWriter
from geniusfilter.ingest.parsers import pool
from geniusfilter.ingest.parsers.dispatch import parse_document
from geniusfilter.ingest.sources import lifecycle, push
from geniusfilter.ingest.sync import sync_source
from geniusfilter.pipeline import page_edits
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.search.models import Pin
from geniusfilter.search.service import search_pages
from geniusfilter.utils import limits
from tests.ingest.support import (
    HTML_HEADERS,
    get_counts,
    get_live_titles,
    make_html_page,
    make_json_lines,
    make_redirect,
    search_titles,
    write_files,
)
from tests.support.factories import make_page, publish_topics
from tracker import feedback, retention
from tracker.bulk_visits import ImportedVisit, store_visits
from tracker.models import Visit

pytestmark = pytest.mark.slow

NAMES = ["Otter", "Heron", "Newt", "Vole", "Pike"]
REAL_PARSE_CHUNK = pool.ParserPool._call_process


@pytest.fixture(autouse=True)
def parse_in_process(monkeypatch):
    """Starting parser processes would take most of each sync's time."""
    monkeypatch.setattr(pool.ParserPool, "start_processes", lambda _: None)
    monkeypatch.setattr(
        pool.ParserPool, "_call_process", lambda _, documents: list(map(parse_document, documents))
    )


def make_text(seed, word_count=60):
    generator = random.Random(seed)
    return " ".join("".join(generator.choices("abcdefghiklmnoprstu", k=6)) for _ in range(word_count))


def make_html(name, *links):
    return make_html_page(name, *links, text=make_text(name))


def make_notice():
    return make_html_page("Maintenance", text=f"We will be back soon. Request ID: {uuid.uuid4()}")


FILES = {f"animals/{name}.html": make_html(name) for name in NAMES}


def create_page_states(hidden_titles=("Otter",)):
    """Give each page its own topic, lock, pin and dwell time. Return `get_states()`."""
    pages = list(Page.objects.filter_live().order_by("id"))
    topics = publish_topics({stored_page.title: [stored_page] for stored_page in pages})
    # An unlocked topic may be replaced when a sync triggers a rebuild.
    Topic.objects.update(locked=True)
    page_edits.assign_pages(
        {stored_page.pk: topics[stored_page.title].pk for stored_page in pages}, "admin", "locked the pages"
    )
    store_visits(
        [ImportedVisit(stored_page.pk, "visitor", 10 + index) for index, stored_page in enumerate(pages)]
    )
    Visit.objects.update(at=F("at") - 60_000)
    for stored_page in pages:
        Pin.objects.create(query=f"pinned {stored_page.title}", page=stored_page)
    Page.objects.filter(title__in=hidden_titles).update_with_revision(hidden=True)
    return get_states()


def get_states():
    """Map the title of each canonical page to its dwell times, topic, lock, pins and hidden state."""
    page_feedback, locked_ids = (
        feedback.load_page_feedback(),
        Assignments.load_run(CollectionState.load().run_id).locked_page_ids,
    )
    pins = list(Pin.objects.values_list("query", "page", "page__duplicate_of"))
    return {
        stored_page.title: (
            page_feedback.total_seconds[page_feedback.page == stored_page.pk].tolist(),
            snapshot_cache.get_published_snapshot().get_assignment(stored_page.pk),
            stored_page.pk in locked_ids,
            [query for query, page_id, canonical_id in pins if (canonical_id or page_id) == stored_page.pk],
            stored_page.hidden,
        )
        for stored_page in Page.objects.filter(retired=False, duplicate_of=None)
    }


def get_url(title):
    return Page.objects.get(title=title, retired=False, duplicate_of=None).url


def expire_visits():
    Visit.objects.update(at=F("at") - 1000)
    retention.expire_events(timedelta(0))
    assert not Visit.objects.exists()


@pytest.fixture
def states(directory):
    add_sources([write_files(directory, FILES)])
    return create_page_states()


@pytest.fixture
def site_states(site):
    site.routes = {"/": make_html("Home", *NAMES, "dead")} | {f"/{name}": make_html(name) for name in NAMES}
    add_sources([site.url])
    return create_page_states()


def test_renamed_subdirectory_keeps_its_pages_and_their_old_links(directory, states, client):
    old_key = Page.objects.get(title="Heron").key
    (directory / "animals").rename(directory / "wildlife")
    assert "Followed 5 pages to a new address." in add_sources([str(directory)]).notes
    assert get_states() == states
    assert (search_titles("otter"), search_pages("pinned heron").results[0].url) == (
        [],
        "/files/docs/wildlife/Heron.html",
    )
    paths = ["wildlife/Heron.html", "wildlife/Otter.html", "animals/Heron.html"]
    assert [client.get(f"/files/docs/{path}").status_code for path in paths] == [200, 404, 404]
    assert client.get(f"/open/{old_key}/").status_code == 200


def test_file_that_is_renamed_and_edited_keeps_its_page(directory, states):
    (directory / "animals/Otter.html").unlink()
    add_sources(
        [write_files(directory, {"new.html": make_html_page("Otter", text=make_text("Otter") + " Updated.")})]
    )
    assert (get_states(), get_url("Otter")) == (states, "/files/docs/new.html")


def test_renamed_file_whose_title_is_its_name_stays_hidden(directory):
    add_sources([write_files(directory, {"old.txt": make_text("short", 25), "other.txt": "Other"})])
    states = create_page_states(["old"])
    (directory / "old.txt").rename(directory / "new.txt")
    add_sources([str(directory)])
    assert get_states()["new"] == states["old"]


@pytest.mark.parametrize("order", [("docs", "second"), ("second", "docs")])
def test_file_moved_to_another_source_keeps_its_page(directory, states, tmp_path, order):
    add_sources([write_files(tmp_path / "second", {"a.txt": "Another source"})])
    shutil.move(directory / "animals/Otter.html", tmp_path / "second")
    for name in order:
        add_sources([str(tmp_path / name)])
        assert search_titles("otter") == []
    assert (get_states()["Otter"], get_url("Otter")) == (states["Otter"], "/files/second/Otter.html")


def test_pages_of_a_removed_source_return_with_their_text(directory, states, tmp_path):
    lifecycle.remove_source(Source.objects.get())
    add_sources([write_files(tmp_path / "second", FILES)])
    assert get_states() == states


def test_duplicate_of_a_hidden_page_stays_hidden_when_either_is_edited(directory, states):
    add_sources(
        [write_files(directory, {"copy.html": make_html("Otter"), "second.html": make_html("Otter")})]
    )
    add_sources(
        [write_files(directory, {"copy.html": make_html_page("Otter", text=make_text("Otter") + " Edited.")})]
    )
    add_sources(
        [
            write_files(
                directory, {"animals/Otter.html": make_html_page("Otter", text="Rewritten altogether.")}
            )
        ]
    )
    assert (search_titles("otter"), Page.objects.filter(hidden=True, retired=False).count()) == ([], 3)


def test_earlier_text_of_a_hidden_page_stays_hidden_at_another_url(directory, states):
    add_sources([write_files(directory, {"animals/Otter.html": make_html("Stoat")})])
    add_sources([write_files(directory, {"restored.html": make_html("Otter")})])
    assert search_titles("otter") == search_titles("stoat") == []


@pytest.mark.parametrize("is_expired", [False, True])
def test_feedback_follows_an_overwritten_text_to_another_url(directory, states, is_expired):
    heron_id = Page.objects.get(title="Heron").pk
    add_sources([write_files(directory, {"animals/Heron.html": make_html("Egret")})])
    store_visits([ImportedVisit(heron_id, "second", 40)])
    if is_expired:
        retention.expire_events(timedelta(seconds=-1))
        assert not Visit.objects.exists()
    add_sources([write_files(directory, {"restored.html": make_html("Heron")})])
    assert (get_states()["Heron"][0], get_states()["Egret"][0]) == (states["Heron"][0], [40])

    # When the text returns to its first URL, the two pages merge and the feedback counts once.
    add_sources([write_files(directory, {"animals/Heron.html": make_html("Heron")})])
    assert get_states()["Heron"][0] == states["Heron"][0]


def test_permanent_redirect_to_a_new_host_keeps_the_pages(site, site_states, other_site):
    other_site.routes = site.routes | {"/Otter": make_html_page("Otter", text="Rewritten for the new site.")}
    site.routes, site.fallback = {}, lambda request: make_redirect(other_site.url + request.path, 301)
    for _ in range(2):
        add_sources([site.url], trusted_hosts="127.0.0.1")
        # The rewrite suspends the dwell times.
        assert get_states() == site_states | {"Otter": ([], *site_states["Otter"][1:])}
        assert {get_url(name) for name in NAMES} == {f"{other_site.url}/{name}" for name in NAMES}
        assert find_page(f"{site.url}/Heron").url == f"{other_site.url}/Heron"


def test_temporary_redirect_to_https_keeps_the_pages(site, site_states, secure_site):
    secure_site.routes = site.routes
    site.routes, site.fallback = {}, lambda request: make_redirect(secure_site.url + request.path, 302)
    for _ in range(2):
        add_sources([site.url])
        assert (get_states(), get_url("Heron")) == (site_states, f"{secure_site.url}/Heron")


def test_pushed_page_that_is_withdrawn_and_pushed_at_another_url_keeps_its_page(db):
    source, _ = lifecycle.create_push_source("cms")
    record = {"url": "https://example.org/old", "title": "Otter", "text": make_text("Otter")}
    push.push_pages(source, [record])
    states = create_page_states()
    push.remove_pushed_page(source, record["url"])
    push.push_pages(source, [record | {"url": "https://example.org/new"}])
    assert (get_states(), get_url("Otter")) == (states, "https://example.org/new")


@pytest.mark.parametrize(
    "request_id", [uuid.uuid4, lambda: random.randrange(10**9), lambda: make_text(None, 1)]
)
def test_maintenance_page_at_every_url_changes_nothing(site, site_states, request_id):
    routes, site.routes = site.routes, {}
    site.fallback = lambda _: make_html_page(
        "Maintenance", text=f"We will be back soon. Request ID: {request_id()}"
    )
    add_sources([site.url])
    assert (get_states(), Source.objects.get().status) == (site_states, "trouble")
    site.routes, site.fallback = routes, (404, HTML_HEADERS, "Not here")
    assert get_counts(add_sources([site.url]))[:3] == (0, 0, 6)
    assert get_states() == site_states


def test_notice_in_every_file_is_an_outage_until_the_grace_period_ends(directory, states):
    report = add_sources([write_files(directory, {name: make_notice() for name in FILES})])
    assert get_states() == states
    assert "looks like an outage" in " ".join(report.notes)
    SourceEntry.objects.update(missing_since=F("missing_since") - timedelta(days=8))
    add_sources([str(directory)])
    assert set(get_live_titles()) == {"Maintenance"}
    expire_visits()
    add_sources([write_files(directory, FILES)])
    assert get_states() == states


@pytest.mark.parametrize(
    "make_document",
    [
        lambda index: make_html_page("One title", text=make_text(f"new {index}")),
        lambda index: make_html_page(
            f"Room {index}", text=f"The new timetable of room {index} is at the door."
        ),
        lambda index: make_html_page(f"New {NAMES[index]}", text=f"Now about the {NAMES[index]} alone."),
    ],
)
def test_rewrite_of_every_page_with_distinct_texts_is_accepted(directory, make_document):
    add_sources([write_files(directory, {f"{index}.html": make_html(f"Room {index}") for index in range(5)})])
    report = add_sources(
        [write_files(directory, {f"{index}.html": make_document(index) for index in range(5)})]
    )
    assert (get_counts(report), Page.objects.exclude(rewritten_at=None).count()) == ((0, 5, 0, 0), 5)


@pytest.mark.parametrize("expires_before_rewrite", [False, True])
def test_feedback_is_suspended_by_a_rewrite_and_survives_expiry(directory, states, expires_before_rewrite):
    path, heron = "animals/Heron.html", Page.objects.get(title="Heron")
    if expires_before_rewrite:
        expire_visits()
    add_sources([write_files(directory, {path: make_html("Egret")})])
    assert get_states()["Egret"][0] == []
    # The same dwell time falls into the same bucket as the suspended aggregate.
    store_visits([ImportedVisit(heron.pk, name, states["Heron"][0][0]) for name in ("second", "third")])
    retention.expire_events(timedelta(seconds=-1))
    for name, expected_count in [("Heron", 1), ("Egret", 2), ("Heron", 1)]:
        add_sources([write_files(directory, {path: make_html(name)})])
        page_feedback = feedback.load_page_feedback()
        assert page_feedback.visitor_count[page_feedback.page == heron.pk].sum() == expected_count


def test_update_of_an_interrupted_sync_is_applied_by_the_next(directory, states, monkeypatch):
    write_files(directory, {"animals/Heron.html": make_html("Egret")})
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(PageWriter, "apply_pending_updates", lambda _: 1 / 0)
        sync_source(Source.objects.get())
    add_sources([str(directory)])
    assert (search_titles("egret"), PendingUpdate.objects.count()) == (["Egret"], 0)


def test_parse_that_timed_out_is_repeated_by_the_next_sync(directory, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(pool.ParserPool, "_call_process", REAL_PARSE_CHUNK)
        patch.setattr(limits, "PARSE_TIMEOUT_SECONDS", 0.001)
        assert get_counts(add_sources([write_files(directory, {"a.txt": "Otters"})])) == (0, 0, 0, 1)
    assert get_counts(add_sources([str(directory)])) == (0, 1, 0, 0)


def test_truncated_text_is_reported_until_it_fits(directory, monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_LENGTH", 100)
    expected = "Only the first 100 characters of 1 page are searchable: /files/docs/long.txt"
    for seed in ("added", "updated"):
        assert (
            expected
            in add_sources(
                [write_files(directory, {"long.txt": make_text(seed), "short.txt": "Short"})]
            ).notes
        )
        assert "cut at the length limit" in explain_ingestion("/files/docs/long.txt")[0]
    assert add_sources([write_files(directory, {"long.txt": "Now short"})]).notes == []


def test_page_that_retired_before_the_upgrade_is_restored(transactional_db, tmp_path):
    retired = make_page("Otter", f"Otter\n{make_text('Otter')}", retired=True, hidden=True)
    MigrationExecutor(connection).migrate([("ingest", "0006_page_identity")])
    call_command("migrate", verbosity=0)
    add_sources([write_files(tmp_path / "docs", {"new.html": make_html("Otter")})])
    assert (find_page("/files/docs/new.html"), search_titles("otter")) == (retired, [])


class RandomSource:
    """A source whose documents, a map of path to title, change at random."""

    def __init__(self, kind, seed, directory, site):
        self.kind, self.generator, self.directory, self.site = kind, random.Random(seed), directory, site
        self.documents = {self.make_path(): f"Text{letter}" for letter in "abcdefghijkl"}
        self.deleted_titles = []

    def make_path(self):
        return f"{self.generator.choice('uvw')}/{self.generator.randrange(10**9)}.html"

    def apply_random_change(self):
        documents, generator = self.documents, self.generator
        first, second = generator.sample(sorted(documents), 2)
        match generator.choice(
            ["rename", "move", "swap", "rotate", "overwrite", "copy", "delete", "restore"]
        ):
            case "rename":
                documents[self.make_path()] = documents.pop(first)
            case "move":
                old, new = first.partition("/")[0], f"d{generator.randrange(10**9)}"
                self.documents = {
                    path.replace(f"{old}/", f"{new}/") if path.startswith(f"{old}/") else path: title
                    for path, title in documents.items()
                }
            case "swap":
                documents[first], documents[second] = documents[second], documents[first]
            case "rotate":
                documents[self.make_path()] = documents[first]
                documents[first] = f"New{generator.randrange(10**9)}"
            case "overwrite" if len(documents) > 8:
                self.deleted_titles.append(documents[second])
                documents[second] = documents.pop(first)
            case "copy":
                documents[self.make_path()] = documents[first]
            case "delete" if len(documents) > 8:
                self.deleted_titles.append(documents.pop(first))
            case "restore" if self.deleted_titles:
                documents[self.make_path()] = self.deleted_titles.pop()

    def sync_documents(self, is_outage=False):
        items = self.documents.items()
        bodies = {path: make_notice() if is_outage else make_html(title) for path, title in items}
        if self.kind == "directory":
            shutil.rmtree(self.directory)
            location = write_files(self.directory, bodies)
        elif self.kind == "site":
            self.site.routes = {f"/{path}": body for path, body in bodies.items()}
            self.site.routes["/"] = make_notice() if is_outage else make_html("Home", *bodies)
            location = self.site.url
        else:
            records = [
                (f"https://example.org/{path}", title, make_text(title))
                if not is_outage
                else (f"https://example.org/{path}", "Maintenance", f"Back soon. Request {uuid.uuid4()}")
                for path, title in items
            ]
            location = (
                write_files(self.directory, {"pages.jsonl": make_json_lines(*records)}) + "/pages.jsonl"
            )
        sync_source(lifecycle.create_source(location)[0])


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", ["directory", "site", "records"])
def test_no_surviving_text_loses_feedback_or_decisions(kind, seed, directory, site):
    source = RandomSource(kind, seed, directory, site)
    source.sync_documents()
    expected = create_page_states(hidden_titles=sorted(source.documents.values())[::3])
    for step in range(10):
        if source.generator.random() < 0.25:
            before = get_states()
            source.sync_documents(is_outage=True)
            assert get_states() == before
        if step == 5:
            expire_visits()
        for _ in range(source.generator.randint(1, 3)):
            source.apply_random_change()
        source.sync_documents()
        states = get_states()
        assert set(source.documents.values()) <= set(states)
        for title in set(source.documents.values()) & set(expected):
            assert states[title] == expected[title]
            assert source.documents.get("/".join(get_url(title).split("/")[-2:])) == title
