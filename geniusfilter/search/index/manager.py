"""Keep this host's index up to date with the database.

`IndexManager.update_index` is the only operation that applies page changes. The manager also decides where it
runs:

- in the caller, for commands and jobs that have written pages;
- inline in a search, if there is no usable index or at most `MAX_INLINE_PAGES` pages need indexing;
- in a background thread, if there are more, while searches use the previous generation;
- in a child process of `serve`, once pages stop changing, followed by a compaction.

The reader and the writer are imported lazily. They load Tantivy, NumPy and the stemmers, which the process
that supervises the web workers must not pay for.
"""

import logging
import os
import shutil
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from django.conf import settings
from filelock import FileLock, Timeout

from clustering.common.cache import VersionedCache
from clustering.common.errors import UserError
from clustering.models import CollectionState, Page
from geniusfilter.search.index import generations, model_selection
from geniusfilter.search.index.background import BackgroundTask, run_periodically
from geniusfilter.search.index.generations import CorruptIndexError, Manifest
from geniusfilter.utils import processes
from geniusfilter.utils.progress import Progress, discard_progress

if TYPE_CHECKING:
    from geniusfilter.search.index.reader import IndexReader

MAX_INLINE_PAGES = 300
# Compaction starts once no page has changed for this long.
COMPACTION_IDLE_SECONDS = 3
# The pause after a compaction, as a multiple of its duration. This caps the duty cycle at 20%.
COMPACTION_COOLDOWN_RATIO = 4
COMPACTION_RETRY_SECONDS = 60
COMPACTION_NICENESS = 10
_COMPACTION_FAILURE_MESSAGE = "The text index could not be rebuilt."

logger = logging.getLogger(__name__)


class _CollectionChangedError(Exception):
    """A page changed during compaction."""


class IndexManager:
    """Owns this process's reader of the index in one data directory."""

    def __init__(self, data_directory: Path) -> None:
        # Both file locks exclude other threads and processes, and are reentrant within a thread.
        self._write_lock = FileLock(data_directory / "index.lock")
        self._compaction_lock = FileLock(data_directory / "rebuild.lock")
        # Held from reading a manifest to replacing `_reader`, so that readers are replaced in order.
        self._reader_lock = threading.Lock()
        self._reader: IndexReader | None = None
        self._last_polled_version: tuple[str, int] | None = None
        self.background_update = BackgroundTask(self.update_index, "The text index could not be updated.")

    def get_reader(self) -> "IndexReader":
        """Return the open reader. `refresh_reader` must have been called."""
        assert self._reader is not None
        return self._reader

    def update_index(self, progress: Progress = discard_progress) -> Manifest:
        """Publish a generation that covers every page in the database. Waits for any other writer."""
        with self._write_lock:
            state = CollectionState.load()
            base = _find_reusable_generation(state)
            if base and base.revision == state.revision:
                return base
            from geniusfilter.search.index import writer

            try:
                return generations.publish_generation(writer.write_generation(state, base, progress))
            except OSError:
                # Otherwise each attempt would use up more of a nearly full disk.
                generations.remove_unpublished()
                raise

    def refresh_reader(self, state: CollectionState) -> None:
        """Bring the reader up to `state`, unless a stale one can serve while a slow update runs elsewhere."""
        manifest = self._get_open_manifest(state)
        # A compaction or a model download replaces a generation without changing the revision.
        if manifest and manifest.revision == state.revision and manifest.is_on_disk:
            return
        manifest = self._open_published_generation(state)
        if manifest is None or manifest.revision > state.revision:
            self._update_inline(should_wait=True)
        elif manifest.revision < state.revision and not self._try_quick_update(manifest):
            self.background_update.start_if_idle()

    def check_readiness(self, state: CollectionState) -> bool:
        """Return True if a search would not wait long for the index. Otherwise start a background update."""
        manifest = self._get_open_manifest(state)
        if manifest is None or manifest.revision > state.revision:
            manifest = self._open_published_generation(state)
        # Pages may have changed, and been indexed, since `state` was loaded.
        is_usable = manifest and (
            manifest.revision <= state.revision or manifest.revision <= CollectionState.load().revision
        )
        if is_usable or _can_rebuild_inline():
            return True
        self.background_update.start_if_idle()
        return False

    def compact_if_idle(self) -> None:
        """Compact the index in a child process, if needed and if no page has changed since the last call.

        A child process takes no time from searches, and returns its memory to the system.
        """
        state, manifest = CollectionState.load(), generations.read_manifest()
        version = (str(state.identity), state.revision)
        is_idle, self._last_polled_version = version == self._last_polled_version, version
        is_compact = (
            manifest
            and (manifest.identity, manifest.revision) == version
            and not manifest.is_incremental
            and not model_selection.needs_download(manifest.model)
        )
        if is_idle and not is_compact:
            started_at = time.monotonic()
            exit_status = processes.run_django_process(f"{__name__}:run_compaction")
            cooldown_seconds = COMPACTION_COOLDOWN_RATIO * (time.monotonic() - started_at)
            time.sleep(max(cooldown_seconds, COMPACTION_RETRY_SECONDS if exit_status else 0))

    def compact_index(self, niceness: int = 0) -> None:
        """Update the index, then rewrite it from scratch if it is incremental.

        An incremental generation counts replaced documents in its term statistics, so it
        ranks differently from the index of a new host. The rewrite blocks no other writer, and is preceded by
        `os.nice(niceness)`. This method gives up if another writer or compaction is running, or if a page
        changes.
        """
        with suppress(Timeout, _CollectionChangedError), self._compaction_lock.acquire(timeout=0):
            with self._write_lock.acquire(timeout=0):
                manifest = self.update_index()
            # Searches may wait for the update, so only the rewrite runs at low priority.
            if niceness and sys.platform != "win32":
                os.nice(niceness)
            # A compaction that was killed leaves its draft behind.
            generations.remove_draft()
            if manifest.is_incremental:
                _require_disk_space(manifest)
                self._rewrite_generation()

    def _rewrite_generation(self) -> None:
        from geniusfilter.search.index import writer

        state = CollectionState.load()

        def require_unchanged(*_progress: object) -> None:
            if not CollectionState.objects.filter(identity=state.identity, revision=state.revision).exists():
                raise _CollectionChangedError

        try:
            draft = writer.write_generation(state, None, require_unchanged, generations.DRAFT_NAME)
            with self._write_lock:
                require_unchanged()
                generations.publish_generation(draft)
        finally:
            generations.remove_draft()

    def _try_quick_update(self, manifest: Manifest) -> bool:
        """Update `manifest` inline if that is quick. Return False to request a background update."""
        if self.background_update.is_running or not _can_update_inline(manifest):
            return False
        try:
            # If the lock is taken, its holder is updating the index.
            with suppress(Timeout):
                self._update_inline(should_wait=False)
        except OSError:
            # For example, the disk is full. The background update logs the error.
            return False
        return True

    def _update_inline(self, should_wait: bool) -> None:
        # Holding the write lock keeps another writer from removing the generation before it is open.
        with self._write_lock.acquire(timeout=-1 if should_wait else 0):
            manifest = self.update_index()
            with self._reader_lock:
                self._open_reader(manifest)

    def _open_published_generation(self, state: CollectionState) -> Manifest | None:
        """Open the published generation if it is new and intact. Return the manifest of the open reader."""
        with self._reader_lock:
            manifest = generations.read_manifest()
            if (
                manifest
                and manifest.identity == str(state.identity)
                and manifest != self._get_open_manifest(state)
            ):
                # A writer may remove the generation while it is being opened.
                with suppress(CorruptIndexError, OSError, ValueError):
                    generations.verify_checksums(manifest)
                    self._open_reader(manifest)
            return self._get_open_manifest(state)

    def _open_reader(self, manifest: Manifest) -> None:
        from geniusfilter.search.index.reader import IndexReader

        self._reader = IndexReader(manifest)

    def _get_open_manifest(self, state: CollectionState) -> Manifest | None:
        """Return the manifest of the open reader, if it indexes the database that `state` describes."""
        reader = self._reader
        return reader.manifest if reader and reader.manifest.identity == str(state.identity) else None


def _find_reusable_generation(state: CollectionState) -> Manifest | None:
    manifest = generations.read_manifest()
    # An index that is ahead of `state` was written before the database was restored from a backup.
    if not (manifest and manifest.identity == str(state.identity) and manifest.revision <= state.revision):
        return None
    if model_selection.is_outdated(manifest.model):
        return None
    try:
        generations.verify_checksums(manifest)
    except CorruptIndexError as error:
        logger.warning("The text index is corrupt and will be rebuilt: %s", error)
        return None
    return manifest


def _can_update_inline(manifest: Manifest) -> bool:
    changed_count = _count_changed_pages(manifest, MAX_INLINE_PAGES + 1)
    needs_rebuild = (
        changed_count > manifest.changes_left
        or not manifest.is_on_disk
        or model_selection.is_outdated(manifest.model)
    )
    return _can_rebuild_inline() if needs_rebuild else changed_count <= MAX_INLINE_PAGES


def _count_changed_pages(manifest: Manifest, limit: int) -> int:
    return Page.objects.filter(revision__gt=manifest.revision)[:limit].count()


def _can_rebuild_inline() -> bool:
    return not Page.objects.filter_live()[MAX_INLINE_PAGES:].exists()


def _require_disk_space(manifest: Manifest) -> None:
    """The database may share the disk, and optional work must not fill it."""
    required_bytes = 2 * sum((manifest.directory / name).stat().st_size for name in manifest.checksums)
    if shutil.disk_usage(manifest.directory).free < required_bytes:
        raise UserError(f"It needs {required_bytes // 10**6 + 1} MB free in {settings.DATA_DIR}.")


_manager_by_data_directory: VersionedCache[IndexManager] = VersionedCache()


def get_index_manager() -> IndexManager:
    directory = settings.DATA_DIR
    return _manager_by_data_directory.get_or_compute(directory, lambda _previous: IndexManager(directory))


def update_index(progress: Progress = discard_progress) -> Manifest:
    """Block until every page in the database is searchable on this host, by embeddings too if possible."""
    download_missing_model(progress)
    return get_index_manager().update_index(progress)


def download_missing_model(progress: Progress = discard_progress) -> None:
    """Download the model that the next update needs. This holds no lock, so that no search waits for it."""
    manifest = generations.read_manifest()
    keeps_model = (
        manifest
        and _count_changed_pages(manifest, manifest.changes_left + 1) <= manifest.changes_left
        and not model_selection.is_outdated(manifest.model)
    )
    choice = manifest.model if manifest and keeps_model else model_selection.choose_model()
    if model_selection.needs_download(choice):
        model_selection.try_download(choice, progress)


def check_index_readiness(state: CollectionState) -> bool:
    return get_index_manager().check_readiness(state)


def start_periodic_compaction() -> None:
    """Start the thread that schedules compactions. Call it once per host."""
    run_periodically(
        get_index_manager().compact_if_idle, COMPACTION_IDLE_SECONDS, _COMPACTION_FAILURE_MESSAGE
    )


def run_compaction() -> None:
    """The entry point of the compaction process."""
    try:
        download_missing_model()
        get_index_manager().compact_index(COMPACTION_NICENESS)
    except UserError as error:
        sys.exit(f"{_COMPACTION_FAILURE_MESSAGE} {error}")
    except Exception:
        logger.exception(_COMPACTION_FAILURE_MESSAGE)
        sys.exit(1)
