"""Read the file of `evaluate --queries`: queries with their relevant URLs, as JSON or CSV."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from clustering.common.errors import UserError
from geniusfilter.utils import csv_io, files, json_lines
from geniusfilter.utils.decoding import decode_text

MAX_FILE_MEGABYTES = 100
COLUMN_ALIASES = {
    "text": ("query", "question"),
    "relevant": ("url", "urls", "relevant_url", "relevant_urls"),
    "evidence": (),
}
REQUIRED_COLUMNS = ("text", "relevant")
# A URL or a file name may contain these characters, so they separate only before the start of a URL.
_URL_SEPARATOR = re.compile(r"[\s,;|]+(?=https?://|/files/)", re.IGNORECASE)


@dataclass(frozen=True)
class JudgedQuery:
    line: int
    text: str
    relevant_urls: list[str]
    # Quotations from the relevant pages that answer the query.
    evidence: list[str]


def read_judged_queries(path: Path) -> list[JudgedQuery]:
    """Return the queries in the file at `path`. Raise `UserError` at the first invalid one."""
    data = files.read_input(path, MAX_FILE_MEGABYTES)
    if json_lines.is_json(data) or path.suffix.lower() in (".json", ".jsonl"):
        return list(_parse_json(data))
    return _parse_csv(decode_text(data))


def _parse_json(data: bytes) -> Iterator[JudgedQuery]:
    for line, fields, has_invalid_bytes in json_lines.iter_json_objects(data):
        if has_invalid_bytes:
            raise UserError(f"Line {line} is not valid UTF-8, which JSON requires. Save the file as UTF-8.")
        values = {
            name: next((fields[key] for key in (name, *aliases) if key in fields), "")
            for name, aliases in COLUMN_ALIASES.items()
        }
        yield _parse_query(line, **values)


def _parse_csv(text: str) -> list[JudgedQuery]:
    """Return one query for all rows with the same text."""
    queries: dict[str, JudgedQuery] = {}
    for row in csv_io.read_table(text, COLUMN_ALIASES, REQUIRED_COLUMNS):
        if row.has_extra_cells:
            raise UserError(f"Line {row.line} has more cells than the header. Quote cells with a separator.")
        query = _parse_query(row.line, **row.cells)
        if (first := queries.setdefault(query.text, query)) is not query:
            first.relevant_urls.extend(query.relevant_urls)
            first.evidence.extend(query.evidence)
    return list(queries.values())


def _parse_query(line: int, text: object, relevant: object, evidence: object) -> JudgedQuery:
    if type(text) not in (str, int) or not str(text).strip():
        raise UserError(f"Line {line} needs “text”: the query, as a non-empty string.")
    urls = [
        url for value in _parse_strings(relevant, "relevant", line) for url in _URL_SEPARATOR.split(value)
    ]
    return JudgedQuery(
        line, str(text).strip(), list(filter(None, urls)), _parse_strings(evidence, "evidence", line)
    )


def _parse_strings(value: object, name: str, line: int) -> list[str]:
    """Return the non-empty strings in `value`: a list, a string, or a list literal as pandas writes it."""
    if isinstance(value, str) and value.startswith("["):
        with suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
            value = ast.literal_eval(value)
    items: list[Any] = value if isinstance(value, list) else [value]
    if not all(isinstance(item, str) for item in items):
        raise UserError(f"Line {line}: “{name}” must be a string or a list of strings.")
    # A JSON escape can produce a lone surrogate, which cannot be encoded.
    return [item.strip().encode(errors="replace").decode() for item in items if item.strip()]
