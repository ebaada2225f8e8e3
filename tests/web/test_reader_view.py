import pytest

from clustering.models import Page
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.search.index import manager
from tests.support.factories import make_page
from tests.web.support import get_link_url, get_texts, select_nodes, update_site_settings
from tracker.models import Visit


@pytest.fixture
def visitor_client(browser_client, collection):
    """A client that has the visitor cookie."""
    browser_client.get("/search?q=autumn")
    return browser_client


def build_open_url(page, **parameters):
    return f"/open/{page.key}/?" + "&".join(f"{name}={value}" for name, value in parameters.items())


def get_visit_token(response):
    return select_nodes(response, "script[data-visit]")[0].attributes["data-visit"]


def test_opening_a_result_shows_the_page_and_opens_a_visit(visitor_client, collection):
    page = visitor_client.get(get_link_url(visitor_client.get("/search?q=telescope"), "Comets"))
    assert get_texts(page, "h1") == ["Comets"]
    assert "tail of a comet" in get_texts(page, "article")[0]
    assert select_nodes(page, "a[data-original]")[0].attributes["href"] == "https://example.org/comets"
    assert get_texts(page, ".breadcrumbs a") == ["All topics", "Astronomy"]
    visit = Visit.objects.get()
    assert (visit.page_id, visit.query, visit.position, visit.topic_id) == (
        collection.comets.pk,
        "telescope",
        1,
        None,
    )
    assert (
        visitor_client.post(
            f"/api/v1/visits/{get_visit_token(page)}/time", {"ms": 1}, "application/json"
        ).status_code
        < 300
    )


def test_the_reader_view_sets_csp_referrer_and_cache_headers(visitor_client, collection):
    page = visitor_client.get(build_open_url(collection.comets, q="secret"))
    assert "default-src 'none'; script-src 'self';" in page["Content-Security-Policy"]
    assert page["Referrer-Policy"] == "same-origin"
    assert page["Cache-Control"] == "private, no-cache"


@pytest.mark.parametrize(
    ("slug", "expected_topic"),
    [("orchards", "Gardening/Orchards"), ("gardening", "Gardening"), ("astronomy", None), ("%00", None)],
)
def test_a_visit_has_the_topic_only_if_it_contains_the_page(visitor_client, collection, slug, expected_topic):
    visitor_client.get(build_open_url(collection.orchard[0], t=slug))
    assert Visit.objects.get().topic == collection.topics.get(expected_topic)


@pytest.mark.parametrize("value", ["%00", "-1", "1e9", "²", "9" * 5000])
def test_invalid_query_and_position_parameters_are_ignored(visitor_client, collection, value):
    assert visitor_client.get(build_open_url(collection.comets, q=value, p=value)).status_code == 200
    assert Visit.objects.get().position == 0


def test_head_and_prefetch_open_no_visit(visitor_client, collection):
    assert visitor_client.head(build_open_url(collection.comets)).status_code == 200
    prefetched = visitor_client.get(
        build_open_url(collection.comets), headers={"Sec-Purpose": "prefetch;prerender"}
    )
    assert get_texts(prefetched, "h1") == ["Comets"]
    assert not Visit.objects.exists()


@pytest.mark.parametrize("reason", ["hidden", "retired"])
def test_a_page_that_is_not_live_is_not_found(visitor_client, collection, reason):
    Page.objects.filter(pk=collection.comets.pk).update_with_revision(**{reason: True})
    duplicate = make_page("Comets again", duplicate_of=collection.comets)
    assert [
        visitor_client.get(build_open_url(page)).status_code for page in (collection.comets, duplicate)
    ] == [404, 404]
    assert not Visit.objects.exists()


def test_a_merged_duplicate_opens_its_canonical_page(visitor_client, collection):
    duplicate = make_page("Comets again", duplicate_of=collection.comets)
    assert get_texts(visitor_client.get(build_open_url(duplicate)), "h1") == ["Comets"]
    assert Visit.objects.get().page_id == collection.comets.pk


def test_the_page_language_determines_the_direction(browser_client):
    page = make_page("dpkg: مدير الحزم", "نص", language="ar-MA")
    assert select_nodes(browser_client.get(build_open_url(page)), "article")[0].attributes["dir"] == "rtl"


def test_related_pages_are_listed(visitor_client, collection):
    related_titles = get_texts(visitor_client.get(build_open_url(collection.orchard[0])), ".related .title")
    assert related_titles[0].startswith("Growing")
    assert collection.orchard[0].title not in related_titles


def test_links_between_pages_stay_in_the_reader_view(browser_client, tmp_path):
    (tmp_path / "a.html").write_text(
        '<title>Tides</title><main><p>See <a href="b.html">the moon</a> too.</main>'
    )
    (tmp_path / "b.html").write_text("<title>Moon</title><main><h1>Moon</h1><p>It pulls the sea.</main>")
    add_sources([str(tmp_path)])
    link_url = get_link_url(browser_client.get(build_open_url(Page.objects.get(title="Tides"))), "the moon")
    assert link_url.startswith("/open/")
    assert get_texts(browser_client.get(link_url), "h1") == ["Moon"]


def test_wrong_topic_is_disabled_by_default(visitor_client, collection):
    page = visitor_client.get(build_open_url(collection.comets, t="astronomy"))
    assert "Wrong topic" not in page.text
    assert visitor_client.post("/wrong-topic/", {"visit": get_visit_token(page)}).status_code == 404


def test_wrong_topic_flags_this_visit_only(visitor_client, collection):
    update_site_settings(wrong_topic_button=True)
    visitor_client.get(build_open_url(collection.compost, t="gardening"))
    [form] = select_nodes(visitor_client.get(build_open_url(collection.comets, t="astronomy")), "main form")
    for visit in ("1-forged", "\0", form.css_first("[name=visit]").attributes["value"]):
        assert get_texts(visitor_client.post(form.attributes["action"], {"visit": visit}), "h1") == [
            "Thank you"
        ]
    assert [visit.page_id for visit in Visit.objects.filter(wrong_topic=True)] == [collection.comets.pk]


@pytest.mark.parametrize(
    ("page_name", "headers", "expected_title", "expected_buttons"),
    [
        pytest.param("comets", {}, "Comets", ["Wrong topic"], id="tracked-visit"),
        pytest.param("minutes", {}, "Meeting minutes", [], id="page-without-topic"),
        pytest.param("comets", {"Sec-GPC": "1"}, "Comets", [], id="untracked-visit"),
    ],
)
def test_wrong_topic_needs_a_topic_and_a_tracked_visit(
    visitor_client, collection, page_name, headers, expected_title, expected_buttons
):
    update_site_settings(wrong_topic_button=True)
    response = visitor_client.get(build_open_url(getattr(collection, page_name)), headers=headers)
    assert (response.status_code, get_texts(response, "article h1")) == (200, [expected_title])
    assert get_texts(response, "main form button") == expected_buttons


def test_a_page_of_an_embed_origin_redirects_to_the_original(visitor_client, collection):
    update_site_settings(embed_origins="https://EXAMPLE.org:443/")
    response = visitor_client.get(build_open_url(collection.comets, q="comet", next="https://example.net/"))
    assert response.url.startswith(f"https://example.org/comets?gf_visit={Visit.objects.get().pk}-")
    assert visitor_client.head(build_open_url(collection.comets)).url == "https://example.org/comets"


@pytest.mark.parametrize("origin", ["https://example.org", "https://other.example"])
@pytest.mark.parametrize("is_suggested", [True, False])
def test_a_new_visitor_from_an_embedding_site_is_timed(browser_client, collection, origin, is_suggested):
    update_site_settings(embed_origins=origin)
    url = build_open_url(collection.comets, q="come", p=2) + "&suggested=1" * is_suggested
    browser_client.get(url, headers={} if is_suggested else {"Referer": f"{origin}/"})
    visit = Visit.objects.get()
    assert (visit.query, visit.position) == ("come", 2)
    assert browser_client.cookies["gf_visitor"].value.startswith(visit.visitor)


def test_a_suggestion_does_not_track_a_visitor_who_opted_out(browser_client, collection):
    response = browser_client.get(build_open_url(collection.comets, suggested=1), headers={"Sec-GPC": "1"})
    assert not response.cookies
    assert not Visit.objects.exists()


@pytest.mark.parametrize(
    "fields",
    [
        {"url": "https://example.org.example.net/"},
        {"url": "https://example.org:8443/"},
        {"url": "http://example.org/plain"},
        {"url": "https://example.org/map.pdf", "kind": "pdf"},
    ],
)
def test_other_origins_and_documents_open_in_the_reader_view(visitor_client, fields):
    update_site_settings(embed_origins="https://example.org")
    page = make_page("Elsewhere", "Some words.", **fields)
    manager.update_index()
    assert get_texts(visitor_client.get(build_open_url(page)), "h1") == ["Elsewhere"]
