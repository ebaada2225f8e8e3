"""Files whose content a sync does not read: they are found by name, reported, or recognized by OCR later."""

import io
import shutil

import pypdfium2
import pytest

from clustering.common.errors import UserError
from clustering.models import Page
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.parsers import ocr
from geniusfilter.ingest.recognition import is_recognition_due
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.ingest.sync import sync_source
from geniusfilter.ingest.unread_files import summarize_unread_files
from geniusfilter.models import Job
from geniusfilter.operations import doctor
from geniusfilter.pipeline.ingestion import add_sources, recognize_text
from geniusfilter.utils.progress import discard_progress
from tests.ingest.document_builders import make_paged_pdf, make_scan, parse_file, read_sample
from tests.ingest.support import get_live_titles, get_reason, make_html_page, search_titles, write_files

requires_tesseract = pytest.mark.skipif(not shutil.which("tesseract"), reason="Tesseract is not installed")


def add_files(directory, files, **options):
    return add_sources([write_files(directory, files)], **options)


def test_unread_file_is_found_by_its_path_but_not_served(directory, client):
    files = {
        "Trips/zoo_visit.mp4": b"\0",
        "Plays/zoo_visit.mp4": b"\1",
        "minutes.xlsx": b"PK",
        "a.txt": "Hello",
    }
    report = add_files(directory, files)
    assert (report.added, report.skipped, Source.objects.get().status) == (1, 3, Source.Status.OK)
    assert search_titles("trips zoo") == ["zoo visit"]
    assert search_titles("type:mp4 visit") == ["zoo visit"] * 2
    assert search_titles("minutes") == ["minutes"]
    assert client.get("/files/docs/Trips/zoo_visit.mp4").status_code == 404

    (directory / "Plays/zoo_visit.mp4").unlink()
    add_files(directory, {"minutes.xlsx": read_sample("budget.xlsx")})
    assert get_live_titles() == ["Hello", "Library budget", "zoo visit"]
    assert client.get("/files/docs/minutes.xlsx")["Content-Disposition"] == "attachment"

    add_files(directory, {"minutes.xlsx": b"PK"})
    assert search_titles("atlases") == ["Library budget"]


def test_hidden_files_secrets_and_assets_are_never_pages(directory):
    secrets = ["id_rsa", "server.pem", "prod.env", "vault.kdbx", "Chrome Passwords.csv", "credentials.json"]
    hidden = [".env", ".git/config", "Thumbs.db", "~$draft.docx", "notes.txt~"]
    assets = ["app.js", "used.png", "site/logo.png", "site/data/search.json", "site/font.woff2"]
    pages = {
        "site/index.html": make_html_page("Home"),
        "site/brochure.pub": "x",
        "Choosing passwords.md": "# Advice\n![](used.png)",
    }
    write_files(directory, dict.fromkeys([*secrets, *hidden, *assets], "a,b") | pages)
    (directory / "linked.txt").symlink_to(directory / "id_rsa")
    add_files(directory, {})
    assert get_live_titles() == ["Advice", "Home", "brochure"]
    assert get_reason("server.pem") == get_reason("linked.txt") == "secret_file"


def test_picture_stops_being_a_page_while_a_page_uses_it(directory, client):
    add_files(directory, {"map.png": make_scan("PNG", ""), "a.md": "# Route"})
    assert get_live_titles() == ["Route", "map"]
    add_files(directory, {"a.md": "# Route\n![](map.png)"})
    assert (get_live_titles(), client.get("/files/docs/map.png").status_code) == (["Route"], 200)
    add_files(directory, {"a.md": "# Route"})
    assert (get_live_titles(), client.get("/files/docs/map.png").status_code) == (["Route", "map"], 404)


def test_csv_file_is_a_document_unless_it_lists_urls(directory):
    write_files(
        directory, {"rota.csv": "Day,Duty\nMonday,Gate\nFriday,Hall", "links.csv": "url\nhttps://a.test/"}
    )
    kinds = [lifecycle.create_source(str(directory / name))[0].kind for name in ("rota.csv", "links.csv")]
    assert kinds == [Source.Kind.FILE, Source.Kind.URLS]


def test_excluded_file_is_not_listed_and_a_dry_run_shows_what_would_be(directory):
    files = {"public/a.txt": "Hello", "public/film.mp4": "x", "staff/pay.zip": "x", "staff/photo.jpg": "x"}
    statuses = dict(add_files(directory, files, include="public/", dry_run=True).item_statuses)
    assert [url for url, status in statuses.items() if "findable by name" in status] == [
        "/files/docs/public/film.mp4"
    ]
    add_files(directory, {}, include="public/")
    assert get_live_titles() == ["Hello", "film"]


def test_dashboard_and_doctor_say_what_was_not_read_and_what_would_read_it(
    directory, admin_client, monkeypatch
):
    monkeypatch.setattr(ocr, "is_installed", lambda: False)
    files = {"a.txt": "Hello", "a.zip": "x", "b.pub": "x", "c.mp4": "x", "d.pdf": make_scan("PDF", "Invoice")}
    add_files(directory, files)
    dashboard = admin_client.get("/admin/").text
    findings = " ".join(finding.text for finding in doctor.run_checks())
    for text in (dashboard, findings):
        assert "4 files not read" in text and "Healthy" not in text
        for advice in ("Install Tesseract", "(.zip). Unpack", "(.pub). Export as PDF", "(.mp4)"):
            assert advice in text
    assert not Job.objects.exists()
    with pytest.raises(UserError, match="tesseract-ocr"):
        recognize_text(discard_progress)


@requires_tesseract
@pytest.mark.slow
def test_scans_in_a_directory_an_upload_and_a_crawl_are_recognized_once(directory, site, client):
    files = {
        "letter.pdf": make_scan("PDF", "Dear parents", "The boiler is mended"),
        "fax.tiff": make_scan("TIFF", "Order twelve", "wooden easels"),
        "photo.jpg": make_scan("JPEG", ""),
    }
    site.routes["/get?id=1"] = (
        200,
        {"Content-Type": "application/pdf"},
        make_scan("PDF", "Harvest festival"),
    )
    add_sources([write_files(directory, files), f"{site.url}/get?id=1"])
    sync_source(lifecycle.create_source(upload=("poster.png", make_scan("PNG", "Chess club today")))[0])
    assert Job.objects.filter(task="recognize_text").count() == 1
    letter_id = Page.objects.get(title="letter").pk

    assert recognize_text(discard_progress) == 5
    assert [search_titles(word) for word in ("boiler", "easels", "festival", "chess")] == [
        ["Dear parents"],
        ["fax"],
        ["Harvest festival"],
        ["poster"],
    ]
    assert Page.objects.get(title="Dear parents").pk == letter_id
    assert client.get("/files/docs/fax.tiff")["Content-Type"] == "image/tiff"
    assert (get_reason("photo.jpg"), client.get("/files/docs/photo.jpg").status_code) == ("no_text", 404)

    add_sources([str(directory), f"{site.url}/get?id=1"])
    assert not is_recognition_due() and not summarize_unread_files()
    assert search_titles("boiler") == ["Dear parents"]


@requires_tesseract
def test_scanned_page_among_text_pages_is_recognized():
    pdf, output = pypdfium2.PdfDocument(make_paged_pdf(["Cover note"])), io.BytesIO()
    pdf.import_pages(pypdfium2.PdfDocument(make_scan("PDF", "Signed contract")))
    pdf.save(output)
    result = parse_file("a.pdf", output.getvalue())
    assert (result.content.text, result.needs_ocr) == ("Cover note", True)
    result = parse_file("a.pdf", output.getvalue(), ocr_languages="eng")
    assert (result.content.text, result.needs_ocr) == ("Cover note\nSigned contract", False)


@requires_tesseract
def test_missing_ocr_language_is_named(db, settings):
    settings.OCR_LANGUAGES = "eng+klingon"
    with pytest.raises(UserError, match="no model for the language “klingon”"):
        recognize_text(discard_progress)


def test_crawl_reads_office_files_and_lists_an_unreadable_one(site):
    site.routes |= {
        "/": make_html_page("Home", "talk.odp", "download?id=3", "old_rota.doc", "play.mp4", "private.zip"),
        "/play.mp4": (200, {"Content-Type": "video/mp4"}, b"film"),
        "/private.zip": (200, {"Content-Type": "application/zip", "X-Robots-Tag": "noindex"}, b"PK"),
        "/talk.odp": (200, {"Content-Type": "application/x-zip-compressed"}, read_sample("talk.odp")),
        "/download?id=3": (200, {"Content-Type": "application/vnd.ms-excel"}, read_sample("budget.xls")),
        "/old_rota.doc": (200, {"Content-Type": "application/msword"}, read_sample("handbook.doc")[:600]),
    }
    add_sources([site.url])
    assert get_live_titles() == ["Home", "Keeping bees", "Library budget", "old rota", "play"]
    assert search_titles("type:spreadsheet") == search_titles("type:xls") == ["Library budget"]
