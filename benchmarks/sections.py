"""Builds a corpus of distinct, real pages as JSON Lines, by splitting HTML manuals at their headings.

python -m benchmarks.sections 50000 pages.jsonl.gz MANUAL_DIRECTORY…
"""

import argparse
import gzip
import json
import random
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser

MIN_SECTION_WORDS = 30
HEADING_PATTERN = re.compile(r"(?=<h[1-4][\s>])")


def iter_sections(path: Path) -> Iterator[tuple[str, str]]:
    """Yield the title and text of each section in the HTML file at `path`."""
    tree = LexborHTMLParser(path.read_text(errors="replace"))
    tree.strip_tags(["script", "style", "nav"])
    root = tree.css_first("main, [role=main]") or tree.body
    for markup in HEADING_PATTERN.split(root.html)[1:] if root else []:
        section = LexborHTMLParser(markup)
        words = section.text(separator=" ").split()
        if len(words) >= MIN_SECTION_WORDS:
            title = " ".join(section.css_first("h1, h2, h3, h4").text().split())
            yield title.strip("¶§ ")[:150], " ".join(words)


def iter_pages(directories: list[Path]) -> Iterator[dict[str, str]]:
    """Yield distinct sections. Files are shuffled with a fixed seed, so any prefix is a fair sample."""
    files = [
        (directory, path)
        for directory in directories
        for path in sorted(directory.rglob("*.html"))
        if path.is_file()
    ]
    random.Random(0).shuffle(files)
    seen_hashes = set()
    for directory, path in files:
        for index, (title, text) in enumerate(iter_sections(path)):
            if hash(text) not in seen_hashes:
                seen_hashes.add(hash(text))
                url = f"https://manuals.example/{path.relative_to(directory).with_suffix('')}/{index}"
                yield {"url": url, "title": title, "text": text}


def write_corpus(max_pages: int, output_path: Path, directories: list[Path]) -> int:
    """Write up to `max_pages` pages to `output_path`, and return their count."""
    lines = [
        json.dumps(page, ensure_ascii=False) + "\n" for page in islice(iter_pages(directories), max_pages)
    ]
    with gzip.open(output_path, "wt", compresslevel=3, encoding="utf-8") as file:
        file.writelines(lines)
    return len(lines)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("count", type=int)
    parser.add_argument("output", type=Path)
    parser.add_argument("directories", type=Path, nargs="+")
    options = parser.parse_args()
    print(f"{write_corpus(options.count, options.output, options.directories)} distinct pages")


if __name__ == "__main__":
    main()
