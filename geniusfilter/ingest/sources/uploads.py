"""Replace the file of an uploaded source with a revision."""

from pathlib import Path

from clustering.common.batches import iter_batches
from clustering.common.errors import UserError
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.pages import page_removal
from geniusfilter.ingest.pages.items import BATCH_SIZE
from geniusfilter.ingest.reasons import Reason
from geniusfilter.models import Job


def find_uploaded_source(revision: Source, name: str) -> Source | None:
    """Return the source with the file name and kind of `revision`, and with `name` unless that is empty."""
    filename = revision.upload.filename
    sources = (
        Source.objects.exclude_removing()
        .filter(kind=revision.kind, upload__filename=filename)
        .order_by("-id")
    )
    return sources.filter(name=name or filename).first() or (None if name else sources.first())


def replace_upload(source: Source, revision: Source) -> bool:
    """Store the file of the unsaved `revision` in `source`. Return False if its content is unchanged."""
    upload, filename = source.upload, revision.upload.filename
    is_document = source.kind == Source.Kind.FILE
    suffix = Path(upload.filename).suffix.lower()
    if revision.kind != source.kind or (is_document and Path(filename).suffix.lower() != suffix):
        raise UserError(f"{filename} is not the same type of file as {upload}. Add it as a new source.")
    if bytes(upload.content) == revision.upload.content:
        return False
    # A running job has loaded the old content, and `enqueue_job` would return that job instead of a new one.
    if source.job and source.job.state == Job.State.RUNNING:
        raise UserError(f"{upload} is being read right now. Upload the new version when that has finished.")
    upload.content = revision.upload.content
    # A document's file name is part of its page's URL.
    upload.filename = upload.filename if is_document else filename
    upload.save()
    return True


def remove_unlisted_pages(source: Source) -> None:
    """Remove the pages that only an earlier version of an uploaded list or record file had."""
    # A record that could not be parsed may be one of those pages.
    has_unparsed_records = source.entries.filter(
        origin="", reason__in=(Reason.BROKEN, Reason.TOO_BIG)
    ).exists()
    if source.location or has_unparsed_records:
        return
    entry_ids = list(source.entries.filter(listed=False, depth=0).values_list("id", flat=True))
    for batch in iter_batches(entry_ids, BATCH_SIZE):
        entries = SourceEntry.objects.filter(id__in=batch)
        page_removal.detach_entries(entries)
        entries.delete()
