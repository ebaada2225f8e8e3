from datetime import UTC, datetime

import pytest

from geniusfilter.ingest.reasons import Reason
from geniusfilter.utils import limits
from tests.ingest.document_builders import (
    get_markup,
    get_sections,
    make_email,
    make_outlook_message,
    make_scan,
    parse_file,
    read_sample,
)

SENT_AT = datetime(2021, 5, 6, 10, 30, tzinfo=UTC)


def test_message_has_its_subject_date_and_one_body():
    data = make_email(
        "Ausflug nach Köln", "Plain <b>", html="<p>Coach leaves at <b>nine</b>.</main>Bring lunch."
    )
    result = parse_file("trip.eml", data)
    assert (result.content.kind, result.content.title, result.modified_at) == (
        "email",
        "Ausflug nach Köln",
        SENT_AT,
    )
    assert "From: Bursar <bursar@example.org>" in result.content.text
    assert "Coach leaves at nine.Bring lunch." in result.content.text
    assert "Plain" not in result.content.text and "auditor" not in result.content.text


def test_each_attachment_is_a_section():
    attachments = {
        "talk.pptx": read_sample("talk.pptx"),
        "handbook.pdf": read_sample("handbook.pdf"),
        "earlier.eml": make_email("Earlier", "Swallows are back.", {"list.csv": b"Bird,Count\nSwift,3"}),
        "photos.zip": b"PK\3\4",
    }
    content = parse_file("a.eml", make_email("Papers", "See these.", attachments)).content
    paths = {
        word: (*section.path, section.title)
        for section in get_sections(content)
        for word in section.text.split()
    }
    assert paths["queen"] == ("Papers", "talk.pptx", "Keeping bees")
    assert paths["secateurs"] == ("Papers", "handbook.pdf")
    assert paths["Swift"] == ("Papers", "earlier.eml", "Earlier", "list.csv")
    assert paths["photos.zip"] == ("Papers", "photos.zip")
    assert {section.page_number for section in get_sections(content)} == {None}
    assert "<td>Moorland</td>" in get_markup(content)


@pytest.mark.parametrize("line_end", [b"\r\n", b"\r", b"  \n"])
def test_attachment_is_decoded_whatever_ends_the_lines(line_end):
    data = make_email("Birds", "Counted.", {"a.csv": b"Swift,3"}).replace(b"\n\n", b"\0")
    data = data.replace(b"\n", line_end).replace(b"\0", line_end + line_end.lstrip(b" "))
    assert parse_file("a.eml", data).content.text.endswith("Counted.\na.csv\nSwift\n3")


def test_attached_scan_marks_the_message_for_ocr():
    assert parse_file(
        "a.eml", make_email("Scan", "Attached.", {"a.pdf": make_scan("PDF", "Invoice")})
    ).needs_ocr
    assert not parse_file("a.eml", make_email("Note", "Nothing attached.")).needs_ocr


def test_attachments_are_read_to_a_limited_depth():
    data = make_email("Innermost", "Text")
    for depth in reversed(range(limits.MAX_ATTACHMENT_DEPTH + 1)):
        data = make_email(f"Depth {depth}", "Text", {"a.eml": data})
    text = parse_file("a.eml", data).content.text
    assert f"Depth {limits.MAX_ATTACHMENT_DEPTH}" in text and "Innermost" not in text


def test_mailbox_has_a_section_for_each_message():
    separator = b"From bursar@example.org Thu May  6 10:30:00 2021\n"
    data = separator + make_email("Fees", "From Monday on.") + separator + make_email("Uniforms", "Navy.")
    content = parse_file("office.mbox", data).content
    assert (content.title, content.headings) == ("office", "Fees\nUniforms")
    assert "From Monday on." in content.text


def test_outlook_message_is_read_with_its_attachment():
    data = make_outlook_message("Äpfel", "Picking starts today.", "handbook.rtf", read_sample("handbook.rtf"))
    result = parse_file("a.msg", data)
    assert (result.content.title, result.modified_at) == ("Äpfel", SENT_AT)
    assert "Picking starts today." in result.content.text and "Bypass secateurs" in result.content.text


@pytest.mark.parametrize(
    ("data", "expected_reason"),
    [
        (b"Not a message", Reason.BROKEN),
        (b"Subject: a\n\n" + b"--b\n" * 30_000, Reason.TOO_BIG),
    ],
    ids=["no headers", "too many parts"],
)
def test_invalid_message_is_skipped(data, expected_reason):
    assert parse_file("a.eml", data).skip_error.reason == expected_reason
