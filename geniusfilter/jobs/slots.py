"""Limit how many of a worker's processes run syncs or OCR, which take hours, so that other jobs still run."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

SYNC_TASK = "read_source"
CRAWL_HELPER_TASK = "help_crawl"
OCR_TASK = "recognize_text"


@dataclass(frozen=True)
class SyncSlots:
    """A semaphore of lock files in `lock_directory`. A killed process releases its slot."""

    lock_directory: Path
    concurrency: int

    @contextmanager
    def acquire_slot(self, task_name: str) -> Iterator[bool]:
        """Yield whether `task_name` may run now. A sync holds its slot until the block ends."""
        if task_name not in (SYNC_TASK, CRAWL_HELPER_TASK, OCR_TASK):
            yield True
            return
        # Syncs take the first free slot, so a helper never joins a worker that already crawls alone.
        slot_count = 1 if task_name == CRAWL_HELPER_TASK else max(self.concurrency - 1, 1)
        for index in range(slot_count):
            try:
                lock = FileLock(self.lock_directory / f"{index}.lock").acquire(timeout=0)
            except Timeout:
                continue
            with lock:
                yield True
            return
        yield False
