"""Sections, with their anchors and identifiers, as the parsers find them."""

import random

import pytest

from clustering.models import Page
from geniusfilter.ingest.page_lookup import load_sections
from geniusfilter.ingest.parsers.dispatch import parse_document
from geniusfilter.ingest.parsers.html import parse_html
from geniusfilter.ingest.parsers.paged_outline import Bookmark, build_paged_text
from geniusfilter.ingest.parsers.types import RawDocument, normalize_lines
from geniusfilter.ingest.sections import split_sections
from geniusfilter.pipeline.ingestion import add_sources
from geniusfilter.search.service import search_pages
from geniusfilter.utils import limits
from tests.ingest.support import make_docx, write_files

DEFINITION = "A description that is long enough to stand by itself."
LINKS = "".join(f'<li><a href="{name}.html">{name}</a>' for name in ("Otters", "Herons", "Voles", "Newts"))


def split_content(content):
    sections = split_sections(content.text, content.headings, content.outline)
    assert "\n".join(section.text for section in sections) == content.text
    return sections


def split_html(body):
    return split_content(parse_html(f"<main>{body}</main>", "/files/a/b.html").content)


def test_headings_start_nested_sections():
    sections = split_html("<p>Intro<h1>A</h1><p>a<h2>B</h2><h3>C</h3><p>c<h2>D</h2><p>d<h2> </h2><p>e")
    assert [(section.path, section.title, section.text) for section in sections] == [
        ((), "", "Intro"),
        ((), "A", "A\na"),
        (("A",), "B", "B"),
        (("A", "B"), "C", "C\nc"),
        (("A",), "D", "D\nd\ne"),
    ]


@pytest.mark.parametrize(
    "markup",
    [
        '<h2 id="target">Tides<a class="headerlink" href="#target">¶</a></h2>',
        '<section id="target"><span id="old"></span><h2>Tides</h2></section>',
        '<div id="s-target"><span id="target"></span><h2>Tides</h2></div>',
        '<a name="target"></a>\n<!-- note --><h2>Tides</h2>',
        '<p><a id="target"></a></p><h2>Tides</h2>',
        '<h2><a name="target"></a>Tides</h2>',
        '<h2><a class="anchor" id="target" href="#target">#</a>Tides</h2>',
        '<h2><span id="target">Tides</span><span class="mw-editsection">[edit]</span></h2>',
        '<div id="target"><div class="titlepage"><div><div><h2>Tides</h2></div></div></div></div>',
        '<section id="target"><a class="src" href="lib.rs">Source</a><h4>Tides</h4></section>',
    ],
)
def test_anchor_is_found_where_generators_put_it(markup):
    section = split_html(f'<p id="intro">Intro</p>{markup}')[-1]
    assert (section.title, section.anchor) == ("Tides", "target")


def test_heading_does_not_take_the_anchor_of_earlier_content():
    assert split_html('<div id="outer"><p id="intro">Intro</p><h2>Tides</h2></div>')[-1].anchor == ""


@pytest.mark.parametrize(
    ("markup", "names"),
    [
        ('<dl><dt id="os.path.join">os.path.join(path)<dd>Join.</dl>', ("os.path.join",)),
        (
            '<dl><dt id="django.db.models.Model">class Model(**kwargs)<dd>A row.</dl>',
            ("django.db.models.Model",),
        ),
        ('<dl><dt id="len">len(s)<dd>Count.</dl>', ("len",)),
        ('<dl><dt id="envvar-PYTHONPATH">PYTHONPATH<dd>A path.</dl>', ("PYTHONPATH",)),
        ('<dl><dt id="c.PyList_New">PyObject *PyList_New(int len)<dd>A list.</dl>', ("PyList_New",)),
        (
            '<span id="debug"></span><span id="std-setting-DEBUG"></span><h3><code>DEBUG</code></h3>',
            ("DEBUG",),
        ),
        ('<section id="module-json"><h1><code>json</code> — JSON encoder</h1></section>', ("json",)),
        ('<section id="add(int,E)"><h3>add</h3></section>', ("add",)),
        ('<section id="method.push-1"><h4>pub fn push(&amp;mut self)</h4></section>', ("push",)),
        ("<h2>max_connections</h2>", ("max_connections",)),
        ("<h2>fs.readFile(path, callback)</h2>", ("fs.readFile",)),
        (
            '<span id="setting-CACHES-BACKEND"></span><h3><code>BACKEND</code></h3>',
            ("CACHES-BACKEND", "BACKEND"),
        ),
        ('<dl><dt id="cmdoption-version">--version<dd>Print it.</dl>', ()),
        ('<dl><dt id="parking">Is there parking?<dd>Yes.</dl>', ()),
        ('<h2 id="PowerPoint">PowerPoint</h2>', ()),
        ('<dl><dt id="term-callable">callable<dd>An object.</dl>', ()),
        ('<dl><dt id="import__">__import__(name)<dd>Import it.</dl>', ("__import__",)),
        ('<h1>Class List&lt;E&gt;</h1><section id="add(E)"><h3>add</h3></section>', ("List.add",)),
        ('<h1>Struct vec::Vec</h1><section id="method.pop"><h4>fn pop()</h4></section>', ("vec::Vec::pop",)),
        ('<h3 id="methods-inherited-from-class-util.List">Methods declared in util.List</h3>', ()),
        ("<h1>Class Schedule</h1>", ()),
        ('<dl><dt id="GUC-WAL-LEVEL">wal_level (enum)<dd>How much.</dl>', ("wal_level",)),
        ("<h2>Author(s)</h2>", ()),
        ('<dl><dt id="shortcuts.redirect">redirect(to)<dd>Go.</dl><h2><code>redirect()</code></h2>', ()),
        ('<h2 id="History">History</h2>', ()),
        ('<section id="module-contents"><h2>Module Contents</h2></section>', ()),
        ('<h2><a href="admin.html"><code>django.contrib.admin</code></a></h2>', ()),
    ],
)
def test_section_lists_the_identifiers_that_it_defines(markup, names):
    assert split_html(markup)[-1].names == names


def test_definition_list_entries_are_sections_and_later_text_resumes_the_enclosing_one():
    sections = split_html(
        '<h1 id="top">Files</h1><dl><dt id="File">class File(path)<dt>class File(descriptor)<dd><p>A file.'
        '<dl class="field-list"><dt>Parameters:<dd>The path of the file, which must exist already.</dl>'
        '<dl><dt id="File.read">read()<dt id="File.read1">read1()<dd>Read it.</dl><p>Close it.</dl>'
        "<p>The end."
    )
    assert [(section.path, section.anchor, section.names, section.text[-9:]) for section in sections] == [
        ((), "top", (), "Files"),
        (("Files",), "File", ("File",), " already."),
        (("Files", "class File(path)"), "File.read", ("File.read",), "read()"),
        (("Files", "class File(path)"), "File.read1", ("File.read1",), "\nRead it."),
        (("Files",), "File", (), "Close it."),
        ((), "top", (), "The end."),
    ]


def test_terms_without_anchors_are_sections_unless_they_label_short_values():
    sections = split_html(f"<dl><dt>Author<dd>Ann</dl><dl><dt>Ebb<dt>Ebb tide<dd>{DEFINITION}</dl>")
    assert [(section.title, section.text) for section in sections] == [
        ("", "Author\nAnn"),
        ("Ebb", f"Ebb\nEbb tide\n{DEFINITION}"),
    ]


@pytest.mark.parametrize("query", ["threading.Event.clear", "Event.clear"])
def test_definition_outranks_pages_that_spell_out_its_name(directory, query):
    files = {
        "threading.html": '<h1>Threads</h1><dl><dt id="threading.Event">class Event<dd>A flag.'
        '<dl><dt id="threading.Event.clear">clear()<dd>Reset the flag.</dl></dl>',
        "news.html": "<h1>News of threading.Event.clear</h1><p>threading.Event.clear is faster.",
    }
    add_sources([write_files(directory, files)])
    assert search_pages(query).results[0].section.anchor == "threading.Event.clear"


def test_numbered_heading_is_named_without_its_number(directory):
    markup = "<h1>Data</h1><h2>5.1. Lists</h2><p>Ordered.<h2>5.2. Nested lists</h2><p>Lists of lists."
    add_sources([write_files(directory, {"data.html": markup})])
    assert search_pages("lists").results[0].section.title == "5.1. Lists"


def test_runs_of_links_are_navigation():
    sections = split_html(
        f'<h2>Contents</h2><ul>{LINKS}</ul><h2>Rivers</h2><p>See <a href="a.html">this</a>.<ul>{LINKS}</ul>'
        f"<p>{DEFINITION}<ul><li>Rushes<li>Reeds<li>Sedges<li>Flags</ul>"
    )
    assert [(section.title, section.is_navigation, section.text[:6]) for section in sections] == [
        ("Contents", True, "Conten"),
        ("Rivers", False, "Rivers"),
        ("Rivers", True, "Otters"),
        ("Rivers", False, "A desc"),
    ]


def test_paragraph_above_a_run_of_links_is_not_navigation():
    assert [section.is_navigation for section in split_html(f"<p>{DEFINITION}<ul>{LINKS}</ul>")] == [
        False,
        True,
    ]


def test_title_of_a_callout_starts_no_section():
    sections = split_html('<h2>Ports</h2><div class="note"><h3>Note</h3><p>Tidal.</div><p>Hull.')
    assert [section.title for section in sections] == ["Ports"]


def test_slides_have_page_numbers():
    sections = split_html(
        '<section data-page-number="1"><h2>Plan</h2></section><section data-page-number="2"><p>Dig.</section>'
    )
    assert [(section.title, section.page_number) for section in sections] == [("Plan", 1), ("", 2)]


@pytest.mark.parametrize(
    ("name", "data"), [("a.md", b"# Tides\n\nThey turn."), ("a.docx", make_docx("Tides", "They turn."))]
)
def test_converted_formats_have_sections(name, data):
    content = parse_document(RawDocument(f"/files/a/{name}", len(data), data=data)).content
    assert [(section.title, section.text) for section in split_content(content)] == [
        ("Tides", "Tides\nThey turn.")
    ]


@pytest.mark.parametrize("leader", [" . . . . . . ", " "])
def test_pages_are_titled_by_bookmarks_and_contents_are_navigation(leader):
    contents = "\n".join(f"{title}{leader}{2 + index // 2}" for index, title in enumerate(["Tides"] * 5))
    prices = "Oars 40\nSails 3\nRope 12\nPitch 2\nNails 1"
    pages = [contents, "1 Tides\nThey turn.", "", "Twice a day.\n1.1 Neap\nLow.", prices]
    bookmarks = [Bookmark("Tides", 0, 2), Bookmark("Neap", 1, 4), Bookmark("Appendix", 0, 5)]
    text, outline = build_paged_text(pages, bookmarks, normalize_lines)
    assert [
        (section.page_number, *section.path, section.title, section.is_navigation)
        for section in split_sections(text, "", outline)
    ] == [
        (1, "", True),
        (2, "Tides", False),
        (4, "Tides", False),
        (4, "Tides", "Neap", False),
        (5, "Appendix", False),
    ]


def test_without_an_outline_headings_are_located_below_their_table_of_contents():
    sections = split_sections("Ebb\nFlood\nEbb\nOut.\nFlood\nIn.", "Ebb\nMissing\nFlood", "")
    assert [section.text for section in sections] == ["Ebb\nFlood", "Ebb\nOut.", "Flood\nIn."]
    assert [section.text for section in split_sections("One\nTwo", "", "")] == ["One\nTwo"]


def test_outline_survives_truncation(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TEXT_LENGTH", 12)
    sections = split_html("<h2>Ebb</h2><p>Out.<h2>Flood</h2><p>In.<h2>Neap</h2>")
    assert [(section.title, section.text) for section in sections] == [("Ebb", "Ebb\nOut."), ("Flood", "Flo")]


def test_outline_survives_boilerplate_removal(directory):
    template = (
        "<p>Wildlife Trust<p>Join us<h1>Bird {0}</h1><p>Seen {0}.<p>Donate<h2>Nest {0}</h2><p>Eggs {0}."
    )
    add_sources([write_files(directory, {f"{index}.html": template.format(index) for index in range(5)})])
    sections = load_sections(Page.objects.get(title="Bird 3"))
    assert [(section.title, section.text) for section in sections] == [
        ("Bird 3", "Bird 3\nSeen 3."),
        ("Nest 3", "Nest 3\nEggs 3."),
    ]


def test_sections_of_random_markup_partition_the_text_in_order():
    fragments = [
        "<h2>",
        "</h2>",
        "<h3 id=a_b>",
        "<dl>",
        "</dl>",
        "<dt id=f>",
        "<dt>",
        "<dd>",
        "<table>",
        "<td>",
    ]
    fragments += [
        "<p>",
        "<a href=x>",
        "</a>",
        "f()",
        "\0",
        "&#0;",
        "<sup>1",
        "<img alt=x>",
        DEFINITION,
        LINKS,
    ]
    generator = random.Random(0)
    for _ in range(300):
        sections = split_html("Start" + "".join(generator.choices(fragments, k=25)))
        assert all(section.text for section in sections)
