"""Disk usage, on which docs/sizing.md is based."""

from benchmarks.speed.installs import BenchmarkInstall
from benchmarks.speed.table import Benchmark, Measurement
from clustering.models import CollectionState, Snapshot
from tracker import sql

_SQLITE_SIZE_QUERY = (
    "SELECT (page_count - freelist_count) * page_size "
    "FROM pragma_page_count, pragma_freelist_count, pragma_page_size"
)
_POSTGRES_SIZE_QUERY = "SELECT pg_database_size(current_database())"


def _measure_database(install: BenchmarkInstall) -> Measurement:
    query = _POSTGRES_SIZE_QUERY if install.database_url else _SQLITE_SIZE_QUERY
    [(byte_count,)] = install.call_function(sql.select_rows, query)
    return Measurement(byte_count / 1e6, "MB")


def _measure_index(install: BenchmarkInstall) -> Measurement:
    # Index generations share files through hard links, so count each inode once.
    file_stats = (path.stat() for path in (install.data_directory / "index").rglob("*") if path.is_file())
    return Measurement(sum({stat.st_ino: stat.st_size for stat in file_stats}.values()) / 1e6, "MB")


def _measure_text(install: BenchmarkInstall) -> Measurement:
    return Measurement(sum(len(page["text"].encode()) for page in install.corpus.pages) / 1e6, "MB")


def _count_snapshot_bytes() -> int:
    return len(Snapshot.objects.get(run=CollectionState.load().run_id).placements)


def _measure_snapshot(install: BenchmarkInstall) -> Measurement:
    return Measurement(install.call_function(_count_snapshot_bytes) / 1e3, "kB")


TEXT_SIZE = Benchmark(
    "Size of the pages' text", _measure_text, is_database_independent=True, reports_scaling=True
)
DATABASE_SIZE = Benchmark("Size of the database", _measure_database, reports_scaling=True)
INDEX_SIZE = Benchmark("Size of the text index", _measure_index, reports_scaling=True)
DATABASE_SIZE_WITH_VISITS = Benchmark(
    "Size of the database, with the visits", _measure_database, reports_scaling=True
)
SNAPSHOT_SIZE = Benchmark("Size of a run's placements", _measure_snapshot, reports_scaling=True)
