"""Renders anydoc's document model as HTML."""

from collections.abc import Iterable
from html import escape
from typing import TYPE_CHECKING

from geniusfilter.ingest.parsers import conversion
from geniusfilter.ingest.parsers.images import ImageEmbedder
from geniusfilter.ingest.parsers.office.types import SLIDE_MARKER
from geniusfilter.utils import limits

if TYPE_CHECKING:
    from anydoc import Block, Cell, Document, Inline, List, Table

_LIST_TYPES = {"decimal": "1", "lower_alpha": "a", "upper_alpha": "A", "lower_roman": "i", "upper_roman": "I"}
_MARKER_PARAGRAPH = f"<p>{SLIDE_MARKER}</p>"


def render_document(document: "Document") -> str:
    """Return the body of `document` and its notes. Each slide marker starts a numbered section."""
    renderer = _Renderer(document)
    front, *slides = renderer.render_blocks(document.blocks).split(_MARKER_PARAGRAPH)
    sections = (conversion.render_slide(number, markup) for number, markup in enumerate(slides, 1))
    notes = "".join(f"<li>{renderer.render_blocks(note.blocks)}</li>" for note in document.notes)
    return front + "".join(sections) + (notes and f"<hr><ol>{notes}</ol>")


class _Renderer:
    def __init__(self, document: "Document") -> None:
        self._assets = document.assets
        self._note_numbers = {note.id: number for number, note in enumerate(document.notes, 1)}
        self._images = ImageEmbedder()
        self._remaining_cell_count = limits.MAX_TABLE_CELLS

    def render_blocks(self, blocks: Iterable["Block"]) -> str:
        return "".join(map(self._render_block, blocks))

    def _render_block(self, block: "Block") -> str:
        match block.kind:
            case "paragraph":
                return (markup := self._render_inlines(block.content)) and f"<p>{markup}</p>"
            case "heading":
                attribute = f' id="{escape(block.anchor)}"' if block.anchor else ""
                return f"<h{block.level}{attribute}>{self._render_inlines(block.content)}</h{block.level}>"
            case "list" if items := block.list:
                return self._render_list(items)
            case "table" if table := block.table:
                return self._render_table(table)
            case "block_quote":
                return f"<blockquote>{self.render_blocks(block.blocks or ())}</blockquote>"
            case "rule":
                return "<hr>"
        return f"<pre>{escape(block.text or '')}</pre>"

    def _render_list(self, items: "List") -> str:
        markup = "".join(f"<li>{self.render_blocks(item.blocks)}</li>" for item in items.items)
        if list_type := _LIST_TYPES.get(items.marker):
            return f'<ol type="{list_type}" start="{items.start}">{markup}</ol>'
        return f"<ul>{markup}</ul>"

    def _render_table(self, table: "Table") -> str:
        """Render `table`. Rows beyond the document's `MAX_TABLE_CELLS` become paragraphs."""
        table_rows, paragraphs, header_row_count = [], [], table.header_rows
        for index, slots in enumerate(table.grid):
            cells = [cell for slot in slots if (cell := slot.cell)]
            # A stray value far down a sheet leaves many empty rows.
            if len(cells) == len(slots) and not any(cell.blocks or cell.row_span > 1 for cell in cells):
                continue
            self._remaining_cell_count -= len(cells)
            if self._remaining_cell_count >= 0:
                tag = "th" if index < header_row_count else "td"
                table_rows.append(f"<tr>{''.join(self._render_cell(cell, tag) for cell in cells)}</tr>")
            else:
                paragraphs.append(f"<p>{' | '.join(filter(None, map(self._render_cell_content, cells)))}</p>")
        return f"<table>{''.join(table_rows)}</table>{''.join(paragraphs)}"

    def _render_cell(self, cell: "Cell", tag: str) -> str:
        spans = (("colspan", cell.col_span), ("rowspan", cell.row_span))
        attributes = "".join([f' {name}="{count}"' for name, count in spans if count > 1])
        return f"<{tag}{attributes}>{self._render_cell_content(cell)}</{tag}>"

    def _render_cell_content(self, cell: "Cell") -> str:
        blocks = cell.blocks
        if len(blocks) == 1 and blocks[0].kind == "paragraph":
            return self._render_inlines(blocks[0].content)
        return self.render_blocks(blocks)

    def _render_inlines(self, inlines: list["Inline"] | None) -> str:
        return "".join(map(self._render_inline, inlines or ()))

    def _render_inline(self, inline: "Inline") -> str:
        match inline.kind:
            case "text":
                return _render_text(inline)
            case "link" if target := inline.target:
                href = "#" * (target.kind == "anchor") + target.value
                return f'<a href="{escape(href)}">{self._render_inlines(inline.content)}</a>'
            case "image":
                return self._render_image(inline)
            case "anchor":
                return f'<a id="{escape(inline.anchor or "")}"></a>'
            case "note_ref":
                return f"<sup>[{self._note_numbers.get(inline.note_id or '', '*')}]</sup>"
            case "line_break":
                return "<br>"
            case "checkbox":
                return "☑ " if inline.checked else "☐ "
        return f"<code>{escape(inline.text or '')}</code>"

    def _render_image(self, inline: "Inline") -> str:
        description, source = inline.alt or "", inline.source
        if source and source.url:
            return f'<img src="{escape(source.url)}" alt="{escape(description)}">'
        if source and source.asset_id is not None:
            asset = self._assets[source.asset_id]
            # Some tools write the name of the image file as its description.
            return self._images.render_image(
                asset.data, "" if description == asset.origin_part else description
            )
        return conversion.render_omitted_image(description)


def _render_text(inline: "Inline") -> str:
    markup = escape(inline.text or "", quote=False)
    if (style := inline.style) and (style.bold or style.italic or style.strike or style.code):
        for tag, is_set in (
            ("b", style.bold),
            ("i", style.italic),
            ("s", style.strike),
            ("code", style.code),
        ):
            markup = f"<{tag}>{markup}</{tag}>" if is_set else markup
    return markup
