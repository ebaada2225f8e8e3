import json

import pytest

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter.evaluation.log_replay import SEARCH_PAUSE_MS, replay_searches
from geniusfilter.evaluation.search_log import read_search_log
from geniusfilter.search.context import open_search_context
from geniusfilter.search.ranking.statistics_cache import refresh_dwell_statistics
from tests.search.helpers import make_tied_pages, simulate_visits
from tests.support.corpus import run_command
from tracker import keys
from tracker.bulk_visits import ImportedVisit, store_visits
from tracker.models import Search, Visit


@pytest.fixture
def pages(db):
    return make_tied_pages(12, "opening hours")


@pytest.fixture
def write_log(tmp_path):
    def write_log(records):
        path = tmp_path / "searches.jsonl"
        path.write_text("\n".join(map(json.dumps, records)))
        return path

    return write_log


def make_search(user, query, *clicks):
    rows = [
        {"url": page.url, "position": 3, "seconds": seconds, "useful": useful}
        for page, seconds, useful in clicks
    ]
    return {"user": user, "query": query, "clicks": rows}


def evaluate_log(path):
    return json.loads(run_command("evaluate", "--search-log", path, "--json"))


def test_each_half_is_scored_on_what_the_other_half_taught(pages, write_log):
    clicks = [(pages[11], 90, True), (pages[10], 9, False)]
    path = write_log(
        [
            make_search(1, "opening hours", *clicks),
            make_search(2, "opening hours", *clicks),
            make_search(4, "hours opening", *clicks),
            make_search(4, "unscored"),
        ]
    )
    result = evaluate_log(path)
    odd, even = result["splits"]
    for scores in (odd["repeated"], odd["new"], even["repeated"]):
        assert scores == {
            "search_count": 1,
            "no_visits": 0,
            "click_counts": pytest.approx(0.631, abs=1e-3),
            "dwell_time": 1,
        }
    assert (even["new"]["search_count"], even["new"]["dwell_time"]) == (0, None)
    assert result["dwell_time_gain"] == pytest.approx(0.369, abs=1e-3)
    assert "odd users   repeated  1" in run_command("evaluate", "--search-log", path)


def test_neither_ratings_nor_the_visits_of_the_site_affect_the_ranking(pages, write_log):
    def evaluate_with_rating(is_useful):
        searches = [make_search("ann", "hours", (pages[5], 40, is_useful), (pages[6], 40, not is_useful))]
        return evaluate_log(write_log([*searches, make_search("bob", "hours", (pages[5], 40, True))]))[
            "splits"
        ][0]

    expected = evaluate_with_rating(True)
    simulate_visits(pages[0], 200, visit_count=30, query="hours")
    assert evaluate_with_rating(False) == expected
    assert (Visit.objects.count(), Search.objects.count()) == (30, 0)


def test_the_replay_equals_an_import_of_the_same_visits(pages, write_log):
    searches = read_search_log(
        write_log(
            [
                make_search(1, "closing time", (pages[0], 4, False)),
                make_search(1, "closing hours", (pages[1], 8, False), (pages[2], 70, True)),
                make_search(2, "closing hours", (pages[2], 200, True), (pages[3], 150, True)),
            ]
        )
    )
    page_ids, reader = dict(Page.objects.values_list("url", "id")), open_search_context().reader
    visits, opened_at = [], keys.get_time_ms() // keys.DAY_MS * keys.DAY_MS
    for search in searches:
        opened_at += SEARCH_PAUSE_MS
        for click in search.clicks:
            fields = {"query": search.query, "position": click.position, "at": keys.from_ms(opened_at)}
            visits.append(ImportedVisit(page_ids[click.url], search.user, click.seconds, **fields))
            opened_at += round(1000 * click.seconds)
    store_visits(visits)
    replayed, imported = (
        statistics.queries.find_feedback("closing time", "closing time", reader)
        for statistics in (replay_searches(searches, page_ids, reader), refresh_dwell_statistics())
    )
    assert replayed.page_ids.tolist() == imported.page_ids.tolist()
    assert replayed.scores == pytest.approx(imported.scores, abs=1e-4)


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"query": "a"}, "Line 2: “user”"),
        ({"user": 2, "query": ["a"]}, "Line 2: “query”"),
        ({"user": 2, "query": "a", "clicks": ["x"]}, "Line 2: “clicks”"),
        ({"user": 2, "query": "a", "clicks": [{"url": "x", "seconds": "nan"}]}, "Line 2: “seconds”"),
        ({"user": 2, "query": "a", "clicks": [{"url": "x", "useful": 4}]}, "Line 2: “useful”"),
        ({"user": 1, "query": "a"}, "at least two users"),
        ({"user": 2, "query": "a"}, "no search can be scored"),
        (
            {"user": 2, "query": "a", "clicks": [{"url": "x", "useful": True}]},
            "No clicked URL is in the collection",
        ),
    ],
)
def test_an_unusable_log_is_rejected_with_its_cause(db, write_log, record, message):
    with pytest.raises(UserError, match=message):
        evaluate_log(write_log([{"user": 1, "query": "a"}, record]))
