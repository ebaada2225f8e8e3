"""Crawls of a loopback site: scope, redirects, sitemaps, feeds, robots.txt, traps and TLS errors."""

import gzip
import re
import ssl
from contextlib import closing
from itertools import pairwise

import pytest
import trustme

from clustering.models import Page
from geniusfilter.ingest.inspection import explain_ingestion
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.page_lookup import find_page
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.utils import limits
from tests.ingest.support import (
    HTML_HEADERS,
    Website,
    get_counts,
    get_live_titles,
    get_reason,
    make_docx,
    make_html_page,
    make_pdf,
    make_redirect,
    make_sitemap,
    make_xml_response,
    search_titles,
)

pytestmark = pytest.mark.slow

LOGIN_HTML = (
    '<title>Welcome</title><form>Your name <input name="u"> and secret <input type="password"></form>'
)
TEXT_HEADERS = {"Content-Type": "text/plain"}


def test_crawl_stays_below_the_start_url(site, other_site):
    site.routes = {
        "/docs/": make_html_page(
            "Home", "a", "b.pdf", "c.docx", "d.md", "/shop", other_site.url, "logo.png", "mailto:a@b.c"
        ),
        "/docs/a": make_html_page("A", "./", "nowhere"),
        "/docs/b.pdf": (200, {"Content-Type": "application/pdf"}, make_pdf("B")),
        "/docs/c.docx": (200, {"Content-Type": "application/octet-stream"}, make_docx("C", "Text")),
        "/docs/d.md": (200, TEXT_HEADERS, "# D\n\nText"),
    }
    report = add_sources([f"{site.url}/docs/"])
    assert get_live_titles() == ["A", "B", "C", "D", "Home"]
    assert report.skip_counts == {"excluded": 1, "unsupported": 1, "not_found": 1}
    assert not other_site.requests
    assert not {"/shop", "/docs/logo.png"} & set(site.get_paths())
    assert len(site.get_paths()) == len(set(site.get_paths()))


def test_content_type_charset_overrides_meta_charset(site):
    markup = make_html_page("Türkçe", text="Kütüphane çalışma saatleri", head='<meta charset="UTF-8">')
    site.routes["/"] = (200, {"Content-Type": "text/html; charset=ISO-8859-9"}, markup.encode("iso-8859-9"))
    add_sources([site.url])
    assert search_titles("çalışma") == ["Türkçe"]


def test_scope_follows_start_url_redirect_to_www(site, dns_records):
    dns_records.update({"school.test": "127.0.0.1", "www.school.test": "127.0.0.1"})
    www = f"http://www.school.test:{site.port}"
    site.routes = {
        "/": lambda request: (
            make_html_page("Home", "/a") if "www." in request.headers["Host"] else make_redirect(www, 301)
        ),
        "/a": make_html_page("A"),
    }
    report = add_sources([f"http://school.test:{site.port}"])
    assert sorted(Page.objects.values_list("url", flat=True)) == [f"{www}/", f"{www}/a"]
    assert f"redirects to {www}/, so the crawl follows" in report.notes[0]
    assert get_counts(add_sources([f"http://school.test:{site.port}"])) == (0, 0, 2, 0)


def test_scope_follows_start_url_redirect_to_https(site, secure_site):
    site.fallback = make_redirect(f"{secure_site.url}/", 301)
    secure_site.routes = {"/": make_html_page("Home", "/a"), "/a": make_html_page("A")}
    assert secure_site.url in add_sources([site.url]).notes[0]
    assert get_live_titles() == ["A", "Home"]


@pytest.mark.parametrize("login_path", ["/accounts/login/", "/gate"])
def test_login_wall_is_reported_and_not_indexed(site, login_path):
    site.routes[login_path], site.fallback = (
        LOGIN_HTML,
        lambda request: make_redirect(f"{login_path}?next={request.path}"),
    )
    site.routes[f"{login_path}?next=/"] = site.routes[f"{login_path}?next=/robots.txt"] = LOGIN_HTML
    report = add_sources([site.url])
    assert get_live_titles() == []
    assert "login wall" in report.failures[0]
    assert "login wall" in explain_ingestion(site.url)[0]


def test_redirect_loops_terminate(site):
    site.routes = {"/": make_html_page("Home", "/self", "/far/0"), "/self": make_redirect("/self")}
    site.routes |= {f"/far/{step}": make_redirect(f"/far/{step + 1}") for step in range(99)}
    assert add_sources([site.url]).skip_counts == {"redirect_loop": 2}
    assert "redirect loop" in explain_ingestion(f"{site.url}/self")[0]
    assert f"/far/{limits.MAX_REDIRECTS + 1}" not in site.get_paths()


def test_shared_canonical_link_does_not_merge_distinct_pages(site):
    head = '<link rel="canonical" href="/">'
    site.routes = {
        "/": make_html_page("Home", "/a", "/b"),
        "/a": make_html_page("A", head=head),
        "/b": make_html_page("B", head=head),
    }
    add_sources([site.url])
    assert get_live_titles() == ["A", "B", "Home"]


def test_url_variants_resolve_to_one_page(site):
    url_variants = ["/a/", "/a/?utm_source=mail", "/a/#part", "/a/index.html", "/a", "/old", "/x/../%61/"]
    site.routes = {
        "/": make_html_page("Home", *url_variants),
        "/a/": make_html_page("A"),
        "/a": make_redirect("/a/"),
        "/old": make_redirect("/a"),
    }
    assert get_counts(add_sources([site.url])) == (2, 0, 0, 2)
    assert {find_page(site.url + variant) for variant in url_variants} == {Page.objects.get(title="A")}
    assert get_counts(add_sources([site.url])) == (0, 0, 2, 2)


def test_malformed_link_does_not_affect_other_links(site):
    site.routes = {
        "/": make_html_page("Home", "http://[your-server]/x", "http://a:b/", "/a b", "/\0"),
        "/a%20b": make_html_page("A"),
    }
    add_sources([site.url])
    assert get_live_titles() == ["A", "Home"]
    assert "not a web address" in explain_ingestion("http://[your-server]/x")[0]


def test_broken_child_sitemap_does_not_affect_its_siblings(site):
    children = [f"{site.url}/{name}.xml.gz" for name in ("cut", "one", "bad", "two", "lost")]
    gzip_headers = {"Content-Type": "application/gzip"}
    site.routes = {
        "/maps/index.xml": make_xml_response(make_sitemap(*children, index=True)),
        "/cut.xml.gz": (200, gzip_headers, gzip.compress(make_sitemap(f"{site.url}/never").encode())[:-30]),
        "/bad.xml.gz": (200, gzip_headers, gzip.compress(b"<urlset><url><loc>")),
        "/one.xml.gz": (200, gzip_headers, gzip.compress(make_sitemap(f"{site.url}/a").encode())),
        "/two.xml.gz": (200, gzip_headers, gzip.compress(make_sitemap(f"{site.url}/b?x=1&y=2").encode())),
        "/a": make_html_page("A", "/unlisted"),
        "/b?x=1&y=2": make_html_page("B"),
    }
    assert add_sources([f"{site.url}/maps/index.xml"]).skip_counts == {"broken": 2, "not_found": 1}
    assert (get_live_titles(), Source.objects.get().kind) == (["A", "B"], "sitemap")
    assert "/unlisted" not in site.get_paths()


def test_sitemap_nesting_and_entity_expansion_are_limited(site):
    bomb = (
        '<!DOCTYPE urlset [<!ENTITY a "aaaa"><!ENTITY b "&a;&a;">]><urlset><url><loc>&b;</loc></url></urlset>'
    )
    site.routes["/bomb"] = make_xml_response(bomb)
    site.fallback = lambda request: make_xml_response(
        make_sitemap(f"{site.url}{request.path}x", f"{site.url}/bomb", index=True)
    )
    assert add_sources([f"{site.url}/s"]).skip_counts == {"too_deep": 1, "broken": 1}


def test_sitemap_in_robots_txt_discovers_unlinked_pages(site):
    site.routes = {
        "/": make_html_page("Home"),
        "/robots.txt": (200, TEXT_HEADERS, f"Sitemap: {site.url}/map.xml"),
    }
    site.routes |= {
        "/map.xml": make_xml_response(make_sitemap(f"{site.url}/orphan")),
        "/orphan": make_html_page("Orphan"),
    }
    assert get_counts(add_sources([site.url])) == (2, 0, 0, 0)


@pytest.mark.parametrize(
    "feed",
    [
        '<rss version="2.0"><channel><link>/</link><item><link>{}</link></item></channel></rss>',
        '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="{}"/></entry></feed>',
    ],
)
def test_feed_keeps_pages_that_it_no_longer_lists(site, feed):
    site.routes = {"/a": make_html_page("A"), "/b": make_html_page("B")}
    for item in (f"{site.url}/a", "/b"):
        site.routes["/news/feed"] = (200, {"Content-Type": "application/rss+xml"}, feed.format(item))
        add_sources([f"{site.url}/news/feed"])
    assert (get_live_titles(), Source.objects.get().kind) == (["A", "B"], "feed")


def test_robots_txt_and_noindex_are_obeyed(site):
    links = ["/secret", "/public/a.pdf", "/public/meta", "/public/header", "/public/hop", "/public/nofollow"]
    site.routes = {
        "/robots.txt": (
            200,
            TEXT_HEADERS,
            "User-agent: *\nDisallow: /\nAllow: /public\nDisallow: /public/*.pdf$",
        ),
        "/public": make_html_page("Home", *links),
        "/public/meta": make_html_page(
            "Meta", "/public/behind", head='<meta name="ROBOTS" content="NOINDEX, follow">'
        ),
        "/public/header": (200, HTML_HEADERS | {"X-Robots-Tag": "noindex"}, make_html_page("Header")),
        "/public/hop": make_redirect("/secret"),
        "/public/nofollow": make_html_page(
            "Nofollow", "/public/never", head='<meta name="robots" content="nofollow">'
        ),
        "/public/behind": (
            200,
            HTML_HEADERS | {"X-Robots-Tag": "otherbot: noindex"},
            make_html_page("Behind"),
        ),
    }
    assert add_sources([f"{site.url}/public"]).skip_counts == {"robots": 3, "noindex": 2}
    assert get_live_titles() == ["Behind", "Home", "Nofollow"]
    assert not {"/secret", "/public/a.pdf", "/public/never"} & set(site.get_paths())


def test_retry_after_delays_the_retry(site):
    responses = iter([(429, {"Retry-After": "1"}, ""), (500, {}, ""), make_html_page("Home")])
    site.routes["/"] = lambda request: next(responses)
    add_sources([site.url])
    first, second, _ = (request.received_at for request in site.requests if request.path == "/")
    assert (get_live_titles(), second - first >= 1) == (["Home"], True)


def test_long_retry_after_persists_across_syncs(site):
    site.routes["/"] = (429, {"Retry-After": "3600"}, "")
    for _ in range(2):
        assert "asked for a pause" in add_sources([site.url]).failures[0]
    assert site.get_paths().count("/") == 1


def test_crawl_delay_spaces_requests(site):
    site.routes = {
        "/": make_html_page("Home", "/a", "/b", "/c"),
        "/robots.txt": (200, TEXT_HEADERS, "User-agent: *\nCrawl-delay: 0.3"),
    }
    add_sources([site.url])
    times = [request.received_at for request in site.requests]
    assert sum(later - earlier for earlier, later in pairwise(times)) > 0.3 * (len(times) - 2)


def test_calendar_trap_is_detected_and_other_pages_are_crawled(site):
    def render_calendar(request):
        year = re.fullmatch(r"/events\?year=(\d+)", request.path)
        return make_html_page(f"Year {year[1]}", f"?year={int(year[1]) + 1}") if year else (404, {}, "")

    words = [first + second for first in "bcdfghjk" for second in "aeiou"]
    site.routes = {f"/news/{n}": make_html_page(word, f"/news/{n + 1}") for n, word in enumerate(words)}
    site.routes["/"], site.fallback = make_html_page("Home", "/events?year=2000", "/news/0"), render_calendar
    assert add_sources([site.url]).skip_counts["trap"] == 1
    assert set(words) < set(get_live_titles())
    assert len(site.requests) < 100


def test_soft_404_responses_are_detected(site):
    site.routes = {"/": make_html_page("Home", "/a", "/typo/", "/also-wrong"), "/a": make_html_page("A")}
    site.fallback = lambda request: make_html_page(
        "Oops", "more/", "other/", text=f"No {request.path} at {request.received_at}."
    )
    assert add_sources([site.url]).skip_counts == {"not_found": 2}
    assert get_live_titles() == ["A", "Home"]


def test_repeating_path_is_detected_as_a_trap(site):
    site.routes = {"/" + "a/" * depth: make_html_page(f"Level {depth}", "a/") for depth in range(30)}
    assert add_sources([site.url]).skip_counts == {"trap": 1}
    assert len(get_live_titles()) == 4


def test_limits_and_prefixes_can_be_widened_and_narrowed(site):
    site.routes = {"/": make_html_page("Home", "/a", "/b", "/staff/c"), "/a": make_html_page("A", "/deep")}
    site.routes |= {
        "/b": make_html_page("B"),
        "/staff/c": make_html_page("C"),
        "/deep": make_html_page("Deep"),
    }
    assert "limit of 2 pages" in add_sources([site.url], max_pages=2).notes[0]
    assert (get_live_titles(), get_reason("/b")) == (["A", "Home"], "page_limit")
    add_sources([site.url], max_pages=99, max_depth=1)
    assert (get_live_titles(), get_reason("/deep")) == (["A", "B", "C", "Home"], "too_deep")
    add_sources([site.url], max_depth=5, exclude="/staff/")
    assert get_live_titles() == ["A", "B", "Deep", "Home"]
    add_sources([site.url], exclude="", include=f"{site.url}/staff")
    assert get_live_titles() == ["C", "Home"]


def test_oversized_and_truncated_responses_are_skipped(site, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 100_000)
    site.routes = {"/": make_html_page("Home", "/bomb", "/short")}
    site.routes["/bomb"] = (
        200,
        HTML_HEADERS | {"Content-Encoding": "gzip"},
        gzip.compress(b"a " * 5_000_000),
    )
    site.routes["/short"] = (
        200,
        HTML_HEADERS | {"Content-Length": 9999, "Connection": "close"},
        make_html_page("Cut"),
    )
    assert add_sources([site.url]).skip_counts == {"too_big": 1, "unreachable": 1}


def test_inspector_explains_undiscovered_urls(site):
    site.routes["/docs/"] = make_html_page("Home")
    add_sources([f"{site.url}/docs/"])
    assert "taken in" in explain_ingestion(f"{site.url}/docs/index.html?utm_medium=x")[0]
    assert "nothing that it read links to it" in explain_ingestion(f"{site.url}/docs/orphan")[0]
    assert "outside the source" in explain_ingestion(f"{site.url}/shop")[0]
    assert explain_ingestion("https://elsewhere.test/") == [
        "No source lists this address or crawls its site."
    ]
    assert explain_ingestion("what \0 now?") == ["This is neither a web address nor a file of a source."]


def test_content_page_with_a_login_form_is_indexed(site):
    site.routes["/"] = f"<title>図書館</title><p>{'東京都の図書館は月曜日に休みます。' * 5}</p>{LOGIN_HTML}"
    add_sources([site.url])
    assert get_live_titles() == ["図書館"]


def test_tls_failure_reports_its_cause(site, secure_site, dns_records):
    dns_records["misnamed.test"] = "127.0.0.1"
    assert "may need http://" in add_sources([site.url.replace("http:", "https:")]).failures[0]
    assert (
        "not valid for 'misnamed.test'"
        in add_sources([f"https://misnamed.test:{secure_site.port}"]).failures[0]
    )


def test_self_signed_certificate_error_lists_workarounds(db):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    with authority.cert_pem.tempfile() as certificate, authority.private_key_pem.tempfile() as key:
        tls.load_cert_chain(certificate, key)
    with closing(Website(tls)) as site:
        (failure,) = add_sources([site.url]).failures
    assert re.search("self.signed certificate.*SSL_CERT_FILE.*http://", failure)
    assert site.requests == []
