"""Converts a PPT file ([MS-PPT]) to HTML. anydoc would lose its slide boundaries and its tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from html import escape
from typing import NamedTuple

from geniusfilter.ingest.parsers import conversion
from geniusfilter.ingest.parsers.office import compound_file
from geniusfilter.ingest.parsers.office.compound_file import (
    CompoundFile,
    Record,
    decode_utf16,
    iter_records,
    read_integer,
)
from geniusfilter.ingest.reasons import ENCRYPTED_DETAIL, Reason, SkipError
from geniusfilter.utils import limits

_ENCRYPTED_TOKEN = 0xF3D1C4DF
# Record types.
_SLIDE_LIST, _SLIDE_PERSIST, _NOTES_ATOM, _HEADERS_FOOTERS = 0x0FF0, 0x03F3, 0x03F1, 0x0FD9
_OUTLINE_REFERENCE, _TEXT_HEADER, _TEXT_CHARS, _TEXT_BYTES, _STRING = 0x0F9E, 0x0F9F, 0x0FA0, 0x0FA8, 0x0FBA
_GROUP, _SHAPE, _TEXT_BOX, _CHILD_ANCHOR, _TERTIARY_PROPERTIES = 0xF003, 0xF004, 0xF00D, 0xF00F, 0xF122
# Instances of a `_SLIDE_LIST` record.
_SLIDES, _NOTES = 0, 2
# Text types of a `_TEXT_HEADER` record.
_TITLE_TYPES, _BODY_TYPES = (0, 6), (1, 7, 8)
_PICTURE_PROPERTY, _TABLE_PROPERTY = 0x104, 0x39F
_MAX_RECORDS = 1_000_000


class _Text(NamedTuple):
    type: int
    lines: list[str]


@dataclass
class _Slide:
    id: int
    records: memoryview
    # The texts of the placeholders, which shapes refer to by index.
    outline: list[_Text] = field(default_factory=list)


def convert_ppt(data: bytes) -> conversion.ConvertedDocument:
    file = CompoundFile(data)
    current_user = file.read_stream("Current User")
    if read_integer(current_user, 12) == _ENCRYPTED_TOKEN:
        raise SkipError(Reason.BROKEN, ENCRYPTED_DETAIL)
    presentation = _Presentation(file.read_stream("PowerPoint Document"), read_integer(current_user, 16))
    return conversion.ConvertedDocument("ppt", presentation.render_slides(), file.read_metadata())


class _Presentation:
    def __init__(self, stream: bytes, edit_offset: int) -> None:
        """`edit_offset` locates the last save in `stream`. Each save links to the one before."""
        self._stream = memoryview(stream)
        # Records may refer to one another repeatedly, so the file's size does not bound the work.
        self._remaining_record_count = _MAX_RECORDS
        self._remaining_text_length = 2 * limits.MAX_TEXT_LENGTH
        self._offsets: dict[int, int] = {}
        document_id = read_integer(self._read_body(edit_offset), 16)
        while edit_offset:
            edit = self._read_body(edit_offset)
            self._read_persist_directory(self._read_body(read_integer(edit, 12)))
            edit_offset = read_integer(edit, 8) if read_integer(edit, 8) < edit_offset else 0
        if document_id not in self._offsets:
            raise ValueError(f"The persist directory lacks the document object {document_id}.")
        self._document = self._read_body(self._offsets[document_id])

    def render_slides(self) -> str:
        notes = {
            read_integer(record.body, 0): page
            for page in self._list_slides(_NOTES)
            for record in self._find_records(page.records, _NOTES_ATOM)
        }
        parts, footers = [], self._read_footers(self._document)
        for number, slide in enumerate(self._list_slides(_SLIDES), 1):
            markup = "".join(self._render_shapes(slide.records, slide))
            page = notes.get(slide.id)
            if page and (note := "".join(self._render_shapes(page.records, page))):
                markup += f"<blockquote>{note}</blockquote>"
            parts.append(conversion.render_slide(number, markup))
            footers += self._read_footers(slide.records)
        return "".join(parts) + conversion.render_lines(dict.fromkeys(footers))

    def _read_body(self, offset: int) -> memoryview:
        return self._stream[offset + 8 : offset + 8 + read_integer(self._stream, offset + 4)]

    def _charge_work(self, record_count: int = 0, text_length: int = 0) -> None:
        self._remaining_record_count -= record_count
        self._remaining_text_length -= text_length
        if min(self._remaining_record_count, self._remaining_text_length) < 0:
            raise SkipError(Reason.TOO_BIG, "it has too many shapes or too much text")

    def _iter_records(self, data: memoryview) -> Iterator[Record]:
        for record in iter_records(data):
            self._charge_work(record_count=1)
            yield record

    def _find_records(self, data: memoryview, record_type: int) -> list[Record]:
        return [record for record in self._iter_records(data) if record.type == record_type]

    def _read_persist_directory(self, directory: memoryview) -> None:
        """Add the offset of each object in `directory`, unless a later save has replaced the object."""
        position = 0
        while position < len(directory):
            count, first_id = divmod(read_integer(directory, position), 1 << 20)
            self._charge_work(record_count=1 + count)
            for index in range(count):
                self._offsets.setdefault(first_id + index, read_integer(directory, position + 4 + 4 * index))
            position += 4 + 4 * count

    def _list_slides(self, instance: int) -> list[_Slide]:
        slides: list[_Slide] = []
        for slide_list in self._find_records(self._document, _SLIDE_LIST):
            for record in self._iter_records(slide_list.body) if slide_list.instance == instance else ():
                if record.type == _SLIDE_PERSIST:
                    offset = self._offsets.get(read_integer(record.body, 0), len(self._stream))
                    slides.append(_Slide(read_integer(record.body, 12), self._read_body(offset)))
                elif slides:
                    self._collect_text(record, slides[-1].outline)
        return slides

    def _collect_text(self, record: Record, texts: list[_Text]) -> None:
        if record.type == _TEXT_HEADER:
            texts.append(_Text(read_integer(record.body, 0), []))
        elif record.type in (_TEXT_CHARS, _TEXT_BYTES) and texts:
            self._charge_work(text_length=len(record.body))
            text = decode_utf16(record.body) if record.type == _TEXT_CHARS else str(record.body, "latin-1")
            # An asterisk stands for a field, such as the slide number.
            texts[-1].lines.extend(line for line in text.splitlines() if line.strip(" *"))

    def _read_footers(self, data: memoryview) -> list[str]:
        containers = self._find_records(data, _HEADERS_FOOTERS)
        strings = [record.body for item in containers for record in self._find_records(item.body, _STRING)]
        self._charge_work(text_length=sum(map(len, strings)))
        return list(map(decode_utf16, strings))

    def _render_shapes(self, data: memoryview, slide: _Slide) -> list[str]:
        """Render the shapes below `data`, the title first."""
        parts = []
        for record in self._iter_records(data):
            if record.type == _SHAPE:
                parts.append(self._render_shape(record.body, slide))
            elif record.type == _GROUP and (rows := self._read_table(record.body, slide)):
                parts.append(conversion.render_table(rows))
            elif record.is_container:
                parts += self._render_shapes(record.body, slide)
        return sorted(parts, key=lambda part: not part.startswith("<h2>"))

    def _render_shape(self, shape: memoryview, slide: _Slide) -> str:
        properties = self._read_properties(shape, compound_file.SHAPE_PROPERTIES)
        text_type, lines = self._read_text(shape, slide)
        if not lines:
            description = compound_file.get_description(properties)
            self._charge_work(text_length=len(description))
            return conversion.render_omitted_image(description) if _PICTURE_PROPERTY in properties else ""
        if text_type in _TITLE_TYPES:
            return f"<h2>{escape(' '.join(lines))}</h2>"
        if text_type in _BODY_TYPES:
            return "<ul>" + "".join(f"<li>{escape(line)}</li>" for line in lines) + "</ul>"
        return conversion.render_lines(lines)

    def _read_properties(self, shape: memoryview, record_type: int) -> dict[int, memoryview]:
        for record in self._find_records(shape, record_type):
            self._charge_work(record_count=record.instance // 8)
            return compound_file.read_shape_properties(record)
        return {}

    def _read_text(self, shape: memoryview, slide: _Slide) -> _Text:
        texts: list[_Text] = []
        for text_box in self._find_records(shape, _TEXT_BOX):
            for record in self._iter_records(text_box.body):
                if record.type == _OUTLINE_REFERENCE:
                    for text in slide.outline[(index := read_integer(record.body, 0)) : index + 1]:
                        self._charge_work(text_length=sum(map(len, text.lines)))
                        return text
                self._collect_text(record, texts)
        return texts[0] if texts else _Text(0, [])

    def _read_table(self, group: memoryview, slide: _Slide) -> list[list[str]]:
        """Return the rows of `group` if it is a table, whose cells are shapes that align by position."""
        shapes = [record.body for record in self._find_records(group, _SHAPE)]
        if not shapes or _TABLE_PROPERTY not in self._read_properties(shapes[0], _TERTIARY_PROPERTIES):
            return []
        cells: dict[tuple[int, int], str] = {}
        for shape in shapes[1:]:
            for anchor in self._find_records(shape, _CHILD_ANCHOR):
                left, top, right, bottom = (read_integer(anchor.body, offset) for offset in (0, 4, 8, 12))
                # A border is a shape without an area.
                if left != right and top != bottom:
                    cells[top, left] = "\n".join(self._read_text(shape, slide).lines)
        tops, lefts = sorted({top for top, _ in cells}), sorted({left for _, left in cells})
        self._charge_work(record_count=len(tops) * len(lefts))
        return [[cells.get((top, left), "") for left in lefts] for top in tops]
