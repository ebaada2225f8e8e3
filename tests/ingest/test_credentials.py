"""Credentials are encrypted at rest, and a token in a source URL is one of them."""

import gzip
import json
from base64 import b64encode
from urllib.parse import quote

import pytest
from django.apps import apps

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter.ingest.inspection import explain_ingestion
from geniusfilter.ingest.models import PageContent, Source
from geniusfilter.ingest.parsers.types import decompress_bytes
from geniusfilter.models import SiteSettings
from geniusfilter.pipeline.ingestion import add_sources
from tests.ingest.support import get_live_titles, make_html_page, make_redirect, make_sitemap
from tests.support.corpus import run_command

pytestmark = pytest.mark.slow

TOKEN = "t0ken-0123456789abcdef"
QUERY = f"access_token={TOKEN}"


def dump_database():
    rows = [list(model._base_manager.values_list()) for model in apps.get_models() if model._meta.managed]
    return repr(
        [rows, [decompress_bytes(content.html) for content in PageContent.objects.all() if content.html]]
    )


def test_url_token_is_sent_to_its_host_and_stored_nowhere(site, other_site):
    links = (f"/a?{QUERY}", f"/b?{QUERY}&amp;x=1", f"/c?x=1&amp;{QUERY}", "/plain", "/old", "/private")
    site.fallback = (401, {}, "")
    site.routes = {
        f"/?{QUERY}": make_html_page("Home", *links, f"{other_site.url}/other"),
        f"/a?{QUERY}": make_html_page("A"),
        f"/b?x=1&{QUERY}": make_html_page("B"),
        f"/c?x=1&{QUERY}": make_html_page("C"),
        f"/plain?{QUERY}": make_html_page("Plain"),
        f"/old?{QUERY}": make_redirect(f"/new?{QUERY}", 301),
        f"/new?{QUERY}": make_html_page("New"),
        f"/private?{QUERY}": make_redirect(f"/denied?next={quote(f'/private?{QUERY}', safe='')}"),
    }
    other_site.routes["/other"] = make_html_page("Other")
    output = run_command("add", f"{site.url}/?{QUERY}", "--include", site.url, "--include", other_site.url)

    assert get_live_titles() == ["A", "B", "C", "Home", "New", "Other", "Plain"]
    assert Page.objects.get(title="B").url == f"{site.url}/b?x=1"
    assert TOKEN not in " ".join([dump_database(), output, run_command("sources"), *other_site.get_paths()])
    assert SiteSettings.load().login_only
    assert "taken in" in explain_ingestion(f"{site.url}/a?{QUERY}")[0]


def test_url_token_is_redacted_from_a_gzipped_sitemap(site):
    body = gzip.compress(make_sitemap(f"{site.url}/a?{QUERY}").encode())
    site.routes = {
        f"/map.gz?{QUERY}": (200, {"Content-Type": "application/gzip"}, body),
        f"/a?{QUERY}": make_html_page("A"),
    }
    add_sources([f"{site.url}/map.gz?{QUERY}"])
    assert get_live_titles() == ["A"]
    assert TOKEN not in dump_database()


@pytest.mark.parametrize("target", [f"/feed?{QUERY}", "/feed"])
def test_redirect_to_another_host_gets_the_token_only_if_it_names_it(site, other_site, target):
    site.routes[f"/?{QUERY}"] = make_redirect(other_site.url + target)
    other_site.routes[target] = make_html_page("Feed")
    add_sources([f"{site.url}/?{QUERY}"], trusted_hosts="127.0.0.1")
    assert get_live_titles() == ["Feed"]
    assert TOKEN not in dump_database()


def test_signature_is_sent_with_its_own_url_only(site):
    site.routes = {"/?expires=9&sig=abc": make_html_page("Home", "/a"), "/a": make_html_page("A")}
    add_sources([f"{site.url}/?expires=9&sig=abc"])
    assert get_live_titles() == ["A", "Home"]
    assert Source.objects.get().location == f"{site.url}/?expires=9"


def test_new_token_keeps_the_source_and_its_pages(site):
    site.routes = {"/?api_key=one": make_html_page("Home")}
    add_sources([f"{site.url}/?api_key=one"])
    site.routes = {"/?api_key=two": make_html_page("Home", text="New opening hours.")}
    report = add_sources([f"{site.url}/?api_key=two"])
    assert (report.added, report.updated, Source.objects.count()) == (0, 1, 1)
    assert "Changed its credentials" in report.notes[0]


@pytest.mark.parametrize("query", ["key=history", "pageToken=abc", "author=ann", "token="])
def test_ordinary_parameter_stays_in_the_url(site, query):
    site.routes[f"/?{query}"] = make_html_page("Home")
    add_sources([f"{site.url}/?{query}"])
    assert Page.objects.get().url == f"{site.url}/?{query}"
    assert not SiteSettings.load().login_only


@pytest.mark.parametrize(
    "arguments",
    [
        ("add", f"ftp://a.test/?{QUERY}"),
        ("add", f"a.test/?{QUERY}"),
        ("sources", "remove", f"http://a.test/?{QUERY}"),
    ],
)
def test_error_omits_the_token(db, arguments):
    with pytest.raises(UserError, match=r"a\.test") as error:
        run_command(*arguments)
    assert TOKEN not in str(error.value)


def test_credentials_are_requested_again_after_the_secret_key_changes(site, settings):
    authorization = f"Basic {b64encode(b'ann:s3cret').decode()}"
    site.routes["/"] = lambda request: make_html_page(
        "Private" if request.headers.get("Authorization") == authorization else "Public"
    )
    run_command("add", site.url, "--user", "ann:s3cret")
    assert "s3cret" not in dump_database()

    settings.SECRET_KEY = "another key"
    (source_row,) = json.loads(run_command("sources", "--json"))["results"]
    assert source_row["status"] == "trouble"
    assert "Enter them again" in source_row["notes"][0]
    with pytest.raises(UserError, match="secret key has changed"):
        run_command("sources", "refresh")
    assert get_live_titles() == ["Private"]

    run_command("add", site.url, "--user", "ann:s3cret")
    assert (get_live_titles(), Source.objects.get().status) == (["Private"], "ok")
