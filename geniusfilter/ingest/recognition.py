"""Runs OCR on the documents that a sync has marked with `SourceEntry.needs_ocr`."""

from collections.abc import Iterator
from functools import cache

from django.conf import settings
from django.db.models import QuerySet

from clustering.common.errors import UserError
from clustering.models import CollectionState
from geniusfilter.ingest import robots
from geniusfilter.ingest.models import Source, SourceEntry, SourceFile
from geniusfilter.ingest.pages.document_items import build_document_item
from geniusfilter.ingest.pages.page_writer import PageWriter
from geniusfilter.ingest.parsers import ocr
from geniusfilter.ingest.parsers.pool import ParserPool
from geniusfilter.ingest.parsers.types import ParseResult, RawDocument, decompress_bytes
from geniusfilter.ingest.reasons import INGESTED_REASONS, Reason
from geniusfilter.ingest.sources.directory_scan import ScannedFile, scan_source
from geniusfilter.utils import limits
from geniusfilter.utils.progress import Progress


def get_pending_entries() -> QuerySet[SourceEntry]:
    """Return the entries that await OCR, except those of a source that is being synced or removed."""
    return SourceEntry.objects.filter(
        needs_ocr=True,
        page__isnull=False,
        reason__in=(*INGESTED_REASONS, Reason.NEEDS_OCR),
        source__status__in=(Source.Status.OK, Source.Status.WARNING),
    )


def is_recognition_due() -> bool:
    return get_pending_entries().exists() and ocr.is_installed()


def recognize_documents(progress: Progress) -> Iterator[SourceEntry]:
    """Recognize and store each pending document, and yield its entry. The caller must update the index."""
    languages = _get_languages()
    # A drive's photographs may take hours and seldom hold text, so they come last.
    kinds_by_id = dict(get_pending_entries().order_by("id").values_list("id", "page__kind"))
    entry_ids = sorted(kinds_by_id, key=lambda entry_id: kinds_by_id[entry_id] == "image")
    scan_once = cache(scan_source)
    with ParserPool(limits.OCR_TIMEOUT_SECONDS) as pool:
        for done_count, entry_id in enumerate(entry_ids):
            progress("Recognizing text", done_count, len(entry_ids))
            if not (entry := get_pending_entries().select_related("source").filter(id=entry_id).first()):
                continue
            is_on_disk = entry.source.kind in Source.FILE_KINDS and entry.source.location
            document = (
                _locate_file(entry, scan_once(entry.source).get(entry.url), languages)
                if is_on_disk
                else _load_stored_file(entry, languages)
            )
            if document and _store_result(entry, document.url, next(pool.parse_documents([document]))):
                yield entry


def _get_languages() -> str:
    """Return the value of Tesseract's `-l`. Raise `UserError` if the program or a language is missing."""
    if not ocr.is_installed():
        raise UserError("OCR needs the program “tesseract” on the PATH. Install the package tesseract-ocr.")
    installed_languages = ocr.list_languages()
    languages = settings.OCR_LANGUAGES or ocr.choose_default_languages(installed_languages)
    for language in languages.split("+"):
        if language not in installed_languages:
            raise UserError(
                f"Tesseract has no model for the language “{language}”. Install it, or set "
                f"GENIUSFILTER_OCR_LANGUAGES to some of these: {'+'.join(installed_languages)}."
            )
    return languages


def _locate_file(entry: SourceEntry, file: ScannedFile | None, languages: str) -> RawDocument | None:
    """Return None if `file` has changed or is no longer included. The next sync handles that."""
    if not file or file.fingerprint != entry.fingerprint or file.skip_reason not in (None, Reason.NEEDS_OCR):
        return None
    return RawDocument(entry.url, file.size, file.path, ocr_languages=languages)


def _load_stored_file(entry: SourceEntry, languages: str) -> RawDocument | None:
    assert entry.page
    if entry.source.kind == Source.Kind.FILE:
        data = bytes(entry.source.upload.content)
    elif file := SourceFile.objects.filter(key=entry.page.key).first():
        data = decompress_bytes(file.content)
    else:
        # The next crawl downloads the document again.
        SourceEntry.objects.filter(id=entry.pk).update(
            needs_ocr=False, fingerprint="", etag="", last_modified=""
        )
        return None
    return RawDocument(entry.page.url, len(data), data=data, ocr_languages=languages)


def _store_result(entry: SourceEntry, url: str, result: ParseResult) -> bool:
    """Write `result` for the page at `url`. Return False if a sync has changed `entry` in the meantime."""
    with CollectionState.start_revision():
        entries = get_pending_entries().filter(id=entry.pk, fingerprint=entry.fingerprint)
        if not (current_entry := entries.first()):
            return False
        validators = {name: getattr(current_entry, name) for name in ("fingerprint", "etag", "last_modified")}
        # The directives came with the response, which is not fetched again.
        directives = set(entry.page.robots_directives.split()) if entry.page else set()
        result.content = result.content and result.content.add_directives(directives)
        result.name_content = result.name_content and result.name_content.add_directives(directives)
        result.compressed_file = b"" if robots.NOARCHIVE in directives else result.compressed_file
        item = build_document_item(current_entry, result, redirected_to="" if url == entry.url else url)
        vars(current_entry).update(validators, needs_ocr=False)
        PageWriter(entry.source).overwrite_items([item])
    return True
