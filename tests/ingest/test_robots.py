"""robots.txt groups, X-Robots-Tag agents, `noarchive` and `nosnippet`."""

import pytest

from clustering.models import Page
from geniusfilter.ingest import robots
from geniusfilter.ingest.models import SourceFile
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.search.service import search_pages
from tests.ingest.support import HTML_HEADERS, get_live_titles, get_reason, make_html_page, make_pdf


@pytest.mark.parametrize(
    ("agent", "is_addressed"),
    [
        *((agent, True) for agent in ("*", "geniusfilter", "GeniusFilter/1", "GeniusFilter/2.0 # search")),
        ("Mozilla/5.0 (compatible; GeniusFilter/1; site search crawler)", True),
        *(
            (agent, False)
            for agent in ("Genius", "G", "GeniusFilter-News", "Other # GeniusFilter", "Mozilla")
        ),
    ],
)
def test_a_group_applies_by_its_whole_product_token(agent, is_addressed):
    rules = robots.parse_robots_txt(f"User-agent: first\r\nUser-Agent : {agent}\r\nDisallow: /a")
    assert rules.can_fetch("http://example.test/a", robots.ROBOTS_USER_AGENT) != is_addressed


@pytest.mark.parametrize(
    ("header_values", "expected"),
    [
        (["googlebot: noindex, nofollow"], set()),
        (["googlebot: noindex", "nofollow"], {"nofollow"}),
        (["googlebot: nofollow, GeniusFilter/1: noindex, nosnippet"], {"noindex", "nosnippet"}),
        (["noarchive, genius: noindex"], {"noarchive"}),
        (["max-image-preview: none, max-snippet: 0"], {"nosnippet"}),
        (["unavailable_after: Friday, 25-Jun-99 15:00:00 PST, NONE"], {"noindex", "nofollow"}),
    ],
)
def test_header_directives_apply_to_their_agent(header_values, expected):
    assert robots.parse_header_directives(header_values) == expected


@pytest.mark.slow
def test_robots_txt_is_obeyed_whatever_its_media_type(site):
    site.routes = {"/": make_html_page("Home", "/a"), "/a": make_html_page("A")}
    site.routes["/robots.txt"] = (200, {"Content-Type": "text/x-robots"}, "User-agent: *\nDisallow: /a")
    add_sources([site.url])
    assert (get_live_titles(), get_reason("/a")) == (["Home"], "robots")


@pytest.mark.slow
def test_nosnippet_pages_are_found_but_not_quoted(site):
    text = "Lunch costs four pounds a day in the canteen."
    headers = HTML_HEADERS | {"ETag": '"1"'}
    page = make_html_page("Canteen", text=text)
    site.routes["/"] = lambda request: (
        (304, headers, "") if "If-None-Match" in request.headers else (200, headers, page)
    )

    def search_quotations():
        add_sources([site.url])
        response = search_pages("What does lunch cost?")
        [result] = response.results
        return "pounds" in result.snippet, "pounds" in repr(response)

    assert search_quotations() == (True, True)
    headers["X-Robots-Tag"] = "nosnippet"
    assert search_quotations() == (False, False)
    del headers["X-Robots-Tag"]
    assert search_quotations() == (True, True)


@pytest.mark.slow
def test_noarchive_pages_open_at_their_origin(site, client):
    site.routes["/"] = make_html_page("Home", "/a.pdf", head='<meta name="GeniusFilter" content="noarchive">')
    site.routes["/a.pdf"] = (200, {"X-Robots-Tag": "noarchive"}, make_pdf("Boiler manual"))
    assert add_sources([site.url]).added == 2
    for page in Page.objects.all():
        response = client.get(f"/open/{page.key}/")
        assert (response.status_code, response["Location"]) == (302, page.url)
    assert not SourceFile.objects.exists()
