"""Topics from the site's own structure, with their descriptions and key pages."""

import pytest

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.pipeline import publishing
from tests.support.corpus import (
    add_records,
    export_rows,
    generate_text,
    get_assignments,
    make_records,
    make_url,
    run_command,
)
from tests.web.support import get_texts

pytestmark = pytest.mark.django_db

CHAPTERS = {"garden": "In the Allotment", "astronomy": "After Dark", "baking": "From the Kitchen"}
INTRODUCTION = "Everything that grows behind the old vicarage."


def get_topics():
    return {topic["name"]: topic for topic in export_rows("topics")}


def add_manual(directory):
    """Add a manual in one directory, whose chapters only the "up" links reveal."""
    directory.mkdir()
    for subject, chapter in CHAPTERS.items():
        names = [f"{subject[0]}{number}" for number in range(7)]
        links = "".join(f'<li><a href="{name}.html">Part {name}</a>' for name in names)
        introduction = INTRODUCTION if subject == "garden" else f"All about {subject} in seven parts."
        (directory / f"{subject[0]}.html").write_text(
            f"<title>{chapter}</title><main><p>{introduction}<ul>{links}"
        )
        for name in names:
            head = f'<title>Part {name}</title><link rel="up" href="{subject[0]}.html">'
            (directory / f"{name}.html").write_text(f"{head}<main><p>{generate_text(subject, name)}")
    run_command("add", directory)


def test_a_manual_gets_its_chapters_with_descriptions_and_key_pages(tmp_path, client, embedding_model):
    add_manual(tmp_path / "manual")
    run_command("cluster")
    assert {name: topic["count"] for name, topic in get_topics().items()} == dict.fromkeys(
        CHAPTERS.values(), 8
    )
    topic = get_topics()["In the Allotment"]
    assert topic["description"] == INTRODUCTION
    assert topic["key_pages"][0] == {"url": "/files/manual/g.html", "title": "In the Allotment"}
    assert [page["title"][:6] for page in topic["key_pages"][1:]] == ["Part g"] * 2
    response = client.get(f"/topics/{topic['slug']}/")
    assert get_texts(response, ".page-header .description") == [INTRODUCTION]
    assert get_texts(response, ".key-pages a") == [page["title"] for page in topic["key_pages"]]

    index_pages = Page.objects.filter(title="In the Allotment")
    for change, withheld_word in [
        ({"robots_directives": "nosnippet"}, "vicarage"),
        ({"hidden": True}, "Allotment"),
    ]:
        assert withheld_word in client.get("/api/v1/topics").text
        index_pages.update_with_revision(**change)
        publishing.handle_page_changes()
        assert withheld_word not in client.get("/api/v1/topics").text


def test_dwell_time_corrects_the_sites_directories(tmp_path, import_visits):
    directories = {"g": "north", "a": "south", "b": "east"}
    records = make_records()
    for record in records:
        name = record["url"].rpartition("/")[2]
        record["url"] = make_url(f"{'north' if name == 'b0' else directories[name[0]]}/{name}")
    add_records(tmp_path, records)
    run_command("config", "start_from", "directories")
    run_command("cluster")
    assert {name: topic["count"] for name, topic in get_topics().items()} == {
        "North": 11,
        "South": 10,
        "East": 9,
    }
    import_visits("north", [f"north/g{number}" for number in range(10)], seconds=90, visitor_count=3)
    import_visits("north", ["north/b0"], seconds=3, visitor_count=12)
    run_command("refine")
    assert get_assignments()["b0"] == "east"


def test_bookmark_folders_become_topics(tmp_path):
    records = make_records()
    add_records(tmp_path, records)
    folders = (
        f"<DT><H3>{chapter}</H3><DL>"
        + "".join(f'<DT><A HREF="{make_url(subject[0])}{number}">x</A>' for number in range(10))
        + "</DL>"
        for subject, chapter in CHAPTERS.items()
    )
    path = tmp_path / "bookmarks.html"
    path.write_text(f"<!DOCTYPE NETSCAPE-Bookmark-file-1><DL>{''.join(folders)}</DL>")
    # Created without a sync, which would fetch the pages that the records already provide.
    lifecycle.create_source(str(path))
    run_command("cluster", "--start-from", "navigation")
    assert {name: topic["count"] for name, topic in get_topics().items()} == dict.fromkeys(
        CHAPTERS.values(), 10
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--start-from", "menu"], "Choose text or navigation or directories"),
        (["--start-from", "navigation", "--topics", 3], "cannot be combined with --topics"),
        (["--start-from", "directories"], "no section has two pages"),
    ],
)
def test_an_unusable_start_is_refused(tmp_path, arguments, message):
    add_records(tmp_path, make_records(numbers=range(2)))
    with pytest.raises(UserError, match=message):
        run_command("cluster", *arguments)
