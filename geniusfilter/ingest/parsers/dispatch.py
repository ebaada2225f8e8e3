"""Selects and runs the parser for a document. This is also the entry point of a `ParserPool` process.

The parsers of binary formats are imported on first use, since most processes see only HTML.
"""

from functools import partial
from pathlib import Path

from geniusfilter.ingest.parsers import feeds, media_types, plain_text
from geniusfilter.ingest.parsers.conversion import ConvertedDocument, clean_title
from geniusfilter.ingest.parsers.html import parse_html
from geniusfilter.ingest.parsers.markdown import parse_markdown
from geniusfilter.ingest.parsers.types import ParseResult, RawDocument, compress_bytes, sanitize_text
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.utils import limits, subprocess_rpc
from geniusfilter.utils.decoding import decode_markup, decode_text
from geniusfilter.utils.files import GZIP_MAGIC, CorruptGzipError, SizeLimitError, decompress_gzip
from geniusfilter.utils.url_normalization import FILES_ROOT, infer_title

_TEXT_PARSERS = {"html": parse_html, "markdown": parse_markdown, "text": plain_text.parse_text}
_MAX_DETAIL_LENGTH = 200


def parse_document(document: RawDocument) -> ParseResult:
    """Parse `document`. Any exception is returned as the result's skip error."""
    try:
        return _run_parser(document)
    except SkipError as error:
        return ParseResult(skip_error=error, needs_ocr=error.reason == Reason.NEEDS_OCR)
    except CorruptGzipError:
        return ParseResult(skip_error=SkipError(Reason.BROKEN, "its gzip data is damaged"))
    except SizeLimitError:
        detail = f"it unpacks to over {limits.MAX_DOCUMENT_BYTES // limits.MB} MB"
        return ParseResult(skip_error=SkipError(Reason.TOO_BIG, detail))
    except OSError as error:
        return ParseResult(skip_error=SkipError(Reason.UNREACHABLE, error.strerror or str(error)))
    except MemoryError:
        return ParseResult(skip_error=SkipError(Reason.TOO_BIG, "reading it takes too much memory"))
    except Exception as error:
        detail = f"{type(error).__name__}: {error}"[:_MAX_DETAIL_LENGTH]
        return ParseResult(skip_error=SkipError(Reason.BROKEN, detail))


def _run_parser(document: RawDocument) -> ParseResult:
    url, is_local = document.url, document.url.startswith(FILES_ROOT)
    if document.size > limits.MAX_DOCUMENT_BYTES:
        raise SkipError(Reason.TOO_BIG, f"over {limits.MAX_DOCUMENT_BYTES // limits.MB} MB")
    data = Path(document.path).read_bytes() if document.path else document.data
    if not is_local and data.startswith(GZIP_MAGIC):
        data = decompress_gzip(data, limits.MAX_DOCUMENT_BYTES)
    kind = media_types.detect_kind(url, document.content_type, data)
    if kind in _TEXT_PARSERS or (kind is None and not data.startswith(media_types.OFFICE_MAGICS)):
        decode = decode_text if kind in ("markdown", "text") else decode_markup
        text = decode(data, document.content_type)
        if not is_local and feeds.detect_listing_kind(text):
            return feeds.parse_listing(text, url)
        if not is_local and kind in ("text", None) and (sitemap := feeds.parse_text_sitemap(text)):
            return sitemap
        if kind is None:
            raise SkipError(Reason.UNSUPPORTED, media_types.get_media_type(document.content_type))
        parsed = _TEXT_PARSERS[kind](text, url)
        # Local text files are stored and served as UTF-8.
        data = text.encode() if is_local else b""
    elif kind == "pdf":
        from geniusfilter.ingest.parsers.pdf.parser import parse_pdf

        parsed = parse_pdf(data, url, document.ocr_languages)
    else:
        parsed = _parse_converted_document(_convert_document(document, kind or "", data), url)
    content = parsed.content or parsed.name_content
    # The file of a crawled document is kept only to show its pages or to run OCR on it.
    is_file_needed = not document.nesting_depth and (is_local or kind == "pdf" or parsed.needs_ocr)
    if content and is_file_needed and not (kind == "html" and content.html):
        parsed.compressed_file = compress_bytes(data)
        parsed.media_type = media_types.get_content_type(content.kind, url)
    return parsed


def _convert_document(document: RawDocument, kind: str, data: bytes) -> ConvertedDocument:
    """Convert `data` to HTML. An empty `kind` stands for a container that may be an office document."""
    if kind == "csv":
        from geniusfilter.ingest.parsers.tables import convert_csv

        return convert_csv(decode_text(data, document.content_type))
    if kind == "email":
        from geniusfilter.ingest.parsers import attachments, mail

        convert = partial(attachments.convert_attachment, message=document, parse_document=parse_document)
        return mail.convert_mail(data, convert)
    if kind == "image":
        from geniusfilter.ingest.parsers.ocr import convert_image

        return convert_image(data, document.ocr_languages)
    from geniusfilter.ingest.parsers.office.converter import convert_office_document

    return convert_office_document(data, kind)


def _parse_converted_document(document: ConvertedDocument, url: str) -> ParseResult:
    metadata = document.metadata
    # The first heading is the default title, but in these it names only one sheet or message.
    has_no_title_heading = document.kind in (*media_types.SPREADSHEET_KINDS, "email")
    title = clean_title(metadata.title) or (infer_title(url) if has_no_title_heading else "")
    language = "".join(filter(str.isalnum, metadata.language.partition("-")[0]))
    markup = sanitize_text(f'<html lang="{language}"><main>{document.markup}</main>')
    parsed = parse_html(markup, url, document.kind, title)
    if parsed.skip_error and parsed.skip_error.reason == Reason.EMPTY:
        raise SkipError(Reason.NO_TEXT)
    if parsed.content and not clean_title(parsed.content.title) and parsed.content.title != infer_title(url):
        parsed = parse_html(markup, url, document.kind, infer_title(url))
    parsed.needs_ocr, parsed.modified_at = document.needs_ocr, metadata.modified_at
    # An attached or quoted HTML form is not a login wall.
    parsed.has_password_field = False
    return parsed


def serve_parse_requests() -> None:
    """In a child process: limit its memory, then respond to each list of documents with their results."""
    subprocess_rpc.limit_memory(limits.MAX_PARSE_MEMORY_BYTES)
    subprocess_rpc.serve_requests(lambda chunk: list(map(parse_document, chunk)))
