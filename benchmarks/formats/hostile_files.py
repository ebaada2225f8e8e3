"""Builds small files that would take much time or memory to read."""

import io
import zipfile
from collections.abc import Iterator
from pathlib import Path

from PIL import Image

from benchmarks.measure import PROJECT_ROOT
from geniusfilter.ingest.parsers.media_types import KIND_BY_SUFFIX
from geniusfilter.utils.limits import MAX_DOCUMENT_BYTES, MB

_SAMPLE_DIRECTORY = PROJECT_ROOT / "tests/ingest/documents"
# For each sample: its main part, the text in it to insert before, and an element to repeat.
_ARCHIVES = {
    "handbook.docx": ("word/document.xml", b"<w:sectPr", b"<w:p><w:r><w:t>a</w:t></w:r></w:p>"),
    "budget.xlsx": ("xl/worksheets/sheet1.xml", b"</sheetData>", b"<row><c><v>1</v></c></row>"),
    "talk.pptx": ("ppt/slides/slide1.xml", b"</p:txBody>", b"<a:p><a:r><a:t>a</a:t></a:r></a:p>"),
    "handbook.odt": ("content.xml", b"</office:text>", b"<text:p>a</text:p>"),
    "budget.ods": ("content.xml", b"</table:table-row>", b"<table:table-cell/>"),
    "talk.odp": ("content.xml", b"</draw:text-box>", b"<text:p>a</text:p>"),
    "handbook.epub": ("OEBPS/sections/section0001.xhtml", b"</body>", b"<p>a</p>"),
}
_REPEATED_CELLS = (
    b'<table:table-row table:number-rows-repeated="1000"><table:table-cell office:value-type="string" '
    b'table:number-columns-repeated="1000"><text:p>a</text:p></table:table-cell></table:table-row>'
)


def write_hostile_files(directory: Path) -> Iterator[Path]:
    for name, content in _iter_bombs():
        (directory / name).write_bytes(content)
        yield directory / name
    for suffix in sorted({*KIND_BY_SUFFIX.values(), "eml"} & KIND_BY_SUFFIX.keys()):
        with (path := directory / f"oversized.{suffix}").open("wb") as file:
            file.truncate(MAX_DOCUMENT_BYTES + 1)
        yield path


def _iter_bombs() -> Iterator[tuple[str, bytes]]:
    for name, (part, marker, element) in _ARCHIVES.items():
        # The first exceeds the limit on unpacked size. The second is just within it.
        for megabytes in (300, 60):
            insertion = element * (megabytes * MB // len(element))
            yield f"{megabytes}-mb-{name}", _insert_into_part(name, part, marker, insertion)
    yield "repeats.ods", _insert_into_part("budget.ods", "content.xml", b"</table:table>", _REPEATED_CELLS)
    yield "nested.rtf", rb"{\rtf1 " + b"{" * 30 * MB
    yield "paragraphs.rtf", rb"{\rtf1 " + rb"a\par " * 10 * MB + b"}"
    yield "cells.csv", b"a,b,c,d\n" * 7 * MB
    multipart_header = b"Subject: a\nContent-Type: multipart/mixed; boundary=%d\n\n--%d\n"
    yield "nested.eml", b"".join(multipart_header % (depth, depth) for depth in range(10_000))
    yield "parts.eml", multipart_header % (0, 0) + b"\na\n--0\n" * 5 * MB
    image = io.BytesIO()
    Image.new("1", (30_000, 30_000)).save(image, "PNG")
    yield "pixels.png", image.getvalue()


def _insert_into_part(sample_name: str, part: str, marker: bytes, insertion: bytes) -> bytes:
    output = io.BytesIO()
    with (
        zipfile.ZipFile(_SAMPLE_DIRECTORY / sample_name) as sample,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        for name in sample.namelist():
            content = sample.read(name)
            archive.writestr(
                name, content.replace(marker, insertion + marker, 1) if name == part else content
            )
    return output.getvalue()
