"""Searches and visits. These rows expire, and their visitor can erase them.

Times are Unix milliseconds, because a million of them are read into arrays at once.
"""

import time
from typing import Any

from django.db import models
from django.db.models import Q


def make_unconstrained_foreign_key(to: str, **options: Any) -> "models.ForeignKey[Any, Any]":
    """Return a foreign key without a constraint or an index, so that it adds no cost to a write."""
    return models.ForeignKey(
        to, models.DO_NOTHING, related_name="+", db_constraint=False, db_index=False, **options
    )


def get_report_time() -> int:
    """Return the current time as a value for `Visit.reported_at`."""
    return time.time_ns() // 1000


def format_report_time_update() -> str:
    """Return SQL for a new `Visit.reported_at` that invalidates the cached feedback of a reported visit."""
    return f"CASE WHEN reported_at IS NOT NULL THEN {get_report_time():d} END"


class VisitorEvent(models.Model):
    class Cookie(models.IntegerChoices):
        """The status of the visitor's cookie. See `tracker.networks`."""

        # The visitor has returned, or was imported.
        OLD = 0
        # Earlier releases stored 2, which counts as OLD.
        NEW = 1
        # New, and one of too many from its network.
        BURST = 3

    # `keys.hash_to_int` of the visitor ID.
    visitor_key = models.BigIntegerField()
    at = models.BigIntegerField(db_index=True)
    query = models.TextField(blank=True)
    # `keys.compute_query_key`; 0 without a query.
    query_key = models.BigIntegerField(default=0)
    cookie = models.SmallIntegerField(choices=Cookie, default=Cookie.OLD)
    simulated = models.BooleanField(default=False)
    # Whether the totals include this row.
    counted = models.BooleanField(default=False)

    class Meta:
        abstract = True
        indexes = [models.Index(fields=["visitor_key", "at"], name="%(class)s_by_visitor")]


class Search(VisitorEvent):
    class Outcome(models.IntegerChoices):
        """The best result of a search, in ascending order."""

        NO_RESULTS = 0
        NO_CLICKS = 1
        # Every visit was shorter than `counters.LONG_DWELL_MS`.
        ABANDONED = 2
        UNTIMED = 3
        READ = 4

    outcome = models.SmallIntegerField(choices=Outcome)
    # The experiment that was running, and the arm of the visitor.
    trial = make_unconstrained_foreign_key("Experiment", null=True)
    text_only = models.BooleanField(default=False)

    class Meta:
        indexes = [
            *VisitorEvent.Meta.indexes,
            models.Index(fields=["id"], condition=Q(counted=False), name="search_to_count"),
        ]

    def __str__(self) -> str:
        return self.query


class Visit(VisitorEvent):
    """One view of one page by one visitor."""

    visitor = models.TextField()
    page = make_unconstrained_foreign_key("clustering.Page")
    # The topic that the page was shown under, if any.
    topic = make_unconstrained_foreign_key("clustering.Topic", null=True)
    search = make_unconstrained_foreign_key("Search", null=True)
    # The 1-based rank of the result, or 0 if unknown.
    position = models.IntegerField(default=0)
    # The dwell time. None means unknown, which differs from zero.
    ms = models.IntegerField(null=True)
    # Unix microseconds, so that consecutive reports differ. An imported visit has none.
    reported_at = models.BigIntegerField(null=True)
    left_for_original = models.BooleanField(default=False)
    wrong_topic = models.BooleanField(default=False)
    # When the visitor opted out. The token of a closed visit can no longer change the row.
    closed_at = models.BigIntegerField(null=True)
    # Whether `at` came from an imported file instead of this site's clock.
    time_given = models.BooleanField(default=False)
    # The value of `ms` that the totals include, and whether `tracker.rollup` must process the row again.
    counted_ms = models.IntegerField(null=True)
    changed = models.BooleanField(default=True)
    # From 0 to 1, and the keyed hash of a new cookie's network. See `tracker.networks`.
    weight = models.FloatField(default=1, db_default=1)
    network = models.BigIntegerField(null=True)
    # `keys.hash_to_int` of the section at which the page was opened, or 0.
    section_key = models.BigIntegerField(default=0, db_default=0)
    # Derived by `tracker.session_signals`. See `sessions.VisitSignals` and `sessions.estimate_pace`.
    signals = models.SmallIntegerField(default=0, db_default=0)
    first_query_key = models.BigIntegerField(default=0, db_default=0)
    first_query = models.TextField(blank=True, default="", db_default="")
    pace = models.SmallIntegerField(default=0, db_default=0)

    class Meta:
        indexes = [
            *VisitorEvent.Meta.indexes,
            models.Index(fields=["query_key", "at"], name="visit_by_query"),
            models.Index(fields=["page", "cookie", "at"], name="visit_by_page"),
            models.Index(fields=["reported_at"], name="visit_reported"),
            models.Index(fields=["id"], condition=Q(changed=True), name="visit_to_count"),
            models.Index(fields=["id"], condition=Q(first_query_key__gt=0), name="visit_reformulated"),
            models.Index(
                fields=["network", "at"], condition=Q(network__isnull=False), name="visit_by_network"
            ),
        ]

    def __str__(self) -> str:
        return f"Visit {self.pk}"


class NetworkKey(models.Model):
    """The random key of one UTC day's `Visit.network` hashes. Backups omit it."""

    day = models.IntegerField(primary_key=True)
    secret = models.CharField(max_length=64)

    def __str__(self) -> str:
        return f"Network key of day {self.day}"
