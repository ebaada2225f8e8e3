"""Summarizes the files whose content is not searchable, and says what would make it so."""

from collections import Counter
from typing import NamedTuple

from django.db.models import Q

from clustering.common.formatting import format_count
from clustering.models import Page
from geniusfilter.ingest.models import Source, SourceEntry, SourceFile
from geniusfilter.ingest.parsers import media_types, ocr
from geniusfilter.ingest.reasons import ENCRYPTED_DETAIL, Reason

_MAX_LISTED_SUFFIXES = 5
_ARCHIVE_SUFFIXES = frozenset({"zip", "7z", "rar", "tar", "tgz", "gz", "bz2", "xz"})
# Documents that their own application can export.
_EXPORTABLE_SUFFIXES = frozenset(
    {"pages", "numbers", "key", "pub", "one", "vsd", "vsdx", "odg", "wpd", "wps", "indd", "xps", "djvu", "ps"}
)
# In the order of display. `{files}` is a count with its noun.
_MESSAGES = {
    "no_tesseract": "{files} with scanned pages or pictures. Install Tesseract (tesseract-ocr) to read them.",
    "awaits_ocr": "{files} waiting for OCR, which runs in the background. "
    "“geniusfilter sources ocr” runs it now.",
    "encrypted": "{files} with a password. Save a copy without one.",
    "broken": "{files} that could not be read. Open and save again, or export as PDF.",
    "too_big": "{files} over a size limit. Split into smaller files.",
    "archive": "{files} in an archive format ({suffixes}). Unpack into the directory.",
    "exportable": "{files} in an application's own format ({suffixes}). Export as PDF.",
    "unsupported": "{files} in other formats ({suffixes}), which are found by name only.",
}


class UnreadGroup(NamedTuple):
    source_id: int
    source_name: str
    # The `SourceEntry.reason` of the group's first file.
    reason: str
    file_count: int
    message: str


def summarize_unread_files(source: Source | None = None) -> list[UnreadGroup]:
    """Group the unread files of `source`, or of all sources, by source and cause."""
    reasons = (Reason.UNSUPPORTED, Reason.BROKEN, Reason.TOO_BIG)
    entries = (source.entries if source else SourceEntry.objects).filter(
        Q(needs_ocr=True) | Q(is_name_only=True, reason__in=reasons), page__isnull=False
    )
    ocr_cause = "awaits_ocr" if ocr.is_installed() else "no_tesseract"
    groups: dict[tuple[int, str], tuple[str, Counter[str]]] = {}
    rows = entries.values_list("source", "url", "reason", "detail", "needs_ocr")
    for source_id, url, reason, detail, needs_ocr in rows.iterator():
        suffix = media_types.get_suffix(url)
        cause = ocr_cause if needs_ocr else _find_cause(reason, detail, suffix)
        groups.setdefault((source_id, cause), (reason, Counter()))[1][suffix] += 1
    causes = list(_MESSAGES)
    source_names = dict(Source.objects.values_list("id", "name")) if groups else {}
    return [
        UnreadGroup(
            source_id,
            source_names[source_id],
            reason,
            suffix_counts.total(),
            _format_message(cause, suffix_counts),
        )
        for (source_id, cause), (reason, suffix_counts) in sorted(
            groups.items(), key=lambda item: (causes.index(item[0][1]), item[0][0])
        )
    ]


def has_only_name(page: Page) -> bool:
    """Return True if neither the text nor the file of `page` is stored."""
    return (
        page.kind != "html"
        and SourceEntry.objects.filter(page=page.pk, is_name_only=True).exists()
        and not SourceFile.objects.filter(key=page.key).exists()
    )


def _find_cause(reason: str, detail: str, suffix: str) -> str:
    """Return a key of `_MESSAGES`."""
    if reason != Reason.UNSUPPORTED:
        return "encrypted" if detail == ENCRYPTED_DETAIL else reason
    return (
        "archive"
        if suffix in _ARCHIVE_SUFFIXES
        else "exportable"
        if suffix in _EXPORTABLE_SUFFIXES
        else reason
    )


def _format_message(cause: str, suffix_counts: Counter[str]) -> str:
    suffixes = [f".{suffix[:10]}" if suffix else "no suffix" for suffix, _ in suffix_counts.most_common()]
    listed_suffixes = suffixes[:_MAX_LISTED_SUFFIXES] + ["…"] * (len(suffixes) > _MAX_LISTED_SUFFIXES)
    files = format_count(suffix_counts.total(), "file")
    return _MESSAGES[cause].format(files=files, suffixes=", ".join(listed_suffixes))
