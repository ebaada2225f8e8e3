"""A source's password and headers are stored encrypted, and appear nowhere in plain text."""

import logging
import re
from base64 import b64encode

import pytest
from django.apps import apps
from django.urls import reverse

from clustering.models import Page
from geniusfilter.ingest.models import Source
from geniusfilter.models import Job
from tests.ingest.support import Website, make_html_page
from tests.panel.test_access import iter_routes
from tests.support.corpus import run_command

pytestmark = pytest.mark.slow
SECRETS = re.compile(f"s3cret|t0ken|{b64encode(b'ann:s3cret').decode()}")
OPTIONS = {"refresh_hours": 24, "max_pages": 100, "max_depth": 10, "headers": "X-Key: t0ken"}


def test_credentials_reach_no_screen_log_export_or_other_row(admin_client, post_action, caplog, request):
    caplog.set_level(logging.DEBUG)
    request.addfinalizer((site := Website()).close)
    site.routes = {"/": make_html_page("Home", "/denied", "/gone"), "/denied": (401, {}, "")}
    location = site.url.replace("//", "//ann:s3cret@")
    outputs = [
        post_action("add_source", location=location, **OPTIONS | invalid_values).text
        for invalid_values in ({"max_pages": -1}, {"headers": "t0ken"}, {})
    ]
    source = Source.objects.get()
    assert site.requests[-1].headers["X-Key"] == "t0ken"
    site.routes["/"] = (401, {}, "")
    outputs.append(post_action("refresh_source", source.pk).text)

    ids = {"source_id": source.pk, "job_id": Job.objects.latest("id").pk, "name": "pages"}
    for route in iter_routes():
        response = admin_client.get(re.sub(r"<(?:\w+:)?(\w+)>", lambda part: str(ids.get(part[1], 1)), route))
        outputs.append(f"{response.headers} {response.getvalue()}")
    assert "Credentials are stored" in admin_client.get(reverse("panel:source", args=[source.pk])).text
    outputs += [run_command("export", table) for table in ("pages", "topics", "visits")]
    outputs += [run_command("sources", "--json"), run_command("explain", f"{site.url}/denied"), caplog.text]
    outputs += [
        repr(list(model._base_manager.values_list())) for model in apps.get_models() if model._meta.managed
    ]
    assert [
        text[max(0, match.start() - 80) : match.end()] for text in outputs if (match := SECRETS.search(text))
    ] == []


def test_the_panel_requests_credentials_again_after_the_secret_key_changes(
    admin_client, admin_user, post_action, get_screen, settings, request
):
    request.addfinalizer((site := Website()).close)
    site.routes = {"/?token=t0ken": make_html_page("Home")}
    options = OPTIONS | {"headers": "", "name": "Intranet"}
    rejected = post_action("add_source", location=f"{site.url}/?token=t0ken", **options | {"max_pages": -1})
    assert "Paste the whole address" in rejected.text
    assert "t0ken" not in rejected.text
    source = post_action("add_source", location=f"{site.url}/?token=t0ken", **options).context["source"]

    settings.SECRET_KEY = "another key"
    admin_client.force_login(admin_user)
    assert "secret key has changed" in get_screen("sources").text
    # Saving other settings must keep the ciphertext, which the old key would still decrypt.
    assert "secret key has changed" in post_action("source", source.pk, **options | {"max_depth": 3}).text

    site.routes = {"/?token=t0ken": make_html_page("Home", text="New opening hours.")}
    assert "secret key" not in post_action("source", source.pk, secret_query="token=t0ken", **options).text
    assert "New opening hours." in Page.objects.get().text
