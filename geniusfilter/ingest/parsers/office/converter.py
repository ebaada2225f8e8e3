"""Detects the format of an office document by its content, and converts it."""

import re
import struct
import zipfile
import zlib
from html import escape

from geniusfilter.ingest.parsers import conversion
from geniusfilter.ingest.parsers.media_types import OFFICE_KINDS, OLE_MAGIC, ZIP_MAGIC
from geniusfilter.ingest.parsers.office import legacy, ooxml, opendocument, ppt, rtf
from geniusfilter.ingest.parsers.office.compound_file import CompoundFile
from geniusfilter.ingest.parsers.office.package import Package
from geniusfilter.ingest.parsers.office.rendering import render_document
from geniusfilter.ingest.parsers.office.types import PreparedDocument
from geniusfilter.ingest.parsers.types import collapse_whitespace
from geniusfilter.ingest.reasons import ENCRYPTED_DETAIL, Reason, SkipError
from geniusfilter.utils import limits
from geniusfilter.utils.subprocess_rpc import lower_memory_limit

_PREPARERS = {
    "docx": ooxml.prepare_docx,
    "xlsx": ooxml.prepare_xlsx,
    "pptx": ooxml.prepare_pptx,
    "doc": legacy.prepare_doc,
    "xls": legacy.prepare_xls,
    **dict.fromkeys(("odt", "ods", "odp"), opendocument.prepare_opendocument),
    "epub": opendocument.prepare_epub,
    "rtf": rtf.prepare_rtf,
}
# What zipfile, olefile and the record readers raise for damaged data.
_DAMAGE_ERRORS = (
    *(zipfile.BadZipFile, zlib.error, struct.error),
    *(OSError, EOFError, ValueError, LookupError, RuntimeError, OverflowError),
)
_WORD_CHARACTER_PATTERN = re.compile(r"\w")


def convert_office_document(data: bytes, declared_kind: str) -> conversion.ConvertedDocument:
    """Convert `data`. `declared_kind`, from its name or media type, counts if the content does not decide."""
    import anydoc

    try:
        kind = _detect_kind(data) or declared_kind
        if kind not in OFFICE_KINDS:
            raise SkipError(Reason.UNSUPPORTED)
        if kind == "ppt":
            return ppt.convert_ppt(data)
        prepared = _PREPARERS[kind](data)
        # anydoc's own limits allow several gigabytes.
        with lower_memory_limit(limits.MAX_OFFICE_MEMORY_BYTES):
            return _convert_document(prepared, kind)
    except anydoc.EncryptedError as error:
        raise SkipError(Reason.BROKEN, ENCRYPTED_DETAIL) from error
    except anydoc.ResourceLimitError as error:
        raise SkipError(Reason.TOO_BIG, f"it exceeds the parser's limit {error.limit}") from error
    except (anydoc.ConvertError, *_DAMAGE_ERRORS) as error:
        if not declared_kind:
            raise SkipError(Reason.UNSUPPORTED) from error
        raise SkipError(Reason.BROKEN, f"it is damaged or not a {declared_kind.upper()} file") from error


def _detect_kind(data: bytes) -> str | None:
    import anydoc

    if data.startswith(ZIP_MAGIC):
        # Checks the size limits before anydoc inflates any part.
        Package(data).check_markup_size()
    elif data.startswith(OLE_MAGIC) and CompoundFile(data).read_stream("EncryptionInfo"):
        raise SkipError(Reason.BROKEN, ENCRYPTED_DETAIL)
    kind = anydoc.format_from_bytes(data)
    return "xls" if kind == "xlsx" and data.startswith(OLE_MAGIC) else kind


def _convert_document(prepared: PreparedDocument, kind: str) -> conversion.ConvertedDocument:
    import anydoc

    markup = render_document(anydoc.to_document(prepared.data, anydoc.format_from_extension(kind)))
    if prepared.sheet_name and markup.startswith("<table"):
        markup = f"<h2>{escape(prepared.sheet_name)}</h2>{markup}"
    # Sections repeat their headers. A line without a word character is the residue of a field.
    lines = dict.fromkeys(
        filter(_WORD_CHARACTER_PATTERN.search, map(collapse_whitespace, prepared.extra_lines))
    )
    markup += f"<hr>{conversion.render_lines(lines)}" if lines else ""
    return conversion.ConvertedDocument(kind, markup, prepared.metadata)
