"""The push API."""

import json
from contextlib import closing
from http.client import HTTPConnection
from io import StringIO

import pytest
from django.core.management import call_command

from geniusfilter.ingest.sources import lifecycle
from geniusfilter.models import SiteSettings
from geniusfilter.utils import limits
from tests.ingest.support import get_live_titles, search_titles
from tests.support.factories import run_queued_jobs

PAGES_URL = "/api/v1/pages"
OTTER = {"url": "https://cms.test/otter", "title": "Otter", "text": "Eats crayfish"}


def make_auth_headers(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.fixture
def headers(db):
    output = StringIO()
    call_command("sources", "token", "cms", stdout=output, stderr=StringIO())
    return make_auth_headers(output.getvalue().strip())


def post_pages(client, body, headers):
    return client.post(PAGES_URL, body, "application/json", headers=headers)


def test_add_update_and_remove_on_a_private_site(client, headers):
    SiteSettings.objects.update_or_create(id=1, defaults={"login_only": True})
    assert post_pages(client, OTTER, headers).json()["added"] == 1
    assert post_pages(client, OTTER, headers).json()["unchanged"] == 1
    result = post_pages(
        client, [OTTER | {"text": "Eats\0mussels"}, {"url": "ftp://x", "text": "x"}], headers
    ).json()
    assert (result["updated"], result["skipped"], result["reasons"][0]["item"]) == (1, 1, "item 2")
    run_queued_jobs()
    assert search_titles("mussels") == ["Otter"]
    assert client.delete(f"{PAGES_URL}?url={OTTER['url']}", headers=headers).status_code == 204
    assert search_titles("mussels") == []
    assert client.delete(f"{PAGES_URL}?url={OTTER['url']}", headers=headers).status_code == 404


def test_token_is_required_and_covers_only_its_own_pages(client, headers):
    post_pages(client, OTTER, headers)
    other_headers = make_auth_headers(lifecycle.create_push_source("wiki")[1])
    assert client.delete(f"{PAGES_URL}?url={OTTER['url']}", headers=other_headers).status_code == 404
    lifecycle.create_push_source("cms", overwrite=True)
    for invalid_headers in ({}, make_auth_headers(""), make_auth_headers("guess"), headers):
        assert post_pages(client, OTTER | {"title": "Defaced"}, invalid_headers).status_code == 401
    assert get_live_titles() == ["Otter"]


@pytest.mark.parametrize(
    "body", [b"{", b"[" * 9999, b"\xff", b"7", b'{"url": "javascript:1", "text": "x"}', b""]
)
def test_malformed_body_is_rejected(client, headers, body):
    assert post_pages(client, body, headers).status_code == 400


def test_oversized_push_is_rejected(client, headers, monkeypatch):
    assert post_pages(client, [OTTER] * (limits.MAX_PUSHED_PAGES + 1), headers).status_code == 413
    monkeypatch.setattr(limits, "MAX_PUSH_BYTES", 10)
    assert post_pages(client, OTTER, headers).status_code == 413


@pytest.mark.django_db
def test_schema_declares_the_push_token(client):
    operations = client.get("/api/v1/schema").json()["paths"][PAGES_URL]
    assert {name: operation["security"][0] for name, operation in operations.items()} == {
        "post": {"pushToken": []},
        "delete": {"pushToken": []},
    }


def test_server_reads_a_chunked_body_up_to_the_size_limit(install):
    request_headers = make_auth_headers(install.run_command("sources", "token", "cms").strip())
    request_headers["Content-Type"] = "application/json"
    host = install.start_site().removeprefix("http://")

    def post_chunked(body):
        chunks = (body[start : start + 50_000] for start in range(0, len(body), 50_000))
        with closing(HTTPConnection(host, timeout=60)) as connection:
            connection.request("POST", PAGES_URL, chunks, request_headers)
            response = connection.getresponse()
            return response.status, json.load(response)

    body = json.dumps(OTTER).encode()
    status, result = post_chunked(body.rjust(limits.MAX_PUSH_BYTES))
    assert (status, result["added"]) == (200, 1)
    assert post_chunked(body.rjust(limits.MAX_PUSH_BYTES + 1))[0] == 413
