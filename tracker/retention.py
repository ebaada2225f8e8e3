"""Delete searches and visits: at their visitor's request, or on expiry into anonymous aggregates."""

from datetime import timedelta

import numpy as np
from django.db.models import F, QuerySet

from clustering.algorithms.types import IntArray
from clustering.common.batches import iter_batches
from tracker import counters, feedback, keys, networks, rollup, sql
from tracker.algorithms import aggregation
from tracker.models import QueryTotal, Search, Visit, VisitAggregate

# One short transaction expires the visitors of this many of the oldest visits.
_EXPIRY_BATCH_SIZE = 200


def delete_visitor_data(visitor_id: str | None) -> int:
    """Delete the visitor's searches and visits, and so their feedback. Return the number of rows deleted."""
    if not visitor_id:
        return 0
    visitor_key = keys.hash_to_int(visitor_id)
    with counters.update_counters() as deltas:
        deltas.mark_feedback_changed()
        visit_count, _ = Visit.objects.filter(visitor_key=visitor_key).delete()
        return visit_count + _delete_searches(Search.objects.filter(visitor_key=visitor_key))


def expire_events(retention: timedelta) -> dict[str, int]:
    """Delete events older than `retention`, and return their counts. Feedback stays in `VisitAggregate`."""
    rollup.process_pending_events()
    cutoff_ms = keys.get_time_ms() - retention // timedelta(milliseconds=1)
    networks.delete_expired_hashes()
    expired_counts = {"visits": 0, "searches": 0}
    while count := _expire_visit_batch(cutoff_ms):
        expired_counts["visits"] += count
    while count := _expire_search_batch(cutoff_ms):
        expired_counts["searches"] += count
    return expired_counts


def _expire_visit_batch(cutoff_ms: int) -> int:
    with counters.update_counters() as deltas:
        expired = Visit.objects.filter(at__lt=cutoff_ms)
        visitor_keys = set(expired.order_by("at").values_list("visitor_key", flat=True)[:_EXPIRY_BATCH_SIZE])
        if not visitor_keys:
            return 0
        for kind in VisitAggregate.Kind:
            for period_start_ms, visits in feedback.group_visits_by_period(kind, visitor_keys):
                _store_aggregates(kind, visits, cutoff_ms, period_start_ms)
        deltas.mark_feedback_changed()
        return expired.filter(visitor_key__in=visitor_keys).delete()[0]


def _store_aggregates(
    kind: VisitAggregate.Kind, visits: IntArray, cutoff_ms: int, period_start_ms: int
) -> None:
    """Add the visitor totals of `visits` to `VisitAggregate`.

    A total with a visit after `cutoff_ms` is skipped: that visit remains, so the visitor would count twice.
    """
    totals = aggregation.aggregate_by_visitor(visits)
    positions = totals.position if kind == VisitAggregate.Kind.QUERY else np.zeros_like(totals.position)
    buckets = aggregation.get_dwell_bucket(totals.longest_ms)
    group_keys = np.column_stack([totals.subject, totals.page, positions, buckets])
    is_expired = totals.last_at < cutoff_ms
    unique_keys, groups = np.unique(group_keys[is_expired], axis=0, return_inverse=True)
    last_at = np.zeros(len(unique_keys), dtype=np.int64)
    np.maximum.at(last_at, groups, totals.last_at[is_expired])
    columns = {
        "readers": np.ones_like(totals.page),
        "total_ms": totals.total_ms,
        "longest_ms": totals.longest_ms,
        "weight": totals.weight,
        **dict(zip(aggregation.WEIGHTED_FIELDS, totals.list_weighted_columns(), strict=True)),
    }
    sums = [
        np.bincount(groups, column[is_expired]).astype(column.dtype).tolist() for column in columns.values()
    ]
    rows = [
        (kind.value, *key, period_start_ms, *values)
        for key, *values in zip(unique_keys.tolist(), *sums, last_at.tolist(), strict=True)
    ]
    key_columns = ["kind", "subject", "page_id", "position", "bucket", "period_start_ms"]
    sql.upsert_sums(VisitAggregate, key_columns, list(columns), rows, replace_columns=["at"])


def _expire_search_batch(cutoff_ms: int) -> int:
    with counters.update_counters():
        return _delete_searches(Search.objects.filter(at__lt=cutoff_ms).order_by("at")[: sql.BATCH_SIZE])


def _delete_searches(searches: QuerySet[Search]) -> int:
    """Delete `searches`, and each `QueryTotal` that has no search left, because it holds the query's text."""
    deleted_count = 0
    for batch in iter_batches(searches, sql.BATCH_SIZE):
        rollup.update_query_totals((search, search.outcome, -1) for search in batch if search.counted)
        totals = QueryTotal.objects.filter(pk__in={search.query_key for search in batch})
        totals.filter(searches=0).delete()
        totals.filter(dismissed__gt=F("failed")).update(dismissed=F("failed"))
        deleted_count += Search.objects.filter(id__in=[search.pk for search in batch]).delete()[0]
    return deleted_count
