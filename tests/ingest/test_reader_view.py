"""The sanitized HTML of the reader view, and the files served for directory sources."""

import pytest
from selectolax.lexbor import LexborHTMLParser

from clustering.models import Page
from geniusfilter.ingest.page_lookup import find_page, get_original_url
from geniusfilter.ingest.reader_view import rendering
from geniusfilter.ingest.reader_view.rendering import render_reader_html
from geniusfilter.models import SiteSettings
from geniusfilter.pipeline.ingestion import add_sources
from tests.ingest.support import make_html_page, make_pdf, write_files
from tests.support.factories import make_page

MALICIOUS_HTML = """<main><h2 onclick="window.ran=1">Trap</h2><script>window.ran=1</script>
<style>*{display:none}</style>
<img src="pic.svg" name="hasFocus" id="performance" onerror="window.ran=1">
<form name="f"><input name="x"></form>
<a href="javascript:window.ran=1" data-original class="button" style="position:fixed">a</a>
<a href=" JaVaScRiPt:1">b</a><a href="data:text/html,x">c</a><img src="data:image/svg+xml,x" alt="<b>d">
<p data-visit="forged" id="fetch"><iframe src="/admin/"></iframe><object data="x"></object></main>"""
SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>window.ran=1</script></svg>'


def render_tree(url):
    return LexborHTMLParser(render_reader_html(find_page(url), lambda key: f"/open/{key}/").html)


def get_attributes(tree, selector, name):
    return [node.attributes.get(name) for node in tree.css(selector)]


@pytest.mark.slow
@pytest.mark.parametrize("large_bytes", [rendering.SUBPROCESS_THRESHOLD_BYTES, 0])
def test_structure_links_and_images_are_preserved(directory, settings, monkeypatch, large_bytes):
    monkeypatch.setattr(rendering, "SUBPROCESS_THRESHOLD_BYTES", large_bytes)
    settings.FORCE_SCRIPT_NAME = "/search"
    body = """<title>Guide</title><main><h1>Guide</h1><h2>First steps</h2><a name="old"></a>
    <div class="admonition"><p>Mind the gap</div>
    <pre><code>if a:\n    b</code></pre><table><tr><td colspan="2">cell</table>
    <img src="../img/a b.png" alt="A">
    <a href="../other.html#part">1</a><a href="#old">2</a><a href="https://example.org/x#y">3</a>
    <a href="/">4</a><a href="missing.zip">5</a><a href="mailto:a@example.org">6</a></main>"""
    files = {
        "sub/guide.html": body,
        "other.html": make_html_page("Other"),
        "index.html": make_html_page("Top"),
        "img/a b.png": "x",
    }
    add_sources([write_files(directory, files)])
    tree = render_tree("/search/files/docs/sub/guide.html")
    other, top = (Page.objects.get(title=title).key for title in ("Other", "Top"))
    assert get_attributes(tree, "a:not([id])", "href") == [
        *(f"/open/{other}/#doc-part", "#doc-old", "https://example.org/x#y"),
        *(f"/open/{top}/", None, "mailto:a@example.org"),
    ]
    assert get_attributes(tree, "[id]", "id") == ["doc-first-steps", "gf-section-1", "doc-old"]
    assert get_attributes(tree, "img", "src") == ["/search/files/docs/img/a%20b.png"]
    assert (tree.css_first("pre").text(), get_attributes(tree, "td", "colspan")) == ("if a:\n    b", ["2"])
    assert tree.css_first("blockquote").text() == "Mind the gap"
    assert get_original_url("/files/docs/other.html") == "/search/files/docs/other.html"


@pytest.mark.slow
def test_reader_view_reflects_every_change(directory, client):
    def get_links_and_images(title="A"):
        article = LexborHTMLParser(client.get(f"/open/{Page.objects.get(title=title).key}/").text)
        return get_attributes(article, "article a", "href"), get_attributes(article, "article img", "alt")

    def add_page_a(alt):
        add_sources(
            [
                write_files(
                    directory,
                    {
                        "a.html": make_html_page(
                            "A", text=f'<a href="b.html#x">b</a><img src="i" alt="{alt}">'
                        )
                    },
                )
            ]
        )

    add_page_a("first")
    assert get_links_and_images() == get_links_and_images() == ([None], ["first"])
    add_sources([write_files(directory, {"b.html": make_html_page("B")})])
    link = f"/open/{Page.objects.get(title='B').key}/#doc-x"
    assert (get_links_and_images(), get_links_and_images("B")) == (([link], ["first"]), ([], []))
    # The text stays as it was, and only the markup changes.
    add_page_a("second")
    assert get_links_and_images() == ([link], ["second"])
    Page.objects.filter(title="B").update_with_revision(hidden=True)
    assert get_links_and_images() == ([None], ["second"])


@pytest.mark.slow
def test_url_cannot_escape_its_attribute(directory):
    links = """<a href='https://example.org/"x#"onclick="1&#0;'>a</a><a href='b.html#"><b>'>b</a>"""
    add_sources([write_files(directory, {"a.html": f"<main>{links}</main>", "b.html": make_html_page("B")})])
    assert [node.attributes["href"] for node in render_tree("/files/docs/a.html").body.css("body *")] == [
        'https://example.org/%22x#"onclick="1\ufffd',
        f"/open/{Page.objects.get(title='B').key}/#doc-%22%3E%3Cb%3E",
    ]


def test_active_content_is_removed(directory):
    add_sources([write_files(directory, {"trap.html": MALICIOUS_HTML})])
    nodes = render_tree("/files/docs/trap.html").body.css("body *")
    assert {node.tag for node in nodes} == {"h2", "img", "a", "p"}
    assert {name for node in nodes for name in node.attributes} == {
        "id",
        "src",
        "loading",
        "referrerpolicy",
        "rel",
    }
    assert all(node.id.startswith("doc-") for node in nodes if node.id)


@pytest.mark.django_db
def test_plain_text_is_escaped():
    record = make_page("Tags", "Tags\nUse <script>alert(1)</script> & see")
    assert (
        render_reader_html(record, str).html
        == '<p dir="auto">Use &lt;script&gt;alert(1)&lt;/script&gt; &amp; see</p>'
    )


@pytest.mark.slow
def test_documents_and_only_referenced_assets_are_served_from_the_database(directory, client):
    files = {
        "a.html": make_html_page(
            "A", text='<img src="used.png">', head='<link rel="stylesheet" href="css/a.css">'
        ),
        **{"css/a.css": '@import "b.css";', "css/b.css": "p{background:url(../bg.png)}", "bg.png": "bg"},
        **{
            "used.png": "used",
            "holiday.png": "private",
            "b.pdf": make_pdf("B"),
            "c.txt": "Ça va".encode("utf-16"),
        },
    }
    add_sources([write_files(directory, files)])
    directory.rename(directory.with_name("elsewhere"))
    responses = {name: client.get(f"/files/docs/{name}") for name in files}
    assert [name for name, response in responses.items() if response.status_code != 200] == ["holiday.png"]
    assert (responses["b.pdf"].content, responses["b.pdf"]["Content-Type"]) == (
        files["b.pdf"],
        "application/pdf",
    )
    assert responses["c.txt"].text == "Ça va"
    assert (
        client.get("/files/docs/bg.png", headers={"If-None-Match": responses["bg.png"]["ETag"]}).status_code
        == 304
    )

    directory.with_name("elsewhere").rename(directory)
    add_sources([write_files(directory, {"a.html": make_html_page("A")})])
    assert client.get("/files/docs/used.png").status_code == 404


@pytest.mark.slow
def test_hidden_pages_and_private_sites_serve_no_files(directory, client):
    add_sources([write_files(directory, {"a.html": make_html_page("A"), "b.html": make_html_page("B")})])
    Page.objects.filter(title="A").update_with_revision(hidden=True)
    assert client.get("/files/docs/a.html").status_code == 404
    SiteSettings.objects.update_or_create(id=1, defaults={"login_only": True})
    assert client.get("/files/docs/b.html").status_code == 302


@pytest.mark.slow
def test_served_document_runs_no_script(live_server, tab, tmp_path):
    add_sources([write_files(tmp_path / "docs", {"trap.html": MALICIOUS_HTML, "pic.svg": SVG})])
    for name in ("pic.svg", "trap.html"):
        assert tab.goto(f"{live_server.url}/files/docs/{name}").ok
        assert tab.evaluate("window.ran") is None
    assert tab.evaluate("document.querySelector('img').naturalWidth") == 9
