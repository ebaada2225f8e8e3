import json
import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from clustering import snapshot_cache
from geniusfilter.ingest.models import Source
from geniusfilter.models import SiteSettings
from geniusfilter.search.service import search_pages
from tests.panel.support import create_staff_user, get_text
from tests.support.corpus import generate_text, make_records, run_command

DEFAULTS = {"refresh_hours": 24, "max_pages": 100_000, "max_depth": 1000}
SECRETS = {"username": "librarian", "password": "open-sesame", "headers": "X-Key: abracadabra"}
# Never fetched: these tests run no job for it.
SITE = "https://intranet.example/"


@pytest.fixture
def directory(tmp_path):
    (tmp_path / "roses.md").write_text(f"# Roses\n\n{generate_text('garden', 0)}")
    (tmp_path / "photo.xcf").write_bytes(b"\0\1")
    return tmp_path


def add_source(client, **data):
    return client.post(reverse("panel:add_source"), DEFAULTS | data, follow=True)


def test_an_empty_install_links_to_a_first_source(db, get_screen):
    assert f'href="{reverse("panel:add_source")}">Add your first source' in get_screen("today").text


def test_an_upload_is_ingested_and_gets_topics(db, post_action):
    file = SimpleUploadedFile("pages.jsonl", "\n".join(map(json.dumps, make_records())).encode())
    assert post_action("add_source", file=file, **DEFAULTS).context["counts"] == [("ok", "taken in", 30)]
    assert snapshot_cache.get_published_snapshot().topics


def test_a_directory_source_reports_the_status_of_each_file(db, directory, post_action, get_screen):
    source = post_action("add_source", path=directory, **DEFAULTS).context["source"]
    assert "photo.xcf" in get_text(get_screen("source", source.pk, reason="unsupported"))
    assert "not a supported format" in get_text(get_screen("inspector", q=directory / "photo.xcf"))
    assert "part of garden" in get_text(get_screen("inspector", q=directory / "roses.md"))
    assert "No source lists this address" in get_text(
        get_screen("inspector", q="https://example.org/nowhere")
    )
    assert "Roses" in get_text(get_screen("inspector", q="compost"))


def test_a_source_is_synced_again_and_removed(db, directory, post_action, get_screen):
    source = post_action("add_source", path=directory, **DEFAULTS).context["source"]
    (directory / "bread.txt").write_text(generate_text("baking", 0))
    post_action("refresh_source", source.pk)
    assert "2 pages" in get_text(get_screen("sources"))
    assert "There is no source yet" in get_text(post_action("remove_source", source.pk))
    assert search_pages("compost").total == 0


def test_a_failing_source_is_listed_on_the_dashboard(db, tmp_path, post_action, get_screen):
    post_action("add_source", path=tmp_path, **DEFAULTS)
    assert "Nothing could be taken from" in get_text(get_screen("today"))


@pytest.mark.parametrize("field", ["path", "location"])
@pytest.mark.parametrize("path_format", ["{}", "file://{}", "../../../../../..{}"])
def test_only_a_superuser_can_add_a_path_on_the_server(db, client, directory, field, path_format):
    client.force_login(create_staff_user("sources"))
    assert add_source(client, **{field: path_format.format(directory)}).context["form"].errors
    assert not Source.objects.exists()


def test_credentials_make_the_site_private_and_are_never_shown(admin_client, post_action):
    pages = [
        add_source(admin_client, location=SITE, **SECRETS, delay=-1),
        add_source(admin_client, location=SITE, **SECRETS),
    ]
    assert "signed-in users only" in get_text(pages[1])
    assert SiteSettings.load().login_only
    for page in pages:
        assert "open-sesame" not in page.text
        assert "abracadabra" not in page.text


def test_editing_keeps_credentials_and_the_url_until_they_are_forgotten(admin_client):
    url = add_source(admin_client, location=SITE, **SECRETS).request["PATH_INFO"]
    edit = DEFAULTS | {"name": "Intranet", "username": "librarian", "location": "https://other.example/"}
    admin_client.post(url, edit)
    source = Source.objects.get()
    assert (source.name, source.location) == ("Intranet", SITE)
    assert {name: getattr(source, name) for name in SECRETS} == SECRETS
    admin_client.post(url, edit | {"forget": "on"})
    assert not Source.objects.get().has_credentials


def test_a_url_without_its_scheme_is_taken_as_https(admin_client):
    assert add_source(admin_client, location="intranet.example").context["source"].location == SITE


def test_a_file_that_cannot_be_added_reports_the_reason(admin_client):
    assert "not a file that can be added" in get_text(
        add_source(admin_client, file=SimpleUploadedFile("links.zip", b"PK\3\4"))
    )
    assert "Give one thing to add" in get_text(add_source(admin_client))


def test_a_push_token_is_shown_once_and_its_example_works(db, post_action, get_screen, client):
    response = post_action("push_token", name="Catalogue")
    token, body = response.context["token"], re.search(r"-d '(.*?)'", get_text(response))[1]
    pushed = client.post(
        reverse("api-pages"), body, "application/json", headers={"Authorization": f"Bearer {token}"}
    )
    assert pushed.json()["added"] == 1
    assert token not in get_screen("source", Source.objects.get().pk).text


def test_a_source_without_a_job_shows_its_notes(db, tmp_path, get_screen):
    (tmp_path / "R&D").mkdir()
    run_command("add", tmp_path / "R&D")
    assert "R&amp;D: it is empty" in get_screen("source", Source.objects.get().pk).text
