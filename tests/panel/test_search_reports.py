from geniusfilter.search.service import search_pages
from tests.panel.test_search_quality import Outcome, store_searches
from tracker import keys
from tracker.bulk_visits import ImportedVisit, store_visits


def store_reformulations(page, first_query, query, visitor_count=2, seconds=60):
    start_ms = keys.get_time_ms() - 600_000
    store_visits(
        ImportedVisit(
            page.pk, f"{first_query} {n}", dwell_seconds, query=text, at=keys.from_ms(start_ms + offset_ms)
        )
        for n in range(visitor_count)
        for text, dwell_seconds, offset_ms in ((first_query, 2, 0), (query, seconds, 9000))
    )


def list_proposals(get_screen):
    return [
        (row.phrase, row.replacement, row.visitor_count)
        for row in get_screen("synonym_proposals").context["rows"]
    ]


def list_groups(get_screen):
    return [
        [total.query for total in group.queries] for group in get_screen("missing_content").context["rows"]
    ]


def test_replaced_words_are_proposed_until_accepted_or_dismissed(pages, get_screen, post_action):
    page = pages["g0"]
    store_reformulations(page, "Allotment soil?", "soil for the garden")
    store_reformulations(page, "allotments", "gardens", visitor_count=1)
    store_reformulations(page, "shooting star <b>", "comet")
    store_reformulations(page, "loaf", "bread", visitor_count=1)
    store_reformulations(page, "stove", "oven", seconds=3)
    store_reformulations(page, "telescop lens", "telescope lens")
    store_reformulations(page, "compost", "compost heap")
    store_reformulations(page, "yeast topic:garden", "yeast topic:baking")
    assert list_proposals(get_screen) == [("allotments", "gardens", 3), ("shooting star <b>", "comet", 2)]
    assert "star <b>" not in get_screen("synonym_proposals").text
    post_action("add_synonym", query="allotments", words="gardens")
    assert search_pages("allotment", correct=False).total >= 10
    post_action("dismiss_synonym", query="shooting star <b>", words="comet")
    assert list_proposals(get_screen) == []


def test_failed_searches_are_grouped_by_their_words_and_ignored_together(pages, get_screen, post_action):
    assert list_groups(get_screen) == []
    for query, count in {
        "parking permit": 3,
        "permits for parking": 2,
        "the canteen": 2,
        "the zebra": 1,
        "oven": 2,
    }.items():
        store_searches(query, Outcome.NO_RESULTS, range(count))
    store_searches("oven", Outcome.READ, range(10, 20))
    assert list_groups(get_screen) == [["parking permit", "permits for parking"], ["the canteen"]]
    post_action("dismiss", query=["parking permit", "permits for parking"])
    assert list_groups(get_screen) == [["the canteen"]]


def test_failed_searches_are_grouped_by_meaning_with_a_model(embedding_model, pages, get_screen):
    for query, count in {"the car": 4, "automobile": 3, "vacation": 2, "xyzzy": 1, "xyzzy plugh": 1}.items():
        store_searches(query, Outcome.NO_RESULTS, range(count))
    groups = list(map(set, list_groups(get_screen)))
    assert len(groups) == 3 and {"the car", "automobile"} in groups and {"xyzzy", "xyzzy plugh"} in groups
