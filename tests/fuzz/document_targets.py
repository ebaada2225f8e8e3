"""Fuzz targets for the parsers of office files, PDF, CSV and e-mail."""

import re
import zipfile

from geniusfilter.ingest.parsers.pdf.text_repair import repair_pages
from tests.fuzz.source_targets import parse_and_check
from tests.fuzz.target import make_target
from tests.ingest import document_builders as builders

XML_TOKENS = ["<a>", "</a>", "<a/>", "<!DOCTYPE a [<!ENTITY a 'b'>]>", "&a;", "<![CDATA[", ' xmlns="a"', "-1"]
BINARY_TOKENS = [b"\xff\xff\xff\xff", b"\xff\xff\xff\x7f", bytes(4), b"\x01\0\0\0", b"\x0f\0\x03\xf0"]
# A mutated archive only fails its checksum, so the input of `check_package_part` is one part, after a byte
# that selects it.
PACKAGE_PARTS = [
    *(("handbook.docx", f"word/{name}.xml") for name in ("document", "header1", "comments")),
    *(("budget.xlsx", f"xl/{name}.xml") for name in ("workbook", "worksheets/sheet1")),
    ("talk.pptx", "ppt/slides/slide1.xml"),
    ("talk.pptx", "docProps/core.xml"),
    *((name, "content.xml") for name in ("handbook.odt", "budget.ods", "talk.odp")),
    ("handbook.epub", "OEBPS/content.opf"),
]


def _read_part(sample_name, part_name):
    with zipfile.ZipFile(builders.SAMPLE_DIRECTORY / sample_name) as archive:
        return archive.read(part_name)


@make_target(
    *(bytes([index]) + _read_part(*names) for index, names in enumerate(PACKAGE_PARTS)),
    tokens=XML_TOKENS,
    test_iterations=40,
)
def check_package_part(data):
    sample_name, part_name = PACKAGE_PARTS[sum(data[:1]) % len(PACKAGE_PARTS)]
    parse_and_check(
        f"/files/docs/{sample_name}", builders.edit_archive(sample_name, {part_name: lambda _: data[1:]})
    )


@make_target(
    *map(builders.read_sample, ("handbook.doc", "budget.xls", "talk.ppt")),
    tokens=BINARY_TOKENS,
    test_iterations=40,
)
def check_compound_file(data):
    parse_and_check("/files/docs/a.doc", data)


@make_target(
    rb"{\rtf1\ansi\ansicpg1252{\info{\title Caf\'e9}{\revtim\yr2021\mo5\dy6}}"
    rb"{\header A}{\*\annotation B}C\par}",
    tokens=[rb"\bin9 ", rb"\u-1?", rb"\ansicpg932", rb"{\footer ", rb"\cell", rb"\row", rb"\'", rb"\{"],
)
def check_rtf(data):
    parse_and_check("/files/docs/a.rtf", data)


@make_target(
    builders.make_paged_pdf(
        ["Ac-", "cent"], None, (["B"], "/Annots[<</Subtype/Text/Contents(C)>>]"), info="/Title(A)"
    ),
    tokens=[
        "/Rotate 90",
        "/MediaBox[0 0 0 0]",
        "/UserUnit 0",
        "<FEFFD800>",
        "/ModDate(D:20211399)",
        " 2 0 R",
    ],
    test_iterations=60,
)
def check_pdf(data):
    parse_and_check("/files/docs/a.pdf", data)


@make_target(
    "pack-\r\nages pack\ufffeages \fcom-\n1\fHead\nma caf´e", tokens=["\ufffe", "\x02", "\xad", "¨", "-\n"]
)
def check_pdf_text_repair(data):
    """Repair neither drops nor adds a digit."""
    pages = data.decode(errors="ignore").split("\f")
    digits, repaired_digits = (
        sorted(re.findall("[0-9]", "".join(texts))) for texts in (pages, repair_pages(pages))
    )
    assert digits == repaired_digits


@make_target('Title\n\nItem;Price\n"Tea; <b>green</b>";1,5\n', tokens=["sep=;\n", '""', "\r\n", "|", "'="])
def check_csv(data):
    """No cell becomes markup."""
    if content := parse_and_check("/files/docs/a.csv", data).content:
        tags = set(re.findall(r"<(\w+)", builders.get_markup(content)))
        assert tags <= {"html", "main", "p", "pre", "table", "tr", "th", "td", "br"}


@make_target(
    builders.make_email("Café", "Text", {"a.csv": b"a,b", "a.eml": b"Subject: b\n\nc"}, html="<p>Text"),
    b"From a Thu May  6 10:30:00 2021\nSubject: a\nContent-Type: message/rfc822\n\nSubject: \xe9\n\nb",
    builders.make_outlook_message("A", "B", "a.txt", b"C"),
    tokens=[
        "=?utf-8?b?",
        "=?x?q?=ff?=",
        "; charset=idna",
        "; filename*=utf-16''%ff",
        "\nTo: <@",
        "\nDate: 1 Jan 0 0:0 +9999",
    ],
    test_iterations=60,
)
def check_mail(data):
    parse_and_check("/files/docs/a.eml", data)
