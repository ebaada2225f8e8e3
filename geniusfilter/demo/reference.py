"""Generates reference pages from the docstrings of installed libraries, without importing them."""

import ast
import re
import textwrap
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

from django.template.loader import render_to_string

from geniusfilter.utils.progress import Progress

# Each simulated visitor is interested in one of these packages.
PACKAGES = (
    "celery",
    "django.db",
    "email",
    "matplotlib",
    "rich",
    "scipy.linalg",
    "scipy.optimize",
    "scipy.signal",
    "sklearn.linear_model",
    "sklearn.metrics",
)
# Added after the first clustering run. No visitor is interested in it, so it is proposed as a new topic.
LATE_PACKAGE = "PIL"
MAX_PAGES_PER_PACKAGE = 32
MIN_WORD_COUNT = 60
RELATED_LINK_COUNT = 4

Definition = ast.ClassDef | ast.FunctionDef
_HEADING_PATTERN = re.compile(r"^(.+)\n[-=]{3,}$", re.MULTILINE)
_SPHINX_ROLE_PATTERN = re.compile(r":[\w:]+:`~?([^`<]+?)(?:\s*<[^`]*>)?`")


@dataclass(frozen=True)
class Block:
    # "heading", "code" or "prose"
    kind: str
    text: str

    @property
    def spans(self) -> list[str]:
        """Plain text at even indexes, and inline code at odd indexes."""
        return re.split(r"`+([^`]*)`+", _SPHINX_ROLE_PATTERN.sub(r"`\1`", self.text))


@dataclass(frozen=True)
class ApiEntry:
    name: str
    signature: str
    docstring: str
    members: tuple["ApiEntry", ...]

    @property
    def word_count(self) -> int:
        return len(self.docstring.split()) + sum(member.word_count for member in self.members)

    @property
    def summary(self) -> Block:
        return Block("prose", self.docstring.split("\n\n")[0])

    @property
    def blocks(self) -> Iterator[Block]:
        for index, part in enumerate(_HEADING_PATTERN.split(self.docstring)):
            if index % 2:
                yield Block("heading", part)
                continue
            for paragraph in filter(str.strip, part.split("\n\n")):
                yield from _parse_paragraph(paragraph.strip("\n"))


def write_pages(output_directory: Path, packages: Sequence[str], progress: Progress) -> None:
    """Write an HTML page for each of the longest docstrings of `packages` to `output_directory`."""
    for completed_count, package in enumerate(packages, 1):
        entries_by_name = {entry.name: entry for entry in _iter_entries(package)}
        entries = sorted(entries_by_name.values(), key=lambda entry: -entry.word_count)
        selected = [entry for entry in entries if entry.word_count >= MIN_WORD_COUNT][:MAX_PAGES_PER_PACKAGE]
        (output_directory / package).mkdir(parents=True, exist_ok=True)
        for index, entry in enumerate(selected):
            related = (selected * 2)[index + 1 :][:RELATED_LINK_COUNT]
            context = {"package": package, "entry": entry, "related": related}
            html = render_to_string("demo/page.html", context)
            (output_directory / package / f"{entry.name}.html").write_text(html, encoding="utf-8")
        progress("Writing sample pages", completed_count, len(packages))


def get_package_name(url: str) -> str:
    return url.split("/")[-2]


def _iter_entries(package: str) -> Iterator[ApiEntry]:
    root_package, *subpackages = package.split(".")
    spec = find_spec(root_package)
    assert spec and spec.origin, f"Package {root_package!r} is not installed."
    for path in sorted(Path(spec.origin).parent.joinpath(*subpackages).rglob("*.py")):
        if "tests" not in path.parts[-3:]:
            yield from map(_parse_definition, _filter_documented(ast.parse(path.read_bytes()).body))


def _filter_documented(body: list[ast.stmt]) -> list[Definition]:
    return [n for n in body if isinstance(n, Definition) and n.name[0] != "_" and ast.get_docstring(n)]


def _parse_definition(node: Definition) -> ApiEntry:
    docstring = ast.get_docstring(node) or ""
    if isinstance(node, ast.ClassDef):
        return ApiEntry(
            node.name,
            f"class {node.name}",
            docstring,
            tuple(map(_parse_definition, _filter_documented(node.body))),
        )
    return ApiEntry(node.name, f"{node.name}({ast.unparse(node.args)})", docstring, ())


def _parse_paragraph(paragraph: str) -> Iterator[Block]:
    if paragraph.lstrip().startswith(">>>"):
        yield Block("code", textwrap.dedent(paragraph))
    elif not paragraph.lstrip().startswith(".. "):
        # In a numpydoc section, an unindented "name : type" line starts the next parameter.
        for item in re.split(r"(?m)\n(?=\S[^\n]* : )", paragraph):
            yield Block("prose", " ".join(item.split()))
