"""The parts of DOCX, XLSX and PPTX files that anydoc does not read."""

import re
from collections.abc import Iterator
from html import unescape
from xml.etree.ElementTree import Element

from geniusfilter.ingest.parsers.office.package import (
    Package,
    get_attribute,
    get_local_name,
    read_dublin_core,
)
from geniusfilter.ingest.parsers.office.types import SLIDE_MARKER, PreparedDocument

_SHEET_HEADER_PATTERN = re.compile(rb"<(?:\w+:)?(?:odd|even|first)(?:Header|Footer)>([^<]*)")
# The codes of a sheet's header: a font, a color, a font size, or a letter such as &P for the page number.
_HEADER_CODE_PATTERN = re.compile(r'&("[^"]*"|K[\w+-]{6}|\d+|.)')
_SHAPE_TREE_PATTERN = re.compile(rb"<(\w+:|)spTree\b[^<>/]*>")
_MARKER_SHAPE = (
    rb'\g<0><\1sp><\1txBody><p xmlns="http://schemas.openxmlformats.org/drawingml/2006/main">'
    rb"<r><t>" + SLIDE_MARKER.encode() + rb"</t></r></p></\1txBody></\1sp>"
)
# Generated documents may refer to Word's heading styles without defining them.
_BUILT_IN_STYLES = (
    '<w:styles xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main">'
    + "".join(
        f'<w:style w:type="paragraph" w:styleId="Heading{level}"><w:name w:val="heading {level}"/></w:style>'
        for level in range(1, 7)
    )
    + "</w:styles>"
)


def prepare_docx(data: bytes) -> PreparedDocument:
    package = Package(data)
    lines = _extract_part_lines(package, r"word/(header|footer|comments)\d*\.xml")
    if b"ddList" in package.read_part("word/document.xml"):
        lines += _iter_dropdown_values(package.parse_part("word/document.xml"))
    if not package.find_parts(r"word/styles\d*\.xml"):
        data = package.replace_parts({"word/styles.xml": _BUILT_IN_STYLES.encode()})
    return PreparedDocument(data, read_dublin_core(package.parse_part("docProps/core.xml")), lines)


def prepare_xlsx(data: bytes) -> PreparedDocument:
    package = Package(data)
    lines = _extract_part_lines(package, r"xl/(comments|comments/comment|drawings/drawing)\d*\.xml")
    for name in package.find_parts(r"xl/worksheets/[^/]+\.xml"):
        # The header follows the cells, which need not be parsed.
        for header in _SHEET_HEADER_PATTERN.findall(package.read_part(name).rpartition(b"sheetData")[2]):
            lines += split_sheet_header(unescape(header.decode(errors="replace")))
    sheets = package.parse_part("xl/workbook.xml").iterfind(".//{*}sheet")
    names = (sheet.get("name", "") for sheet in sheets if sheet.get("state", "visible") == "visible")
    metadata = read_dublin_core(package.parse_part("docProps/core.xml"))
    return PreparedDocument(data, metadata, lines, next(names, ""))


def prepare_pptx(data: bytes) -> PreparedDocument:
    package = Package(data)
    lines = _extract_part_lines(package, r"ppt/comments/[^/]+\.xml")
    slides = {}
    for name in package.find_parts(r"ppt/slides/[^/]+\.xml"):
        markup = package.read_part(name)
        slides[name] = _SHAPE_TREE_PATTERN.sub(_MARKER_SHAPE, markup, count=1)
        if b'"ftr"' in markup:
            for shape in package.parse_part(name).iterfind(".//{*}sp"):
                if shape.find(".//{*}ph[@type='ftr']") is not None:
                    lines += _extract_lines(shape)
    metadata = read_dublin_core(package.parse_part("docProps/core.xml"))
    return PreparedDocument(package.replace_parts(slides), metadata, lines)


def split_sheet_header(header: str) -> list[str]:
    """Return the left, center and right texts of an Excel `header` or footer, without formatting codes."""
    replacements = {"&": "&", "L": "\n", "C": "\n", "R": "\n"}
    text = _HEADER_CODE_PATTERN.sub(lambda code: replacements.get(code[1], ""), header)
    # The default footer is only the word for "page" and the page number.
    return [] if "&P" in header and len(text.split()) <= 2 else text.splitlines()


def _extract_part_lines(package: Package, pattern: str) -> list[str]:
    return [line for name in package.find_parts(pattern) for line in _extract_lines(package.parse_part(name))]


def _extract_lines(root: Element) -> list[str]:
    """Return the paragraphs, comments and image descriptions below `root`."""
    parts = []
    for element in root.iter():
        match get_local_name(element):
            case "t":
                parts.append(element.text or "")
            case "p" | "br" | "text":
                parts += ["\n", element.text or ""]
            case "tab":
                parts.append(" ")
            case "docPr" | "cNvPr":
                parts += ["\n", element.get("descr", ""), "\n"]
    return "".join(parts).splitlines()


def _iter_dropdown_values(root: Element) -> Iterator[str]:
    """Yield the selected entry of each legacy drop-down form field."""
    for dropdown in root.iterfind(".//{*}ddList"):
        result = dropdown.find("{*}result")
        selected_index = "0" if result is None else get_attribute(result, "val")
        for index, entry in enumerate(dropdown.iterfind("{*}listEntry")):
            if str(index) == selected_index:
                yield get_attribute(entry, "val")
