"""Builds documents from article texts, and has LibreOffice save them in each format."""

import random
import subprocess
import tempfile
import textwrap
from collections.abc import Sequence
from html import escape
from pathlib import Path

SOURCE_SUFFIX_BY_FORMAT = {
    **dict.fromkeys(("docx", "doc", "odt", "rtf", "epub", "pdf"), "fodt"),
    **dict.fromkeys(("pptx", "ppt", "odp"), "fodp"),
    **dict.fromkeys(("xlsx", "xls", "ods", "csv"), "fods"),
}
# Without options, LibreOffice writes CSV in an 8-bit encoding that lacks some characters.
_EXPORT_FILTERS = {"csv": "csv:Text - txt - csv (StarCalc):44,34,76"}
_FILES_PER_CONVERSION = 200
_NAMESPACES = " ".join(
    f'xmlns:{prefix}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"'
    for prefix, name in {
        **{name: name for name in ("office", "style", "text", "table", "presentation")},
        "draw": "drawing",
        "svg": "svg-compatible",
    }.items()
)


def build_documents(directory: Path, file_format: str, articles: dict[int, dict[str, str]]) -> list[Path]:
    """Return a file in `file_format` for each of `articles`. Those already in `directory` are reused."""
    directory.mkdir(parents=True, exist_ok=True)
    paths = {number: directory / f"{number}.{file_format}" for number in articles}
    with tempfile.TemporaryDirectory() as source_directory:
        source_paths = []
        for number, article in articles.items():
            if not paths[number].exists():
                source_paths.append(
                    Path(source_directory, f"{number}.{SOURCE_SUFFIX_BY_FORMAT[file_format]}")
                )
                source_paths[-1].write_text(build_source(file_format, article), encoding="utf-8")
        for start in range(0, len(source_paths), _FILES_PER_CONVERSION):
            options = ["--convert-to", _EXPORT_FILTERS.get(file_format, file_format), "--outdir", directory]
            profile = f"-env:UserInstallation={(directory.parent / 'profile').resolve().as_uri()}"
            batch = source_paths[start : start + _FILES_PER_CONVERSION]
            subprocess.run(
                ["soffice", profile, "--headless", *options, *batch], check=True, capture_output=True
            )
    return list(paths.values())


def build_source(file_format: str, article: dict[str, str]) -> str:
    """Return `article` as a flat OpenDocument file of the type that can be saved in `file_format`."""
    title = escape(article["title"])
    paragraphs = [escape(text) for text in textwrap.wrap(article["text"], 300, break_on_hyphens=False)]
    document_type, build_body = {
        "fodt": ("text", _build_text_body),
        "fodp": ("presentation", _build_slides),
        "fods": ("spreadsheet", _build_sheet),
    }[SOURCE_SUFFIX_BY_FORMAT[file_format]]
    return (
        f'<?xml version="1.0" encoding="UTF-8"?><office:document {_NAMESPACES} office:version="1.3" '
        f'office:mimetype="application/vnd.oasis.opendocument.{document_type}">'
        '<office:automatic-styles><style:style style:name="slide" style:family="presentation"/>'
        f"</office:automatic-styles><office:body><office:{document_type}>{build_body(title, paragraphs)}"
        f"</office:{document_type}></office:body></office:document>"
    )


def _build_text_body(title: str, paragraphs: list[str]) -> str:
    first, *middle, last = ["", *paragraphs] if len(paragraphs) < 2 else paragraphs
    return (
        f'<text:h text:outline-level="1">{title}</text:h>'
        f"<text:list><text:list-item><text:p>{first}</text:p></text:list-item></text:list>"
        + "".join(f"<text:p>{text}</text:p>" for text in middle)
        + _build_table([last.split(" ", 1)])
    )


def _build_slides(title: str, paragraphs: list[str]) -> str:
    def build_frame(role: str, top_cm: int, text: str) -> str:
        return (
            f'<draw:frame presentation:style-name="slide" presentation:class="{role}" svg:x="2cm" '
            f'svg:y="{top_cm}cm" svg:width="20cm" svg:height="3cm">'
            f"<draw:text-box><text:p>{text}</text:p></draw:text-box></draw:frame>"
        )

    return "".join(
        f"<draw:page>{build_frame('title', 1, title)}{build_frame('outline', 5, text)}</draw:page>"
        for text in paragraphs
    )


def _build_sheet(title: str, paragraphs: list[str]) -> str:
    rng = random.Random(title)
    phrases = [phrase for text in paragraphs for phrase in textwrap.wrap(text, 50, break_on_hyphens=False)]
    rows = [[phrase, rng.randrange(1000), rng.randrange(100_000) / 100] for phrase in phrases]
    return _build_table([[title, "Quantity", "Price"], *rows])


def _build_table(rows: Sequence[Sequence[object]]) -> str:
    def build_cell(value: object) -> str:
        if isinstance(value, str):
            return f'<table:table-cell office:value-type="string"><text:p>{value}</text:p></table:table-cell>'
        return f'<table:table-cell office:value-type="float" office:value="{value}"/>'

    markup = "".join(f"<table:table-row>{''.join(map(build_cell, row))}</table:table-row>" for row in rows)
    return f"<table:table>{'<table:table-column/>' * len(rows[0])}{markup}</table:table>"
