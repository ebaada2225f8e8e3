"""URL cleaning, and page lookup by any variant of a URL."""

import pytest

from geniusfilter.ingest.page_lookup import find_page, find_pages
from geniusfilter.utils import url_normalization
from tests.support.factories import make_page


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        (" HTTP://Ann:pw@Example.ORG:80?utm_source=x&b=2#top", "http://example.org/?b=2"),
        (
            "https://straße.example/a b/é/%7e/%2f/100%",
            "https://xn--strae-oqa.example/a%20b/%C3%A9/~/%2F/100%25",
        ),
        ("http://[::1]:8080/a/./b/../c;jsessionid=1", "http://[::1]:8080/a/c"),
        ("http://example.org//other.example/.well-known", "http://example.org//other.example/.well-known"),
        *(
            (url, None)
            for url in ("javascript:1", "http://", "http://[x]/", "http://a b/", "http://a:99999/", "/a")
        ),
    ],
)
def test_clean_url(url, expected):
    assert url_normalization.clean_url(url) == expected


@pytest.mark.django_db
def test_page_is_found_by_any_url_variant():
    remote_page = make_page("Web", url="https://example.org/docs/?a=1&b=2")
    served_page = make_page("Local", url="/files/docs/caf%C3%A9/index.html")
    expected_ids = {
        "http://www.example.org/docs?b=2&a=1#x": remote_page.pk,
        "https://EXAMPLE.org/docs/index.html?a=1&fbclid=7&b=2": remote_page.pk,
        "/files/docs/café/": served_page.pk,
        "http://localhost:8000/files/docs/caf%c3%a9/index.html?x#y": served_page.pk,
    }
    assert (
        find_pages([*expected_ids, "https://example.org/docs/", "nonsense", "http://[", ""]) == expected_ids
    )
    assert find_page("https://elsewhere.test/files/docs/café/") is None
