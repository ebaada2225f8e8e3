"""The common output of the parsers that convert a document to HTML, and functions that build that HTML."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from html import escape

from geniusfilter.ingest.parsers.types import collapse_whitespace
from geniusfilter.utils import limits

# Titles that authoring tools generate: a default name, or the name of the file that was printed.
_PLACEHOLDER_TITLE_PATTERN = re.compile(
    r"(untitled|unbenannt|sans titre|sin título|no title|title|unknown|none|normal|blank|layout|print|scan"
    r"|(untitled|word|new|scanned) (document|presentation|spreadsheet|image)|document|dokument|documento"
    r"|book|mappe|classeur|libro|sheet|slide|folie|diapositive|diapositiva|presentation|präsentation"
    r"|présentation|presentación|(\w+ ){0,2}powerpoint([ -]\w+)?|click to add title|no slide title)[ _-]*\d*"
    r"|microsoft (word|excel|powerpoint) - .*|\W*"
    r"|.*\.(doc[xm]?|dotx?|xls[xm]?|pptx?|od[tspg]|rtf|txt|pdf|e?ps|dvi|tex|indd|qx[dp]|cdr|pub|pages|tmp"
    r"|html?|xml|tiff?|jpe?g|png)",
    re.IGNORECASE,
)
_ROWS_PER_TEXT_BLOCK = 20
_SHORT_PARAGRAPH_PATTERN = re.compile(r"<p>((?:<[bi]>)*[^<]{1,80}(?:</[bi]>)*)</p>")


@dataclass
class Metadata:
    """What a document declares about itself. Each field may be empty."""

    title: str = ""
    language: str = ""
    # The time of the last save, or else of creation. For an e-mail, the time of sending.
    modified_at: datetime | None = None


@dataclass
class ConvertedDocument:
    kind: str
    # An HTML fragment.
    markup: str
    metadata: Metadata = field(default_factory=Metadata)
    # True if an attachment is a scan that was not recognized.
    needs_ocr: bool = False


def clean_title(title: str) -> str:
    """Return `title` with whitespace collapsed, or "" if it is a placeholder."""
    title = collapse_whitespace(title.replace("\0", " "))[: limits.MAX_TITLE_LENGTH]
    return "" if _PLACEHOLDER_TITLE_PATTERN.fullmatch(title) else title


def render_lines(lines: Iterable[str]) -> str:
    """Render each non-blank item of `lines` as a paragraph."""
    return "".join(f"<p>{escape(line)}</p>" for line in lines if line.strip())


def render_slide(number: int, markup: str) -> str:
    """Wrap `markup` in a section. On a slide without a title, a short first paragraph becomes one."""
    if "<h2" not in markup and (paragraph := _SHORT_PARAGRAPH_PATTERN.match(markup)):
        markup = f"<h2>{paragraph[1]}</h2>{markup[paragraph.end() :]}"
    return f'<section id="page-{number}" data-page-number="{number}">{markup}</section>'


def render_omitted_image(description: str) -> str:
    """Render an image that is not stored. The reader view shows a placeholder and a notice."""
    return f'<img data-omitted alt="{escape(description)}">'


def render_table(rows: Sequence[Sequence[str]]) -> str:
    """Render `rows` of plain text, the first as the header.

    Rows beyond `MAX_TABLE_CELLS` become blocks of text, which cost a parser and a browser much less.
    """
    width = max(map(len, rows), default=0)
    table_row_count = limits.MAX_TABLE_CELLS // max(width, 1)
    parts = ["<table>"]
    for index, row in enumerate(rows[:table_row_count]):
        tag = "td" if index else "th"
        cells = (escape(cell).replace("\n", "<br>") for cell in (*row, *[""] * (width - len(row))))
        parts.append(f"<tr><{tag}>" + f"</{tag}><{tag}>".join(cells) + f"</{tag}></tr>")
    parts.append("</table>")
    for start in range(table_row_count, len(rows), _ROWS_PER_TEXT_BLOCK):
        block = "\n".join(map(" | ".join, rows[start : start + _ROWS_PER_TEXT_BLOCK]))
        parts.append(f"<pre>{escape(block)}</pre>")
    return "".join(parts)
