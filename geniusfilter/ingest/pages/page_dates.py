"""Decide the date of each page of a source: by its metadata, else its name, else its modification time."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import UTC, datetime, time, timedelta
from itertools import pairwise
from typing import NamedTuple
from urllib.parse import unquote

from django.utils import timezone

from clustering.common.batches import iter_batches
from clustering.models import CollectionState
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.pages.items import BATCH_SIZE
from geniusfilter.ingest.reasons import INGESTED_REASONS
from geniusfilter.utils.dates import find_partial_date, parse_partial_date, parse_timestamp
from geniusfilter.utils.url_normalization import FILES_ROOT, get_relative_path

# This many timestamps, each so close to the next, come from a copy, a build or a template, not from edits.
MIN_BURST_SIZE = 3
MAX_BURST_GAP = timedelta(seconds=30)
# A day without a time is that of a build if this many pages and this fraction of the source declare it.
MIN_BUILD_PAGE_COUNT, MIN_BUILD_RATIO = 10, 0.8
# A crawled page that is no older than this at its fetch merely gives the time of the request.
MAX_REQUEST_AGE = timedelta(minutes=2)
# File systems and archives give an unknown time as 1970 or 1980.
MIN_YEAR = 1981


class _EntryRow(NamedTuple):
    id: int
    url: str
    reason: str
    is_name_only: bool
    change: str
    checked_at: datetime | None
    fingerprint: str
    last_modified: str
    declared_at: datetime | None
    date: str


def update_dates(source: Source, keys: list[str] | None = None) -> None:
    """Set `SourceEntry.date` for the pages of `source`, or only `keys`. An unreadable one keeps its date."""
    entries = source.entries.filter(page__isnull=False)
    selected_entries = entries if keys is None else entries.filter(key__in=keys)
    rows = list(map(_EntryRow._make, selected_entries.values_list(*_EntryRow._fields)))
    declared_times = [row.declared_at for row in rows]
    modified_times = list(map(_get_modification_time, rows))
    # The date of a record is given on purpose.
    is_record_source = source.kind in (Source.Kind.RECORDS, Source.Kind.PUSH)
    batch_times = (
        set() if is_record_source else _find_batch_times(declared_times) | _find_batch_times(modified_times)
    )

    ids_by_date = defaultdict(list)
    for row, *timestamps in zip(rows, declared_times, modified_times, strict=True):
        declared_date, modified_date = (
            _format_date(timestamp, None if is_record_source else row) if timestamp not in batch_times else ""
            for timestamp in timestamps
        )
        # A file that was only touched or copied keeps its date.
        earlier_date = "" if row.change or is_record_source else row.date
        date = declared_date or _find_date_in_url(row.url) or earlier_date or modified_date
        if date != row.date and (row.reason in INGESTED_REASONS or row.is_name_only):
            ids_by_date[date].append(row.id)
    for date, entry_ids in ids_by_date.items():
        for batch in iter_batches(entry_ids, BATCH_SIZE):
            entries.filter(id__in=batch).update(date=date)
    if ids_by_date:
        CollectionState.increment_version()


def _get_modification_time(row: _EntryRow) -> datetime | None:
    if not row.url.startswith(FILES_ROOT):
        return parse_timestamp(row.last_modified) if row.last_modified else None
    # See `compute_file_fingerprint`. An upload has no modification time.
    match row.fingerprint.split(":"):
        case [_size, modified_ns, *_]:
            return datetime.fromtimestamp(min(max(0, int(modified_ns)), 2**62) / 1e9, UTC)
    return None


def _find_batch_times(timestamps: Iterable[datetime | None]) -> set[datetime]:
    """Return those of `timestamps` that tell when many files were copied or generated."""
    all_times = sorted(filter(None, timestamps))
    day_counts = Counter(timestamp for timestamp in all_times if timestamp.time() == time.min)
    min_day_count = max(MIN_BUILD_PAGE_COUNT, MIN_BUILD_RATIO * len(all_times))
    batch_times = {day for day, count in day_counts.items() if count >= min_day_count}
    times = [timestamp for timestamp in all_times if timestamp not in day_counts]
    gaps = (index for index in range(1, len(times)) if times[index] - times[index - 1] > MAX_BURST_GAP)
    for start, end in pairwise([0, *gaps, len(times)]):
        if end - start >= MIN_BURST_SIZE:
            batch_times.update(times[start:end])
    return batch_times


def _format_date(timestamp: datetime | None, row: _EntryRow | None) -> str:
    """Return the day of `timestamp`, or "" if it is a default, in the future, or the fetch time of `row`."""
    if not timestamp or timestamp.year < MIN_YEAR or timestamp > timezone.now() + timedelta(days=1):
        return ""
    fetched_at = row.checked_at if row and not row.url.startswith(FILES_ROOT) else None
    return (
        "" if fetched_at and abs(fetched_at - timestamp) < MAX_REQUEST_AGE else timestamp.date().isoformat()
    )


def _find_date_in_url(url: str) -> str:
    """Return the date in the file name, or else in the directories. A later year than the next is no date."""
    path = unquote(get_relative_path(url))
    if "19" not in path and "20" not in path:
        return ""
    name_date, path_date = find_partial_date(path.rstrip("/").rpartition("/")[2]), find_partial_date(path)
    date = path_date if path_date.startswith(name_date) else name_date
    return date if date and parse_partial_date(date).year <= timezone.now().year + 1 else ""
