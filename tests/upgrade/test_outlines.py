"""A page that an earlier release stored gets its sections at the next sync, although it has not changed."""

import sqlite3
from contextlib import closing
from html import escape

import pytest

from clustering.models import Page
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.parsers.types import compute_checksum
from geniusfilter.operations import integrity
from geniusfilter.search.service import search_pages
from tests.ingest.support import HTML_HEADERS, Website
from tests.support.corpus import run_command
from tests.upgrade.format1 import read_raw_tables
from tracker.models import Visit

ETAG = '"unchanged"'


def move_page_to_website(backup_path, page, website):
    """Rewrite the backup as if `page` had been crawled from `website`, which still serves the same bytes."""
    url, heading = f"{website.url}/", "Zyzzyva"
    markup = f'<title>{escape(page["title"])}</title><p>{escape(page["text"])}<h2 id="weevil">{heading}</h2>'
    website.routes["/"] = lambda request: (
        (304, {}, "") if request.headers.get("If-None-Match") == ETAG else (200, HTML_HEADERS, markup)
    )
    source = read_raw_tables(backup_path)["ingest_source"][0]
    source |= {"id": 99, "kind": "site", "slug": "site", "location": url, "fingerprint": "", "job_id": None}
    with closing(sqlite3.connect(backup_path, isolation_level=None)) as database:
        database.execute(
            f"INSERT INTO ingest_source ({', '.join(source)}) VALUES (:{', :'.join(source)})", source
        )
        database.execute(
            "UPDATE clustering_page SET url = ?, key = ?, kind = 'html', text = ?, headings = ? WHERE id = ?",
            [url, compute_url_key(url), f"{page['text']}\n{heading}", heading, page["id"]],
        )
        database.execute(
            "UPDATE ingest_entry SET source_id = 99, url = ?, key = ?, origin = ?, etag = ?, fingerprint = ? "
            "WHERE page_id = ?",
            [url, compute_url_key(url), website.url, ETAG, compute_checksum(markup), page["id"]],
        )
    integrity.write_checksum(backup_path)


@pytest.mark.django_db(transaction=True)
def test_next_sync_stores_the_outline_and_keeps_the_feedback(format1_backup):
    tables = read_raw_tables(format1_backup)
    page_id = tables["tracker_visit"][0]["page_id"]
    with closing(Website()) as website:
        [page] = [row for row in tables["clustering_page"] if row["id"] == page_id]
        move_page_to_website(format1_backup, page, website)
        run_command("restore", format1_backup)
        visits = list(Visit.objects.filter(page=page_id).order_by("id").values())
        [result] = search_pages("zyzzyva").results
        assert (result.section.title, result.section.anchor) == ("Zyzzyva", "")
        run_command("sources", "refresh", "site")
    [result] = search_pages("zyzzyva").results
    assert (result.page_id, result.section.anchor) == (page_id, "weevil")
    assert Page.objects.get(id=page_id).rewritten_at is None
    assert list(Visit.objects.filter(page=page_id).order_by("id").values()) == visits != []
