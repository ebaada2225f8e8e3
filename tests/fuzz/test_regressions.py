"""Regression tests for bugs that fuzzing plan. The large inputs used to take minutes or gigabytes."""

import json

import pytest

from clustering.common.errors import UserError
from geniusfilter.evaluation.inputs import read_corpus
from geniusfilter.ingest.parsers.dispatch import parse_document
from geniusfilter.ingest.parsers.types import RawDocument
from geniusfilter.models import SiteSettings
from geniusfilter.operations import configuration
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.transfer.dates import parse_date
from geniusfilter.utils import url_normalization
from tests.fuzz.target import write_input
from tests.ingest.support import make_bookmarks
from tests.support.corpus import export_rows, run_command
from tests.support.factories import make_page

QUOTED_TAG = "Write <meta charset=koi8-r> in a café"
FEED = "<rss><channel><item><title>{}</title><link>https://a.test/</link></item></channel></rss>"


def parse_response(name, text):
    return parse_document(RawDocument(f"https://a.test/{name}", len(text), data=text.encode()))


def run_dry_add(name, text):
    return add_sources([str(write_input(name, text.encode()))], dry_run=True).item_statuses


@pytest.mark.parametrize(("name", "text"), [("a.txt", QUOTED_TAG), ("a.md", f"`{QUOTED_TAG}`")])
def test_a_meta_tag_quoted_in_text_does_not_set_the_encoding(name, text):
    assert parse_response(name, text).content.text == QUOTED_TAG


def test_a_meta_tag_quoted_in_a_record_does_not_set_the_encoding(db):
    record = json.dumps({"url": "https://a.test/", "title": QUOTED_TAG, "text": ""}, ensure_ascii=False)
    run_command("add", write_input("a.jsonl", record.encode()))
    assert export_rows("pages")[0]["title"] == QUOTED_TAG


@pytest.mark.parametrize("name", ["a.html", "a.txt"])
def test_a_document_may_end_within_a_meta_tag(name):
    assert parse_response(name, "Otter <META").content.text.startswith("Otter")


@pytest.mark.parametrize("tags", ["<h2><b>", "<main>", "<span role=main>", "<a href=/a><object>"])
def test_deeply_nested_html_is_parsed_as_plain_text(tags):
    content = parse_response("a.html", f"{tags}word " * 2000).content
    assert (content.words, content.headings, content.html) == (2000, "", b"")


def test_an_overlong_base_url_is_ignored():
    assert parse_response("a.html", f'<base href="/{"a" * 9000}/"><a href="b">B</a>').links == [
        "https://a.test/b"
    ]


def test_long_repetitions_parse_in_linear_time():
    spaces = " " * 500_000
    assert parse_response("a.md", f"---\ntitle: A{spaces}B\n---\nC").content.title == "A B"
    assert parse_response("a.html", f'<script>"@type":{spaces}</script>C').content.text == "C"
    assert "damaged" in parse_response("a.xml", "<urlset>" + "<![CDATA[" * 100_000).skip_error.detail
    with pytest.raises(ValueError, match="not a date"):
        parse_date("1" * 5_000_000, None)


@pytest.mark.parametrize("title", ["&#55357;&#56832;", "&#x110000;", f"&#{'9' * 5000};"], ids=range(3))
def test_an_invalid_character_reference_does_not_break_a_listing(db, title):
    assert run_dry_add("feed.xml", FEED.format(title)) == [("https://a.test/", "added")]
    assert run_dry_add("a.html", make_bookmarks(f"place:{title}", "https://a.test/")).count(
        ("https://a.test/", "added")
    )


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.txt", "Otter\tURL\nHeron\tURL2"),
        ("a.txt", "title,url\nOtter,URL\nHeron,URL2"),
        ("a.txt", "url;title\nURL;Otter\nURL2;Heron"),
        ("a.txt", "URL\u200b\nURL2"),
        ("a.csv", "site,url\nb.test,URL\nb.test,URL2"),
        ("a.csv", "jane.doe,URL\njohn.roe,URL2"),
        ("a.csv", "Referrer,Landing url\nhttps://b.test/,URL\nhttps://c.test/,URL2"),
    ],
)
def test_the_url_column_of_a_table_is_detected(db, name, text):
    plan = run_dry_add(name, text.replace("URL", "https://a.test/1"))
    assert plan == [("https://a.test/1", "added"), ("https://a.test/12", "added")]


@pytest.mark.parametrize("text", ['url\ttitle\nhttps://a.test/\t"Otter', 'https://a.test/,"Otter'])
def test_a_table_with_an_unclosed_quote_is_rejected(db, text):
    with pytest.raises(UserError, match="never closed"):
        run_dry_add("a.csv", text)


def test_a_feed_that_crashes_feedparser_is_rejected(db):
    with pytest.raises(UserError, match="XML is damaged"):
        run_dry_add("feed.xml", "<rss<channel<item<link></item</link<")


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("http://a.test/" + "é" * 1600, None),
        ("http://a.test/#" + "é" * 1600, None),
        ("http://a。test。", "http://a.test/"),
        ("http://[::%1]/", None),
    ],
    ids=range(4),
)
def test_url_cleaning_never_returns_an_invalid_url(url, expected):
    assert url_normalization.clean_url_with_fragment(url) == expected


def test_origins_are_normalized_like_the_origin_header():
    site = SiteSettings(embed_origins="https://Bücher.example/a http://a.test:080 https://*.a.test")
    assert site.origins == ["https://xn--bcher-kva.example", "http://a.test"]


def test_a_url_with_a_comma_opens_on_a_site_that_embeds_the_script(db, client):
    SiteSettings.objects.update(embed_origins="https://a.test")
    page = make_page("Otter", url="https://a.test/x,y", kind="html")
    assert client.get(f"/open/{page.key}/").url.startswith(page.url)


def test_a_setting_with_invalid_utf8_is_rejected(db):
    with pytest.raises(UserError, match="not valid text"):
        configuration.set_value("name", "caf\udce9")


def test_a_lone_surrogate_in_a_corpus_is_replaced():
    lines = (json.dumps({"url": "a", "text": "b\ud800", "label": label}) for label in "cd")
    assert read_corpus(write_input("corpus", "\n".join(lines).encode())).documents[0].text == "b?"
