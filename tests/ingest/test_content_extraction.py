"""Main content extraction and boilerplate removal."""

import random
import re
import textwrap

import pytest
from django.core.management import call_command

from clustering import snapshot_cache
from clustering.models import Page
from geniusfilter.ingest.parsers.html import parse_html
from geniusfilter.ingest.reader_view.rendering import render_reader_html
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.transfer import exports
from tests.ingest.support import get_counts, get_live_titles, make_json_lines, search_titles, write_files

PROSE = "The otter spent the whole morning on the bank, cracking mussels against a flat stone. " * 4
ARTICLE = '<meta property="og:type" content="article">'


def extract_content(body, head=""):
    return parse_html(f"<html lang=en_GB><head>{head}</head><body>{body}", "/files/a/b.html").content


def test_only_marked_main_content_is_extracted():
    result = extract_content(
        '<div class="x">Table of contents</div><div role="main">'
        '<h1>Otters<a class="headerlink" href="#o">¶</a></h1><p>They <b>sw</b>im\n well.'
        '<script>alert(1)</script><p><a href="x">Heron</a><li>one<br>two</div>'
    )
    assert (result.title, result.headings, result.language) == ("Otters", "Otters", "en-GB")
    assert result.text == "Otters\nThey swim well.\nHeron\none\ntwo"
    assert (result.words, result.link_share) == (7, pytest.approx(5 / len(result.text)))


def test_article_excludes_teasers_share_bar_and_comments():
    teasers = (
        '<li><h3><a href="/next">Another story</a></h3><p>Read how the heron came back to the weir.</li>'
    )
    body = (
        f'<div class="has-sidebar"><div><p>{PROSE}<div class="shareBar">Tweet this</div><p>{PROSE}</div>'
        f"<ul>{teasers * 9}</ul>"
        f'<div id="comments"><p>{"First, and what a lovely animal it is! " * 3}</div></div>'
    )
    assert extract_content(body, ARTICLE).text == f"{PROSE.strip()}\n{PROSE.strip()}"


@pytest.mark.parametrize("head", ["", ARTICLE])
@pytest.mark.parametrize(
    "part",
    [
        '<div class="menu"><p>Monday: kept</p></div>',
        '<section id="comments"><h2>Comments are kept</h2></section>',
        '<pre><span class="comment"># kept</span></pre>',
        "<h3><button>Is it kept?</button></h3>",
        '<div role="tabpanel" hidden>A second tab is kept</div>',
    ],
)
def test_content_that_resembles_boilerplate_is_kept(head, part):
    assert "kept" in extract_content(f"<div><p>{PROSE}</p>{part}</div>", head).text


def test_table_next_to_prose_is_kept():
    hours = "<tr><td>Monday</td><td>9:00 to 17:00</td></tr>" * 6
    assert (
        "Monday" in extract_content(f"<div><p>{PROSE}</div><div><table>{hours}</table></div>", ARTICLE).text
    )


@pytest.mark.slow
@pytest.mark.parametrize("page_count", [5, 130])
def test_site_boilerplate_is_removed(directory, page_count):
    def make_html(name):
        return (
            f"<title>{name} | Wildlife Trust</title>"
            '<div><a href="a.html">Donate</a><br><a href="b.html">Volunteer</a></div>'
            f"<div><h2>{name}</h2>Sighting of {name} today.</div><p>Registered charity"
        )

    add_sources([write_files(directory, {f"{n}.html": make_html(f"bird{n}") for n in range(page_count)})])
    add_sources([write_files(directory, {"late.html": make_html("latecomer")})])
    assert search_titles("volunteer") == search_titles("charity") == search_titles("wildlife") == []
    assert search_titles("latecomer") == ["latecomer"]
    assert "bird3" in get_live_titles()
    assert "Volunteer" not in render_reader_html(Page.objects.get(title="bird3"), str).html


@pytest.mark.slow
def test_paragraph_shared_by_a_minority_of_pages_is_kept(directory):
    files = {f"{n}.html": f"<p>Page {n}<p>{'Bring boots' if n < 5 else ''}" for n in range(10)}
    add_sources([write_files(directory, files)])
    assert len(search_titles("boots")) == 5


@pytest.mark.slow
def test_html_beyond_max_depth_is_parsed_as_plain_text(directory, client):
    markup = "<title>Deep</title><script>x()</script>" + '<div class="menu">otter ' * 2000
    add_sources([write_files(directory, {"deep.html": markup})])
    assert render_reader_html(Page.objects.get(), str).html.count('<p dir="auto">otter</p>') == 2000
    assert client.get("/files/docs/deep.html").text == markup


@pytest.mark.slow
def test_wrapped_lines_are_joined_into_paragraphs(directory):
    wrapped = textwrap.fill(PROSE, 72)
    add_sources([write_files(directory, {"notes.txt": f"Otters\n{wrapped}\n\n{wrapped}\n- one\n- two"})])
    assert Page.objects.get().text.split("\n") == ["Otters", PROSE.strip(), PROSE.strip(), "- one", "- two"]


@pytest.mark.slow
def test_boilerplate_of_a_minority_template_is_removed(directory):
    park = "<title>Park {0} - Trails</title><div>Quokka club</div><h1>Park {0}</h1><p>Path {0}<p>Imprint"
    files = {f"park{n}.html": park.format(n) for n in range(10)}
    files |= {f"post{n}.html": f"<h1>Post {n}</h1><p>{'Bring boots' if n < 9 else n}" for n in range(27)}
    add_sources([write_files(directory, files)])
    assert search_titles("quokka") == search_titles("imprint") == search_titles("trails") == []
    assert len(search_titles("boots")) == 9


@pytest.mark.slow
@pytest.mark.parametrize("marking", ['role="main"', 'class="x"'])
def test_repeated_sidebar_is_excluded_from_matches_and_topic_labels(directory, marking):
    subjects = {
        "river": ["otter", "heron", "weir", "salmon", "reed", "current", "bank", "kingfisher"],
        "bakery": ["dough", "oven", "yeast", "flour", "crust", "loaf", "rye", "baker"],
    }
    generator = random.Random(1)

    def make_manual_page(subject, number):
        # Each section lists its own links too, which would make them the best names for its topic.
        links = f"Quokka {subject}links" if "main" in marking else "Quokka"
        return (
            f"<title>{subject} {number}</title><div>{f'<p>{links} wombat' * 20}</div>"
            f"<div {marking}><p>{' '.join(generator.choices(subjects[subject], k=60))}</div>"
        )

    add_sources(
        [
            write_files(
                directory, {f"{s}{n}.html": make_manual_page(s, n) for s in subjects for n in range(20)}
            )
        ]
    )
    call_command("cluster", "--topics", "2")
    topics = snapshot_cache.get_published_snapshot().topics.values()
    words = " ".join(word for topic in topics for word in (topic.name, *topic.keywords)).lower()
    assert {"otter", "dough"} & set(words.split())
    assert not re.search("quokka|wombat|links", words)
    assert search_titles("quokka") == []


@pytest.mark.slow
def test_records_are_exempt_from_boilerplate_removal(directory):
    records = [
        (
            f"https://news.test/{n}",
            f"Story {n % 290} - Daily Wire",
            f"LONDON\nStory {n % 290}\n{PROSE.strip()}\nReporting by the night desk",
        )
        for n in range(300)
    ]
    report = add_sources([write_files(directory, {"news.jsonl": make_json_lines(*records)}) + "/news.jsonl"])
    assert get_counts(report) == (290, 0, 0, 10)
    assert sorted(Page.objects.values_list("url", "title", "text")) == sorted(records)
    assert [row["url"] for row in exports.export_pages().rows] == [url for url, _, _ in records]
