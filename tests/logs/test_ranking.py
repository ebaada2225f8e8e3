import pytest
from django.utils import timezone

from clustering import snapshot_cache
from clustering.models import Page
from geniusfilter.analytics.page_times import refresh_page_times
from geniusfilter.pipeline.staleness import handle_sync_finished
from geniusfilter.search.service import search_pages
from tests.logs.helpers import configure_logs, make_session
from tests.support.factories import make_page, publish_topics
from tracker import feedback
from tracker.access_logs import page_times


def get_timed_urls():
    return set(
        Page.objects.filter(id__in=page_times.load_page_times().page.tolist()).values_list("url", flat=True)
    )


def make_visitor_sessions(dwell_times, visitor_count=40, host=""):
    return [
        text
        for number in range(visitor_count)
        for text in make_session(dwell_times, f"{host} 192.0.2.{number}")
    ]


def test_paths_without_a_host_belong_to_the_site_that_has_most_of_them(import_lines):
    site_urls = {"https://www.a.org/", "https://www.a.org/x/index.html", "https://www.a.org/caf%C3%A9"}
    for url in (*site_urls, "https://b.org/"):
        make_page(url, url=url.removesuffix("index.html"))
    import_lines(make_session([("/", 9), ("/x/index.html", 9), ("/café/", 9), ("/unknown", 9)]))
    assert get_timed_urls() == {url.removesuffix("index.html") for url in site_urls}
    configure_logs(log_site="b.org")
    refresh_page_times()
    assert get_timed_urls() == {"https://b.org/"}


def test_a_logged_host_matches_only_its_own_site(import_lines):
    make_page("A", url="https://www.a.org/x")
    make_page("B", url="https://b.org/y")
    import_lines(
        make_visitor_sessions([("/x", 9), ("/y", 9)], 1, "a.org")
        + make_visitor_sessions([("/y", 9)], 1, "c.org")
    )
    assert get_timed_urls() == {"https://www.a.org/x"}


@pytest.mark.parametrize("host", ["", "docs.example.org"])
def test_a_directory_added_after_its_log_gets_the_dwell_times(import_lines, host):
    import_lines(make_visitor_sessions([("/guide/", 9)], 1, host))
    log_version = feedback.get_cache_version().log_version
    make_page("Guide", url="/files/docs/guide/index.html")
    handle_sync_finished()
    assert (
        get_timed_urls() == {"/files/docs/guide/index.html"}
        and feedback.get_cache_version().log_version != log_version
    )


def test_each_visitor_has_a_weight_of_one(import_lines):
    make_page("A")
    import_lines(make_session([("/a", 100), ("/b", 7)] * 4) + make_session([("/a", 1)], "192.0.2.2"))
    times = page_times.load_page_times()
    assert (times.visitor_count, times.seconds) == (2, pytest.approx(10))


def test_times_from_before_a_rewrite_are_dropped(import_lines):
    make_page("A", rewritten_at=timezone.now())
    import_lines(make_session([("/a", 9)]))
    assert not get_timed_urls()


def test_log_times_order_equal_matches_but_do_not_beat_a_better_one(import_lines):
    for name in ("one", "two"):
        make_page(
            f"Notes {name}", f"The garden {name} has a pond " + f"{name}x " * 30, url=f"https://a.org/{name}"
        )
    make_page("Pond", "A pond needs care. Clean the pond.", url="https://a.org/best")
    handle_sync_finished()
    best, first, second = (
        result.url.removeprefix("https://a.org") for result in search_pages("pond").results
    )
    import_lines(make_visitor_sessions([(best, 3), (first, 3), (second, 120)]))
    assert [result.url.removeprefix("https://a.org") for result in search_pages("pond").results] == [
        best,
        second,
        first,
    ]


@pytest.mark.parametrize("preset", ["adaptive", "paper"])
def test_log_times_never_move_a_page(import_lines, run_json, preset):
    texts = {"Sport": "goal match team", "Food": "soup bread oven"}
    topics = {name: [make_page(f"{name} {n}", text) for n in range(6)] for name, text in texts.items()}
    publish_topics(topics)
    assignments = snapshot_cache.get_published_snapshot().topic_by_page.tolist()
    import_lines(make_visitor_sessions([("/sport-0", 2), ("/sport-1", 200), ("/food-0", 2)], 100))
    assert len(get_timed_urls()) == 3
    assert run_json("refine", "--preset", preset) == {"filtered": 0, "moved": 0, "irrelevant": 0}
    assert snapshot_cache.get_published_snapshot().topic_by_page.tolist() == assignments
