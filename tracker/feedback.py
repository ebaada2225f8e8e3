"""Load implicit feedback as NumPy columns, and the version that tells a cache of it when it is stale.

The kinds of feedback differ in their subject: a page alone, a page under a topic, a page as the result of a
query or of its reformulation, and a section of a page. Loading selects the visits that have a weight, sums
them by visitor, and appends the aggregates of expired visits."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import NamedTuple
from uuid import UUID

import numpy as np

from clustering.algorithms.types import BoolArray, FloatArray, IntArray
from clustering.snapshot_cache import CollectionVersion
from tracker import counters, sql
from tracker.algorithms import aggregation
from tracker.models import VisitAggregate, VisitorEvent

Kind = VisitAggregate.Kind

NO_TOPIC = -1
# The width of the `rows` of `build_feedback_by_kind`.
SCAN_COLUMN_COUNT = aggregation.COLUMN_COUNT + 4

# An array of aggregates has the column PAGE, then these, then "weight" and `aggregation.WEIGHTED_FIELDS`.
_AGGREGATE_COLUMNS = ("subject", "readers", "total_ms", "longest_ms", "position", "at")
_NO_AGGREGATES = np.zeros((0, 2 + len(_AGGREGATE_COLUMNS) + len(aggregation.WEIGHTED_FIELDS)), dtype=np.int64)

# One raw statement: five querysets take several times the CPU time of a whole cached search.
_CACHE_VERSION_SQL = f"""
    SELECT identity, revision, version,
        COALESCE((SELECT MAX(reported_at) FROM tracker_visit), 0),
        COALESCE((SELECT count FROM tracker_tally WHERE series = '{counters.FEEDBACK_CHANGES}'), 0),
        COALESCE((SELECT stamp FROM logs_attention), 0),
        EXISTS (SELECT 1 FROM tracker_trial WHERE stopped_at IS NULL)
    FROM clustering_catalogue
"""
_CHANGED_PAGES_SQL = (
    "SELECT DISTINCT COALESCE(duplicate_of_id, id) FROM clustering_page "
    "WHERE id IN (SELECT page_id FROM tracker_visit WHERE reported_at >= %s)"
)
# A full scan joins this instead of the wide page table. DISTINCT keeps the planner from flattening it.
_DUPLICATE_OR_REWRITTEN_PAGES_SQL = (
    "(SELECT DISTINCT id, duplicate_of_id, rewritten_at FROM clustering_page "
    "WHERE duplicate_of_id IS NOT NULL OR rewritten_at IS NOT NULL)"
)
_PAGE_FILTER_SQL = "AND page_id IN (SELECT id FROM clustering_page WHERE id IN {0} OR duplicate_of_id IN {0})"
_QUERY_TEXTS_SQL = (
    "SELECT {0}_key, {0} FROM tracker_visit "
    "WHERE id IN (SELECT MIN(id) FROM tracker_visit WHERE {0}_key IN {1} {2} GROUP BY {0}_key)"
)
_IS_IN_PERIOD_SQL = "period.page_id = event.page_id AND at >= period.start_ms AND at < period.end_ms"
# The periods of a page are disjoint, so this adds no rows. PostgreSQL overestimates a correlated EXISTS
# here, and then spends a second on JIT compilation.
_JOIN_RESTORED_PERIOD_SQL = (
    "LEFT JOIN (SELECT page_id AS restored_page_id, start_ms, end_ms FROM clustering_textperiod "
    "WHERE is_restored) period ON restored_page_id = page.id AND at >= start_ms AND at < end_ms"
)
_HAS_WEIGHT_SQL = "weight > 0"
_IS_NEW_COOKIE_SQL = f"cookie IN {sql.format_in_list([VisitorEvent.Cookie.NEW, VisitorEvent.Cookie.BURST])}"
_FLAGS_SQL = f"signals + CASE WHEN {_IS_NEW_COOKIE_SQL} THEN {aggregation.NEW_COOKIE_FLAG} ELSE 0 END"
_HAS_FEEDBACK_SQL = "(ms IS NOT NULL OR wrong_topic)"
_WRONG_TOPIC_SQL = "CAST(wrong_topic AS INTEGER)"


class _VisitSelection(NamedTuple):
    """The SQL expressions that select one kind of feedback from the visit table."""

    subject: str
    condition: str
    wrong_topic: str = "0"

    def list_columns(self) -> list[str]:
        """Return the columns of an array of visits, except the first, PAGE."""
        columns = [self.subject, "visitor_key", "COALESCE(ms, 0)", "position", "at", self.wrong_topic]
        return [*columns, _to_fixed_point_sql("weight"), _FLAGS_SQL, "pace"]


_SELECTIONS = {
    Kind.PAGE: _VisitSelection("0", "ms IS NOT NULL"),
    Kind.QUERY: _VisitSelection("query_key", "ms IS NOT NULL AND query_key != 0"),
    Kind.REFORMULATION: _VisitSelection("first_query_key", "ms IS NOT NULL AND first_query_key != 0"),
    Kind.SECTION: _VisitSelection("section_key", "ms IS NOT NULL AND section_key != 0"),
    Kind.TOPIC: _VisitSelection(
        "topic_id", f"topic_id IS NOT NULL AND {_HAS_FEEDBACK_SQL}", _WRONG_TOPIC_SQL
    ),
}
_ALL_KINDS = _VisitSelection(f"COALESCE(topic_id, {NO_TOPIC})", _HAS_FEEDBACK_SQL, _WRONG_TOPIC_SQL)


class CacheVersion(NamedTuple):
    """All that a search reads from the database to validate its caches."""

    collection: CollectionVersion
    # The latest time report or "Wrong topic" report, in Unix microseconds.
    reported_at: int
    # Counts every other change to feedback, such as an import, an erasure or an expiry.
    change_count: int
    # A hash of the dwell times from access logs.
    log_version: int
    has_experiment: bool


@dataclass(frozen=True)
class DwellFeedback:
    """One row for each (page, subject, visitor), and one for each aggregate of expired visits."""

    # Database IDs. `topic` is NO_TOPIC except in topic feedback.
    page: IntArray
    topic: IntArray
    # 0, a topic ID, a query key or a section key.
    subject: IntArray
    # The visitor key. It is negative for an aggregate, which represents `visitor_count` distinct visitors.
    visitor: IntArray
    visitor_count: IntArray
    # The sum and the maximum of a visitor's dwell times. An aggregate has the means over its visitors.
    total_seconds: FloatArray
    longest_seconds: FloatArray
    # The 1-based rank of the result, or 0 if unknown.
    position: IntArray
    # Unix milliseconds.
    last_at: IntArray
    # The total weight of the row's visitors, each up to 1, and the part of it that new cookies have.
    weight: FloatArray
    new_cookie_weight: FloatArray
    # 1 if the longest visit has that `sessions.Signal`, else 0. An aggregate has the weighted mean.
    last_click: FloatArray
    quick_return: FloatArray
    search_end: FloatArray
    # The ratio of the visitor's typical dwell time to the site's.
    pace: FloatArray
    # 1 if `subject` is the first wording of a search whose reformulation led to the visit, else 0.
    reformulation: FloatArray

    def __len__(self) -> int:
        return len(self.page)


class FeedbackByKind(NamedTuple):
    page: DwellFeedback
    topic: DwellFeedback
    # Includes the rows for the first wordings of reformulated searches.
    query: DwellFeedback
    section: DwellFeedback


def get_cache_version() -> CacheVersion:
    """Return a value that changes whenever pages, topics or feedback may have changed."""
    [(identity, revision, version, *feedback_version)] = sql.select_rows(_CACHE_VERSION_SQL)
    return CacheVersion(CollectionVersion(UUID(str(identity)), revision, version), *feedback_version)


def find_changed_pages(since_us: int) -> list[int]:
    """Return the IDs of canonical pages with a report at or after `since_us`, a `CacheVersion.reported_at`.

    A report can remove a dwell time, so some of these pages may have no feedback left.
    """
    return [page_id for (page_id,) in sql.select_rows(_CHANGED_PAGES_SQL, [since_us])]


def load_topic_feedback() -> DwellFeedback:
    return _load_feedback(Kind.TOPIC)


def load_page_feedback() -> DwellFeedback:
    """Load the feedback of every timed visit, however the page was reached."""
    return _load_feedback(Kind.PAGE)


def load_query_feedback() -> DwellFeedback:
    return _load_feedback(Kind.QUERY)


def load_feedback_for_pages(page_ids: list[int] | None = None) -> FeedbackByKind:
    """Return every kind of feedback, from one scan of the visits. None selects all pages."""
    clauses = _format_page_filter(page_ids)
    extra_columns = ["query_key", "first_query_key", "section_key", "CASE WHEN ms IS NULL THEN 0 ELSE 1 END"]
    rows = _select_visits(_ALL_KINDS, clauses, extra_columns)
    return build_feedback_by_kind(rows, {kind: _select_aggregates(kind, clauses) for kind in Kind})


def build_feedback_by_kind(rows: IntArray, aggregates: Mapping[Kind, IntArray]) -> FeedbackByKind:
    """Sum `rows` by visitor, and append the `aggregates` of each kind that has any.

    `rows` has the columns of `aggregation`, with a topic ID or `NO_TOPIC` as the subject. Then follow the
    query key, the first query key, the section key, and 1 if the visit has a dwell time.
    """
    visits = rows[:, : aggregation.COLUMN_COUNT]
    query_keys, first_query_keys, section_keys, is_timed = rows[:, aggregation.COLUMN_COUNT :].T

    def build_kind(kind: Kind, is_selected: BoolArray, subjects: IntArray) -> DwellFeedback:
        # Compressing the transpose keeps each column contiguous.
        selected = visits.T.compress(is_selected, axis=1).T
        selected[:, aggregation.SUBJECT] = subjects[is_selected]
        selected[:, aggregation.WRONG_TOPIC] *= kind == Kind.TOPIC
        return _build_feedback(kind, selected, aggregates.get(kind, _NO_AGGREGATES))

    topic_ids = visits[:, aggregation.SUBJECT]
    return FeedbackByKind(
        page=build_kind(Kind.PAGE, is_timed > 0, np.zeros_like(topic_ids)),
        topic=build_kind(Kind.TOPIC, topic_ids != NO_TOPIC, topic_ids),
        query=_concatenate_feedback(
            build_kind(Kind.QUERY, is_timed * query_keys != 0, query_keys),
            build_kind(Kind.REFORMULATION, is_timed * first_query_keys != 0, first_query_keys),
        ),
        section=build_kind(Kind.SECTION, is_timed * section_keys != 0, section_keys),
    )


def load_query_texts(query_keys: Collection[int], page_ids: list[int] | None = None) -> dict[int, str]:
    """Return a text for each of `query_keys` that an unexpired visit has.

    First wordings have no index. `page_ids` restricts their scan to the visits of those pages.
    """
    texts: dict[int, str] = {}
    for column, clauses in (("query", ""), ("first_query", _format_page_filter(page_ids))):
        if missing_keys := set(query_keys) - texts.keys():
            texts.update(
                sql.select_rows(_QUERY_TEXTS_SQL.format(column, sql.format_in_list(missing_keys), clauses))
            )
    return texts


def group_visits_by_period(kind: Kind, visitor_keys: Iterable[int]) -> Iterator[tuple[int, IntArray]]:
    """Yield `(period_start_ms, visits)` for the current and suspended texts that `visitor_keys` visited.

    `visits` has the columns of `aggregation`.
    """
    clauses = f"AND visitor_key IN {sql.format_in_list(visitor_keys)}"
    current, suspended = _select_visits(_SELECTIONS[kind], clauses), _select_suspended_visits(kind, clauses)
    page_ids = current[:, aggregation.PAGE].tolist()
    rewrite_times = dict(
        sql.select_rows(
            f"SELECT id, {sql.to_unix_ms_sql('rewritten_at')} FROM clustering_page "
            f"WHERE rewritten_at IS NOT NULL AND id IN {sql.format_in_list(set(page_ids))}"
        )
    )
    current_starts = np.array([rewrite_times.get(page_id, 0) for page_id in page_ids], dtype=np.int64)
    for period_starts, visits in ((current_starts, current), (suspended[:, -1], suspended)):
        for start_ms in np.unique(period_starts).tolist():
            yield start_ms, visits[period_starts == start_ms, : aggregation.COLUMN_COUNT]


def _load_feedback(kind: Kind) -> DwellFeedback:
    return _build_feedback(kind, _select_visits(_SELECTIONS[kind]), _select_aggregates(kind))


def _format_page_filter(page_ids: list[int] | None) -> str:
    return "" if page_ids is None else _PAGE_FILTER_SQL.format(sql.format_in_list(page_ids))


def _build_feedback(kind: Kind, visits: IntArray, aggregates: IntArray) -> DwellFeedback:
    totals = aggregation.aggregate_by_visitor(visits)
    page, subject, visitor_count, total_ms, longest_ms, position, last_at, *fixed_point_sums = aggregates.T
    subjects = np.concatenate([totals.subject, subject])
    weight, new_cookie_weight, last_click, quick_return, search_end, log_pace = (
        np.concatenate([column, sums / aggregation.WEIGHT_SCALE])
        for column, sums in zip(
            [totals.weight, *totals.list_weighted_columns()], fixed_point_sums, strict=True
        )
    )
    return DwellFeedback(
        page=np.concatenate([totals.page, page]),
        topic=subjects if kind == Kind.TOPIC else np.full_like(subjects, NO_TOPIC),
        subject=subjects,
        visitor=np.concatenate([totals.visitor, -1 - np.arange(len(aggregates))]),
        visitor_count=np.concatenate([np.ones_like(totals.page), visitor_count]),
        total_seconds=np.concatenate([totals.total_ms, total_ms / visitor_count]) / 1000,
        longest_seconds=np.concatenate([totals.longest_ms, longest_ms / visitor_count]) / 1000,
        position=np.concatenate([totals.position, position]),
        last_at=np.concatenate([totals.last_at, last_at]),
        weight=weight,
        new_cookie_weight=new_cookie_weight,
        last_click=last_click / weight,
        quick_return=quick_return / weight,
        search_end=search_end / weight,
        pace=np.exp2(log_pace / weight),
        reformulation=np.full_like(weight, kind == Kind.REFORMULATION),
    )


def _concatenate_feedback(*parts: DwellFeedback) -> DwellFeedback:
    names = [field.name for field in fields(DwellFeedback)]
    return DwellFeedback(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))


def _select_visits(
    selection: _VisitSelection, clauses: str = "", extra_columns: Sequence[str] = ()
) -> IntArray:
    columns = [*selection.list_columns(), *extra_columns]
    condition = f"{selection.condition} AND {_HAS_WEIGHT_SQL}"
    return _select_current_rows("tracker_visit", columns, condition, clauses)


def _select_aggregates(kind: Kind, clauses: str = "") -> IntArray:
    columns = [*_AGGREGATE_COLUMNS, *map(_to_fixed_point_sql, ["weight", *aggregation.WEIGHTED_FIELDS])]
    condition = f"event.kind = {kind:d} AND {_HAS_WEIGHT_SQL}"
    return _select_current_rows("tracker_fold", columns, condition, clauses)


def _to_fixed_point_sql(column: str) -> str:
    return f"CAST(ROUND({column} * {aggregation.WEIGHT_SCALE}) AS BIGINT)"


def _select_current_rows(table: str, columns: Sequence[str], condition: str, clauses: str) -> IntArray:
    """Return the canonical page ID and `columns` of the rows of `table` that refer to a page's current text.

    `clauses` follows the WHERE clause. Without it the whole table is scanned.
    """
    page_table = "clustering_page" if clauses else _DUPLICATE_OR_REWRITTEN_PAGES_SQL
    return sql.select_int_array(
        ["COALESCE(page.duplicate_of_id, page_id)", *columns],
        f"FROM {table} event LEFT JOIN {page_table} page ON page.id = page_id {_JOIN_RESTORED_PERIOD_SQL} "
        f"WHERE (page.rewritten_at IS NULL OR at >= {sql.to_unix_ms_sql('page.rewritten_at')} "
        "OR restored_page_id IS NOT NULL) "
        f"AND {condition} {clauses}",
    )


def _select_suspended_visits(kind: Kind, clauses: str = "") -> IntArray:
    """Return the visits in text periods that are not restored, with a last column for the period's start."""
    selection = _SELECTIONS[kind]
    return sql.select_int_array(
        ["event.page_id", *selection.list_columns(), "period.start_ms"],
        f"FROM tracker_visit event JOIN clustering_textperiod period ON {_IS_IN_PERIOD_SQL} "
        f"WHERE NOT is_restored AND {selection.condition} AND {_HAS_WEIGHT_SQL} {clauses}",
    )
