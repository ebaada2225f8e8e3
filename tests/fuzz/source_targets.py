"""Fuzz targets for the documents and lists that `add` reads. URLs are parsed, and never fetched."""

import json
import re
from html import escape
from urllib.parse import urlsplit

from django.conf import settings
from selectolax.lexbor import LexborHTMLParser

from clustering.models import Page
from geniusfilter.ingest.crawl import traps
from geniusfilter.ingest.crawl.scope import CrawlScope, is_login_url
from geniusfilter.ingest.crawl.seeds import iter_seed_entries
from geniusfilter.ingest.credentials.encryption import Credentials, encrypt_credentials
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.page_lookup import iter_candidate_keys
from geniusfilter.ingest.pages.items import IngestItem, make_entry
from geniusfilter.ingest.pages.page_writer import PageWriter
from geniusfilter.ingest.parsers.dispatch import parse_document
from geniusfilter.ingest.parsers.types import RawDocument
from geniusfilter.ingest.reader_view.rendering import render_reader_html
from geniusfilter.ingest.reasons import SkipError
from geniusfilter.ingest.sources import source_files
from geniusfilter.ingest.sources.records import iter_records
from geniusfilter.utils import limits, url_normalization
from tests.fuzz.target import assert_storable, decode_argument, make_target, write_input
from tests.ingest import support

URL = "https://a.test/docs/x,y?p=1&copy=2"
URL_TOKENS = "http:// https:// // .. /./ %2e %2F %41 @ [::1] :80 :0 www. xn-- utm_x= ;jsessionid= index.html"
PROSE = "Otters live by rivers, where they catch fish and crayfish from dusk until dawn. "
PAGES = [
    support.make_html_page(
        "Otter", "/a", "../b#c", head='<base href="/d/"><meta name="robots" content="a: b, c">'
    ),
    '<html lang=en-GB><meta http-equiv=refresh content="0; url=/a"><link rel=stylesheet href=a.css>Moved',
    '<meta property="og:type" content="article"><header><ul class="menu"><li><a href="?a">Home</a></ul>'
    f'</header><div class="post"><h1 id="a">Otters<a class="headerlink" href="#a">¶</a></h1><p>{PROSE * 4}'
    '<div class="note"><img src="a.png" alt="An otter"><a name="n" href="mailto:a@a.test">Write</a></div>'
    '<table><tr><td>1<pre>a\n b</pre></table></div><div id="comments" style="display:none">First!</div>',
]
TAGS = "main div span p h1 a li table tr td pre form button svg math noscript template select title script"
HTML_TOKENS = [
    *(f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/")),
    *("<div class=note>", "<span role=main>a", "<aside>a", "<li>a", "<h2>a", "<h2><b>a", "<a href=/a>a</a>"),
    *("<img src=x onerror=a()>", "<a href=javascript:a()>", "<a href=' data:text/html,a'>", "<!--", "-->"),
    *("<a name>", "<b id>", "<img src>", "<base href=//[>", "<frameset>", "<plaintext>", "<xmp>"),
]
_WHITESPACE_PATTERN = re.compile(r"[\s\0]+")


def parse_and_check(url, data, content_type=""):
    parsed = parse_document(RawDocument(url, len(data), data=data, content_type=content_type))
    assert parsed.content or parsed.skip_error or parsed.listing_kind
    # `parse_document` reports an unexpected exception as a skip detail that starts with its type.
    assert not (parsed.skip_error and re.match(r"\w+(Error|Exception): ", parsed.skip_error.detail)), (
        parsed.skip_error
    )
    if content := parsed.content:
        assert_storable(content.title, content.text, content.headings, content.language, *parsed.asset_urls)
        assert 0 < len(content.title) <= limits.MAX_TITLE_LENGTH and 0 <= content.link_share <= 1
        assert len(content.language) <= Page._meta.get_field("language").max_length
    return parsed


@make_target(*PAGES, tokens=HTML_TOKENS, seed_glob="extraction/html/*")
def check_html(data):
    for link in parse_and_check("https://a.test/docs/a.html", data).links:
        assert link.startswith(("http:", "https:"))


@make_target(PROSE, "a <b> &amp; <meta charset=koi8-r> é", tokens=HTML_TOKENS)
def check_shown_text(data):
    """Text that looks like markup is preserved literally."""
    text = "Words " * 20 + data.decode(errors="ignore")
    documents = {"a.html": f"<meta charset=utf-8><p>{escape(text)}", "a.txt": text}
    for name, document in documents.items():
        parsed = parse_and_check(f"/files/docs/{name}", document.encode())
        if parsed.content or "binary" not in parsed.skip_error.detail:
            assert _WHITESPACE_PATTERN.sub("", parsed.content.text) == _WHITESPACE_PATTERN.sub("", text)


@make_target(
    "---\ntitle: 'Otters'\n---\n# Food\n\n|a|\n|-|\n\n- [b](c.md) ![d](e.png)\n\n```\n<f>\n```",
    tokens=["---\n", "+++\n", "title=", "> ", "* ", "**", "`", "![", "](", "<div>"],
)
def check_markdown(data):
    for asset in parse_and_check("/files/docs/sub/a.md", data).asset_urls:
        assert f"{asset}/".startswith("/files/docs/")


@make_target(*PAGES, tokens=HTML_TOKENS, seed_glob="extraction/html/*", test_iterations=30)
def check_reader_view(data):
    url = "https://a.test/docs/a.html"
    if not (content := parse_and_check(url, data).content):
        return
    source, _ = Source.objects.get_or_create(slug="fuzz", kind=Source.Kind.PUSH)
    PageWriter(source).write_items([IngestItem(make_entry(source, url), content)])
    html = render_reader_html(Page.objects.get(url=url), lambda key: f"/open/{key}/").html
    for node in LexborHTMLParser(f"<body>{html}").css("body *"):
        assert node.tag not in ("script", "style", "svg", "math", "iframe", "form", "base", "meta", "object")
        for name, value in node.attributes.items():
            assert not name.startswith("on") and name not in ("style", "name", "class")
            assert name != "id" or re.match(r"doc-|gf-section-\d+$", value)
            assert name != "href" or re.match(r"#|/open/|https?://|mailto:|tel:", value, re.IGNORECASE)
            assert name != "src" or value.startswith("data:image/")


@make_target(
    support.make_sitemap(URL, "/b"),
    "<?xml version='1.0'?><sitemapindex><sitemap><loc><![CDATA[/a?b&c]]></loc></sitemap></sitemapindex>",
    "<rss><channel><item><link>https://a.test/a</link></item></channel></rss>",
    '<feed xmlns="http://www.w3.org/2005/Atom"><entry><link href="/a"/></entry></feed>',
    tokens=["<![CDATA[", "]]>", "<!DOCTYPE a [", "<!ENTITY a 'b'>", "&a;", "<?xml ", "?>", "<!--", "<url>"],
)
def check_listing(data):
    parse_and_check("https://a.test/map.xml", data, "application/xml")
    _check_seed_entries("map.xml", data)


def _check_seed_entries(name, data):
    source = Source(location=str(write_input(name, data)))
    source.kind = source_files.detect_source_kind(source)
    if source.kind in (Source.Kind.FILE, Source.Kind.RECORDS):
        return
    entries = list(iter_seed_entries(source))
    assert len({entry.key for entry in entries}) == len(entries)
    for entry in entries:
        assert_storable(entry.url, entry.detail)
        assert not entry.waiting or url_normalization.clean_url(entry.url) == entry.url


@make_target(
    support.make_bookmarks(URL, "javascript:a()"),
    tokens=["<DT>", "<DT><A ", "<A ", "HREF=", "&amp;", "&#", "<!--", "-->"],
    seed_glob="bookmarks/*.htm",
)
def check_bookmarks(data):
    _check_seed_entries("bookmarks.html", data)


@make_target(f"Links\n# first\n- {URL} (otters)\n2. b.test/café\n<{URL}>, {URL}", tokens=URL_TOKENS)
def check_url_list(data):
    _check_seed_entries("urls.txt", data)


@make_target(f'Reading;\nTitle;Link\nOtter;"{URL}"\n;\nCafé;b.test/café', f"{URL}\n{URL}", tokens=URL_TOKENS)
def check_url_table(data):
    _check_seed_entries("urls.csv", data)


@make_target(
    support.make_json_lines((URL, "Otter", PROSE), (f"{URL}#b", None, "<meta charset=koi8-r>")),
    json.dumps([{"URL": URL, "text": 7}], indent=1),
    tokens=['"url":', '"text":', "true", "\\n", *URL_TOKENS.split()],
)
def check_records(data):
    for record in iter_records(Source(location=str(write_input("a.jsonl", data)))):
        try:
            content = record.to_content()
        except SkipError:
            continue
        assert_storable(record.url, content.title, content.text)
        assert url_normalization.clean_url_with_fragment(record.url) == record.url
    # A record's text survives a round trip.
    text = "é" + data.decode(errors="ignore")
    line = json.dumps({"text": text, "url": URL}, ensure_ascii=False)
    assert [
        record.text for record in iter_records(Source(location=str(write_input("b", line.encode()))))
    ] == [text]


@make_target(
    URL,
    " HTTP://Ann:pw@Straße.example:80/a b/../%7e;jsessionid=1?utm_a=b#c",
    tokens=URL_TOKENS,
    test_iterations=3000,
)
def check_address(data):
    text = decode_argument(data)
    list(iter_candidate_keys(text))
    if file_url := url_normalization.resolve_file_url(
        "/files/docs/sub/a.html", text.encode(errors="replace").decode()
    ):
        assert f"{file_url}/".startswith("/files/docs/") and "/../" not in f"{file_url}/"
    if not (url := url_normalization.clean_url(text)):
        return
    assert re.fullmatch(r"https?://[!-~]+", url)
    assert "#" not in url and "@" not in url_normalization.get_origin(url)
    assert url_normalization.clean_url(url) == url
    canonical_url = url_normalization.canonicalize_url(url)
    assert url_normalization.canonicalize_url(canonical_url) == canonical_url
    assert url_normalization.get_host(url) == urlsplit(url).hostname
    # These must not raise.
    is_login_url(url)
    traps.detect_malformed_url(url)
    traps.get_url_pattern(url)
    url_normalization.infer_title(url)


@make_target(
    f"{URL}\n/docs/*\nhttps://a.test/docs/old\nb.test:81", "http://b.test/\nb.test\n\n", tokens=URL_TOKENS
)
def check_scope(data):
    """The lines of `data` are a link, an include prefix, an exclude prefix and trusted hosts."""
    link, include, exclude, trusted = [*decode_argument(data).split("\n", 3), "", "", ""][:4]
    fields = {"include": include, "exclude": exclude, "trusted_hosts": trusted}
    fields["encrypted_credentials"] = encrypt_credentials(Credentials(password="secret"), settings.SECRET_KEY)
    scope = CrawlScope(Source(kind=Source.Kind.SITE, location="https://a.test/docs/", **fields))
    if not (url := url_normalization.clean_url(link)):
        return
    assert not scope.get_auth_headers(url) or url.startswith("https://a.test/")
    assert include.strip() or trusted.strip() or not scope.is_trusted(url) or "a.test" in url
    try:
        scope.check_entry(SourceEntry(url=url))
    except SkipError:
        return
    assert include.strip() or re.match(r"https?://(www\.)?a\.test/docs/", url)
