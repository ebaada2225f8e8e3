"""The parts of OpenDocument and EPUB files that anydoc does not read."""

import re
from collections.abc import Iterator
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from geniusfilter.ingest.parsers.office.package import (
    Package,
    get_attribute,
    get_local_name,
    read_dublin_core,
)
from geniusfilter.ingest.parsers.office.types import SLIDE_MARKER, PreparedDocument, check_paragraph_count

_NAMESPACE = "{urn:oasis:names:tc:opendocument:xmlns:%s:1.0}"
_DRAW, _STYLE, _TABLE, _TEXT = (_NAMESPACE % name for name in ("drawing", "style", "table", "text"))
# A part without any of these needs no change, and is not parsed.
_EDIT_TRIGGERS = (b":annotation", b":current-", b':display="false"', b":presentation>")
_SHEET_NAME_PATTERN = re.compile(rb'<table:table [^<>]*?table:name="([^"&<]*)"')
_TABLE_TAG_PATTERN = re.compile(rb"<table:table-(row|cell)\b(?!-)([^<>]*)>")
_REPETITION_PATTERN = re.compile(rb'-repeated="(\d{1,12})')
# Fields whose stored text is only a sample value.
_FIELD_NAMES = ("page-number", "page-count", "sheet-name", "date", "time", "title", "file-name")


def prepare_opendocument(data: bytes) -> PreparedDocument:
    package = Package(data)
    document = PreparedDocument(data, read_dublin_core(package.parse_part("meta.xml")))
    markup = package.read_part("content.xml")
    check_paragraph_count(_count_repeated_cells(markup))
    if b":presentation>" not in markup:
        document.extra_lines += _iter_header_lines(package.parse_part("styles.xml"))
    if any(trigger in markup for trigger in _EDIT_TRIGGERS) and len(
        root := package.parse_part("content.xml")
    ):
        _remove_hidden_sheets(root)
        document.extra_lines += _pop_comments(root)
        document.extra_lines += _iter_form_values(root)
        document.extra_lines += [footer.text or "" for footer in root.iterfind(".//{*}footer-decl")]
        _insert_slide_markers(root)
        _remove_table_previews(root)
        ElementTree.register_namespace("table", _TABLE[1:-1])
        markup = ElementTree.tostring(root, "utf-8")
        document.data = package.replace_parts({"content.xml": markup})
    if b":spreadsheet" in markup and (sheet_name := _SHEET_NAME_PATTERN.search(markup)):
        document.sheet_name = sheet_name[1].decode(errors="replace")
    return document


def prepare_epub(data: bytes) -> PreparedDocument:
    package = Package(data)
    root_file = package.parse_part("META-INF/container.xml").find(".//{*}rootfile")
    root = package.parse_part("" if root_file is None else root_file.get("full-path", ""))
    metadata = read_dublin_core(root)
    # In the other formats this is the author's locale, which says little about the text.
    metadata.language = root.findtext(".//{*}language", "")
    return PreparedDocument(data, metadata)


def _count_repeated_cells(markup: bytes) -> int:
    """Return the number of cells with content that repetition attributes add to `markup`."""
    total_count, row_count = 0, 1
    for tag in _TABLE_TAG_PATTERN.finditer(markup):
        repetition = _REPETITION_PATTERN.search(tag[2])
        count = int(repetition[1]) if repetition else 1
        if tag[1] == b"row":
            row_count = count
        elif b"value-type" in tag[2] or not tag[2].endswith(b"/"):
            total_count += row_count * count - 1
    return total_count


def _iter_header_lines(styles: Element) -> Iterator[str]:
    for element in styles.iterfind(".//{*}master-page/*"):
        if (
            get_local_name(element).startswith(("header", "footer"))
            and element.get(f"{_STYLE}display") != "false"
        ):
            for paragraph in element.iter(f"{_TEXT}p"):
                line = _extract_text(paragraph)
                # The default footer is only the word for "page" and the page number.
                if len(line.split()) > 2 or paragraph.find(".//{*}page-number") is None:
                    yield line


def _extract_text(element: Element) -> str:
    name = get_local_name(element)
    if name in ("s", "tab", "line-break", *_FIELD_NAMES):
        return " "
    text = (element.text or "") + "".join(_extract_text(child) + (child.tail or "") for child in element)
    return "" if name == "binary-data" else text if name in ("span", "a") else f" {text} "


def _remove_hidden_sheets(root: Element) -> None:
    hidden_styles = {
        style.get(f"{_STYLE}name")
        for style in root.iter(f"{_STYLE}style")
        if style.find(f"{{*}}table-properties[@{_TABLE}display='false']") is not None
    }
    for spreadsheet in root.iterfind("{*}body/{*}spreadsheet"):
        spreadsheet[:] = [
            item for item in spreadsheet if item.get(f"{_TABLE}style-name") not in hidden_styles
        ]


def _pop_comments(root: Element) -> list[str]:
    """Empty each comment, which anydoc would join to the preceding word, and return its paragraphs."""
    lines: list[str] = []
    for comment in root.findall(".//{*}annotation"):
        lines += map(_extract_text, comment.iter(f"{_TEXT}p"))
        del comment[:]
    return lines


def _iter_form_values(root: Element) -> Iterator[str]:
    for control in root.iterfind(".//{*}form//*"):
        if get_attribute(control, "current-selected") == "true":
            yield get_attribute(control, "label")
        elif get_local_name(control) != "password" and not get_attribute(control, "echo-char"):
            yield get_attribute(control, "current-value")


def _remove_table_previews(root: Element) -> None:
    """Remove the picture that accompanies each table on a slide."""
    for frame in root.findall(f".//{_DRAW}frame[{_TABLE}table]"):
        frame[:] = [child for child in frame if child.tag != f"{_DRAW}image"]


def _insert_slide_markers(root: Element) -> None:
    """Insert a slide with only `SLIDE_MARKER` before each slide."""
    marker = parent = Element(f"{_DRAW}page")
    for tag in (f"{_DRAW}frame", f"{_DRAW}text-box", f"{_TEXT}p"):
        parent = ElementTree.SubElement(parent, tag)
    parent.text = SLIDE_MARKER
    for presentation in root.iterfind("{*}body/{*}presentation"):
        presentation[:] = [item for slide in presentation.findall(marker.tag) for item in (marker, slide)]
