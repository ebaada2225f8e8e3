"""Refinement from visits that followed typed searches, and that carry no topic."""

import random

import pytest

from clustering.models import Move, Page
from tests.support.corpus import (
    add_records,
    generate_text,
    get_assignments,
    make_records,
    make_url,
    run_command,
)
from tracker.bulk_visits import ImportedVisit, store_visits

LONG_SECONDS, SHORT_SECONDS = 90, 4


@pytest.fixture
def import_searches(db, tmp_path):
    """Put "b99", a page for bakers, under Garden. Return a function that imports searches."""
    text = f"{generate_text('garden', 99, 300)} {generate_text('baking', 99, 200)}"
    add_records(tmp_path, [*make_records(), {"url": make_url("b99"), "title": "Note", "text": text}])
    run_command("cluster", "--names", "Garden,Astronomy,Baking")
    assert get_assignments()["b99"] == "garden"
    page_ids = {url.rpartition("/")[2]: page_id for url, page_id in Page.objects.values_list("url", "id")}

    def import_searches(is_long_visit):
        """`is_long_visit(target, name)` selects the dwell time of a visitor who wants the page `target`."""
        rng, visits = random.Random(0), []
        for index in range(90):
            target, *others = rng.sample(sorted(page_ids), 7)
            for name in dict.fromkeys([target, *others, *["b99"] * (index % 3 == 0)]):
                for _ in range(2):
                    seconds = LONG_SECONDS if is_long_visit(target, name) else SHORT_SECONDS
                    visits.append(
                        ImportedVisit(page_ids[name], f"v{len(visits)}", seconds, query=f"q{index}")
                    )
        store_visits(visits)

    return import_searches


def test_a_page_moves_to_the_topic_of_the_searches_that_it_satisfies(import_searches):
    expected = get_assignments()
    import_searches(lambda target, name: target[0] == name[0])
    assert "b99" not in run_command("refine", "--dry-run", "--preset", "paper")
    run_command("refine")
    assert get_assignments() == expected | {"b99": "baking"}
    assert "after typed searches" in Move.objects.get(phase=Move.Phase.RECLUSTER).reason
    run_command("undo")
    run_command("refine")
    assert get_assignments() == expected


@pytest.mark.parametrize(
    "is_long_visit",
    [lambda target, name: target == name, lambda target, name: random.Random(target + name).random() < 0.5],
    ids=["visitors want one page", "dwell times are independent of topics"],
)
def test_no_page_moves_unless_dwell_times_follow_topics(import_searches, is_long_visit):
    expected = get_assignments()
    import_searches(is_long_visit)
    run_command("refine")
    assert get_assignments() == expected
