"""Opens a PDF, and reads or renders one of its pages."""

import ctypes
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import TYPE_CHECKING, Any

import pypdfium2
from pypdfium2 import raw

from geniusfilter.ingest.reasons import ENCRYPTED_DETAIL, Reason, SkipError

if TYPE_CHECKING:
    from PIL.Image import Image

# A scanner may stamp a short line, such as a date, on its page.
_MAX_STAMP_LENGTH = 100
_MIN_SCAN_AREA_RATIO = 0.5
_MAX_STRUCTURE_ELEMENTS = 5000
_TEXT_FIELD_TYPES = (raw.FPDF_FORMFIELD_TEXTFIELD, raw.FPDF_FORMFIELD_COMBOBOX, raw.FPDF_FORMFIELD_LISTBOX)
_PASSWORD_FIELD_FLAG = 1 << 13
_HIDDEN_ANNOTATION_TYPES = (raw.FPDF_ANNOT_LINK, raw.FPDF_ANNOT_POPUP)


def open_pdf(data: bytes) -> pypdfium2.PdfDocument:
    """Open `data` with its form fields. This build of PDFium runs no script."""
    try:
        pdf = pypdfium2.PdfDocument(data)
    except pypdfium2.PdfiumError as error:
        is_encrypted = error.err_code == raw.FPDF_ERR_PASSWORD
        raise SkipError(
            Reason.BROKEN, ENCRYPTED_DETAIL if is_encrypted else "it is damaged or not a PDF"
        ) from error
    if pdf.get_formtype() == raw.FORMTYPE_ACRO_FORM:
        pdf.init_forms()
    return pdf


def extract_text(page: pypdfium2.PdfPage) -> str:
    with closing(page.get_textpage()) as text_page:
        return text_page.get_text_range()


def iter_extra_lines(page: pypdfium2.PdfPage) -> Iterator[str]:
    """Yield the form values, comments and image descriptions of `page`."""
    for index in range(raw.FPDFPage_GetAnnotCount(page)):
        annotation = raw.FPDFPage_GetAnnot(page, index)
        yield _read_annotation(page, annotation)
        raw.FPDFPage_CloseAnnot(annotation)
    if raw.FPDFCatalog_IsTagged(page.pdf) and (tree := raw.FPDF_StructTree_GetForPage(page)):
        yield from _iter_descriptions(tree)
        raw.FPDF_StructTree_Close(tree)


def is_scan(page: pypdfium2.PdfPage, text: str) -> bool:
    """Return True if `page`, whose extracted text is `text`, is mostly an image."""
    if len(text) > _MAX_STAMP_LENGTH:
        return False
    boxes = [image.get_bounds() for image in page.get_objects([raw.FPDF_PAGEOBJ_IMAGE], max_depth=3)]
    image_area = sum((right - left) * (top - bottom) for left, bottom, right, top in boxes)
    return bool(boxes) and (
        not text.strip() or image_area >= _MIN_SCAN_AREA_RATIO * page.get_width() * page.get_height()
    )


def render_page(page: pypdfium2.PdfPage, scale: float, max_side_pixels: int) -> "Image":
    """Render `page` at `scale` pixels per point, or smaller if a side would exceed `max_side_pixels`."""
    return page.render(scale=min(scale, max_side_pixels / max(page.get_size()))).to_pil()


def _read_annotation(page: pypdfium2.PdfPage, annotation: Any) -> str:
    subtype, form = raw.FPDFAnnot_GetSubtype(annotation), page.formenv
    if subtype in _HIDDEN_ANNOTATION_TYPES or raw.FPDFAnnot_GetFlags(annotation) & raw.FPDF_ANNOT_FLAG_HIDDEN:
        return ""
    if subtype != raw.FPDF_ANNOT_WIDGET:
        return _read_string(raw.FPDFAnnot_GetStringValue, annotation, b"Contents")
    is_readable = (
        form
        and raw.FPDFAnnot_GetFormFieldType(form, annotation) in _TEXT_FIELD_TYPES
        and not raw.FPDFAnnot_GetFormFieldFlags(form, annotation) & _PASSWORD_FIELD_FLAG
    )
    return _read_string(raw.FPDFAnnot_GetFormFieldValue, form, annotation) if is_readable else ""


def _iter_descriptions(tree: Any) -> Iterator[str]:
    """Yield the alternative texts in the structure `tree` of a tagged page."""
    child_count = raw.FPDF_StructTree_CountChildren(tree)
    stack = [raw.FPDF_StructTree_GetChildAtIndex(tree, index) for index in reversed(range(child_count))]
    for _ in range(_MAX_STRUCTURE_ELEMENTS):
        if not stack:
            return
        element = stack.pop()
        yield _read_string(raw.FPDF_StructElement_GetAltText, element)
        indexes = reversed(range(raw.FPDF_StructElement_CountChildren(element)))
        stack += filter(None, (raw.FPDF_StructElement_GetChildAtIndex(element, index) for index in indexes))


def _read_string(function: Callable[..., int], *arguments: object) -> str:
    """Call a PDFium `function` that returns the size of a UTF-16 string and fills a buffer with it."""
    byte_count = function(*arguments, None, 0)
    if byte_count <= 2:
        return ""
    buffer = (ctypes.c_ushort * (byte_count // 2))()
    function(*arguments, buffer, byte_count)
    return bytes(buffer)[:-2].decode("utf-16-le", "replace")
