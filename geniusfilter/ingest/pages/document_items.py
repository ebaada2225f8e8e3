"""Builds the `IngestItem` of a parsed document, or of a file that is indexed by its name only."""

from geniusfilter.ingest.models import SourceEntry, SourceFile
from geniusfilter.ingest.pages.items import IngestItem
from geniusfilter.ingest.parsers import media_types
from geniusfilter.ingest.parsers.types import ExtractedContent, ParseResult, build_name_content, sanitize_text
from geniusfilter.ingest.reasons import UNREAD_REASONS, Reason

_MAX_SUFFIX_LENGTH = 10


def build_document_item(entry: SourceEntry, result: ParseResult, redirected_to: str = "") -> IngestItem:
    """Return the item for `result`, with the file to store.

    If the content was not read, the page gets the file's name, unless it has text from an earlier sync.
    """
    item = IngestItem(entry, result.content, redirected_to=redirected_to)
    entry.needs_ocr = result.needs_ocr
    if error := result.skip_error:
        entry.reason, entry.detail = error.reason, sanitize_text(error.detail)
        # Unchanged bytes need not be downloaded or recognized again.
        if error.reason not in (Reason.NEEDS_OCR, Reason.NO_TEXT):
            entry.clear_validators()
        has_earlier_text = entry.page_id and not entry.is_name_only and error.reason != Reason.NO_TEXT
        if error.reason in UNREAD_REASONS and not has_earlier_text:
            item.content = result.name_content or _build_fallback_content(item.url)
            item.is_name_only = item.content is not None
    else:
        entry.assets, entry.declared_at = "\n".join(result.asset_urls), result.modified_at
    if result.compressed_file:
        item.file = SourceFile(
            key=item.key,
            source_id=entry.source_id,
            media_type=result.media_type,
            content=result.compressed_file,
        )
    return item


def _build_fallback_content(url: str) -> ExtractedContent | None:
    """Return the name of the file at `url` as its content, or None for a web page."""
    suffix = media_types.get_suffix(url)
    is_valid_kind = suffix.isascii() and suffix.isalnum() and len(suffix) <= _MAX_SUFFIX_LENGTH
    kind = media_types.KIND_BY_SUFFIX.get(suffix, suffix if is_valid_kind else "file")
    return None if kind == "html" else build_name_content(url, kind)
