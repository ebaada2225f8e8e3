"""Builders for documents that LibreOffice cannot save, and access to those that it has saved."""

import io
import struct
import zipfile
from email.message import EmailMessage
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from geniusfilter.ingest.parsers.dispatch import parse_document
from geniusfilter.ingest.parsers.media_types import OLE_MAGIC
from geniusfilter.ingest.parsers.types import RawDocument, decompress_bytes
from geniusfilter.ingest.sections import split_sections

SAMPLE_DIRECTORY = Path(__file__).with_name("documents")
_SECTOR_BYTES = 512
# A shorter stream would have to be in the mini stream.
_MIN_STREAM_BYTES = 4096
_NO_ENTRY, _END_OF_CHAIN, _FAT_SECTOR = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD


def read_sample(name):
    return (SAMPLE_DIRECTORY / name).read_bytes()


def parse_file(name, data=None, **fields):
    """Parse `data`, or the sample `name`, as a file in a directory."""
    data = read_sample(name) if data is None else data
    return parse_document(RawDocument(f"/files/docs/{name}", len(data), data=data, **fields))


def get_sections(content):
    return split_sections(content.text, content.headings, content.outline)


def get_markup(content):
    return decompress_bytes(content.html).decode()


def edit_archive(sample_name, edits):
    """Return the ZIP-based sample with each part in `edits` replaced by that function of its bytes."""
    output = io.BytesIO()
    with (
        zipfile.ZipFile(SAMPLE_DIRECTORY / sample_name) as sample,
        zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED) as archive,
    ):
        for name in sample.namelist():
            archive.writestr(name, edits.get(name, bytes)(sample.read(name)))
    return output.getvalue()


def make_paged_pdf(*pages, catalog="", info="", extra_objects=()):
    """Return a PDF whose `pages` are lists of lines, `(lines, page_entries)`, or None for a damaged page.

    `extra_objects` are numbered from 5.
    """
    objects = [
        f"<</Type/Catalog/Pages 2 0 R{catalog}>>",
        "",
        "<</Type/Font/Subtype/Type1/BaseFont/Helvetica/Encoding/WinAnsiEncoding>>",
        f"<<{info}>>",
        *extra_objects,
    ]
    references = []
    for page in pages:
        lines, entries = page if isinstance(page, tuple) else (page or [], "")
        stream = "BT /F1 12 Tf 14 TL 50 700 Td " + " ".join(f"({line}) Tj T*" for line in lines) + " ET"
        objects.append(f"<</Length {len(stream)}>>\nstream\n{stream}\nendstream")
        objects.append(
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects)} 0 R"
            f"/Resources<</Font<</F1 3 0 R>>>>{entries}>>"
        )
        references.append(f"{999 if page is None else len(objects)} 0 R")
    objects[1] = f"<</Type/Pages/Kids[{' '.join(references)}]/Count {len(pages)}>>"
    body = "".join(f"{number} 0 obj\n{item}\nendobj\n" for number, item in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R/Info 4 0 R>>\n%%EOF".encode("cp1252")


def make_scan(file_format, *page_texts):
    """Return a file in Pillow's `file_format` with one small 300 dpi page for each of `page_texts`."""
    pages = [Image.new("L", (900, 200), "white") for _ in page_texts]
    for page, text in zip(pages, page_texts, strict=True):
        ImageDraw.Draw(page).text((40, 60), text, font=ImageFont.load_default(50))
    output = io.BytesIO()
    pages[0].save(output, file_format, dpi=(300, 300), save_all=len(pages) > 1, append_images=pages[1:])
    return output.getvalue()


def make_email(subject, text, attachments=None, html=""):
    message = EmailMessage()
    for name, value in {
        "Subject": subject,
        "From": "Bursar <bursar@example.org>",
        "To": "staff@example.org",
        "Bcc": "auditor@example.org",
        "Date": "Thu, 06 May 2021 12:30:00 +0200",
    }.items():
        message[name] = value
    message.set_content(text)
    if html:
        message.add_alternative(html, subtype="html")
    for name, data in (attachments or {}).items():
        message.add_attachment(data, "application", "octet-stream", filename=name)
    return message.as_bytes()


def make_compound_file(streams):
    """Return an OLE file of up to 64 kB. A dictionary in `streams` is a storage. Zeros pad each stream."""
    sectors, next_sectors, entries = [], [_FAT_SECTOR], []

    def add_chain(data):
        start = len(next_sectors)
        sectors.append(data + bytes(-len(data) % _SECTOR_BYTES))
        next_sectors.extend([*range(start + 1, start + len(sectors[-1]) // _SECTOR_BYTES), _END_OF_CHAIN])
        return start

    def add_entry(name, value, sibling, storage_type=1):
        """Append the directory entry after reserving its index, and return that index."""
        index, child, start, size = len(entries), _NO_ENTRY, _END_OF_CHAIN, 0
        entries.append(b"")
        if isinstance(value, dict):
            for child_name, child_value in value.items():
                child = add_entry(child_name, child_value, child)
        else:
            size = max(len(value), _MIN_STREAM_BYTES)
            start, storage_type = add_chain(value.ljust(size, b"\0")), 2
        fields = (2 * len(name) + 2, storage_type, 1, _NO_ENTRY, sibling, child, start, size)
        entries[index] = struct.pack("<64sHBBIII36xIQ", name.encode("utf-16-le"), *fields)
        return index

    add_entry("Root Entry", streams, _NO_ENTRY, storage_type=5)
    directory_start = add_chain(b"".join(entries))
    locations = (1, directory_start, 0, _MIN_STREAM_BYTES, _END_OF_CHAIN, 0, _END_OF_CHAIN, 0, 0)
    header = struct.pack("<8s16x5H10x9I", OLE_MAGIC, 0x3E, 3, 0xFFFE, 9, 6, *locations)
    table = struct.pack(f"<{len(next_sectors)}I", *next_sectors)
    return header.ljust(_SECTOR_BYTES, b"\xff") + table.ljust(_SECTOR_BYTES, b"\xff") + b"".join(sectors)


def make_outlook_message(subject, text, attachment_name, attachment_data):
    submit_time = struct.pack("<IIQ", 0x00390040, 0, 132_647_706_000_000_000)
    return make_compound_file(
        {
            "__properties_version1.0": bytes(32) + submit_time,
            "__substg1.0_0037001F": subject.encode("utf-16-le"),
            "__substg1.0_1000001F": text.encode("utf-16-le"),
            "__attach_version1.0_#00000000": {
                "__substg1.0_3707001F": attachment_name.encode("utf-16-le"),
                "__substg1.0_37010102": attachment_data,
            },
        }
    )
