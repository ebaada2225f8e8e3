"""Store the lines of log files in batches, skipping those that were imported before."""

from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import compress

import numpy as np
from django.db import transaction
from django.utils.crypto import salted_hmac

from clustering.algorithms.types import BoolArray, IntArray
from clustering.common.errors import UserError
from tracker.access_logs import url_table
from tracker.access_logs.block_parser import (
    BOT,
    IGNORED,
    PAGE_VIEW,
    REJECTED,
    ParallelMap,
    ParsedLines,
    Rejection,
    merge_parsed_lines,
    parse_blocks,
)
from tracker.access_logs.log_reader import LogReader
from tracker.access_logs.models import LogBatch, LogImport, LogSettings
from tracker.access_logs.request_filter import FilterRules

BATCH_LINE_COUNT = 200_000
MAX_SAMPLES_PER_REASON = 5
_MAX_FILE_LIST_LENGTH = 500
# Not a module path. Stored line hashes and visitor keys depend on this value.
_HASH_SALT = "tracker.logs"


@contextmanager
def lock_log_data() -> Iterator[None]:
    """Open a transaction that excludes other writers of log data."""
    with transaction.atomic():
        LogSettings.objects.select_for_update().get()
        yield


class LogImporter:
    """Imports files into one `LogImport`. Each batch is atomic, so an interrupted import can be repeated."""

    def __init__(
        self, on_progress: Callable[[int], None] = lambda _: None, parallel_map: ParallelMap | None = None
    ) -> None:
        """`on_progress` receives the number of lines read. Web and Celery processes omit `parallel_map`."""
        # Unsaved until the first new line.
        self.record = LogImport()
        self.notes: list[str] = []
        self._on_progress = on_progress
        self._parallel_map = parallel_map
        self._line_count = 0
        self._file_names: list[str] = []
        settings, secret = LogSettings.load(), salted_hmac(_HASH_SALT, "").digest()
        self._rules = FilterRules(secret, settings.page_parameters, settings.visitor_cookie)

    def import_log(self, reader: LogReader) -> None:
        deduplicator = _LineDeduplicator()
        for lines in self._iter_batches(reader):
            with lock_log_data():
                self._check_not_removed(reader.name)
                is_new = deduplicator.find_new_lines(lines)
                if is_new.any():
                    self._update_record(reader.name, lines, is_new)
                    self._store_batch(lines, is_new)
        if reader.has_partial_line:
            self.notes.append(f"The last line of {reader.name} is unfinished, and was left for next time.")

    def _iter_batches(self, reader: LogReader) -> Iterator[ParsedLines]:
        parts, batch_size = [], 0
        for part in parse_blocks(reader.iter_blocks(), self._rules, self._parallel_map):
            parts.append(part)
            batch_size += len(part.kinds)
            self._line_count += len(part.kinds)
            self._on_progress(self._line_count)
            if batch_size >= BATCH_LINE_COUNT:
                yield merge_parsed_lines(parts)
                parts, batch_size = [], 0
        if batch_size:
            yield merge_parsed_lines(parts)

    def _check_not_removed(self, file_name: str) -> None:
        """Raise if `record` was removed: saving it again would restore its counts without its batches."""
        if self.record.pk and not LogImport.objects.filter(id=self.record.pk).exists():
            import_id, self.record, self._file_names = self.record.pk, LogImport(), []
            raise UserError(f"Import {import_id} was removed while it was reading {file_name}.")

    def _update_record(self, file_name: str, lines: ParsedLines, is_new: BoolArray) -> None:
        record, counts = self.record, np.bincount(lines.kinds[is_new], minlength=PAGE_VIEW + 1).tolist()
        if file_name not in self._file_names:
            self._file_names.append(file_name)
        record.files = ", ".join(self._file_names)[:_MAX_FILE_LIST_LENGTH]
        record.lines += sum(counts)
        record.rejected += counts[REJECTED]
        record.robots += counts[BOT]
        record.ignored += counts[IGNORED]
        record.views += counts[PAGE_VIEW]
        self._add_rejections(file_name, list(compress(lines.rejections, is_new[lines.kinds == REJECTED])))
        record.save()

    def _add_rejections(self, file_name: str, rejections: list[Rejection]) -> None:
        reason_counts = Counter(self.record.reasons)
        for rejection in rejections:
            reason_counts[rejection.reason] += 1
            if reason_counts[rejection.reason] <= MAX_SAMPLES_PER_REASON:
                self.record.samples.append({"file": file_name, **rejection._asdict()})
        self.record.reasons = dict(reason_counts)

    def _store_batch(self, lines: ParsedLines, is_new: BoolArray) -> None:
        new_views = lines.views._replace(rows=lines.views.rows[is_new[lines.kinds == PAGE_VIEW]])
        self.record.batches.create(
            first_at=lines.timestamps.min(),
            last_at=lines.timestamps.max(),
            marks=np.sort(lines.hashes[is_new]).tobytes(),
            views=url_table.pack_table(new_views),
        )


class _LineDeduplicator:
    """Finds the lines of one file that no import has stored, under any file name.

    A log can contain identical lines, so the nth occurrence in a file is new unless n are stored.
    """

    def __init__(self) -> None:
        # The first timestamp, last timestamp and sorted hashes of each earlier batch of this file.
        self._previous_batches: list[tuple[float, float, IntArray]] = []

    def find_new_lines(self, lines: ParsedLines) -> BoolArray:
        first_at, last_at = lines.timestamps.min(), lines.timestamps.max()
        order = np.argsort(lines.hashes, kind="stable")
        hashes, v1_hashes = lines.hashes[order], lines.v1_hashes[order]
        # For each line: its earlier occurrences in this file, minus its stored occurrences.
        surplus = np.arange(len(hashes)) - np.searchsorted(hashes, hashes)
        for previous_first_at, previous_last_at, previous_hashes in self._previous_batches:
            if previous_first_at <= last_at and previous_last_at >= first_at:
                surplus += _count_occurrences(hashes, previous_hashes)
        overlapping_batches = LogBatch.objects.filter(first_at__lte=last_at, last_at__gte=first_at)
        for version, data in overlapping_batches.values_list("hash_version", "marks").iterator(chunk_size=8):
            surplus -= _count_occurrences(v1_hashes if version == 1 else hashes, np.frombuffer(data, "<i8"))
        self._previous_batches.append((first_at, last_at, hashes))
        is_new = np.empty(len(hashes), dtype=bool)
        is_new[order] = surplus >= 0
        return is_new


def _count_occurrences(values: IntArray, sorted_values: IntArray) -> IntArray:
    return np.searchsorted(sorted_values, values, "right") - np.searchsorted(sorted_values, values, "left")
