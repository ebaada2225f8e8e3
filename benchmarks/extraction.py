"""Quality and speed of main content extraction, against trafilatura and resiliparse.

    python -m benchmarks.extraction DIRECTORY [--peer-python PYTHON]

DIRECTORY holds ground-truth.json and html/*.html.gz of Zyte's article-extraction-benchmark.
PYTHON has trafilatura and resiliparse installed. The extractor's rules were tuned on these pages,
so expect a lower score on others.
"""

import argparse
import gzip
import json
import re
import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

from benchmarks.measure import print_table
from geniusfilter.ingest.parsers.dom import extract_lines, parse_tree
from geniusfilter.ingest.parsers.main_content import extract_main_content

SHINGLE_SIZE = 4
# Each defines `extract(html)` for `PEER_PROGRAM`.
PEER_SETUPS = {
    "trafilatura": """
import trafilatura
extract = lambda html: trafilatura.extract(html, include_comments=False)
""",
    "resiliparse": """
from resiliparse.extract.html2text import extract_plain_text
extract = lambda html: extract_plain_text(
    html, main_content=True, alt_texts=False, list_bullets=False, comments=False, post_meta=False
)
""",
}
PEER_PROGRAM = """
import json, sys, time
pages, start_time = json.load(sys.stdin), time.process_time()
texts = [extract(page) or "" for page in pages]
json.dump([texts, time.process_time() - start_time], sys.stdout)
"""


def count_shingles(text: str) -> Counter[tuple[str, ...]]:
    words = re.findall(r"\w+", text)
    starts = range(max(1, len(words) - SHINGLE_SIZE + 1))
    return Counter(tuple(words[start : start + SHINGLE_SIZE]) for start in starts if words)


def compute_scores(expected_texts: list[str], texts: list[str]) -> tuple[float, float, float]:
    """Return F1, mean precision and mean recall over shingles. An empty text scores zero on both."""
    precisions, recalls = [], []
    for expected, actual in zip(map(count_shingles, expected_texts), map(count_shingles, texts), strict=True):
        true_positives = (expected & actual).total()
        precisions.append(true_positives / max(1, actual.total()))
        recalls.append(true_positives / max(1, expected.total()))
    precision, recall = fmean(precisions), fmean(recalls)
    return 2 * precision * recall / (precision + recall), precision, recall


def load_dataset(directory: Path) -> tuple[list[str], list[str]]:
    """Return the HTML of each page, and its expected text."""
    ground_truth = sorted(json.loads((directory / "ground-truth.json").read_text()).items())
    paths = [directory / "html" / f"{name}.html.gz" for name, _ in ground_truth]
    pages = [gzip.decompress(path.read_bytes()).decode() for path in paths]
    return pages, [item["articleBody"] for _, item in ground_truth]


def extract_texts(pages: list[str]) -> tuple[list[str], float]:
    """Return the main text of each of `pages`, and the CPU seconds spent."""
    start_time = time.process_time()
    texts = [
        "\n".join(extract_lines(root)) if (root := extract_main_content(parse_tree(page.encode()))) else ""
        for page in pages
    ]
    return texts, time.process_time() - start_time


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("directory", type=Path)
    parser.add_argument("--peer-python", default=sys.executable)
    options = parser.parse_args()
    pages, expected_texts = load_dataset(options.directory)
    results = {"Genius Filter": extract_texts(pages)}
    for name, setup in PEER_SETUPS.items():
        command = [options.peer_python, "-Wignore", "-c", setup + PEER_PROGRAM]
        results[name] = json.loads(subprocess.check_output(command, input=json.dumps(pages).encode()))
    rows = [
        [
            name,
            *(f"{score:.3f}" for score in compute_scores(expected_texts, texts)),
            round(len(pages) / seconds),
        ]
        for name, (texts, seconds) in results.items()
    ]
    print_table(["Extractor", "F1", "Precision", "Recall", "Pages a CPU-second"], rows)


if __name__ == "__main__":
    main()
