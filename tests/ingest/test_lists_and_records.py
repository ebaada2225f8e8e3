"""Sources that are URL lists, bookmarks or JSON Lines records."""

import gzip
import json
from io import StringIO

import pytest
from django.core.management import call_command

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.page_lookup import find_page
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.utils import limits
from tests.ingest.support import (
    get_counts,
    get_live_titles,
    make_bookmarks,
    make_html_page,
    make_json_lines,
    make_sitemap,
    search_titles,
    write_files,
)
from tests.support.factories import run_queued_jobs

A, B = "https://a.test/x,y?p=1&copy=2", "https://b.test/caf%C3%A9"
RECORDS = make_json_lines((A, "Otter", "Eats crayfish"), (B, "Café", "Serves crêpes"))


def add_file(directory, name, content, **options):
    return add_sources([f"{write_files(directory, {name: content})}/{name}"], **options)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("urls.txt", f"{A}\n{B}"),
        ("urls.txt", f"My links\r\n\r\n# first\r\n - {A} (otters)\r\n2. b.test/café\r\n".encode("utf-16")),
        ("urls", f"<{A}>, {B}"),
        ("urls.txt.gz", gzip.compress(f"{A}\n{B}\n".encode(), mtime=0)),
        ("urls.csv", f"{A}\n{B}\n"),
        ("urls.csv", f"URL\n{A}\n{B}\n"),
        ("urls.csv", f'Otter,"{A}"\nCafé,{B}\n'),
        (
            "urls.csv",
            f"Reading list;\n;\nTitle;Link\nOtter;{A}\n;\nCafé;https://b.test/café".encode("cp1252"),
        ),
        ("urls.csv", f'\ufeffimage,url\nhttps://c.test/1,"{A}"\nhttps://c.test/2,{B}'),
        ("urls.tsv", f"{A}\tOtter, river\n{B}\tCafé, Paris"),
        ("export.html", make_bookmarks(A, B)),
        ("map.xml", make_sitemap(A, B)),
    ],
)
def test_url_list_format_variants(directory, name, content):
    assert add_file(directory, name, content, dry_run=True).item_statuses == [(A, "added"), (B, "added")]


def test_text_that_mentions_a_url_is_a_document(directory):
    add_file(directory, "note.txt", f"Otters\nThey live by rivers.\nThey eat fish.\n{A}")
    assert get_live_titles() == ["Otters"]


def test_every_bookmark_is_added_or_skipped(site, directory):
    site.routes = {f"/{name}": make_html_page(name) for name in "ABCD"}
    export = f"""<!DOCTYPE NETSCAPE-Bookmark-file-1><DL><p>
    <DT><A HREF="{site.url}/A">No date</A>
    <DT><A HREF="javascript:alert('<a>')" ADD_DATE="1">Bookmarklet</A>
    <DT><H3>Folder</H3><DL><p><DT><A HREF="{site.url}/A#again" ADD_DATE="">Twice</A></DL><p>
    <DT><A HREF="{site.url}/B" ADD_DATE="1">Unclosed <title><textarea><!--
    <DT><A HREF="{site.url}/C" ADD_DATE="1 Unclosed too</A>
    <DT><a href='{site.url}/gone'>Dead</a><DT><A HREF="place:sort=8">Recent</A>
    <DT><A ADD_DATE="1" HREF="{site.url}/D">Last</A>"""
    for expected in [(4, 0, 0, 4), (0, 0, 4, 4)]:
        report = add_file(directory, "marks.html", export, trusted_hosts="127.0.0.1")
        assert (get_counts(report), report.skip_counts) == (
            expected,
            {"bad_address": 2, "repeated": 1, "not_found": 1},
        )


def test_uploaded_list_is_fetched_by_a_job_and_its_links_are_not_followed(site):
    site.routes = {"/a": make_html_page("A", "/b"), "/b": make_html_page("B")}
    source, _ = lifecycle.create_source(upload=("list.csv", f"url\n{site.url}/a\n".encode()))
    lifecycle.schedule_sync(source)
    run_queued_jobs()
    assert (get_live_titles(), source.count_reasons(), source.page_count) == (["A"], {"ok": 1}, 1)


def test_dry_run_fetches_nothing(site, directory):
    assert get_counts(add_file(directory, "list.txt", f"{site.url}/a", dry_run=True)) == (1, 0, 0, 0)
    add_sources([site.url], dry_run=True)
    assert (site.requests, Source.objects.count()) == ([], 0)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("pages.jsonl", RECORDS),
        ("pages.jsonl.gz", gzip.compress(RECORDS.encode(), mtime=0)),
        ("pages.txt", RECORDS.replace("\n", "\r\n\r\n").encode("utf-16")),
        ("pages.jsonl", RECORDS.replace("\\u00e9", "é").replace('"url"', '"URL"').encode("utf-8-sig")),
        ("pages.json", json.dumps([json.loads(line) for line in RECORDS.splitlines()], indent=2)),
    ],
)
def test_record_format_variants(directory, name, content):
    assert get_counts(add_file(directory, name, content)) == (2, 0, 0, 0)
    assert sorted(Page.objects.values_list("url", "title", "text")) == [
        (A, "Otter", "Eats crayfish"),
        (B, "Café", "Serves crêpes"),
    ]


@pytest.mark.parametrize("template", [b"%s\n%s\n%s", b"[%s,\n%s,\n%s]"], ids=["lines", "array"])
def test_invalid_byte_skips_only_its_record(directory, template):
    texts = ("Serves crêpes", "Invalid ? byte", "Поиск по сайту")
    first, invalid, last = (
        json.dumps({"url": f"https://c.test/{index}", "text": text}, ensure_ascii=False).encode()
        for index, text in enumerate(texts)
    )
    report = add_file(directory, "pages.json", template % (first, invalid.replace(b"?", b"\xe9"), last))
    assert sorted(Page.objects.values_list("text", flat=True)) == [texts[0], texts[2]]
    assert "byte 0xE9 is not valid UTF-8" in report.skip_examples["broken"][0]


def test_invalid_record_does_not_affect_other_records(directory, monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_BYTES", 9000)
    lines = [
        *(
            "{not json",
            "[" * 8000,
            "7",
            '{"url": "https://c.test/"}',
            '{"url": "https://c.test/", "text": []}',
        ),
        make_json_lines(("javascript:alert(1)", "Script", "x"), ("/files/docs/a.html", "Local", "x")),
        make_json_lines(("https://c.test/long", "Long", "x" * 20_000), ("https://c.test/empty", "", " ")),
        RECORDS
        + make_json_lines((f"{A}&utm_source=x", "Again", "x"), ("https://c.test/odd", None, "a\0b \ud800")),
    ]
    report = add_file(directory, "pages.jsonl", "\n".join(lines))
    assert report.skip_counts == {"broken": 5, "bad_address": 2, "too_big": 1, "empty": 1, "repeated": 1}
    assert report.skip_examples["broken"][0].startswith("line 1: ")
    assert get_live_titles() == ["Café", "Otter", "a b ?"]


def test_records_are_updated_and_never_fetched_or_removed(site, directory):
    first, second = f"{site.url}/a#one", f"{site.url}/a#two"
    add_file(directory, "pages.jsonl", make_json_lines((first, "One", "Otter"), (second, "Two", "Heron")))
    assert get_counts(add_sources([str(directory / "pages.jsonl")])) == (0, 0, 2, 0)
    assert get_counts(add_file(directory, "pages.jsonl", make_json_lines((second, "Two", "Egret")))) == (
        0,
        1,
        0,
        0,
    )
    assert (find_page(first).title, search_titles("egret"), search_titles("otter")) == (
        "One",
        ["Two"],
        ["One"],
    )
    assert not site.requests


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [("book.zip", b"PK\3\4", "not a file that can be added"), ("a.jsonl.gz", b"\x1f\x8bxx", "gzip data")],
)
def test_invalid_file_is_rejected_before_any_source_is_added(directory, name, content, message):
    write_files(directory, {"pages.jsonl": RECORDS, name: content})
    with pytest.raises(UserError, match=message):
        add_sources([str(directory / "pages.jsonl"), str(directory / name)])
    assert not Source.objects.exists()


def test_source_removal_keeps_pages_shared_with_another_source(directory, client):
    write_files(
        directory, {"one.jsonl": RECORDS, "two.jsonl": make_json_lines((A, "Otter", "Eats crayfish"))}
    )
    write_files(
        directory / "site", {"a.html": make_html_page("Heron", text='<img src="a.png">'), "a.png": "x"}
    )
    add_sources([str(directory / name) for name in ("one.jsonl", "two.jsonl", "site")])
    heron = Page.objects.get(title="Heron")
    call_command("sources", "remove", "one-jsonl", stdout=StringIO())
    lifecycle.schedule_removal(Source.objects.get(slug="site"))
    run_queued_jobs()
    assert (get_live_titles(), search_titles("crêpes"), search_titles("heron")) == (["Otter"], [], [])
    for path in ("/files/site/a.html", "/files/site/a.png", f"/open/{heron.key}/"):
        assert client.get(path).status_code in (404, 410)


def test_add_json_writes_only_counts_to_stdout(directory):
    out, err = StringIO(), StringIO()
    call_command(
        "add",
        write_files(directory, {"a.html": make_html_page("A"), "b.md": ""}),
        "--json",
        stdout=out,
        stderr=err,
    )
    assert json.loads(out.getvalue()) == {"added": 1, "updated": 0, "unchanged": 0, "skipped": 1}
    assert err.getvalue() == "Skipped 1: no text\n    /files/docs/b.md\n"
