"""Adds and syncs sources in the calling process, then updates the topics and the index."""

import time
from collections.abc import Iterable, Sequence
from typing import Any

from clustering.common.errors import UserError
from clustering.models import CollectionState
from geniusfilter.ingest import recognition
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.sources import lifecycle
from geniusfilter.ingest.sources.source_resolver import resolve_source
from geniusfilter.ingest.sync import sync_source
from geniusfilter.ingest.sync_report import SyncReport
from geniusfilter.search.index import generations
from geniusfilter.utils.progress import Progress, discard_progress

OCR_PUBLISH_INTERVAL_SECONDS = 120


def add_sources(
    locations: Sequence[str], progress: Progress = discard_progress, dry_run: bool = False, **options: Any
) -> SyncReport:
    """Add and sync `locations`, and return once their pages are searchable. `options` are `Source` fields."""
    # Validate all locations before the first write.
    resolved_sources = [resolve_source(location) for location in locations]
    for source in resolved_sources:
        lifecycle.configure_source(source, **options)
    if dry_run:
        # Loads the crawler and the parsers.
        from geniusfilter.ingest.dry_run import preview_sources

        report = preview_sources(resolved_sources)
        report.notes += [
            f"“{source}” is already a source. This would change its {changes}."
            for source in resolved_sources
            if (changes := lifecycle.describe_changes(source))
        ]
        return report
    created = [lifecycle.create_source(location, **options) for location in locations]
    report = sync_sources(dict.fromkeys(source for source, _ in created), progress)
    report.notes[:0] = dict.fromkeys(note for _, notes in created for note in notes)
    return report


def sync_sources(sources: Iterable[Source], progress: Progress) -> SyncReport:
    """Sync `sources`. A source that fails is recorded in the report, and does not stop the others."""
    report, revision = SyncReport(), CollectionState.load().revision
    for source in sources:
        try:
            sync_source(source, progress, report)
        except UserError as error:
            report.failures.append(str(error))
    publish_changes(progress, previous_revision=revision)
    return report


def recognize_text(progress: Progress) -> int:
    """Run OCR on the pending documents, making them searchable as it goes. Return their number."""
    revision, published_at, document_count = CollectionState.load().revision, time.monotonic(), 0
    for _ in recognition.recognize_documents(progress):
        document_count += 1
        if time.monotonic() - published_at > OCR_PUBLISH_INTERVAL_SECONDS:
            publish_changes(progress)
            published_at = time.monotonic()
    publish_changes(progress, previous_revision=revision)
    return document_count


def publish_changes(progress: Progress, previous_revision: int | None = None) -> None:
    """Update the topics and the index, unless the collection is indexed and still at `previous_revision`."""
    state, manifest = CollectionState.load(), generations.read_manifest()
    is_indexed = manifest and (manifest.identity, manifest.revision) == (str(state.identity), state.revision)
    if state.revision != previous_revision or not is_indexed:
        # This import takes longer than the sync of an unchanged directory.
        from geniusfilter.pipeline.staleness import handle_sync_finished

        handle_sync_finished(progress)
