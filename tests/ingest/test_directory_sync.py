"""Syncs of directories, single files and uploaded documents."""

import os
import shutil

import pytest

from clustering import snapshot_cache
from clustering.common.errors import UserError
from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.page_lookup import find_page
from geniusfilter.ingest.parsers import pool
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.ingest.sync import sync_source
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.utils import limits
from tests.ingest.support import (
    get_counts,
    get_live_titles,
    get_reason,
    make_docx,
    make_html_page,
    make_pdf,
    search_titles,
    write_files,
)
from tests.support.factories import publish_topics

pytestmark = pytest.mark.slow

ANIMALS = {f"{name}.html": make_html_page(name.title()) for name in ("otter", "heron", "newt")}
STORY = " ".join(f"The keeper fed animal number {number} at dawn." for number in range(12))


def test_every_format_is_searchable(directory):
    files = {
        "a.html": make_html_page("Otters", text="They eat crayfish."),
        "b.md": "---\ntitle: Herons\n---\nThey *spear* eels.",
        "c.txt": "Newts\n\nThey regrow limbs.",
        "d.pdf": make_pdf("Voles", "They dig burrows."),
        "e.docx": make_docx("Beavers", "They fell willows."),
    }
    assert get_counts(add_sources([write_files(directory, files)])) == (5, 0, 0, 0)
    words = {
        "crayfish": "Otters",
        "eels": "Herons",
        "limbs": "Newts",
        "burrows": "Voles",
        "willows": "Beavers",
    }
    assert {word: search_titles(word) for word in words} == {word: [title] for word, title in words.items()}
    assert [p.kind for p in Page.objects.order_by("url")] == ["html", "markdown", "text", "pdf", "docx"]


def test_repeated_add_changes_nothing(directory):
    add_sources([write_files(directory, ANIMALS)])
    revision = CollectionState.load().revision
    assert get_counts(add_sources([str(directory)])) == (0, 0, 3, 0)
    assert CollectionState.load().revision == revision
    assert get_counts(add_sources([write_files(directory, ANIMALS)])) == (0, 0, 3, 0)
    assert not Page.objects.filter(revision__gt=revision)


def test_changed_page_keeps_id_and_topic_and_is_marked_only_if_rewritten(directory):
    add_sources([write_files(directory, {**ANIMALS, "otter.html": make_html_page("Otter", text=STORY)})])
    otter = find_page("/files/docs/otter.html")
    topic = publish_topics({"Mammals": [otter], "Others": Page.objects.exclude(id=otter.pk)})["Mammals"]
    # Hiding one of three pages would trigger a rebuild of the topics.
    CollectionState.objects.update(paused=True)
    Page.objects.filter(id=otter.pk).update_with_revision(hidden=True)

    assert get_counts(
        add_sources(
            [write_files(directory, {"otter.html": make_html_page("Otter", text=f"{STORY} Mussels too.")})]
        )
    ) == (
        0,
        1,
        2,
        0,
    )
    otter.refresh_from_db()
    assert (otter.hidden, otter.rewritten_at) == (True, None)

    Page.objects.filter(id=otter.pk).update_with_revision(hidden=False)
    add_sources(
        [write_files(directory, {"otter.html": make_html_page("Otter", text="Closed for the winter.")})]
    )
    otter.refresh_from_db()
    assert otter.rewritten_at
    assert snapshot_cache.get_published_snapshot().get_assignment(otter.pk) == topic.pk
    assert (search_titles("winter"), search_titles("keeper")) == (["Otter"], [])


def test_deleted_file_is_retired_and_restored_with_the_same_id(directory, client):
    add_sources([write_files(directory, ANIMALS)])
    newt = find_page("/files/docs/newt.html")
    (directory / "newt.html").unlink()
    assert "Removed 1 page" in add_sources([str(directory)]).notes[0]
    assert (get_live_titles(), search_titles("newt")) == (["Heron", "Otter"], [])
    assert client.get("/files/docs/newt.html").status_code == 404
    assert get_counts(add_sources([write_files(directory, ANIMALS)])) == (1, 0, 2, 0)
    assert Page.objects.filter_live().get(title="Newt") == newt


def test_unmounted_directory_removes_nothing(directory):
    add_sources([write_files(directory, ANIMALS)])
    shutil.rmtree(directory)
    with pytest.raises(UserError, match="pages are kept"):
        sync_source(Source.objects.get())
    directory.mkdir()
    assert "Kept 3 pages" in " ".join(add_sources([str(directory)]).notes)
    assert (len(get_live_titles()), Source.objects.get().status) == (3, "trouble")
    assert get_counts(add_sources([write_files(directory, ANIMALS)])) == (0, 0, 3, 0)


def test_unmounted_subdirectory_removes_nothing(directory):
    add_sources(
        [
            write_files(
                directory, ANIMALS | {f"share/{n}.html": make_html_page(f"Shared {n}") for n in range(12)}
            )
        ]
    )
    shutil.rmtree(directory / "share")
    (directory / "share").mkdir()
    add_sources([str(directory)])
    assert len(get_live_titles()) == 15


def test_moved_directory_keeps_its_pages_and_one_with_its_name_gets_a_new_slug(directory, tmp_path):
    add_sources([write_files(directory, ANIMALS)])
    moved = shutil.move(directory, tmp_path / "renamed")
    assert get_counts(
        add_sources([write_files(tmp_path / "other" / "docs", {"otter.html": make_html_page("Sea otter")})])
    ) == (
        1,
        0,
        0,
        0,
    )
    assert get_counts(add_sources([str(moved)])) == (0, 0, 3, 0)
    assert find_page("/files/docs/otter.html").title == "Otter"
    assert find_page("/files/docs-2/otter.html").title == "Sea otter"


def test_invalid_files_are_skipped_with_a_reason_and_never_served(directory, tmp_path, client):
    write_files(tmp_path, {"secret.txt": "Outside", "private/inner.txt": "Outside too"})
    write_files(
        directory,
        {".env": "KEY=1", ".git/notes.txt": "History", "empty.txt": "", "song.mp3": b"ID3", **ANIMALS},
    )
    write_files(
        directory, {"bad.pdf": b"%PDF-1.4 nothing", "bad.docx": b"PK", "noise.txt": bytes(range(9)) * 99}
    )
    write_files(directory, {os.fsdecode(b"caf\xe9.txt"): "Coffee"})
    links = {"out.txt": "../secret.txt", "outdir": "../private", "env.txt": ".env", "loop": "."}
    for name, target in links.items():
        (directory / name).symlink_to(target)
    os.mkfifo(directory / "pipe.txt")

    assert get_counts(add_sources([str(directory)])) == (3, 0, 0, 13)
    expected = {
        **dict.fromkeys([".env", ".git/", "env.txt"], "hidden_file"),
        **dict.fromkeys(["out.txt", "outdir"], "outside"),
        **dict.fromkeys(["bad.pdf", "bad.docx", "noise.txt"], "broken"),
        **dict.fromkeys(["song.mp3", "pipe.txt"], "unsupported"),
        **{"empty.txt": "empty", "caf%E9.txt": "bad_name", "loop": "alias"},
    }
    assert {name: get_reason(f"/{name}") for name in expected} == expected
    for name in [*expected, "outdir/inner.txt", "../secret.txt", "%2e%2e/secret.txt", ".git/notes.txt"]:
        assert client.get(f"/files/docs/{name}").status_code == 404


def test_encodings_are_detected(directory):
    files = {
        "word.htm": make_html_page("Word", text="Straßenbahn").encode("utf-16"),
        "notepad.txt": "Notepad\r\nFähre".encode("utf-16"),
        "tokyo.txt": "東京都の図書館は月曜日に休みます。".encode("shift_jis"),
        "latin.html": make_html_page("Latin", text="Crème brûlée", head="<meta charset=latin1>").encode(
            "latin-1"
        ),
    }
    add_sources([write_files(directory, files)])
    assert [len(search_titles(word)) for word in ("Straßenbahn", "Fähre", "図書館", "brûlée")] == [1, 1, 1, 1]


def test_zero_bytes_and_a_large_vocabulary_are_indexed(directory):
    words = " ".join(f"w{number:x}q" for number in range(200_000))
    files = {
        "zero.txt": "Zero\0 title\nbefore\0after",
        "zero.html": make_html_page("Nul\0l"),
        "big.txt": f"Big\n{words}",
    }
    assert get_counts(add_sources([write_files(directory, files)])) == (3, 0, 0, 0)
    assert (search_titles("after"), search_titles("w30d3fq")) == (["Zero title"], ["Big"])


def test_oversized_file_is_skipped(directory, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 1000)
    add_sources([write_files(directory, {"long.txt": "word " * 300, **ANIMALS})])
    assert (get_reason("long.txt"), len(get_live_titles())) == ("too_big", 4)


@pytest.mark.parametrize(
    ("fault", "expected_detail"), [("os._exit(9)", "crashed"), ("time.sleep(60)", "took over")]
)
def test_parser_crash_or_timeout_skips_only_its_file(directory, monkeypatch, fault, expected_detail):
    program = (
        "import os, time; from geniusfilter.ingest.parsers import dispatch as p; parse = p.parse_document;"
        "p.parse_document = lambda document: "
        f"{fault} if 'heron' in document.url else parse(document); p.serve_parse_requests()"
    )
    monkeypatch.setattr(pool, "PROCESS_ARGUMENTS", ("builtins:exec", program, {}))
    monkeypatch.setattr(limits, "PARSE_TIMEOUT_SECONDS", 3)
    report = add_sources([write_files(directory, ANIMALS)])
    assert get_live_titles() == ["Newt", "Otter"]
    assert expected_detail in report.skip_examples["broken"][0]


def test_duplicates_merge_and_the_page_moves_when_the_canonical_file_is_deleted(directory):
    files = {
        "a.html": make_html_page("Feeding", text=STORY),
        "print/a.html": make_html_page("Feeding", text=STORY),
        **ANIMALS,
    }
    assert get_counts(add_sources([write_files(directory, files)])) == (4, 0, 0, 1)
    assert find_page("/files/docs/print/a.html").url == "/files/docs/a.html"
    assert get_counts(add_sources([str(directory)])) == (0, 0, 4, 1)
    (directory / "a.html").unlink()
    assert get_counts(add_sources([str(directory)])) == (0, 0, 4, 0)
    assert Page.objects.filter_live().get(title="Feeding").url == "/files/docs/print/a.html"
    assert search_titles("keeper") == ["Feeding"]


def test_include_and_exclude_prefixes(directory):
    write_files(
        directory,
        {
            "public/a.html": make_html_page("A"),
            "public/drafts/b.html": make_html_page("B"),
            "staff/c.html": make_html_page("C"),
        },
    )
    add_sources([str(directory)])
    add_sources([str(directory)], include="public/", exclude="public/drafts")
    assert get_live_titles() == ["A"]
    add_sources([str(directory)], include="", exclude="")
    assert get_live_titles() == ["A", "B", "C"]


def test_single_file_and_upload_are_synced(directory, client):
    write_files(directory, {"report.pdf": make_pdf("Report"), "other.txt": "Not asked for"})
    assert get_counts(add_sources([str(directory / "report.pdf")])) == (1, 0, 0, 0)
    sync_source(
        lifecycle.create_source(upload=("C:\\Users\\me\\minutes.docx", make_docx("Minutes", "We met.")))[0]
    )
    assert get_live_titles() == ["Minutes", "Report"]
    assert client.get("/files/minutes-docx/minutes.docx").content == bytes(
        Source.objects.get(location="").upload.content
    )


def test_dry_run_predicts_the_counts_of_add(directory):
    write_files(directory, {**ANIMALS, "copy.html": ANIMALS["newt.html"], "empty.md": ""})
    preview = add_sources([str(directory)], dry_run=True)
    assert not Source.objects.exists()
    assert ("/files/docs/otter.html", "added") in preview.item_statuses
    assert get_counts(preview) == get_counts(add_sources([str(directory)])) == (3, 0, 0, 2)
    write_files(directory, {"otter.html": make_html_page("River otter")})
    assert (
        get_counts(add_sources([str(directory)], dry_run=True))
        == get_counts(add_sources([str(directory)]))
        == (0, 1, 2, 2)
    )
