"""Office, OpenDocument, RTF, EPUB and CSV files. `documents/convert.sh` has LibreOffice save the samples."""

import io
import random
import re
import struct
from datetime import date

import pytest
from PIL import Image
from selectolax.lexbor import LexborHTMLParser

from geniusfilter.ingest.parsers.conversion import clean_title
from geniusfilter.ingest.parsers.dispatch import parse_document
from geniusfilter.ingest.parsers.types import RawDocument
from geniusfilter.ingest.reasons import ENCRYPTED_DETAIL, Reason
from geniusfilter.utils import limits
from tests.ingest.document_builders import (
    edit_archive,
    get_markup,
    get_sections,
    make_compound_file,
    parse_file,
    read_sample,
)

TEXT_SAMPLES = [f"handbook.{suffix}" for suffix in ("docx", "doc", "odt", "rtf")]
SLIDE_SAMPLES = [f"talk.{suffix}" for suffix in ("pptx", "ppt", "odp")]
SHEET_SAMPLES = [f"budget.{suffix}" for suffix in ("xlsx", "xls", "ods")]
ALL_SAMPLES = [*TEXT_SAMPLES, *SLIDE_SAMPLES, *SHEET_SAMPLES, "handbook.epub"]


def get_table_rows(content):
    rows = LexborHTMLParser(get_markup(content)).css("tr")
    return [[cell.text() for cell in row.css("td,th")] for row in rows]


@pytest.mark.parametrize("name", ALL_SAMPLES)
def test_sample_has_its_kind_title_and_date(name):
    result = parse_file(name)
    titles = {"handbook": "Orchard handbook", "talk": "Keeping bees", "budget": "Library budget"}
    stem, _, suffix = name.partition(".")
    assert (result.content.kind, result.content.title) == (suffix, titles[stem])
    assert result.modified_at.date() == date(2021, 5, 6)


@pytest.mark.parametrize("name", TEXT_SAMPLES)
def test_text_document_keeps_its_structure_and_all_of_its_text(name):
    content = parse_file(name).content
    assert [(*section.path, section.title) for section in get_sections(content)] == [
        ("Pruning",),
        ("Pruning", "Tools"),
        ("Harvest",),
    ]
    assert "while the sapwood is dormant." in content.text
    assert "crème brûlée, Äpfel and яблоки" in content.text
    assert {
        "Ladders stay in the barn.",
        "Windfall Cooperative",
        "Reviewed every Michaelmas",
        "Plums prefer midsummer.",
        "Check the insurance first.",
        "Disinfect blades between trees.",
    } <= set(content.text.split("\n"))
    assert ["Russet", "", "340"] in get_table_rows(content)
    assert "<pre>for crate in crates:\n    weigh(crate)</pre>" in get_markup(content)
    assert '<img src="data:image/png' in get_markup(content)


@pytest.mark.parametrize(
    ("name", "expected_text"),
    [
        *((f"handbook.{suffix}", "Espalier against a brick wall") for suffix in ("docx", "odt", "rtf")),
        *((f"handbook.{suffix}", "Bramblewick") for suffix in ("odt", "rtf", "pdf")),
        *((f"talk.{suffix}", "Honeycomb with capped cells") for suffix in ("pptx", "odp")),
        ("handbook.epub", "Plums prefer midsummer."),
    ],
)
def test_image_descriptions_and_form_values_are_text(name, expected_text):
    assert expected_text in parse_file(name).content.text


def test_selected_entry_of_a_dropdown_field_is_text():
    field = (
        b'<w:p><w:r><w:fldChar w:fldCharType="begin"><w:ffData><w:ddList><w:result w:val="1"/>'
        b'<w:listEntry w:val="Cider"/><w:listEntry w:val="Perry"/></w:ddList></w:ffData></w:fldChar></w:r>'
        b'<w:r><w:fldChar w:fldCharType="end"/></w:r></w:p></w:body>'
    )
    data = edit_archive("handbook.docx", {"word/document.xml": lambda xml: xml.replace(b"</w:body>", field)})
    text = parse_file("form.docx", data).content.text
    assert "Perry" in text and "Cider" not in text


@pytest.mark.parametrize("name", SLIDE_SAMPLES)
def test_each_slide_is_a_section_with_its_number(name):
    content = parse_file(name).content
    sections = {section.page_number: section for section in reversed(get_sections(content))}
    # The second slide has no title, and the third is empty.
    assert {number: sections[number].title for number in (1, 2, 4, 5)} == {
        1: "Keeping bees",
        2: "Swarms gather on low branches",
        4: "Yields",
        5: "Withdrawn",
    }
    assert sections[1].text == "Keeping bees\nInspect colonies weekly\nMark the queen\nMention the smoker."
    assert content.text.endswith("Heatherdown Apiary")
    assert get_table_rows(content)[2] == ["Moorland", "", "22"]


def test_ppt_text_is_found_in_the_outline_and_the_last_save_wins():
    """PowerPoint, unlike LibreOffice, stores placeholder texts apart from the slides."""

    def pack_record(record_type, *parts, flags=0):
        return struct.pack("<HHI", flags, record_type, sum(map(len, parts))) + b"".join(parts)

    def pack_document(title):
        outline = [pack_record(0x0F9F, bytes(4)), pack_record(0x0FA8, title)]
        return pack_record(
            0x03E8, pack_record(0x0FF0, pack_record(0x03F3, struct.pack("<5I", 2, 0, 1, 256, 0)), *outline)
        )

    description = "A skep\0".encode("utf-16-le")
    properties = struct.pack("<HIHI", 0x4104, 1, 0x8381, len(description)) + description
    stream = pack_record(
        0x03EE,
        pack_record(0xF004, pack_record(0xF00B, properties, flags=2 << 4)),
        pack_record(0xF004, pack_record(0xF00D, pack_record(0x0F9E, bytes(4)))),
    )
    edit_offset = 0
    for title in (b"Draft", b"Final"):
        document_offset, stream = len(stream), stream + pack_document(title)
        directory_offset = len(stream)
        stream += pack_record(0x1772, struct.pack("<3I", 2 << 20 | 1, document_offset, 0))
        edit = pack_record(0x0FF5, struct.pack("<5I", 0, 0, edit_offset, directory_offset, 1))
        edit_offset, stream = len(stream), stream + edit
    current_user = bytes(16) + struct.pack("<I", edit_offset)
    data = make_compound_file({"PowerPoint Document": stream, "Current User": current_user})
    assert parse_file("hives.ppt", data).content.text == "Final\nA skep"


@pytest.mark.parametrize("name", SHEET_SAMPLES)
def test_each_visible_sheet_is_a_section_with_its_table(name):
    content = parse_file(name).content
    assert [section.title for section in get_sections(content)] == ["Purchases", "Donations"]
    assert get_table_rows(content)[1:3] == [
        ["Atlases", "2021-03-15", "12", "18.5"],
        ["Wörterbücher", "", "", "42"],
    ]
    assert {"Thornfield Trustees", "Awaiting quotation"} <= set(content.text.split("\n"))
    assert "Confidential" not in content.text


def test_only_sheet_keeps_its_name_and_an_untitled_workbook_takes_the_file_name():
    edits = {
        "xl/workbook.xml": lambda xml: re.sub(rb'<sheet name="(Donations|Salaries)"[^>]*>', b"", xml),
        "docProps/core.xml": lambda xml: xml.replace(b"Library budget", b"Book1"),
    }
    content = parse_file("spring_orders.xlsx", edit_archive("budget.xlsx", edits)).content
    assert (content.title, content.headings) == ("spring orders", "Purchases")


def test_rows_beyond_the_cell_limit_stay_searchable(monkeypatch):
    monkeypatch.setattr(limits, "MAX_TABLE_CELLS", 4)
    assert "Rotary | Encyclopaedia" in parse_file("budget.xlsx").content.text
    assert parse_file("a.csv", b"a,b\nc,d\ne,f").content.text == "a\nb\nc\nd\ne | f"


@pytest.mark.parametrize(
    "data",
    [
        'Item,Price\n"Tea, green","1,5"\nCafé,2\n'.encode(),
        "Item;Price\r\nTea, green;1,5\r\nCafé;2\r\n".encode("cp1252"),
        "Item\tPrice\nTea, green\t1,5\nCafé\t2\n".encode("utf-16"),
        "sep=;\nItem;Price\nTea, green;1,5\n;\nCafé;2".encode("utf-8-sig"),
        'Canteen prices\n\nItem,Price\n"Tea, green","1,5"\nCafé,2\n'.encode(),
    ],
)
def test_csv_is_read_as_spreadsheets_save_it(data):
    content = parse_file("prices.csv", data).content
    assert get_table_rows(content) == [["Item", "Price"], ["Tea, green", "1,5"], ["Café", "2"]]
    assert content.title == "prices"


@pytest.mark.parametrize(
    ("name", "data", "expected_kind"),
    [
        ("a.doc", read_sample("handbook.rtf"), "rtf"),
        ("a.doc", read_sample("handbook.docx"), "docx"),
        ("a.xlsx", read_sample("budget.xls"), "xls"),
        ("a.xls", b"<table><tr><td>Atlases</table>", "html"),
        ("a.xls", b"Item\tPrice\nAtlases\t12", "csv"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_content_overrides_a_wrong_suffix(name, data, expected_kind):
    assert parse_file(name, data).content.kind == expected_kind


@pytest.mark.parametrize(
    ("text", "encoding"), [("Café Тада 按遏 😀 done", "utf-8"), ("Café crème", "cp1252")]
)
def test_rtf_with_unescaped_characters_is_decoded(text, encoding):
    assert parse_file("a.rtf", rb"{\rtf1\ansi %b}" % text.encode(encoding)).content.text == text


@pytest.mark.parametrize(
    ("name", "data"),
    [
        ("a.rtf", rb"{\rtf1 " + rb"a\par " * 501 + b"}"),
        (
            "a.docx",
            edit_archive("handbook.docx", {"word/document.xml": lambda xml: xml + b"<w:p></w:p>" * 501}),
        ),
        (
            "a.ods",
            edit_archive(
                "budget.ods",
                {
                    "content.xml": lambda xml: xml.replace(
                        b"<table:table-row ", b'<table:table-row table:number-rows-repeated="99" '
                    )
                },
            ),
        ),
    ],
    ids=["rtf", "docx", "repeated rows"],
)
def test_document_with_too_many_paragraphs_is_refused(name, data, monkeypatch):
    monkeypatch.setattr(limits, "MAX_PARAGRAPHS", 500)
    assert parse_file(name, data).skip_error.args == (Reason.TOO_BIG, "it has over 500 paragraphs or cells")


def test_download_without_a_suffix_or_media_type_is_detected():
    data = read_sample("talk.pptx")
    document = RawDocument(
        "https://a.test/get?id=7", len(data), data=data, content_type="application/download"
    )
    assert parse_document(document).content.kind == "pptx"


@pytest.mark.parametrize(
    "title",
    ["PowerPoint Presentation", "Slide 1", "Präsentation1", "Microsoft Word - a", "Untitled", "a.docx", "-"],
)
def test_placeholder_title_is_dropped(title):
    assert clean_title(title) == ""


@pytest.mark.parametrize(
    "title", ["Slide rules", "Node.js", "Presentation skills", "Release 1.200", "Document control"]
)
def test_real_title_is_kept(title):
    assert clean_title(title) == title


def test_large_picture_is_scaled_and_an_undecodable_one_is_marked():
    picture = io.BytesIO()
    Image.frombytes("L", (1500, 800), random.Random(0).randbytes(1500 * 800)).save(picture, "PNG")
    for data, expected_markup in ((picture.getvalue(), 'src="data:image/jpeg'), (b"EMF", "data-omitted")):
        document = edit_archive("handbook.docx", {"word/media/image1.png": lambda _, data=data: data})
        assert f"<img {expected_markup}" in get_markup(parse_file("a.docx", document).content)


def test_encrypted_document_is_reported():
    data = make_compound_file({"EncryptionInfo": b"\4", "EncryptedPackage": b"\1"})
    assert parse_file("a.xlsx", data).skip_error.args == (Reason.BROKEN, ENCRYPTED_DETAIL)


@pytest.mark.parametrize("name", [name for name in ALL_SAMPLES if read_sample(name).startswith(b"PK")])
def test_archive_that_unpacks_beyond_the_limit_is_refused(name, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", len(read_sample(name)))
    error = parse_file(name).skip_error
    assert (error.reason, error.detail[:10]) == (Reason.TOO_BIG, "it unpacks")


@pytest.mark.parametrize("name", [name for name in ALL_SAMPLES if not name.endswith(".rtf")])
def test_truncated_sample_is_reported_as_damaged(name):
    error = parse_file(name, read_sample(name)[:1000]).skip_error
    assert (error.reason, error.detail[:13]) == (Reason.BROKEN, "it is damaged")


def test_code_in_plain_text_keeps_its_indentation():
    content = parse_file(
        "a.txt", b"Weighing\n\nRun this:\n\nfor crate in crates:\n    weigh(crate)\n"
    ).content
    assert (
        get_markup(content)
        == "<main><p>Run this:</p><pre>for crate in crates:\n    weigh(crate)</pre></main>"
    )
