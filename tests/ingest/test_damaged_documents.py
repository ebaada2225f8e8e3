"""A corrupted document gives storable text or a skip reason, and no unexpected exception."""

import random
import re

import pytest

from geniusfilter.ingest.parsers.dispatch import parse_document
from geniusfilter.ingest.parsers.types import RawDocument
from geniusfilter.ingest.reasons import UNREAD_REASONS, Reason
from tests.ingest.support import make_docx, make_html_page, make_pdf, make_sitemap

TEXT = "Otters eat crayfish."
LISTED_URL = "http://a.test/otters"
SAMPLES = {
    "pdf": make_pdf("Otter", TEXT),
    "docx": make_docx("Otter", TEXT),
    "html": make_html_page("Otter", "/a", text=TEXT).encode(),
    "md": f"---\ntitle: Otter\n---\n# Diet\n{TEXT}\n\n|a|\n|-|".encode(),
    "xml": make_sitemap(LISTED_URL).encode(),
}
# `parse_document` reports an exception that no parser handled as "TypeName: message".
UNHANDLED_EXCEPTION = re.compile(r"(\w+): ")


def parse_bytes(suffix, data):
    return parse_document(RawDocument(f"http://a.test/a.{suffix}", len(data), data=data))


def has_original_content(result):
    return LISTED_URL in result.links or bool(result.content and TEXT in result.content.text)


def iter_corruptions(data):
    """Yield `data` truncated, with three bytes overwritten, and with invalid bytes inserted."""
    generator = random.Random(0)
    for index in generator.sample(range(len(data)), 25):
        yield data[:index]
        yield data[:index] + generator.randbytes(3) + data[index + 3 :]
        yield data[:index] + b"\0\xed\xa0\x80" + data[index:]


@pytest.mark.parametrize("suffix", SAMPLES)
def test_corrupted_document_gives_storable_text_or_a_skip_reason(suffix):
    assert has_original_content(parse_bytes(suffix, SAMPLES[suffix]))
    results = [parse_bytes(suffix, data) for data in iter_corruptions(SAMPLES[suffix])]

    for result in results:
        assert sum(map(bool, (result.skip_error, result.listing_kind, result.content))) == 1
        if content := result.content:
            assert content.title
            # PostgreSQL rejects zero bytes, and `encode` raises on a lone surrogate.
            assert b"\0" not in f"{content.title}{content.headings}{content.text}".encode()
    skip_errors = [result.skip_error for result in results if result.skip_error]
    assert {error.reason for error in skip_errors} <= {Reason.EMPTY, *UNREAD_REASONS}
    exception_names = {
        match[1] for error in skip_errors if (match := UNHANDLED_EXCEPTION.match(error.detail))
    }
    assert not exception_names
    # A parser that rejected every input would pass the assertions above.
    assert any(map(has_original_content, results))


@pytest.mark.parametrize(
    ("suffix", "expected_detail"),
    [("pdf", "damaged or not a PDF"), ("docx", "not a DOCX file"), ("xml", "XML is damaged")],
)
def test_truncated_document_is_reported_as_damaged(suffix, expected_detail):
    error = parse_bytes(suffix, SAMPLES[suffix][:-30]).skip_error
    assert error.reason == Reason.BROKEN
    assert expected_detail in error.detail
