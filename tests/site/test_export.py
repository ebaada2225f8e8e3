import csv
import io

from clustering.models import Page
from tests.support.corpus import (
    add_records,
    export_rows,
    get_assignments,
    make_records,
    make_url,
    run_command,
)


def test_pages_have_the_public_columns(collection):
    row = next(row for row in export_rows("pages") if row["url"] == make_url("g0"))
    assert row == {"url": make_url("g0"), "title": "Garden note 0", "topic": "garden", "state": "placed"}


def test_topics_match_the_api(collection, client):
    assert export_rows("topics") == client.get("/api/v1/topics").json()["results"]


def test_a_duplicate_has_the_topic_of_its_canonical_page(collection, tmp_path):
    add_records(tmp_path, [make_records(["baking"], [0])[0] | {"url": make_url("copy")}])
    assert get_assignments()["copy"] == "baking"


def test_a_duplicate_of_a_hidden_page_is_not_listed(collection, tmp_path):
    add_records(tmp_path, [make_records(["baking"], [0])[0] | {"url": make_url("copy")}])
    Page.objects.filter(url=make_url("b0")).update_with_revision(hidden=True)
    assert {"b0", "b1", "copy"} & set(get_assignments()) == {"b1"}


def test_visits_have_the_columns_of_importvisits(collection, import_visits):
    import_visits("garden", ["g1"], 12.5)
    (row,) = csv.DictReader(io.StringIO(run_command("export", "visits", "--format", "csv")))
    assert list(row) == ["url", "visitor", "seconds", "topic", "query", "position", "at"]
    assert (row["url"], row["seconds"], row["topic"]) == (make_url("g1"), "12.5", "garden")


def test_a_title_cannot_become_a_formula(db, tmp_path):
    add_records(tmp_path, [{"url": make_url("sum"), "title": "=1+1", "text": "Two and two make four."}])
    (row,) = csv.DictReader(io.StringIO(run_command("export", "pages", "--format", "csv")))
    assert row["title"] == "'=1+1"
