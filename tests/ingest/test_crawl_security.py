"""SSRF protection, the scope of credentials, and private bookmarks. All servers are on loopback."""

from base64 import b64encode
from io import StringIO

import pytest
from django.core.management import call_command

from clustering.common.errors import UserError
from geniusfilter.ingest.crawl import ssrf
from geniusfilter.ingest.inspection import explain_ingestion
from geniusfilter.ingest.models import Source
from geniusfilter.models import SiteSettings
from geniusfilter.pipeline.ingestion import add_sources
from tests.ingest.support import (
    get_live_titles,
    make_bookmarks,
    make_html_page,
    make_redirect,
    make_sitemap,
    make_xml_response,
    write_files,
)


@pytest.fixture
def private_site(other_site, dns_records):
    """An untrusted private server. `urls` has its URL for each of its host names."""
    dns_records.update({"inner.test": "127.0.0.1", "localhost": "127.0.0.1"})
    other_site.fallback = make_html_page("Inner")
    other_site.urls = [
        f"http://{host}:{other_site.port}/" for host in ("127.0.0.1", "inner.test", "localhost")
    ]
    return other_site


@pytest.mark.parametrize(
    "ip_address",
    [
        *("127.0.0.1", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.0.1", "169.254.1.1", "100.64.0.1"),
        *("224.0.0.1", "::1", "::", "fe80::1", "fc00::1", "fec0::1", "::ffff:10.0.0.1", "::10.0.0.1"),
        *("64:ff9b::10.0.0.1", "2002:a00:1::"),
    ],
)
def test_non_public_ip_addresses(ip_address):
    assert not ssrf.is_public_address(ip_address)


@pytest.mark.parametrize("ip_address", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::93.184.216.34"])
def test_public_ip_addresses(ip_address):
    assert ssrf.is_public_address(ip_address)


@pytest.mark.slow
def test_sitemap_cannot_lead_to_a_private_host(site, private_site):
    site.routes["/map.xml"] = make_xml_response(
        make_sitemap(*private_site.urls, f"{site.url}/hop", f"{site.url}/a")
    )
    site.routes |= {"/hop": make_redirect(private_site.urls[1]), "/a": make_html_page("A")}
    assert add_sources([f"{site.url}/map.xml"]).skip_counts == {"private": 4}
    assert (get_live_titles(), private_site.requests) == (["A"], [])


@pytest.mark.slow
def test_links_redirects_and_robots_txt_cannot_lead_to_a_private_host(site, private_site):
    site.routes = {
        "/": make_html_page("Home", *private_site.urls, "/hop"),
        "/hop": make_redirect(private_site.url),
        "/start": make_redirect(private_site.url),
    }
    site.routes["/robots.txt"] = make_redirect(f"{private_site.url}/robots.txt")
    add_sources([site.url])
    assert "private address" in add_sources([f"{site.url}/start"]).failures[0]
    assert (get_live_titles(), private_site.requests) == (["Home"], [])


@pytest.mark.slow
def test_bookmarks_reach_only_trusted_private_hosts(directory, private_site):
    write_files(directory, {"marks.html": make_bookmarks(*private_site.urls)})
    assert add_sources([str(directory / "marks.html")]).skip_counts == {"private": 3}
    assert not private_site.requests
    assert add_sources([str(directory / "marks.html")], trusted_hosts="inner.test").skip_counts == {
        "private": 2
    }
    assert {request.headers["Host"] for request in private_site.requests} == {
        f"inner.test:{private_site.port}"
    }


@pytest.mark.slow
def test_ip_address_is_checked_for_every_connection(directory, private_site, monkeypatch):
    """Simulate DNS rebinding: the address is public for robots.txt, and private for the next connection."""
    is_public_results, checked_addresses = iter([True]), []
    monkeypatch.setattr(
        ssrf,
        "is_public_address",
        lambda ip_address: checked_addresses.append(ip_address) or next(is_public_results, False),
    )
    private_site.routes["/robots.txt"] = (404, {"Connection": "close"}, "")
    write_files(directory, {"marks.html": make_bookmarks(private_site.urls[1])})
    assert add_sources([str(directory / "marks.html")], delay=0).skip_counts == {"private": 1}
    assert (checked_addresses, private_site.get_paths()) == (["127.0.0.1"] * 2, ["/robots.txt"])


@pytest.mark.slow
def test_credentials_are_sent_to_their_own_host_only_and_never_printed(site, other_site, caplog):
    site.routes = {
        "/map.xml": make_xml_response(make_sitemap(f"{site.url}/a", f"{site.url}/hop", f"{other_site.url}/c"))
    }
    site.routes |= {"/a": make_html_page("A"), "/hop": make_redirect(f"{other_site.url}/b")}
    other_site.routes = {"/b": make_html_page("B"), "/c": (500, {}, "")}
    output, url = StringIO(), f"{site.url}/map.xml".replace("//", "//ann:s3cret@")
    call_command("add", url, header=["X-Key: t0ken"], trust=[other_site.url], stdout=output, stderr=output)
    call_command("sources", "--json", stdout=output)

    authorization = f"Basic {b64encode(b'ann:s3cret').decode()}"
    assert {(r.headers.get("Authorization"), r.headers.get("X-Key")) for r in site.requests} == {
        (authorization, "t0ken")
    }
    assert not {"Authorization", "X-Key"} & {name for r in other_site.requests for name in r.headers}
    assert get_live_titles() == ["A", "B"]
    all_output = output.getvalue() + caplog.text + " ".join(explain_ingestion(url))
    assert "s3cret" not in all_output and "t0ken" not in all_output
    assert "signed-in users only" in all_output and SiteSettings.load().login_only


def test_invalid_header_is_rejected_without_echoing_it(site):
    with pytest.raises(UserError, match="Name: value") as error:
        add_sources([site.url], headers="Bearer t0ken")
    assert "t0ken" not in str(error.value)
    assert not Source.objects.exists()


@pytest.mark.slow
def test_bookmarks_set_login_only_once(directory):
    path = write_files(directory, {"marks.html": make_bookmarks("javascript:void(0)")}) + "/marks.html"
    add_sources([path], dry_run=True)
    assert not SiteSettings.load().login_only
    assert "signed-in users only" in add_sources([path]).notes[0]
    assert SiteSettings.load().login_only
    SiteSettings.objects.update(login_only=False)
    add_sources([path])
    assert not SiteSettings.load().login_only
