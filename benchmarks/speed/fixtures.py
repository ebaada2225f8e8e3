"""Untimed test data for the requests and jobs. It runs inside an install's own Django process."""

import json
import re
from functools import cache, cached_property
from itertools import count
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Model
from django.forms import model_to_dict
from django.test import Client

from benchmarks.http_client import USER_AGENT
from benchmarks.speed import simulation
from clustering import runs, snapshot_cache
from clustering.assignments import Assignments
from clustering.models import ClusteringRun, CollectionState, Move, Page
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.ingest.sources.source_resolver import resolve_upload
from geniusfilter.jobs import queue, runner
from geniusfilter.models import Job, SiteSettings
from geniusfilter.operations import install
from geniusfilter.pipeline import page_edits, publishing
from geniusfilter.pipeline.staleness import handle_sync_finished
from geniusfilter.search.models import Pin, Synonym
from tracker.models import Visit

ADMIN_PASSWORD = "a password for benchmarks"


class Fixtures:
    """Creates and selects objects on a populated install. Where there are many, it selects the largest."""

    def __init__(self) -> None:
        install.create_admin()
        self.admin_user = User.objects.get()
        self.admin_user.set_password(ADMIN_PASSWORD)
        self.admin_user.save()
        SiteSettings.load()
        SiteSettings.objects.update(wrong_topic_button=True)
        simulation.store_searches(Visit.objects.count())
        self.counter = count(1)
        self.source = Source.objects.earliest("id")
        self.build_run, self.refinement_run = ClusteringRun.objects.order_by("id")[:2]
        self.moved_page = Move.objects.filter(target__gte=0).earliest("id").page
        self.visitor_client = self.create_visitor_client()
        self.admin_client = self.create_admin_client()
        self.finished_job = self.run_job("find_disappointing_pages")

    def create_client(self) -> Client:
        return Client(SERVER_NAME="localhost", headers={"User-Agent": USER_AGENT})

    def create_admin_client(self) -> Client:
        client = self.create_client()
        client.force_login(self.admin_user)
        return client

    def create_visitor_client(self) -> Client:
        """Return a client with a visitor cookie and one recorded search."""
        client = self.create_client()
        for _ in range(2):
            client.get("/search", {"q": "value"})
        return client

    def run_job(self, task_name: str) -> Job:
        job = queue.enqueue_job(task_name)
        runner.execute_job(job.pk)
        return job

    def generate_name(self) -> str:
        return f"benchmark{next(self.counter)}"

    @property
    def topics(self) -> list[snapshot_cache.PublishedTopic]:
        """The top-level topics, largest first."""
        return snapshot_cache.get_published_snapshot().get_children(None)

    def select_page(self) -> Page:
        """Return a different page on each call, so that no cache holds it."""
        page_ids = snapshot_cache.get_published_snapshot().get_page_ids(self.topics[0].id)
        return Page.objects.get(id=page_ids[next(self.counter) * 7 % len(page_ids)])

    def generate_query(self) -> str:
        """Return two consecutive words of a different page on each call."""
        return " ".join(re.findall(r"[^\W\d_]{2,}", self.select_page().text)[5:7])

    def start_visit(self) -> str:
        """Open a page, and return the visit token."""
        response = self.visitor_client.get(f"/open/{self.select_page().key}/", {"t": self.topics[0].slug})
        return re.findall(r'data-visit="([1-9][^"]+)"', response.text)[0]

    def invalidate_snapshot(self) -> dict[str, str]:
        """Invalidate the caches as an edit does, and return empty query parameters."""
        CollectionState.increment_version()
        return {}

    def index_new_page(self) -> dict[str, str]:
        """Push and index a page, and return the query parameters of a search."""
        self.push_page()
        handle_sync_finished()
        return {"q": self.generate_query()}

    @cached_property
    def push_headers(self) -> dict[str, str]:
        _, token = lifecycle.create_push_source("Pushed")
        return {"Authorization": f"Bearer {token}"}

    def generate_record(self) -> dict[str, str]:
        """Return a page record that shares no word with any other."""
        text = " ".join(self.generate_name() for _ in range(150))
        return {
            "url": f"https://pushed.example/{self.generate_name()}",
            "title": self.generate_name(),
            "text": text,
        }

    def push_page(self) -> str:
        """Push a new page, and return its URL."""
        record = self.generate_record()
        self.visitor_client.post(
            "/api/v1/pages", json.dumps(record), "application/json", headers=self.push_headers
        )
        return record["url"]

    def create_upload(self) -> Source:
        """Return an unsynced source with one document."""
        source = resolve_upload(
            f"{self.generate_name()}.html", f"<p>{self.generate_record()['text']}".encode()
        )
        lifecycle.save_source(source)
        return source

    def create_synced_upload(self) -> Source:
        runner.execute_job(lifecycle.schedule_sync(source := self.create_upload()).pk)
        return source

    @cached_property
    def file_url_arguments(self) -> list[str]:
        """The source slug and file name of a stored document."""
        self.create_synced_upload()
        return Page.objects.latest("id").url.strip("/").split("/")[1:]

    def create_waiting_run(self, **details: Any) -> int:
        """Store a full-size run without moves, and return its ID. It is a preview if `tuning` is given."""
        parent_id = CollectionState.load().run_id
        run = ClusteringRun(kind=ClusteringRun.Kind.REFINE, parent_id=parent_id, scheduled=not details)
        run.details = self.refinement_run.details | details
        return runs.store_run(run, Assignments.load_run(parent_id)).pk

    @cached_property
    def preview_run_id(self) -> int:
        """A preview with the moves of `refinement_run`."""
        details = self.refinement_run.details | {"tuning": {}}
        run = ClusteringRun(kind=ClusteringRun.Kind.REFINE, parent=self.build_run, details=details)
        moves = list(self.refinement_run.moves.all())
        for move in moves:
            move.pk = None
        return runs.store_run(run, Assignments.load_run(self.refinement_run.pk), moves).pk

    def create_edit_run(self) -> int:
        return page_edits.assign_pages({self.select_page().pk: self.topics[1].id}, "admin", "sent a page").pk

    def create_undone_run(self) -> int:
        self.create_edit_run()
        return publishing.undo_run().pk

    def create_synonym(self) -> int:
        return Synonym.objects.create(words=f"{self.generate_name()}, {self.generate_name()}").pk

    def create_pin(self) -> int:
        return Pin.objects.create(query=self.generate_name(), page=self.select_page()).pk


@cache
def get_fixtures() -> Fixtures:
    return Fixtures()


def to_form_data(instance: Model) -> dict[str, object]:
    """Return what a browser submits for the unchanged form of `instance`."""
    fields = model_to_dict(instance)
    return {name: value for name, value in fields.items() if value is not None and value is not False}
