"""Parser for Markdown, with YAML or TOML front matter."""

import re
from html import escape

from geniusfilter.ingest.parsers.html import parse_html
from geniusfilter.ingest.parsers.types import ParseResult
from geniusfilter.utils.dates import parse_timestamp

_FRONT_MATTER_PATTERN = re.compile(
    r"(---|\+\+\+)[ \t]*\n((?=\s*[\w-]+\s*[:=]).*?\n)\1[ \t]*(\n|$)", re.DOTALL
)
_TITLE_PATTERN = re.compile(
    r"""^title\s*[:=][ \t]*+(?:"(.+)"|'(.+)'|(.+))[ \t]*$""", re.MULTILINE | re.IGNORECASE
)
_DATE_PATTERN = re.compile(
    r"""^(?:date|updated|lastmod|modified|last_modified_at)[ \t]*[:=][ \t"']*+([^"'\n]+)""",
    re.MULTILINE | re.IGNORECASE,
)
# What precedes a value: a list item's dash, a key, or both. A comment or a TOML table header has no value.
_KEY_PATTERN = re.compile(
    r"^[ \t]*+(?:#.*|\[+[\w.-]+\]+$|(?:- )?(?:[\w.-]++[ \t]*+(?::(?!\S)|=))?)", re.MULTILINE
)
_COLLECTION_SYNTAX_PATTERN = re.compile(r"""[\[\]{}"]|(?<!\w)'|'(?!\w)""")
# Flags, numbers, timestamps, URLs and paths.
_NON_TEXT_VALUE_PATTERN = re.compile(r"true|false|yes|no|null|[\W\d_TZ]*|(?:https?:|\.*/)\S*", re.IGNORECASE)


def parse_markdown(text: str, url: str) -> ParseResult:
    # The import is slow, and most parser processes see only HTML.
    from markdown_it import MarkdownIt

    text, title, metadata_markup = "\n".join(text.splitlines()), "", ""
    if front_matter := _FRONT_MATTER_PATTERN.match(text):
        text = text[front_matter.end() :]
        if title_match := _TITLE_PATTERN.search(front_matter[2]):
            title = "".join(title_match.groups(""))
        if values := _list_text_values(_TITLE_PATTERN.sub("", front_matter[2])):
            # It comes last, so that the snippet of the page is its opening text.
            metadata_markup = f"<section data-metadata><hr><p><small>{escape(' · '.join(values))}</section>"
    markup = MarkdownIt("commonmark").enable(["table", "strikethrough"]).render(text)
    parsed = parse_html(f"<main>{markup}{metadata_markup}</main>", url, "markdown", title)
    dates = map(parse_timestamp, _DATE_PATTERN.findall(front_matter[2]) if front_matter else ())
    parsed.modified_at = max(filter(None, dates), default=None)
    return parsed


def _list_text_values(front_matter: str) -> list[str]:
    """Return the text in `front_matter` without keys and syntax. It need not be valid YAML or TOML."""
    lines = _COLLECTION_SYNTAX_PATTERN.sub("", _KEY_PATTERN.sub("", front_matter)).splitlines()
    values = (line.strip(" \t,") for line in lines)
    return [value for value in values if not _NON_TEXT_VALUE_PATTERN.fullmatch(value)]
