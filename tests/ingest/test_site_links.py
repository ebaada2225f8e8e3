"""Breadcrumbs and content links in HTML, and folders and tags in bookmark exports."""

import json

import pytest

from geniusfilter.ingest.parsers.html import parse_html
from geniusfilter.ingest.sources.bookmark_folders import iter_bookmarks

URL = "https://a.test/guide/bread/rye.html"
GUIDE, BREAD = ["Guide", "https://a.test/guide/"], ["Bread", "https://a.test/guide/bread/"]
GUIDE_LINK, BREAD_LINK = '<a href="../">Guide</a>', '<a href="./">Bread</a>'


def parse_site_links(navigation="", content="", url=URL):
    markup = f"<title>Rye</title>{navigation}<main><p>Rye bread is dense. {content}</p></main>"
    return json.loads(parse_html(markup, url).content.site_links or "[[],[]]")


@pytest.mark.parametrize(
    ("navigation", "expected"),
    [
        (
            f'<nav aria-label="Breadcrumb">{GUIDE_LINK}{BREAD_LINK}<a href="rye.html">Rye</a></nav>',
            [GUIDE, BREAD],
        ),
        (f'<ul class="wy-breadcrumbs"><li>{GUIDE_LINK}<li><a href="https://b.test/">Edit</a></ul>', [GUIDE]),
        ('<link rel="up" href="./" title="Bread">', [BREAD]),
        ('<nav><a accesskey="U" href="./">up</a></nav>', [["", BREAD[1]]]),
        ('<nav><a accesskey="u" href="#">Up</a></nav>', []),
        (
            f"<nav><ul><li>{GUIDE_LINK}<ul><li>{BREAD_LINK}<ul>"
            '<li class="current"><a href="#">Rye</a></ul></ul></ul></nav>',
            [GUIDE, BREAD],
        ),
        (
            f"<nav><ol><li>{BREAD_LINK}</li>"
            '<li><ol><li><a class="active" href="rye.html">Rye</a></ol></ol></nav>',
            [BREAD],
        ),
        (
            "<nav><ul><li><label>Bread</label>"
            '<ul><li><a aria-current="page" href="rye.html">Rye</a></ul></ul></nav>',
            [["Bread", ""]],
        ),
        (
            f'<nav><ul><li>{GUIDE_LINK}<ul><li><a class="active" href="other.html">Other</a></ul></ul></nav>',
            [],
        ),
    ],
)
def test_breadcrumbs(navigation, expected):
    assert parse_site_links(navigation)[0] == expected


def test_content_links_are_distinct_and_exclude_the_menu():
    content = f'{BREAD_LINK} <a href="./">again</a> <a href="#top">top</a> <a href="oats.html#x">a part</a>'
    links = parse_site_links(f"<nav>{GUIDE_LINK}</nav>", content)[1]
    assert links == [BREAD, ["", "https://a.test/guide/bread/oats.html"]]


def test_the_links_of_a_served_file_stay_inside_its_source():
    content = '<a href="../oats.html">Oats</a> <a href="https://b.test/">Elsewhere</a>'
    assert parse_site_links("", content, "/files/site/bread/rye.html")[1] == [
        ["Oats", "/files/site/oats.html"]
    ]


def test_bookmark_folders_and_tags():
    export = """<!DOCTYPE NETSCAPE-Bookmark-file-1><H1>Bookmarks</H1><DL><p>
        <DT><H3 PERSONAL_TOOLBAR_FOLDER="true">Lesezeichenleiste</H3><DL><p>
            <DT><H3>Food &amp; drink</H3><DL><p>
                <DT><H3>Bread</H3><DL><p><DT><A HREF="https://a.test/rye" TAGS="rye, to read,">Rye</A></DL><p>
                <DT><A HREF="https://a.test/tea">Tea</A>
            </DL><p>
        </DL></DL></DL><DT><A HREF="https://a.test/">Home</A>"""
    assert list(iter_bookmarks(export)) == [
        ("https://a.test/rye", ("Food & drink", "Bread"), ("rye", "to read")),
        ("https://a.test/tea", ("Food & drink",), ()),
        ("https://a.test/", (), ()),
    ]
