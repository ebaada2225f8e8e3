import pytest

from geniusfilter.ingest.parsers.pdf.text_repair import repair_pages
from geniusfilter.ingest.reasons import Reason
from tests.ingest.document_builders import get_sections, make_paged_pdf, make_scan, parse_file


def extract_text(*pages, **options):
    return parse_file("a.pdf", make_paged_pdf(*pages, **options)).content.text


def test_hyphen_stays_in_a_compound_and_goes_from_a_broken_word():
    lines = [
        "Our pack-",
        "ages and other packages go to the front-",
        "desk at the front of the desk, cata-",
        "logued.",
    ]
    assert " ".join(extract_text(lines).split()) == (
        "Our packages and other packages go to the front-desk at the front of the desk, catalogued."
    )


def test_hyphen_stays_if_the_document_shows_no_automatic_hyphenation():
    assert extract_text(["A cross-", "country run"]) == "A cross-country run"


@pytest.mark.parametrize(("footer", "header"), [([], []), (["12"], ["Chapter 2: Rooms"])])
def test_word_that_spans_two_pages_is_joined(footer, header):
    text = extract_text(["Accommodation is free. Ask about accom-", *footer], [*header, "modation here."])
    assert text.split("\n") == ["Accommodation is free. Ask about accommodation", *footer, *header, "here."]


@pytest.mark.parametrize(
    ("text", "expected_text"),
    [
        ("Universit¨at Fran¸cois caf´e tr`es na¨ıve Dvoˇr´ak", "Universität François café très naïve Dvořák"),
        ("cafe\u0301 o\ufb03ce hy\xadphen", "café office hyphen"),
        ("it´s `a quote' x^2", "it´s `a quote' x^2"),
        ("Vor-\r\nund Nachteile, COVID-\r\n19", "Vor- und Nachteile, COVID-19"),
    ],
)
def test_characters_are_composed(text, expected_text):
    assert repair_pages([text]) == [expected_text]


def test_damaged_page_is_left_out_and_later_pages_keep_their_numbers():
    content = parse_file("a.pdf", make_paged_pdf(["First"], None, ["Third"])).content
    assert [(section.page_number, section.text) for section in get_sections(content)] == [
        (1, "First"),
        (3, "Third"),
    ]


def test_form_values_and_comments_are_text_but_passwords_are_not():
    annotations = [
        "<</Subtype/Widget/FT/Tx/T(name)/V(Marigold)/Rect[0 0 9 9]>>",
        "<</Subtype/Widget/FT/Tx/Ff 8192/T(pin)/V(hunter2)/Rect[0 0 9 9]>>",
        "<</Subtype/Text/Contents(Signed twice)/Rect[0 0 9 9]>>",
    ]
    page = (["Name:"], "/Annots[5 0 R 6 0 R 7 0 R]")
    text = extract_text(page, catalog="/AcroForm<</Fields[5 0 R 6 0 R]>>", extra_objects=annotations)
    assert text == "Name:\nMarigold\nSigned twice"


def test_image_description_in_a_tagged_pdf_is_text():
    structure = [
        "<</Type/StructTreeRoot/K[6 0 R]/ParentTree<</Nums[0[6 0 R]]>>>>",
        "<</Type/StructElem/S/Figure/P 5 0 R/Pg 8 0 R/K 0/Alt(A red tractor)>>",
    ]
    catalog = "/MarkInfo<</Marked true>>/StructTreeRoot 5 0 R"
    assert (
        extract_text((["Farm"], "/StructParents 0"), catalog=catalog, extra_objects=structure)
        == "Farm\nA red tractor"
    )


@pytest.mark.parametrize(
    ("title", "first_line", "expected_title"),
    [
        ("Fees", "Autumn", "Fees"),
        ("PowerPoint Presentation", "Autumn", "Autumn"),
        ("fees.docx", "Slide 1", "term fees"),
    ],
)
def test_placeholder_title_is_replaced(title, first_line, expected_title):
    data = make_paged_pdf([first_line, "Text"], info=f"/Title({title})/ModDate(D:20210506103000Z)")
    result = parse_file("term_fees.pdf", data)
    assert (result.content.title, result.modified_at.isoformat()) == (
        expected_title,
        "2021-05-06T10:30:00+00:00",
    )


def test_scan_is_detected_without_running_ocr():
    result = parse_file("a.pdf", make_scan("PDF", "Invoice"))
    assert (result.skip_error.reason, result.needs_ocr) == (Reason.NEEDS_OCR, True)
    assert not parse_file("handbook.pdf").needs_ocr
