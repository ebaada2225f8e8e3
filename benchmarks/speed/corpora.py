"""The benchmark corpora: Debian's HTML manuals, downloaded once into a cache directory."""

import subprocess
import sys
import tempfile
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from benchmarks.measure import read_records
from benchmarks.queries import generate_queries
from benchmarks.sections import write_corpus

# Each Debian package, and the directory of its HTML below /usr/share/doc.
MANUAL_PATHS = {
    "python3.11-doc": "python3.11/html",
    "openjdk-17-doc": "openjdk-17-jre-headless/api",
    "python-django-doc": "python-django-doc/html",
    "rust-doc": "rust-doc/html",
    "debian-handbook": "debian-handbook/html",
}
SMALL, LARGE = "Small", "Large"
VISITS_PER_PAGE = 6
QUERY_COUNT = 450


@dataclass(frozen=True)
class Corpus:
    size_name: str
    page_count: int
    cache_directory: Path
    # The virtual environment that holds Pagefind and Scrapy.
    peers_directory: Path

    @property
    def visit_count(self) -> int:
        return VISITS_PER_PAGE * self.page_count

    @property
    def html_directory(self) -> Path:
        return self.fetch_manual("python3.11-doc" if self.size_name == SMALL else "openjdk-17-doc")

    @cached_property
    def records_path(self) -> Path:
        """A JSON Lines file of `page_count` distinct sections."""
        path = self.cache_directory / f"sections-{self.page_count}.jsonl.gz"
        if not path.exists():
            partial_path = path.with_suffix(".partial")
            directories = list(map(self.fetch_manual, MANUAL_PATHS))
            if write_corpus(self.page_count, partial_path, directories) < self.page_count:
                raise SystemExit(f"The manuals have fewer than {self.page_count:,} distinct sections.")
            partial_path.rename(path)
        return path

    @cached_property
    def pages(self) -> list[dict[str, str]]:
        return read_records(self.records_path)

    @cached_property
    def queries(self) -> list[str]:
        return generate_queries(self.pages, QUERY_COUNT)

    def fetch_manual(self, package: str) -> Path:
        """Download and unpack `package` unless it is cached, and return its HTML directory."""
        package_directory = self.cache_directory / package
        if not package_directory.exists():
            self.cache_directory.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self.cache_directory) as directory:
                subprocess.run(["apt-get", "download", package], cwd=directory, stdout=sys.stderr, check=True)
                (archive_path,) = Path(directory).glob("*.deb")
                subprocess.run(["dpkg", "-x", archive_path, package], cwd=directory, check=True)
                Path(directory, package).rename(package_directory)
        return package_directory / "usr/share/doc" / MANUAL_PATHS[package]
