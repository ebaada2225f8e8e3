"""Load stored page views as sessions, archive expired ones as counts, and delete imports."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import F, QuerySet

from clustering.algorithms.types import FloatArray, IntArray
from clustering.common.batches import iter_batches
from clustering.common.errors import UserError
from tracker.access_logs import url_table
from tracker.access_logs.algorithms import bot_detection, sessionization
from tracker.access_logs.algorithms.dwell_statistics import DWELL_COUNTS_DTYPE, aggregate_counts
from tracker.access_logs.algorithms.sessionization import Sessions
from tracker.access_logs.block_parser import VIEW_DTYPE
from tracker.access_logs.importer import lock_log_data
from tracker.access_logs.models import (
    ImportAggregate,
    IntentAnalysis,
    LogArchive,
    LogBatch,
    LogImport,
    SeenFile,
)
from tracker.access_logs.url_table import UrlTable

_AGGREGATES_PER_MERGE = 100


@dataclass(frozen=True)
class PageViews:
    # Without bots. `sessions.page` holds indexes into `urls`.
    sessions: Sessions
    urls: list[str]
    # The largest response for each URL, in bytes.
    sizes: FloatArray
    # The import of each view in `sessions`.
    import_ids: IntArray


def get_unexpired_batches() -> QuerySet[LogBatch]:
    return LogBatch.objects.filter(views__isnull=False)


def load_page_views(batches: QuerySet[LogBatch], network_seconds: float) -> PageViews:
    """Sessionize the views of `batches`, and subtract `network_seconds` from each dwell time."""
    # (import ID, view count) of each batch.
    batch_sizes: list[tuple[int, int]] = []

    def iter_tables() -> Iterator[UrlTable]:
        for import_id, data in batches.order_by("first_at", "id").values_list("source", "views").iterator(8):
            table = url_table.unpack_table(data)  # type: ignore[arg-type]
            batch_sizes.append((import_id, len(table.rows)))
            yield table

    views, urls = url_table.merge_tables(iter_tables(), VIEW_DTYPE)
    sessions = sessionization.split_sessions(views["visitor"], views["page"].astype(np.int64), views["at"])
    sessions = sessions.select_views(~bot_detection.detect_bot_views(sessions))
    server_seconds = views["server"][sessions.input_index]
    seconds = sessionization.subtract_overhead(sessions.seconds, server_seconds, network_seconds)
    sizes = np.zeros(len(urls))
    np.maximum.at(sizes, views["page"], views["size"].astype(float))
    import_ids = np.repeat(*np.array(batch_sizes, dtype=np.int64).reshape(-1, 2).T)
    return PageViews(sessions.replace_dwell_times(seconds), urls, sizes, import_ids[sessions.input_index])


def update_import_counts(views: PageViews, record: LogImport) -> None:
    """Store the counts of `record` that need sessions. A session belongs to its earliest import."""
    session_starts = np.flatnonzero(sessionization.find_run_starts(views.sessions.session))
    first_import_ids = np.minimum.reduceat(views.import_ids, session_starts)
    view_count = int(np.count_nonzero(views.import_ids == record.pk))
    LogImport.objects.filter(id=record.pk).update(
        robots=F("robots") + F("views") - view_count,
        views=view_count,
        sessions=int(np.count_nonzero(first_import_ids == record.pk)),
    )


def add_archived_counts(counts: UrlTable) -> UrlTable:
    """Append the counts of expired views to `counts`, whose URLs keep their indexes."""
    data = LogArchive.load().tally
    if not data:
        return counts
    return url_table.merge_tables([counts, url_table.unpack_table(data)], DWELL_COUNTS_DTYPE)


def replace_batches_with_counts(
    batches: QuerySet[LogBatch], batch_count: int, counts: UrlTable, import_ids: IntArray
) -> bool:
    """Archive the anonymous `counts`, and delete the views of `batches`.

    `import_ids` has the import of each row of `counts`. Return False, and change nothing, if another process
    has changed the number of `batches` from `batch_count`.
    """
    with lock_log_data():
        if batches.count() != batch_count:
            return False
        for import_id in np.unique(import_ids).tolist():
            import_counts = UrlTable(counts.rows[import_ids == import_id], counts.urls)
            data = url_table.pack_table(_aggregate_rows(import_counts))
            ImportAggregate.objects.create(log_import_id=import_id, data=data)
        LogArchive.objects.update(tally=url_table.pack_table(_aggregate_rows(add_archived_counts(counts))))
        batches.update(views=None)
    return True


def delete_imports(import_ids: Sequence[int]) -> list[LogImport]:
    """Delete and return the imports, with their views, aggregates and line hashes.

    Raise `UserError`, and delete nothing, if one of `import_ids` does not exist.
    """
    with lock_log_data():
        if missing_ids := sorted(set(import_ids) - set(LogImport.objects.values_list("id", flat=True))):
            raise UserError(f"There is no log import with ID {missing_ids[0]}. It may have been removed.")
        imports = LogImport.objects.filter(id__in=import_ids)
        records = list(imports.order_by("id"))
        has_aggregates = ImportAggregate.objects.filter(log_import__in=imports).exists()
        imports.delete()
        if has_aggregates:
            _rebuild_archive()
        # The schedule must read unchanged files again. Lines of other imports are still deduplicated.
        SeenFile.objects.all().delete()
        IntentAnalysis.objects.filter(source=IntentAnalysis.Source.LOGS).delete()
    return records


def _rebuild_archive() -> None:
    total = url_table.merge_tables([], DWELL_COUNTS_DTYPE)
    aggregates = ImportAggregate.objects.order_by("id").values_list("data", flat=True).iterator(8)
    for batch in iter_batches(aggregates, _AGGREGATES_PER_MERGE):
        tables = [total, *map(url_table.unpack_table, batch)]
        total = _aggregate_rows(url_table.merge_tables(tables, DWELL_COUNTS_DTYPE))
    LogArchive.objects.update(tally=url_table.pack_table(total))


def _aggregate_rows(table: UrlTable) -> UrlTable:
    return UrlTable(aggregate_counts(table.rows), table.urls)
