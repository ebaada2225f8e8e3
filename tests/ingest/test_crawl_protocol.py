"""Cookies, proxies, session IDs, pagination, link relations and unusual responses, on loopback sites."""

import gzip
import itertools
import secrets
import ssl

import pytest

from clustering.models import Page
from geniusfilter.ingest.crawl import ssrf
from geniusfilter.ingest.models import Source
from geniusfilter.pipeline.ingestion import add_sources
from tests.ingest.support import (
    HTML_HEADERS,
    get_live_titles,
    get_reason,
    make_bookmarks,
    make_html_page,
    make_pdf,
    make_redirect,
    write_files,
)

pytestmark = pytest.mark.slow
TEXT_HEADERS = {"Content-Type": "text/plain"}


@pytest.mark.parametrize(("parameter", "max_request_count"), [("sid", 6), ("visit", 30)])
def test_a_session_id_and_a_view_counter_do_not_multiply_pages(site, parameter, max_request_count):
    names, view_counter = ["birds", "fish", "moths"], itertools.count()

    def render_forum(request):
        name, token = request.path.partition("?")[0].strip("/"), secrets.token_hex(16)
        if name not in ("", *names):
            return 404, HTML_HEADERS, ""
        links = [f"/{other}?{parameter}={token}" for other in names]
        return make_html_page(name or "forum", *links, text=f"On {name}. Viewed {next(view_counter)} times.")

    site.fallback = render_forum
    add_sources([site.url])
    assert len(site.requests) <= max_request_count
    add_sources([site.url])
    assert get_live_titles() == ["birds", "fish", "forum", "moths"]


def test_a_sid_that_identifies_content_is_kept(site):
    pages = {f"/story?sid={secrets.token_hex(16)}": make_html_page(title) for title in ("One", "Two")}
    site.routes = pages | {"/": make_html_page("Home", *pages)}
    add_sources([site.url])
    assert get_live_titles() == ["Home", "One", "Two"]


def test_a_noindex_list_is_followed_while_it_links_to_new_items(site):
    head = '<meta name="robots" content="noindex,follow">'
    for number in range(1, 41):
        links = [f"/item/{number}", f"/list?page={number + 1}"]
        site.routes[f"/list?page={number}"] = make_html_page("List", *links, head=head)
        site.routes[f"/item/{number}"] = make_html_page(f"Item {number}")
    assert add_sources([f"{site.url}/list?page=1"]).added == 40


def test_links_to_new_days_do_not_prolong_a_calendar(site):
    def render_calendar(request):
        if not request.path.startswith("/month/"):
            return 404, HTML_HEADERS, ""
        year = int(request.path.rpartition("/")[2])
        return make_html_page("Calendar", f"/month/{year + 1}", f"/day/{year}-01-01", text=f"Year {year}")

    site.fallback = render_calendar
    assert add_sources([f"{site.url}/month/2030"], include="/").added < 30


def test_cookies_last_for_one_crawl_and_stay_with_their_origin(site, other_site):
    def require_cookie(request):
        if "session=a/b==" in request.headers.get("Cookie", ""):
            return make_html_page("Home", "/next", other_site.url)
        return 302, {"Location": "/", "Set-Cookie": "session=a/b==; Path=/; HttpOnly"}, ""

    site.routes = {"/": require_cookie, "/next": make_html_page("Next")}
    other_site.routes["/"] = make_html_page("Other")
    add_sources([site.url], include=f"{site.url}\n{other_site.url}", headers="Cookie: user=ann")
    assert get_live_titles() == ["Home", "Next", "Other"]
    assert site.requests[-1].headers["Cookie"] == "user=ann; session=a/b=="
    assert not any("Cookie" in request.headers for request in other_site.requests)
    site.requests.clear()
    add_sources([site.url])
    assert site.requests[0].headers["Cookie"] == "user=ann"


def test_the_proxy_is_used_except_for_no_proxy_hosts(site, other_site, monkeypatch):
    monkeypatch.setenv("HTTP_PROXY", other_site.url.replace("//", "//ann:secret@"))
    other_site.routes["http://intranet.test/"] = make_html_page("Proxied")
    add_sources(["http://intranet.test/"], delay=0)
    assert other_site.requests[0].headers["Proxy-Authorization"] == "Basic YW5uOnNlY3JldA=="
    monkeypatch.setenv("NO_PROXY", "example.test,127.0.0.1")
    site.routes["/"] = make_html_page("Direct")
    add_sources([site.url])
    assert get_live_titles() == ["Direct", "Proxied"]


def test_an_untrusted_url_reaches_the_proxy_only_if_it_is_public_and_https(
    directory, site, other_site, dns_records, monkeypatch
):
    """`other_site` is the proxy, and refuses every tunnel. One loopback address counts as public."""
    monkeypatch.setenv("ALL_PROXY", other_site.url)
    monkeypatch.setattr(ssrf, "is_public_address", lambda address: address == "127.0.0.2")
    dns_records.update({"inner.test": "127.0.0.1", "public.test": "127.0.0.2"})
    hosts = [f"{host}:{site.port}" for host in ("127.0.0.1", "inner.test", "unknown.test", "public.test")]
    urls = [f"{scheme}://{host}/" for scheme in ("http", "https") for host in hosts]
    write_files(directory, {"marks.html": make_bookmarks(*urls)})
    report = add_sources([str(directory / "marks.html")], delay=0)
    assert report.skip_counts == {"private": 7, "unreachable": 1}
    assert "the proxy answered HTTP 404" in report.skip_examples["unreachable"][0]
    assert (set(other_site.get_paths()), site.requests) == ({hosts[-1]}, [])


def test_link_relations_backslashes_and_long_urls_are_followed(site):
    long_path = "/search?q=" + "x" * 7950
    head = (
        '<link rel="next" href="/2"><link rel="alternate" hreflang="de" href="/de">'
        '<link rel="alternate" type="application/json" href="/api">'
    )
    headers = HTML_HEADERS | {"Link": '</font>; rel=preload, </3>; rel="next"'}
    site.routes = {"/": (200, headers, make_html_page("Home", r"docs\a.html?x=\y", long_path, head=head))}
    titles_by_path = {"/2": "2", "/3": "3", "/de": "De", "/docs/a.html?x=%5Cy": "Docs", long_path: "Long"}
    site.routes |= {path: make_html_page(title) for path, title in titles_by_path.items()}
    assert add_sources([site.url]).skipped == 0
    assert get_live_titles() == ["2", "3", "De", "Docs", "Home", "Long"]


def test_many_headers_and_an_old_pdf_media_type(site):
    headers = HTML_HEADERS | {f"X-Header-{number}": "1" for number in range(300)}
    site.routes["/"] = (200, headers, make_html_page("Home", "/manual"))
    site.routes["/manual"] = (200, {"Content-Type": "application/x-pdf"}, make_pdf("Boiler manual"))
    assert add_sources([site.url]).added == 2


def test_plain_text_sitemaps(site):
    site.routes = {path: make_html_page(path) for path in ("/", "/a", "/b")}
    site.routes["/robots.txt"] = (
        200,
        TEXT_HEADERS,
        f"Sitemap: {site.url}/a.txt\nSitemap: {site.url}/b.txt.gz",
    )
    site.routes["/a.txt"] = (200, TEXT_HEADERS, f"\ufeff{site.url}/a\r\n\r\n{site.url}/\r\n")
    site.routes["/b.txt.gz"] = (
        200,
        {"Content-Type": "application/gzip"},
        gzip.compress(f"{site.url}/b".encode()),
    )
    add_sources([f"{site.url}/a.txt"])
    assert (Source.objects.get().kind, get_live_titles()) == ("sitemap", ["/", "/a"])
    add_sources([site.url])
    assert get_live_titles() == ["/", "/a", "/b"]


def test_the_canonical_url_is_shown_and_the_page_keeps_its_identity(site):
    site.routes = {"/": make_html_page("Home", "/print"), "/print": make_html_page("Otters")}
    add_sources([site.url])
    page_id = Page.objects.get(title="Otters").pk
    site.routes["/print"] = make_html_page("Otters", head='<link rel="canonical" href="/otters">')
    site.routes["/otters"] = make_html_page("Otters")
    for _ in range(2):
        add_sources([site.url])
        page = Page.objects.filter_live().get(title="Otters")
        assert (page.pk, page.url) == (page_id, f"{site.url}/otters")
        assert (get_reason("/otters"), get_reason("/print")) == ("ok", "duplicate")


def test_a_redirect_that_adds_a_session_id_keeps_the_url(site):
    site.routes["/"] = lambda _: make_redirect(f"/?sid={secrets.token_hex(16)}")
    site.fallback = make_html_page("Forum")
    add_sources([site.url])
    assert Page.objects.get().url == f"{site.url}/"


def test_a_private_authority_passes_under_the_defaults_of_python_3_13(db, secure_site, monkeypatch):
    contexts, create_default_context = [], ssl.create_default_context

    def create_strict_context():
        contexts.append(context := create_default_context())
        context.verify_flags |= ssl.VERIFY_X509_STRICT
        return context

    monkeypatch.setattr(ssl, "create_default_context", create_strict_context)
    secure_site.routes["/"] = make_html_page("Intranet")
    assert add_sources([secure_site.url]).added == 1
    [context] = contexts
    assert context.check_hostname and not context.verify_flags & ssl.VERIFY_X509_STRICT
