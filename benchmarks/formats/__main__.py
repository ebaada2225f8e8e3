"""Measures the document parsers on files that LibreOffice saves.

    python -m benchmarks.formats {words,speed,hostile} CACHE_DIRECTORY [ARTICLES] [--peer-python PYTHON]

ARTICLES is gzipped JSON Lines with `title` and `text`; `speed` takes 1,000. CACHE_DIRECTORY keeps the
generated files. PYTHON has `markitdown[docx,pptx,xlsx,xls]` installed. `words` needs Tesseract.
"""

import argparse
import io
import re
import resource
import sys
from collections import Counter
from pathlib import Path

import pypdfium2

from benchmarks.formats.corpus import SOURCE_SUFFIX_BY_FORMAT, build_documents
from benchmarks.formats.hostile_files import write_hostile_files
from benchmarks.measure import (
    GENIUSFILTER,
    create_temporary_install,
    measure_command,
    print_table,
    read_records,
)
from geniusfilter.ingest.parsers.dispatch import parse_document
from geniusfilter.ingest.parsers.types import RawDocument

WORD_SAMPLE_SIZE = 20
SCAN_SAMPLE_SIZE = 5
SPEED_FILE_COUNT = 1000
# The office formats that markitdown reads.
SPEED_FORMATS = ("docx", "xlsx", "pptx", "xls", "epub")
PEER_PROGRAM = """
import pathlib, sys
from markitdown import MarkItDown
converter = MarkItDown()
paths = pathlib.Path(sys.argv[1]).iterdir()
print(sum(bool(converter.convert(path).markdown) for path in paths), "converted")
"""
PARSE_PROGRAM = """
import os, sys, time
from geniusfilter.ingest.parsers.dispatch import parse_document
from geniusfilter.ingest.parsers.types import RawDocument
from geniusfilter.utils import limits, subprocess_rpc
subprocess_rpc.limit_memory(limits.MAX_PARSE_MEMORY_BYTES)
path = sys.argv[1]
result = parse_document(RawDocument(f"/files/a/{path}", os.path.getsize(path), path, ocr_languages="eng"))
error = result.skip_error
peak_kilobytes = int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
outcome = f"{error.reason}: {error.detail}" if error else "read"
print(outcome, f"{time.process_time():.1f}", peak_kilobytes // 1000, sep="|")
"""


def measure_words(cache_directory: Path, articles: list[dict[str, str]]) -> None:
    sample = dict(enumerate(articles[:WORD_SAMPLE_SIZE]))
    documents = {
        file_format: [
            path.read_bytes() for path in build_documents(cache_directory / "words", file_format, sample)
        ]
        for file_format in SOURCE_SUFFIX_BY_FORMAT
    }
    documents["300 dpi scan.pdf"] = list(map(_convert_to_scan, documents["pdf"][:SCAN_SAMPLE_SIZE]))
    rows = []
    for name, files in documents.items():
        found_count = total_count = 0
        for article, data in zip(articles, files, strict=False):
            document = RawDocument(f"/files/a/a.{name}", len(data), data=data, ocr_languages="eng")
            content = parse_document(document).content
            expected_words = _count_words(f"{article['title']} {article['text']}")
            found_count += (expected_words & _count_words(content.text if content else "")).total()
            total_count += expected_words.total()
        rows.append([name, len(files), total_count, f"{found_count / total_count:.2%}"])
    print_table(["Format", "Files", "Words", "Recovered"], rows)


def measure_speed(cache_directory: Path, articles: list[dict[str, str]], peer_python: str | None) -> None:
    directory = cache_directory / "speed"
    numbered_articles = list(enumerate(articles[:SPEED_FILE_COUNT]))
    for index, file_format in enumerate(SPEED_FORMATS):
        build_documents(directory, file_format, dict(numbered_articles[index :: len(SPEED_FORMATS)]))
    commands = {"geniusfilter add": [*GENIUSFILTER, "add", directory]}
    if peer_python:
        commands["markitdown"] = [peer_python, "-c", PEER_PROGRAM, directory]
    rows = []
    for name, command in commands.items():
        with create_temporary_install() as env:
            start_cpu_seconds = _get_child_cpu_seconds()
            result = measure_command(command, env)
        cpu_seconds = _get_child_cpu_seconds() - start_cpu_seconds
        rows.append([name, f"{result.seconds:.1f}", f"{cpu_seconds:.1f}", result.stdout.partition("\n")[0]])
    print_table(["Program", "Seconds", "CPU seconds", "Output"], rows)


def measure_hostile_files(cache_directory: Path) -> None:
    (directory := cache_directory / "hostile").mkdir(parents=True, exist_ok=True)
    rows = [
        [path.name, *measure_command([sys.executable, "-c", PARSE_PROGRAM, path]).stdout.strip().split("|")]
        for path in write_hostile_files(directory)
    ]
    print_table(["File", "Result", "CPU seconds", "Peak MB"], rows)


def _count_words(text: str) -> Counter[str]:
    return Counter(re.findall(r"\w+", text.lower()))


def _convert_to_scan(data: bytes) -> bytes:
    """Return a PDF whose pages are 300 dpi images of the pages of `data`."""
    first, *others = (page.render(300 / 72, grayscale=True).to_pil() for page in pypdfium2.PdfDocument(data))
    output = io.BytesIO()
    first.save(output, "PDF", resolution=300, save_all=True, append_images=others)
    return output.getvalue()


def _get_child_cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("measure", choices=["words", "speed", "hostile"])
    parser.add_argument("cache_directory", type=Path)
    parser.add_argument("articles", type=Path, nargs="?")
    parser.add_argument("--peer-python")
    arguments = parser.parse_args()
    if arguments.measure == "hostile":
        measure_hostile_files(arguments.cache_directory)
    elif not arguments.articles:
        parser.error(f"{arguments.measure} needs the argument articles")
    elif arguments.measure == "words":
        measure_words(arguments.cache_directory, read_records(arguments.articles))
    else:
        measure_speed(arguments.cache_directory, read_records(arguments.articles), arguments.peer_python)


if __name__ == "__main__":
    main()
