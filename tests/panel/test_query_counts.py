import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import Source
from tests.panel.support import store_dwell_times
from tests.support.corpus import add_records, make_records

pytestmark = pytest.mark.slow


def test_no_screen_runs_more_queries_for_more_pages_moves_and_runs(
    topics, pages, post_action, get_screen, tmp_path
):
    def count_queries():
        post_action("run_now")
        post_action("look_again")
        screens = [(name,) for name in ("today", "review", "disappointing", "sources", "topics", "runs")]
        screens += [("topic", "garden"), ("page", pages["g0"].pk), ("run", CollectionState.load().run_id)]
        counts = {}
        for name, *arguments in [*screens, ("source", Source.objects.earliest("id").pk), ("tuning",)]:
            get_screen(name, *arguments)
            with CaptureQueriesContext(connection) as queries:
                get_screen(name, *arguments)
            counts[name] = len(queries)
        return counts, len(get_screen("review").context["changes"])

    expected_counts, initial_move_count = count_queries()
    add_records(tmp_path, make_records(["garden"], range(10, 50)))
    added_pages = Page.objects.filter(id__gt=max(page.pk for page in pages.values()))
    post_action("decide", do="send", place=topics["Baking"].pk, pages=[page.pk for page in added_pages])
    post_action("decide", do="unlock", pages=[page.pk for page in added_pages])
    store_dwell_times(added_pages, topics["Baking"], 2)
    assert count_queries() == (expected_counts, 25)
    assert initial_move_count == 3
