"""The parser for PDF files. A page that cannot be read is left empty."""

import re
from contextlib import closing, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import islice

from pypdfium2 import PdfDocument, PdfiumError

from geniusfilter.ingest.parsers import ocr
from geniusfilter.ingest.parsers.conversion import clean_title
from geniusfilter.ingest.parsers.paged_outline import Bookmark, build_paged_text
from geniusfilter.ingest.parsers.pdf import pages
from geniusfilter.ingest.parsers.pdf.page_sizes import PageSize, encode_page_sizes
from geniusfilter.ingest.parsers.pdf.text_repair import repair_pages
from geniusfilter.ingest.parsers.plain_text import choose_title, join_wrapped_lines
from geniusfilter.ingest.parsers.types import ExtractedContent, ParseResult, build_name_content
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.ingest.sections import MAX_OUTLINE_ENTRY_COUNT
from geniusfilter.utils import limits

_POINTS_PER_INCH = 72
_MIN_BOOK_PAGE_COUNT = 20
_DATE_PATTERN = re.compile(r"(?:D:)?(\d{4})(\d\d)(\d\d)(\d\d)?(\d\d)?")


@dataclass
class _Page:
    # None if the page cannot be loaded.
    size: PageSize | None = None
    text: str = ""
    # Form values, comments and image descriptions.
    extra_text: str = ""
    is_scan: bool = False


def parse_pdf(data: bytes, url: str, ocr_languages: str = "") -> ParseResult:
    """Parse `data`. Scanned pages are recognized if `ocr_languages` is set, and otherwise only detected."""
    with closing(pages.open_pdf(data)) as pdf:
        if len(pdf) > limits.MAX_PDF_PAGES:
            raise SkipError(Reason.TOO_BIG, f"it has over {limits.MAX_PDF_PAGES:,} pages")
        pdf_pages = [_read_page(pdf, index) for index in range(len(pdf))]
        if not any(page.size for page in pdf_pages):
            raise SkipError(Reason.BROKEN, "none of its pages can be read")
        # In a PDF without any text, the letters may be drawn as outlines.
        has_text = any(page.text.strip() for page in pdf_pages)
        scans = {index: page for index, page in enumerate(pdf_pages) if page.is_scan or not has_text}
        if scans.keys() == {0} and len(pdf) >= _MIN_BOOK_PAGE_COUNT:
            # It is the cover.
            scans = {}
        if ocr_languages:
            _recognize_pages(pdf, scans, ocr_languages)
        result = ParseResult(needs_ocr=bool(scans) and not ocr_languages, modified_at=_read_date(pdf))
        title, bookmarks = clean_title(_get_metadata_value(pdf, "Title")), _list_bookmarks(pdf)
    repaired_texts = repair_pages([page.text for page in pdf_pages])
    page_texts = [
        f"{text}\n\n{page.extra_text}" for text, page in zip(repaired_texts, pdf_pages, strict=True)
    ]
    text, outline = build_paged_text(page_texts, bookmarks, join_wrapped_lines)
    html = encode_page_sizes(page.size for page in pdf_pages)
    if text:
        result.content = ExtractedContent(
            title or choose_title(text, url), text, "pdf", outline=outline, html=html
        )
    else:
        result.skip_error = SkipError(Reason.NO_TEXT if ocr_languages else Reason.NEEDS_OCR)
        result.name_content = build_name_content(url, "pdf", html)
    return result


def _read_page(pdf: PdfDocument, index: int) -> _Page:
    result = _Page()
    with suppress(PdfiumError), closing(pdf[index]) as page:
        result.size = PageSize(*(max(1, round(length)) for length in page.get_size()))
        result.text = pages.extract_text(page)
        result.extra_text = "\n\n".join(dict.fromkeys(filter(None, pages.iter_extra_lines(page))))
        result.is_scan = pages.is_scan(page, result.text)
    return result


def _recognize_pages(pdf: PdfDocument, scans: dict[int, _Page], languages: str) -> None:
    """Set the text of `scans`, which are keyed by page index. Raise `SkipError` only if all of them fail."""
    errors = []
    for index, scan in islice(scans.items(), limits.MAX_OCR_PAGES):
        try:
            with suppress(PdfiumError), closing(pdf[index]) as page:
                image = pages.render_page(page, ocr.DOTS_PER_INCH / _POINTS_PER_INCH, ocr.MAX_SIDE_PIXELS)
                scan.text = max(scan.text, ocr.recognize_text(image, languages), key=len)
        except SkipError as error:
            errors.append(error)
    if errors and len(errors) == len(pdf):
        raise errors[0]


def _list_bookmarks(pdf: PdfDocument) -> list[Bookmark]:
    bookmarks = []
    with suppress(PdfiumError, UnicodeError):
        for bookmark in islice(pdf.get_toc(), MAX_OUTLINE_ENTRY_COUNT):
            if (destination := bookmark.get_dest()) and (page_index := destination.get_index()) is not None:
                bookmarks.append(Bookmark(bookmark.get_title(), bookmark.level, page_index + 1))
    return bookmarks


def _get_metadata_value(pdf: PdfDocument, key: str) -> str:
    with suppress(UnicodeError):
        return pdf.get_metadata_value(key)
    return ""


def _read_date(pdf: PdfDocument) -> datetime | None:
    """Return the time of modification or else creation, to the minute, ignoring its time zone."""
    for key in ("ModDate", "CreationDate"):
        if match := _DATE_PATTERN.match(_get_metadata_value(pdf, key)):
            with suppress(ValueError):
                year, month, day, hour, minute = map(int, match.groups("0"))
                return datetime(year, month, day, hour, minute, tzinfo=UTC)
    return None
