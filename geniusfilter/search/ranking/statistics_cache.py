"""Keep `DwellStatistics` up to date with the stored visits.

On a small site, searches update the statistics inline. Aggregating a million visits takes seconds, so on a
large site a background thread does it, and the processes of a host share the result through a file.
"""

import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Self
from zipfile import BadZipFile

import numpy as np
from django.conf import settings
from filelock import FileLock

from clustering.common.cache import VersionedCache
from geniusfilter.search.context import SearchContext, open_search_context
from geniusfilter.search.index import generations
from geniusfilter.search.index.background import BackgroundTask, TimeBudget, run_periodically
from geniusfilter.search.ranking.dwell_statistics import DwellStatistics
from tracker import feedback, keys, sql

# A site with more visits, or more visit aggregates, than this is large.
MAX_INLINE_VISITS = 10_000
# Inline updates may use this fraction of wall-clock time, with bursts of up to this many seconds.
INLINE_TIME_RATIO = 0.1
INLINE_BURST_SECONDS = 1.0
REFRESH_INTERVAL_SECONDS = 5
# A report may be committed this long after its timestamp, or come from a host whose clock is this far behind.
MAX_COMMIT_DELAY_MICROSECONDS = 5_000_000

_FILE_NAME = "standings.npz"
# The .npz keys for the fields of `_StatisticsVersion`, in field order.
_VERSION_KEYS = ("identity", "basis", "reported_at", "is_final")
_FAILURE_MESSAGE = "Dwell time statistics could not be refreshed."
_IS_LARGE_SITE_SQL = (
    "SELECT EXISTS (SELECT 1 FROM tracker_visit LIMIT 1 OFFSET %s) "
    "OR EXISTS (SELECT 1 FROM tracker_fold LIMIT 1 OFFSET %s)"
)


class _StatisticsVersion(NamedTuple):
    database_identity: str
    # An incremental update is valid only while this key is unchanged.
    base_key: str
    # The timestamp of the latest report included, in Unix microseconds.
    reported_at: int
    # True if no earlier report can still be committed.
    is_final: bool

    @classmethod
    def from_cache_version(cls, version: feedback.CacheVersion, context: SearchContext) -> Self:
        # Word counts and the analysis of queries come from the index.
        manifest = context.reader.manifest
        page_versions = [version.collection.revision, generations.FORMAT_VERSION, manifest.revision]
        day = keys.get_time_ms() // keys.DAY_MS
        base_key = str(
            [*page_versions, manifest.is_incremental, day, version.change_count, version.log_version]
        )
        is_final = time.time_ns() // 1000 - version.reported_at > MAX_COMMIT_DELAY_MICROSECONDS
        return cls(manifest.identity, base_key, version.reported_at, is_final)

    def is_current_for(self, required: "_StatisticsVersion") -> bool:
        is_recent_enough = (self.reported_at, self.is_final) >= (required.reported_at, required.is_final)
        return is_recent_enough and self.base_key == required.base_key


class _CacheEntry(NamedTuple):
    version: _StatisticsVersion
    statistics: DwellStatistics
    is_large_site: bool


class DwellStatisticsCache:
    """Holds this process's statistics, and decides when and where they are updated."""

    def __init__(self, path: Path) -> None:
        self._path = path
        # Keyed by the database identity.
        self._entries: VersionedCache[_CacheEntry] = VersionedCache()
        self._inline_lock = threading.Lock()
        self._inline_budget = TimeBudget(INLINE_TIME_RATIO, INLINE_BURST_SECONDS)
        self.background_refresh = BackgroundTask(self.refresh_statistics, _FAILURE_MESSAGE)

    def load_statistics(self, version: feedback.CacheVersion, context: SearchContext) -> DwellStatistics:
        required = _StatisticsVersion.from_cache_version(version, context)
        if statistics := self._serve_cached(required):
            return statistics
        with self._inline_lock:
            # Another search may have updated the entry, or exhausted the budget, in the meantime.
            if statistics := self._serve_cached(required):
                return statistics
            entry = self._entries.get_value(required.database_identity)
            with self._inline_budget.measure_work():
                if not _is_large_site():
                    # A file from when the site was large may hold the query terms of deleted visits.
                    self._path.unlink(missing_ok=True)
                    return self._store_entry(_update_entry(entry, required, context, is_large_site=False))
            if entry := entry or self._read_file(required):
                self.background_refresh.start_if_idle()
                return self._store_entry(entry._replace(is_large_site=True))
        # A large site has no stale statistics to serve, so the search waits.
        with self._make_file_lock():
            return self._refresh_shared_entry(version, context)

    def refresh_statistics(self) -> DwellStatistics:
        with self._make_file_lock():
            version = feedback.get_cache_version()
            return self._refresh_shared_entry(version, open_search_context(version.collection))

    def _serve_cached(self, required: _StatisticsVersion) -> DwellStatistics | None:
        """Return the cached statistics if they are current or must be served stale.

        Stale statistics of a large site start a background refresh.
        """
        entry = self._entries.get_value(required.database_identity)
        if entry is None or entry.version.is_current_for(required):
            return entry.statistics if entry else None
        if entry.is_large_site:
            self.background_refresh.start_if_idle()
        return entry.statistics if entry.is_large_site or self._inline_budget.is_exhausted else None

    def _refresh_shared_entry(
        self, version: feedback.CacheVersion, context: SearchContext
    ) -> DwellStatistics:
        """Update the entry, starting from another process's file on a large site. Needs the file lock."""
        required, is_large_site = _StatisticsVersion.from_cache_version(version, context), _is_large_site()
        entry = self._read_file(required) if is_large_site else None
        entry = entry or self._entries.get_value(required.database_identity)
        if not (entry and entry.version.is_current_for(required)):
            entry = _update_entry(entry, required, context, is_large_site)
            if is_large_site:
                self._write_file(entry)
        return self._store_entry(entry._replace(is_large_site=is_large_site))

    def _store_entry(self, entry: _CacheEntry) -> DwellStatistics:
        return self._entries.set_value(entry.version.database_identity, entry).statistics

    def _make_file_lock(self) -> FileLock:
        return FileLock(self._path.with_suffix(".lock"))

    def _write_file(self, entry: _CacheEntry) -> None:
        temporary_path = self._path.with_suffix(".new.npz")
        arrays: dict[str, Any] = (
            dict(zip(_VERSION_KEYS, entry.version, strict=True)) | entry.statistics.to_arrays()
        )
        np.savez(temporary_path, **arrays)
        temporary_path.replace(self._path)

    def _read_file(self, required: _StatisticsVersion) -> _CacheEntry | None:
        """Return None if the file is missing, corrupt or from another database."""
        with (
            suppress(OSError, ValueError, TypeError, KeyError, EOFError, BadZipFile),
            np.load(self._path) as file,
        ):
            values = {key: array if array.ndim else array.item() for key, array in file.items()}
            version = _StatisticsVersion._make(values[key] for key in _VERSION_KEYS)
            if version.database_identity == required.database_identity:
                return _CacheEntry(version, DwellStatistics.from_arrays(values), is_large_site=True)
        return None


def _update_entry(
    entry: _CacheEntry | None, required: _StatisticsVersion, context: SearchContext, is_large_site: bool
) -> _CacheEntry:
    if entry and entry.version.base_key == required.base_key:
        page_ids = feedback.find_changed_pages(entry.version.reported_at - MAX_COMMIT_DELAY_MICROSECONDS)
        return _CacheEntry(required, entry.statistics.update_pages(page_ids, context.reader), is_large_site)
    return _CacheEntry(required, DwellStatistics.compute_all(context.reader), is_large_site)


def _is_large_site() -> bool:
    return bool(sql.select_rows(_IS_LARGE_SITE_SQL, [MAX_INLINE_VISITS] * 2)[0][0])


_cache_by_data_directory: VersionedCache[DwellStatisticsCache] = VersionedCache()


def get_statistics_cache() -> DwellStatisticsCache:
    directory = settings.DATA_DIR
    return _cache_by_data_directory.get_or_compute(
        directory, lambda _: DwellStatisticsCache(directory / _FILE_NAME)
    )


def load_dwell_statistics(version: feedback.CacheVersion, context: SearchContext) -> DwellStatistics:
    """Return the statistics for a search at `version`. They are stale if an update would delay the search."""
    return get_statistics_cache().load_statistics(version, context)


def refresh_dwell_statistics() -> DwellStatistics:
    """Block until the statistics include every stored visit, and return them."""
    return get_statistics_cache().refresh_statistics()


def start_background_refresh() -> None:
    """Poll for new visits on a large site, so that a refresh does not wait for the next search."""

    def refresh_if_large() -> None:
        if _is_large_site():
            version = feedback.get_cache_version()
            load_dwell_statistics(version, open_search_context(version.collection))

    run_periodically(refresh_if_large, REFRESH_INTERVAL_SECONDS, _FAILURE_MESSAGE)
