"""Counters, addressed by a series name and an integer slot."""

from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import transaction

from tracker import keys, sql
from tracker.algorithms import sessions
from tracker.models import SeriesCounter

# The strings below are stored in `SeriesCounter.series`.

# In these series, the slot is the UTC day since 1970.
SEARCHES = "searches"
VISITS = "opened"
LONG_VISITS = "reads"
# Visits with a new cookie for which `client_address.is_hidden_by_proxy` was true.
PROXIED_VISITS = "proxied"

# The slot is the dwell time in whole seconds. The last slot includes all longer visits.
DWELL_SECONDS = "seconds"
MAX_DWELL_SLOT = 600

# These series have only slot 0.
SIMULATED_EVENTS = "simulated"
FEEDBACK_CHANGES = "changes"
_LOCK = "writers"

# The minimum dwell time of a long visit. It is not a setting, so that totals stay comparable over time.
LONG_DWELL_MS = sessions.LONG_DWELL_MS


class CounterDeltas(Counter[tuple[str, int]]):
    """Pending increments, by (series, slot)."""

    def count_visit(self, opened_at: int) -> None:
        self[VISITS, opened_at // keys.DAY_MS] += 1

    def count_dwell_time(self, opened_at: int, dwell_ms: int | None, delta: int = 1) -> None:
        if dwell_ms is not None:
            self[DWELL_SECONDS, min(dwell_ms // 1000, MAX_DWELL_SLOT)] += delta
            self[LONG_VISITS, opened_at // keys.DAY_MS] += delta * (dwell_ms >= LONG_DWELL_MS)

    def mark_feedback_changed(self) -> None:
        """Invalidate cached feedback after a change that does not advance `Visit.reported_at`."""
        self[FEEDBACK_CHANGES, 0] += 1

    def save(self) -> None:
        rows = [(series, slot, delta) for (series, slot), delta in self.items() if delta]
        sql.upsert_sums(SeriesCounter, ["series", "slot"], ["count"], rows)


@contextmanager
def update_counters() -> Iterator[CounterDeltas]:
    """Open a transaction that excludes other writers of totals, and save the yielded deltas on exit."""
    with transaction.atomic():
        # Writing this row locks it until the commit.
        CounterDeltas({(_LOCK, 0): 1}).save()
        deltas = CounterDeltas()
        yield deltas
        deltas.save()


def get_series(name: str, first_slot: int = 0) -> Counter[int]:
    """Return the counts of series `name` by slot, from `first_slot` on."""
    rows = SeriesCounter.objects.filter(series=name, slot__gte=first_slot)
    return Counter(dict(rows.values_list("slot", "count")))
