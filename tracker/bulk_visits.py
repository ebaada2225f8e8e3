"""Import and export visits in bulk."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple

from django.db.models import Q, QuerySet

from clustering.common.batches import iter_batches
from tracker import counters, keys, session_signals, sql
from tracker.algorithms.sessions import Signal
from tracker.models import ImportedRow, Visit, VisitorEvent

EXPORT_COLUMNS = ("url", "visitor", "seconds", "topic", "query", "position", "at")
FLAG_COLUMNS = ("wrong_topic", "simulated")
MAX_POSITION = 1_000_000
# The visitors whose session signals one transaction derives.
_SIGNALS_BATCH_SIZE = 500


@dataclass(frozen=True, slots=True)
class ImportedVisit:
    page_id: int
    visitor: str
    # The dwell time. It may be None, for unknown, only if `wrong_topic` is set.
    seconds: float | None
    topic_id: int | None = None
    query: str = ""
    position: int | None = None
    # None means the time of the import.
    at: datetime | None = None
    wrong_topic: bool = False
    simulated: bool = False
    # The section at which the page was opened: the fragment of its URL.
    section: str = ""


class _PendingVisit(NamedTuple):
    visit: ImportedVisit
    fingerprint: int
    visitor_key: int
    dwell_ms: int | None
    # Unix milliseconds, or 0 if `visit.at` is None.
    opened_at: int


class _VisitRow(NamedTuple):
    """The columns of `Visit`."""

    visitor: str
    visitor_key: int
    page_id: int
    topic_id: int | None
    query: str
    query_key: int
    position: int
    at: int
    time_given: bool
    ms: int | None
    counted_ms: int | None
    wrong_topic: bool
    simulated: bool
    section_key: int
    signals: int
    counted: bool = True
    changed: bool = False
    cookie: int = VisitorEvent.Cookie.OLD.value
    left_for_original: bool = False


def store_visits(visits: Iterable[ImportedVisit], simulated: bool = False) -> int:
    """Store the `visits` that no earlier call stored, and return their count. Repeats in one call count."""
    now_ms, stored_count = keys.get_time_ms(), 0
    visitor_keys: set[int] = set()
    for batch in iter_batches(_add_fingerprints(visits), sql.BATCH_SIZE):
        with counters.update_counters() as deltas:
            new_visits = _exclude_stored_visits(batch)
            rows = [_build_row(pending, now_ms, simulated) for pending in new_visits]
            sql.insert_rows(ImportedRow, ["fingerprint"], [(pending.fingerprint,) for pending in new_visits])
            sql.insert_rows(Visit, _VisitRow._fields, rows)
            for row in rows:
                deltas.count_visit(row.at)
                deltas.count_dwell_time(row.at, row.ms)
                deltas[counters.SIMULATED_EVENTS, 0] += row.simulated
            if rows:
                deltas.mark_feedback_changed()
        stored_count += len(rows)
        visitor_keys.update(row.visitor_key for row in rows)
    site_log_dwell_time = session_signals.estimate_site_log_dwell_time()
    for key_batch in iter_batches(sorted(visitor_keys), _SIGNALS_BATCH_SIZE):
        with counters.update_counters() as deltas:
            session_signals.update_signals(key_batch, site_log_dwell_time)
            deltas.mark_feedback_changed()
    return stored_count


def compute_section_key(section: str) -> int:
    """Return the value of `Visit.section_key` for the untrusted identifier `section`, which may be empty."""
    return keys.hash_to_int(keys.normalize_query(section)) if section else 0


def get_export_columns() -> list[str]:
    """Return `EXPORT_COLUMNS`, and each of `FLAG_COLUMNS` that is set on any visit."""
    return [
        *EXPORT_COLUMNS,
        *(flag for flag in FLAG_COLUMNS if Visit.objects.filter(**{flag: True}).exists()),
    ]


def export_rows() -> Iterator[dict[str, object]]:
    """Yield the unexpired visits that have a dwell time or `wrong_topic`, in the format of `importvisits`."""
    columns = get_export_columns()
    flag_columns = columns[len(EXPORT_COLUMNS) :]
    visits = Visit.objects.filter(Q(ms__isnull=False) | Q(wrong_topic=True)).order_by("id")
    rows = visits.values_list(
        "id", "page__url", "visitor", "ms", "topic__slug", "query", "position", "at", *flag_columns
    )
    for url, visitor_id, dwell_ms, topic_slug, query, position, opened_at, *flags in _iter_by_id(rows):
        seconds = None if dwell_ms is None else dwell_ms / 1000
        timestamp = keys.from_ms(opened_at).isoformat(timespec="milliseconds")
        values = (url, visitor_id, seconds, topic_slug, query or None, position or None, timestamp, *flags)
        yield dict(zip(columns, values, strict=True))


def _iter_by_id(rows: QuerySet[Visit, Any]) -> Iterator[tuple[Any, ...]]:
    """Stream `rows`, which are ordered by their first column `id`, and omit that column."""
    last_id = 0
    while batch := list(rows.filter(id__gt=last_id)[: sql.BATCH_SIZE]):
        last_id = batch[-1][0]
        yield from (row[1:] for row in batch)


def _add_fingerprints(visits: Iterable[ImportedVisit]) -> Iterator[_PendingVisit]:
    """Fingerprint each visit by its content and occurrence number, so that identical rows stay distinct."""
    occurrence_counts: Counter[int] = Counter()
    for visit in visits:
        dwell_ms = None if visit.seconds is None else round(visit.seconds * 1000)
        opened_at = keys.to_ms(visit.at) if visit.at else 0
        # This format is stored, as `ImportedRow.fingerprint`.
        content_hash = keys.hash_to_int(
            f"{visit.page_id} {dwell_ms} {opened_at} {visit.topic_id} {visit.position} "
            f"{visit.visitor}\0{visit.query}"
        )
        fingerprint = content_hash ^ occurrence_counts[content_hash]
        yield _PendingVisit(visit, fingerprint, keys.hash_to_int(visit.visitor), dwell_ms, opened_at)
        occurrence_counts[content_hash] += 1


def _exclude_stored_visits(batch: list[_PendingVisit]) -> list[_PendingVisit]:
    """Drop the visits that were imported before, or that this site recorded and exported itself."""
    imported_rows = ImportedRow.objects.filter(pk__in=[pending.fingerprint for pending in batch])
    fingerprints = set(imported_rows.values_list("pk", flat=True))
    visitor_keys = {pending.visitor_key for pending in batch if pending.opened_at}
    recorded_visits = Visit.objects.filter(visitor_key__in=visitor_keys, time_given=False)
    recorded_keys = set(recorded_visits.values_list("visitor_key", "at"))
    return [
        pending
        for pending in batch
        if pending.fingerprint not in fingerprints
        and (pending.visitor_key, pending.opened_at) not in recorded_keys
    ]


def _build_row(pending: _PendingVisit, now_ms: int, is_simulated: bool) -> _VisitRow:
    visit = pending.visit
    # The callers' integers may be NumPy's, which the database drivers do not accept.
    return _VisitRow(
        visitor=visit.visitor,
        visitor_key=pending.visitor_key,
        page_id=int(visit.page_id),
        topic_id=visit.topic_id and int(visit.topic_id),
        query=keys.normalize_query(visit.query),
        query_key=keys.compute_query_key(visit.query),
        position=int(visit.position or 0),
        at=pending.opened_at or now_ms,
        time_given=bool(pending.opened_at),
        ms=pending.dwell_ms,
        counted_ms=pending.dwell_ms,
        wrong_topic=visit.wrong_topic,
        simulated=is_simulated or visit.simulated,
        section_key=compute_section_key(visit.section),
        # The signals of a visitor's only click, which then need no update.
        signals=(Signal.LAST_CLICK | Signal.SEARCH_END).value if visit.query else 0,
    )
