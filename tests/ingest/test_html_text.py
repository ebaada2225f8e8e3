"""Text that HTML and Markdown hold outside plain text nodes, and text that is not content."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from clustering.models import Page
from geniusfilter.ingest.parsers.html import parse_html
from geniusfilter.ingest.parsers.markdown import parse_markdown
from geniusfilter.ingest.parsers.markup_repair import cap_nesting_depth
from geniusfilter.ingest.reader_view.rendering import render_reader_html
from geniusfilter.ingest.sections import split_sections
from geniusfilter.pipeline.ingestion import add_sources
from tests.ingest.support import search_titles, write_files


def extract_text(markup):
    return parse_html(markup, "/files/a/b.html").content.text


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("aspirin<sup>1</sup> and saline<sup><a href='#n'>2,3</a></sup>", "aspirin¹ and saline²,³"),
        ("5 m<sup>2</sup>, 10<sup>6</sup>", "5 m², 10⁶"),
        ("the 1<sup>st</sup> and n<sup>th</sup>, H<sub>2</sub>O", "the 1st and nth, H2O"),
        ("<b>aspirin</b><sup>a</sup> in Java<sup>TM</sup>", "aspirin a in Java TM"),
        ('A fair.<img src="a.png" alt="A unicycle">Fun', "A fair. A unicycle Fun"),
        ('one<img alt="IMG_0042.JPG">two<img alt="image">three', "one two three"),
        ('Name<input value="Ann Lee"><textarea>No nuts</textarea>', "Name Ann Lee No nuts"),
        ("Meal<select><option>Fish<option selected>Vegan</select>", "Meal Vegan"),
        (
            "Log in<input type=password value=x><input type=hidden value=y><input type=submit value=Go>",
            "Log in",
        ),
        ('<a href="a">home</a><a href="b"><b>about</b></a>', "home about"),
        ("<span>Colour</span><span>Красный</span><span>Цена</span><span>12</span>", "Colour Красный Цена 12"),
        (
            "<span>Hel</span><span>lo</span> <b>N</b><i>ASA</i> <span>20</span><span>27</span>",
            "Hello NASA 2027",
        ),
    ],
)
def test_inline_elements_yield_their_words(markup, expected):
    assert extract_text(f"<main><p>{markup}</p></main>") == expected


@pytest.mark.parametrize(
    "front_matter",
    [
        "---\ntitle: Leave\naliases: [vacation]\ndraft: false\ndate: 2026-03-01T09:00:00Z\n"
        'tags:\n  - "R&D <b>"\n'
        "# A comment\nsummary: >\n  Ann's rules\nimage: /a.png\n---",
        '+++\ntitle = "Leave"\naliases = ["vacation"]\n[extra]\ntags = [\n"R&D <b>",\n]\n'
        'note = "Ann\'s rules"\n+++',
    ],
)
def test_text_values_of_front_matter_follow_the_body_in_a_section_of_their_own(front_matter):
    content = parse_markdown(f"{front_matter}\n# Asking\nAsk early.", "/files/a/b.md").content
    sections = split_sections(content.text, content.headings, content.outline)
    assert content.title == "Leave"
    assert [(section.title, section.text) for section in sections] == [
        ("Asking", "Asking\nAsk early."),
        ("", "vacation · R&D <b> · Ann's rules"),
    ]


def test_reader_view_keeps_code_indentation_and_tables(directory):
    code = "if tide:\n    sail()"
    table = "| Port | Depth |\n|---|---|\n| Hull | 9 |"
    text = f'# Code\n```\n{code}\n```\n{table}\n\n<div style="white-space: pre">{code}</div>'
    add_sources([write_files(directory, {"a.md": text})])
    tree = LexborHTMLParser(render_reader_html(Page.objects.get(), str).html)
    assert [node.text().strip() for node in tree.css("pre")] == [code, code]
    assert [[cell.text() for cell in row.css("th,td")] for row in tree.css("tr")] == [
        ["Port", "Depth"],
        ["Hull", "9"],
    ]


def test_footnoted_word_is_found(directory):
    add_sources([write_files(directory, {"a.html": "<title>Trial</title><p>They took aspirin<sup>1</sup>."})])
    assert search_titles("aspirin") == ["Trial"]


@pytest.mark.parametrize(
    "banner",
    [
        '<div id="cookie-banner"><h2>Cookies</h2><p>We use cookies to measure how this site is used.</div>',
        '<div id="onetrust-consent-sdk"><p>We and our partners store cookies on your device.</div>',
        '<div class="x1"><p>Wir verwenden Cookies.</p><div><button>Alle akzeptieren</button></div></div>',
        '<div class="x1"><p>This site uses cookies.</p><div><button>Accept cookies</button></div></div>',
    ],
)
@pytest.mark.parametrize("container", ["body", "main"])
def test_cookie_banner_is_dropped(banner, container):
    assert extract_text(f"<{container}>{banner}<h1>Hours</h1><p>Open daily.") == "Hours\nOpen daily."


def test_content_about_cookies_is_kept():
    text = extract_text(
        '<main><h1>Help</h1><div class="cookie-recipe"><p>Bake the cookies.<button>Print</button></div>'
        '<section id="cookie-consent"><h2>Cookie consent</h2><p>Ask first.</section><button>OK</button>'
    )
    assert text == "Help\nBake the cookies.\nCookie consent\nAsk first."


def test_streamed_content_replaces_its_fallback():
    text = extract_text(
        '<main><!--$?--><template id="B:0"></template><p>Loading…</p><!--/$--><p>Enjoy.</p></main>'
        '<div hidden id="S:0"><h1>Jam</h1><template id="P:1"></template><p>Stir.</p></div>'
        '<div hidden id="S:1"><p>Boil the quince.</p></div>'
    )
    assert text == "Jam\nBoil the quince.\nStir.\nEnjoy."


def test_self_closing_xhtml_elements_do_not_swallow_the_page():
    text = extract_text(
        '<html xmlns="http://www.w3.org/1999/xhtml"><head><title/><script src="a/b.js"/></head>'
        "<body><p>Otters<textarea /></p><p>swim</p></body></html>"
    )
    assert text == "Otters\nswim"


@pytest.mark.parametrize("tags", ["<div>", "<ul><li>", "<span><section>"])
def test_extreme_nesting_is_capped_and_keeps_the_text(tags):
    markup = f"<p>Top</p>{tags * 5000}otter<script>hidden()</script>"
    assert cap_nesting_depth(markup.encode()).count(tags[:4].encode()) <= 1000
    assert extract_text(markup).split() == ["Top", "otter"]


def test_unclosed_elements_in_a_long_page_are_not_taken_for_nesting():
    markup = b"<div><font><span>otter<br><p>heron</div>" * 2000
    assert cap_nesting_depth(markup) == markup
