"""Turn `{url, title, text}` records, from JSON Lines or the push API, into pages. Nothing is fetched."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import partial
from pathlib import Path

from clustering.common.batches import iter_batches
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.pages.entries import mark_unlisted_entries
from geniusfilter.ingest.pages.items import (
    BATCH_SIZE,
    MAX_BATCH_BYTES,
    IngestItem,
    make_entry,
    make_invalid_item,
)
from geniusfilter.ingest.pages.page_writer import PageWriter
from geniusfilter.ingest.parsers.types import ExtractedContent, compute_checksum, normalize_lines
from geniusfilter.ingest.reasons import Reason, SkipError
from geniusfilter.ingest.sources import source_files, uploads
from geniusfilter.ingest.sources.directory_scan import compute_file_fingerprint
from geniusfilter.utils import json_lines, limits, url_normalization
from geniusfilter.utils.dates import parse_timestamp
from geniusfilter.utils.progress import Progress

# Of an input value that an error message quotes.
_MAX_QUOTED_LENGTH = 80


@dataclass
class PageRecord:
    # For an invalid record, its location in the input, such as "line 7".
    url: str
    title: str = ""
    text: str = ""
    skip_error: SkipError | None = None
    date: datetime | None = None

    def to_content(self) -> ExtractedContent:
        return ExtractedContent(self.title, normalize_lines(self.text.replace("\0", " ")))


def sync_records(source: Source, progress: Progress) -> None:
    """Store the records of the file of `source`, unless its fingerprint is unchanged."""
    path = Path(source.location)
    fingerprint = compute_file_fingerprint(path.stat()) if source.location and path.exists() else ""
    if fingerprint and fingerprint == source.fingerprint:
        return
    listed_keys = set()

    def iter_items() -> Iterator[IngestItem]:
        for done_count, item in enumerate(build_ingest_items(source, iter_records(source)), 1):
            progress(f"Reading {source}", done_count, None)
            listed_keys.add(item.entry.key)
            yield item

    PageWriter(source).write_items(iter_items())
    mark_unlisted_entries(source, listed_keys)
    uploads.remove_unlisted_pages(source)
    source.update_fields(fingerprint=fingerprint)


def iter_records(source: Source) -> Iterator[PageRecord]:
    return parse_records(_iter_json_values(source))


def parse_records(values: Iterable[tuple[str, object]]) -> Iterator[PageRecord]:
    """Yield a record for each `(location, value)`. An invalid value or a repeated URL sets `skip_error`."""
    first_locations: dict[str, str] = {}
    for location, value in values:
        try:
            record = _parse_record(value)
            first_location = first_locations.setdefault(compute_url_key(record.url), location)
            if first_location != location:
                raise SkipError(Reason.REPEATED, f"{record.url} is the page of {first_location}")
        except SkipError as error:
            record = PageRecord(location, skip_error=error)
        yield record


def build_ingest_items(source: Source, records: Iterable[PageRecord]) -> Iterator[IngestItem]:
    """Yield an item for each of `records`, with content only if the record has changed."""
    for batch in iter_batches(records, BATCH_SIZE, lambda record: len(record.text), MAX_BATCH_BYTES):
        new_entries = [make_entry(source, record.url) for record in batch]
        keys = [entry.key for entry in new_entries]
        stored_entries = {entry.key: entry for entry in source.entries.filter(key__in=keys)}
        for record, new_entry in zip(batch, new_entries, strict=True):
            if record.skip_error:
                yield make_invalid_item(source, record.url, record.skip_error)
            else:
                yield _build_item(record, stored_entries.get(new_entry.key, new_entry))


def _build_item(record: PageRecord, entry: SourceEntry) -> IngestItem:
    fingerprint = compute_checksum(f"{record.title}\0{record.text}")
    entry.change, entry.listed, entry.declared_at = "", True, record.date
    try:
        content = record.to_content() if entry.fingerprint != fingerprint else None
    except SkipError as error:
        return IngestItem.from_skip(entry, error)
    entry.fingerprint = fingerprint
    return IngestItem(entry, content)


def _iter_json_values(source: Source) -> Iterator[tuple[str, object]]:
    """Yield `(location, value)` for each record. The value of an undecodable one is a `SkipError`."""
    with source_files.open_source_file(source) as file:
        read_all = partial(source_files.read_source_file, source)
        for record in json_lines.iter_json_records(file, limits.MAX_RECORD_BYTES, read_all):
            if record.error:
                is_too_long = isinstance(record.error, json_lines.RecordTooLongError)
                yield (
                    record.location,
                    SkipError(Reason.TOO_BIG if is_too_long else Reason.BROKEN, str(record.error)),
                )
            else:
                yield record.location, record.value


def _parse_record(value: object) -> PageRecord:
    if isinstance(value, SkipError):
        raise value
    if not isinstance(value, dict):
        raise SkipError(Reason.BROKEN, "it is not an object with url, title and text")
    fields = {name.strip().lower(): field_value for name, field_value in value.items()}
    for name in ("url", "text"):
        if name not in fields:
            field_names = ", ".join(fields)[:_MAX_QUOTED_LENGTH] or "braces"
            raise SkipError(Reason.BROKEN, f"it has no “{name}”, only {field_names}")
    raw_url, title, text = (_get_string_field(fields, name) for name in ("url", "title", "text"))
    if not (url := url_normalization.clean_url_with_fragment(raw_url)):
        raise SkipError(
            Reason.BAD_ADDRESS, f"“{raw_url[:_MAX_QUOTED_LENGTH]}” is not a valid http or https address"
        )
    # Records may have a `date` of any type for their own purposes, so an unreadable one is no error.
    return PageRecord(
        url, title, text, date=parse_timestamp(str(fields["date"])) if "date" in fields else None
    )


def _get_string_field(fields: dict[str, object], name: str) -> str:
    value = fields.get(name)
    if isinstance(value, dict | list):
        raise SkipError(Reason.BROKEN, f"its “{name}” is not a string")
    return "" if value is None else str(value)
