"""Adding something that is a source already overwrites nothing silently and creates no duplicate."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from io import StringIO

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.db import connection
from django.test import Client
from django.urls import reverse

from clustering.models import Page
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.models import Job
from tests.ingest.support import Website, get_live_titles, make_html_page, make_json_lines, make_pdf
from tests.panel.support import get_text
from tests.panel.test_sources import DEFAULTS, SITE

pytestmark = pytest.mark.slow
OTTER, HERON, NEWT = (
    (f"https://a.test/{name}", name, f"About the {name}") for name in ("otter", "heron", "newt")
)


@pytest.fixture
def website(db):
    with closing(Website()) as website:
        website.routes = {
            "/": make_html_page("Home", "/a", "/b"),
            "/a": make_html_page("A"),
            "/b": make_html_page("B"),
        }
        yield website


@pytest.fixture
def upload(db, post_action):
    def upload_file(filename, content, **data):
        content = content.encode() if isinstance(content, str) else content
        return post_action("add_source", file=SimpleUploadedFile(filename, content), **DEFAULTS | data)

    return upload_file


def run_for_stderr(*arguments):
    stderr = StringIO()
    call_command(*arguments, stdout=StringIO(), stderr=stderr)
    return stderr.getvalue()


def test_the_panel_does_not_overwrite_the_settings_of_an_existing_url(website, post_action):
    source = post_action("add_source", location=website.url, **DEFAULTS | {"max_depth": 5}).context["source"]
    response = post_action("add_source", location=f"{website.url}/", exclude="/a", **DEFAULTS)
    assert "would change its exclude from empty to /a" in get_text(response)
    assert reverse("panel:source", args=[source.pk]) in response.text
    assert response.context["form"]["exclude"].value() == "/a"

    assert "keeps its settings" in get_text(post_action("add_source", location=website.url, **DEFAULTS))
    assert list(Source.objects.values_list("exclude", "max_depth")) == [("", 5)]
    assert get_live_titles() == ["A", "B", "Home"]


def test_the_command_keeps_settings_and_reports_those_that_it_changes(website):
    run_for_stderr("add", website.url, "--max-depth", "5")
    assert "already a source" not in run_for_stderr("add", website.url)
    change = "its page limit from 100000 to 50"
    assert f"would change {change}" in run_for_stderr("add", website.url, "--max-pages", "50", "--dry-run")
    assert f"Changed {change}" in run_for_stderr("add", website.url, "--max-pages", "50")
    assert list(Source.objects.values_list("max_depth", "max_pages")) == [(5, 50)]


def test_a_revised_document_replaces_the_text_of_its_page(upload, post_action):
    upload("hours.pdf", make_pdf("Open on Mondays"))
    page_id = Page.objects.get().pk
    assert "replaces the earlier upload" in get_text(upload("hours.pdf", make_pdf("Open on Tuesdays")))
    assert list(Page.objects.values_list("id", "text")) == [(page_id, "Open on Tuesdays")]

    source = Source.objects.get()
    edit = {"name": source.name, "refresh_hours": 0}
    post_action(
        "source", source.pk, file=SimpleUploadedFile("hours-v3.pdf", make_pdf("Open on Fridays")), **edit
    )
    response = post_action("source", source.pk, file=SimpleUploadedFile("hours.txt", b"Closed"), **edit)
    assert "not the same type of file" in get_text(response)
    assert list(Page.objects.values_list("id", "text")) == [(page_id, "Open on Fridays")]


def test_a_revised_record_file_replaces_its_records(upload):
    upload("pages.jsonl", make_json_lines(OTTER, HERON))
    page_id = Page.objects.get(title="otter").pk
    upload("pages.jsonl", make_json_lines(OTTER) + "{truncated")
    assert get_live_titles() == ["heron", "otter"]
    upload("pages.jsonl", make_json_lines(OTTER, NEWT))
    assert (get_live_titles(), Source.objects.count()) == (["newt", "otter"], 1)
    assert Page.objects.get(title="otter").pk == page_id


def test_uploads_with_different_names_stay_separate(upload):
    upload("minutes.txt", "The board met.", name="Board")
    upload("minutes.txt", "The staff met.", name="Staff")
    upload("minutes.txt", "The board met twice.", name="Board")
    assert sorted(Page.objects.values_list("text", flat=True)) == ["The board met twice.", "The staff met."]


def test_a_revision_is_rejected_while_the_upload_is_being_synced(upload):
    upload("hours.txt", "Open on Mondays")
    Job.objects.filter(id=Source.objects.get().job_id).update(state=Job.State.RUNNING)
    assert "being read right now" in get_text(upload("hours.txt", "Open on Tuesdays"))


@pytest.mark.django_db(transaction=True)
@pytest.mark.parametrize("field", ["file", "location"])
def test_concurrent_identical_submissions_create_one_source(admin_client, field):
    barrier = threading.Barrier(4)

    def submit_source(_):
        client = Client()
        client.cookies = admin_client.cookies
        value = SITE if field == "location" else SimpleUploadedFile("hours.txt", b"Open on Mondays")
        barrier.wait()
        with closing(connection):
            return client.post(reverse("panel:add_source"), DEFAULTS | {field: value, "name": "Hours"}).url

    with ThreadPoolExecutor(barrier.parties) as executor:
        urls = set(executor.map(submit_source, range(barrier.parties)))
    assert urls == {reverse("panel:source", args=[Source.objects.get().pk])}


def test_the_panel_revokes_a_push_token_only_on_request(db, post_action):
    first_token = post_action("push_token", name="Catalogue").context["token"]
    response = post_action("push_token", name="Catalogue")
    assert "already has a token" in get_text(response)
    token_digest = lifecycle.find_source_by_token(first_token).token_digest
    assert f'name="replaces" value="{token_digest}"' in response.text

    second_token = post_action("push_token", replaces=token_digest).context["token"]
    assert "replaced already" in get_text(post_action("push_token", replaces=token_digest))
    assert (lifecycle.find_source_by_token(first_token), lifecycle.find_source_by_token(second_token)) == (
        None,
        Source.objects.get(),
    )


def test_the_command_reports_a_revoked_push_token(db):
    assert "revoked" not in run_for_stderr("sources", "token", "cms")
    assert "is now revoked" in run_for_stderr("sources", "token", "cms")


def test_a_revised_url_list_replaces_its_pages(upload, website):
    upload("links.txt", f"{website.url}/\n{website.url}/a")
    page_id = Page.objects.get(title="A").pk
    upload("links.txt", f"{website.url}/a\n{website.url}/b")
    assert get_live_titles() == ["A", "B"]
    assert Page.objects.get(title="A").pk == page_id


def test_an_unparsable_revision_leaves_the_page_with_its_source(upload, post_action):
    upload("hours.pdf", make_pdf("Open on Mondays"))
    upload("hours.pdf", b"%PDF-1.4 truncated")
    assert Page.objects.filter_live().get().text == "Open on Mondays"
    post_action("remove_source", Source.objects.get().pk)
    assert get_live_titles() == []
