"""Import log files by command, schedule or upload, and remove imports."""

import glob
import os
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import IO, BinaryIO

from django.core.files.uploadedfile import UploadedFile

from clustering.common.errors import UserError
from geniusfilter.analytics import staleness, summary
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.utils.files import open_decompressed
from geniusfilter.utils.progress import Progress, discard_progress
from geniusfilter.utils.subprocess_rpc import map_in_processes
from tracker import keys
from tracker.access_logs import page_views
from tracker.access_logs.importer import LogImporter
from tracker.access_logs.log_reader import LogReader
from tracker.access_logs.models import LogImport, LogSettings, SeenFile

MAX_PROCESSES = 4
MAX_UPLOAD_CHARACTERS = 500_000_000


def import_files(paths: Sequence[str], progress: Progress = discard_progress) -> LogImporter:
    """Import `paths`. Raise `UserError`, and store nothing, if any of them is not a log."""
    importer = _create_importer(progress, min(os.cpu_count() or 1, MAX_PROCESSES))
    # Creating a reader validates the format. A pipe can be read only once, so it is validated on import.
    for path in (path for path in paths if not Path(path).is_fifo()):
        with _open_file(path) as file:
            _create_reader(file, path)
    try:
        for path in paths:
            with _open_file(path) as file:
                importer.import_log(_create_reader(file, path))
    except UserError as error:
        _finish_import(importer, progress)
        raise _add_stored_count(error, importer) from error
    _finish_import(importer, progress)
    return importer


def import_scheduled(progress: Progress = discard_progress) -> str:
    """Import the changed files of `LogSettings.log_paths`, and then raise `UserError` if any failed."""
    importer, errors, current_keys = _create_importer(progress), [], []
    seen_keys = set(SeenFile.objects.values_list("key", flat=True))
    for pattern in filter(None, map(str.strip, LogSettings.load().log_paths.splitlines())):
        paths = sorted(filter(os.path.isfile, glob.glob(pattern)))  # noqa: PTH207
        if not paths:
            errors.append(f"No file matches {pattern} on the machine that runs jobs.")
        for path in paths:
            try:
                current_keys.append(_import_if_changed(path, seen_keys, importer))
            except UserError as error:
                errors.append(str(error))
    SeenFile.objects.exclude(key__in=current_keys).delete()
    SeenFile.objects.bulk_create([SeenFile(key) for key in current_keys], ignore_conflicts=True)
    _finish_import(importer, progress)
    if errors:
        raise UserError(" ".join([*errors, describe_import(importer.record)]))
    return describe_import(importer.record)


def import_uploads(files: Sequence[UploadedFile]) -> LogImporter:
    """Parse `files` in this process, and enqueue a job for the statistics.

    A worker may be on another machine that shares only the database, where a raw log must not be stored.
    """
    readers = [_create_reader(file, file.name or "", MAX_UPLOAD_CHARACTERS) for file in files]
    importer = LogImporter()
    try:
        # Each reader holds a block of text, so release it once it is imported.
        while readers:
            importer.import_log(readers.pop(0))
    except UserError as error:
        raise _add_stored_count(error, importer) from error
    finally:
        if importer.record.pk:
            enqueue_job("summarise_logs", record=importer.record.pk)
    return importer


def remove_imports(import_ids: Sequence[int], progress: Progress = discard_progress) -> list[LogImport]:
    """Delete and return the imports, and recompute the statistics and ranking times without them."""
    records = page_views.delete_imports(import_ids)
    summary.update_summary(progress=progress)
    return records


def format_removal(record: LogImport) -> str:
    return f"Removed the import of {record.files}. Lines: {record.lines:,}. Page views: {record.views:,}."


def describe_import(record: LogImport) -> str:
    if not record.lines:
        return "No new lines."
    return (
        f"New lines: {record.lines:,}. Page views: {record.views:,}. Sessions: {record.sessions or 0:,}. "
        f"From robots: {record.robots:,}. Assets, redirects and errors: {record.ignored:,}. "
        f"Rejected: {record.rejected:,}."
    )


def _create_importer(progress: Progress, process_count: int = 1) -> LogImporter:
    parallel_map = partial(map_in_processes, process_count=process_count) if process_count > 1 else None
    return LogImporter(lambda line_count: progress("Reading lines", line_count, None), parallel_map)


def _create_reader(file: IO[bytes], name: str, max_characters: float = float("inf")) -> LogReader:
    name = _sanitize_name(name)
    try:
        return LogReader(open_decompressed(file), name, max_characters)
    except OSError as error:
        raise UserError(f"{name} cannot be read: {error.strerror}.") from error


def _import_if_changed(path: str, seen_keys: set[int], importer: LogImporter) -> int:
    """Import `path` unless its `SeenFile.key` is in `seen_keys`. Return that key."""
    with _open_file(path) as file:
        stat = os.fstat(file.fileno())
        key = keys.hash_to_int(repr((path, stat.st_size, stat.st_mtime_ns)))
        if key not in seen_keys:
            importer.import_log(_create_reader(file, path))
    return key


def _open_file(path: str) -> BinaryIO:
    try:
        return Path(path).open("rb")
    except OSError as error:
        raise UserError(f"{_sanitize_name(path)} cannot be read: {error.strerror}.") from error


def _sanitize_name(file_name: str) -> str:
    """Replace the surrogates of an undecodable `file_name`, which cannot be stored or printed."""
    return file_name.encode(errors="replace").decode()


def _finish_import(importer: LogImporter, progress: Progress) -> None:
    if importer.record.pk:
        summary.update_summary(importer.record, progress)
    elif staleness.is_stale():
        summary.update_summary(progress=progress)


def _add_stored_count(error: UserError, importer: LogImporter) -> UserError:
    line_count = importer.record.lines
    return (
        UserError(f"{error} The {line_count:,} new lines read before that were kept.")
        if line_count
        else error
    )
