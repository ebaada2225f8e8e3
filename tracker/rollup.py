"""Process new searches and visits outside visitors' requests: counters, query totals and session signals."""

from collections import Counter, defaultdict
from collections.abc import Iterable

from django.db.models import F

from tracker import counters, keys, networks, session_signals, sql
from tracker.algorithms.experiment_statistics import Arm
from tracker.models import QueryTotal, Search, Visit

Outcome = Search.Outcome
# By column of `QueryTotal`.
FAILURE_OUTCOMES = {
    "no_results": Outcome.NO_RESULTS,
    "no_clicks": Outcome.NO_CLICKS,
    "abandoned": Outcome.ABANDONED,
}
# Only a visitor's first searches count in an experiment, so that no single visitor decides it.
MAX_EXPERIMENT_SEARCHES_PER_VISITOR = 30


def has_pending_events() -> bool:
    return Search.objects.filter(counted=False).exists() or Visit.objects.filter(changed=True).exists()


def process_pending_events() -> None:
    while process_one_batch():
        pass


def process_one_batch() -> bool:
    """Add one batch of pending events to the totals. Return False if there were none."""
    if not has_pending_events():
        return False
    with counters.update_counters() as deltas:
        new_searches = Search.objects.filter(counted=False).order_by("id").values_list("id", "visitor_key")
        visitor_by_search = dict(new_searches[: sql.BATCH_SIZE])
        visits = list(Visit.objects.filter(changed=True).order_by("id").select_for_update()[: sql.BATCH_SIZE])
        outcomes = _compute_outcomes(_count_visits(deltas, visits))
        _count_searches(deltas, [*visitor_by_search, *outcomes], outcomes)
        # Last, because a cache tolerates only a short delay between `reported_at` and the commit.
        visitor_keys = {*visitor_by_search.values(), *(visit.visitor_key for visit in visits)}
        session_signals.update_signals(visitor_keys, session_signals.estimate_site_log_dwell_time())
        networks.update_burst_weights(
            {visit.page_id for visit in visits if visit.cookie == Visit.Cookie.BURST}
        )
    return True


def get_arm_series_name(experiment_id: int, is_text_only: bool) -> str:
    """Return the stored name of the series whose slots are the fields of an `Arm`."""
    return f"trial {experiment_id} {'text only' if is_text_only else 'learning'}"


def update_query_totals(updates: Iterable[tuple[Search, int, int]]) -> None:
    """Add each (search, outcome, delta) of `updates` to the `QueryTotal` of the search's query."""
    outcome_counts: dict[int, Counter[int]] = defaultdict(Counter)
    query_texts = {}
    for search, outcome, delta in updates:
        outcome_counts[search.query_key][outcome] += delta
        query_texts[search.query_key] = search.query
    rows = []
    for query_key, counts in outcome_counts.items():
        failure_counts = [counts[outcome] for outcome in FAILURE_OUTCOMES.values()]
        rows.append((query_key, counts.total(), *failure_counts, sum(failure_counts), query_texts[query_key]))
    sum_columns = ["searches", *FAILURE_OUTCOMES, "failed"]
    sql.upsert_sums(QueryTotal, ["query_key"], sum_columns, rows, replace_columns=["query"])


def _count_visits(deltas: counters.CounterDeltas, visits: list[Visit]) -> dict[int, int]:
    """Add the changed `visits` to `deltas`. Return the visitor key of their searches, by search ID."""
    for visit in visits:
        if not visit.counted:
            deltas.count_visit(visit.at)
        deltas.count_dwell_time(visit.at, visit.counted_ms, -1)
        deltas.count_dwell_time(visit.at, visit.ms)
    visit_ids = [visit.pk for visit in visits]
    Visit.objects.filter(id__in=visit_ids).update(counted=True, counted_ms=F("ms"), changed=False)
    return {visit.search_id: visit.visitor_key for visit in visits if visit.search_id}


def _compute_outcomes(visitor_by_search: dict[int, int]) -> dict[int, int]:
    """Return the best outcome among the visits of each search, by search ID."""
    outcomes = dict.fromkeys(visitor_by_search, Outcome.ABANDONED.value)
    # The filter on `visitor_key` is there for its index: `search` has none.
    visits = Visit.objects.filter(
        visitor_key__in=set(visitor_by_search.values()), search__in=list(visitor_by_search)
    )
    for search_id, dwell_ms in visits.values_list("search", "ms"):
        if dwell_ms is None or dwell_ms >= counters.LONG_DWELL_MS:
            outcome = Outcome.UNTIMED if dwell_ms is None else Outcome.READ
            outcomes[search_id] = max(outcomes[search_id], outcome)
    return outcomes


def _count_searches(deltas: counters.CounterDeltas, search_ids: list[int], outcomes: dict[int, int]) -> None:
    """Count the searches with their new `outcomes`, subtracting what was counted for them before."""
    searches = list(Search.objects.filter(id__in=search_ids))
    experiment_visitor_keys = {search.visitor_key for search in searches if search.trial_id}
    _count_arms(deltas, experiment_visitor_keys, -1)
    updates, ids_by_outcome = [], defaultdict(list)
    for search in searches:
        if search.counted:
            updates.append((search, search.outcome, -1))
        else:
            deltas[counters.SEARCHES, search.at // keys.DAY_MS] += 1
        outcome = outcomes.get(search.pk, search.outcome)
        updates.append((search, outcome, 1))
        ids_by_outcome[outcome].append(search.pk)
    update_query_totals(updates)
    for outcome, ids in ids_by_outcome.items():
        Search.objects.filter(id__in=ids).update(outcome=outcome, counted=True)
    _count_arms(deltas, experiment_visitor_keys, 1)


def _count_arms(deltas: counters.CounterDeltas, visitor_keys: set[int], sign: int) -> None:
    """Add the visitors to the sums of their arms if `sign` is 1, or subtract them if it is -1."""
    searches = Search.objects.filter(visitor_key__in=visitor_keys, counted=True, trial__isnull=False)
    rows = searches.order_by("at", "id").values_list("trial", "text_only", "visitor_key", "outcome")
    successes_by_visitor = defaultdict(list)
    for experiment_id, is_text_only, visitor_key, outcome in rows:
        successes_by_visitor[experiment_id, is_text_only, visitor_key].append(outcome == Outcome.READ)
    for (experiment_id, is_text_only, _), all_successes in successes_by_visitor.items():
        successes = all_successes[:MAX_EXPERIMENT_SEARCHES_PER_VISITOR]
        for slot, value in enumerate(Arm.from_visitor(len(successes), sum(successes))):
            deltas[get_arm_series_name(experiment_id, is_text_only), slot] += sign * value
