import io

import pytest
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from clustering.models import Page
from geniusfilter.ingest.models import SourceFile
from geniusfilter.ingest.reader_view import page_images
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.ingest.sync import sync_source
from geniusfilter.models import SiteSettings
from geniusfilter.utils import limits
from tests.ingest.document_builders import make_paged_pdf, make_scan, read_sample
from tests.ingest.support import Website


@pytest.fixture(autouse=True)
def close_renderer():
    yield
    page_images.renderer.close()


@pytest.fixture
def upload_file(db):
    def add_upload(name, data):
        sync_source(lifecycle.create_source(upload=(name, data))[0])
        return Page.objects.get(url__endswith=name)

    return add_upload


def open_article(client, page):
    return LexborHTMLParser(client.get(f"/open/{page.key}/").text).css_first("article")


def test_pdf_is_shown_as_page_images_with_their_text(upload_file, browser_client):
    page = upload_file("a.pdf", make_paged_pdf(["Fees <b>"], None, (["Third"], "/Rotate 90")))
    assert "data-visit" in browser_client.get(f"/open/{page.key}/").text
    first, damaged, third = open_article(browser_client, page).css("section")
    assert (first.css_first("details p").text(), damaged.text(strip=True)) == (
        "Fees <b>",
        "Page 2 is damaged.",
    )
    image = third.css_first("img").attributes
    assert (third.id, image["alt"], image["width"], image["height"]) == (
        "doc-page-3",
        "Page 3 of 3",
        "792",
        "612",
    )

    response = browser_client.get(image["src"])
    pixels = Image.open(io.BytesIO(response.content)).convert("L")
    assert pixels.width > pixels.height and pixels.getextrema()[0] < 100
    assert browser_client.get(image["src"], headers={"If-None-Match": response["ETag"]}).status_code == 304
    for page_number in (0, 2, 4):
        assert browser_client.get(f"/open/{page.key}/pages/{page_number}.jpg").status_code == 404


def test_page_images_are_as_private_as_their_page(upload_file, client):
    page = upload_file("a.pdf", read_sample("handbook.pdf"))
    url = f"/open/{page.key}/pages/1.jpg"
    for fields in ({"hidden": True}, {"hidden": False, "robots_directives": "noarchive"}):
        Page.objects.update_with_revision(**fields)
        assert client.get(url).status_code == 404
    site = SiteSettings.load()
    site.login_only = True
    site.save()
    assert client.get(url).status_code == 302


def test_crawled_scan_is_shown_before_ocr(db, client):
    website = Website()
    website.routes["/a.pdf"] = (200, {"Content-Type": "application/pdf"}, make_scan("PDF", "Invoice"))
    sync_source(lifecycle.create_source(f"{website.url}/a.pdf")[0])
    website.close()
    image_url = open_article(client, Page.objects.get()).css_first("img").attributes["src"]
    assert client.get(image_url)["Content-Type"] == "image/jpeg"


def test_render_that_times_out_fails_alone(upload_file, client, monkeypatch):
    page = upload_file("a.pdf", make_paged_pdf(["One"], ["Two"]))
    with monkeypatch.context() as patch:
        patch.setattr(limits, "RENDER_TIMEOUT_SECONDS", 0)
        assert client.get(f"/open/{page.key}/pages/1.jpg").status_code == 404
    assert client.get(f"/open/{page.key}/pages/2.jpg").status_code == 200


def test_pdf_without_a_stored_file_is_shown_as_text(upload_file, client):
    page = upload_file("a.pdf", read_sample("handbook.pdf"))
    SourceFile.objects.all().delete()
    article = open_article(client, page)
    assert "Bypass secateurs" in article.text() and not article.css("img")


def test_file_that_was_not_read_has_a_notice_and_no_broken_link(upload_file, client):
    html = client.get(f"/open/{upload_file('minutes.docx', b'PK').key}/").text
    assert "Only its name and location are searchable" in html and "Open the original" not in html
