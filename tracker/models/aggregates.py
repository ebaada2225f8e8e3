"""Totals over all visitors, and experiments. No row here identifies a visitor."""

import secrets

from django.db import models
from django.utils import timezone

from tracker.models.events import make_unconstrained_foreign_key


class SeriesCounter(models.Model):
    """One count in a named series, such as the searches of one day."""

    series = models.CharField(max_length=40)
    slot = models.IntegerField()
    count = models.BigIntegerField()

    class Meta:
        db_table = "tracker_tally"
        constraints = [models.UniqueConstraint(fields=["series", "slot"], name="one_tally")]

    def __str__(self) -> str:
        return f"{self.series}[{self.slot}]"


class QueryTotal(models.Model):
    """The outcome counts of the unexpired searches for one query."""

    query_key = models.BigIntegerField(primary_key=True)
    query = models.TextField()
    searches = models.IntegerField()
    no_results = models.IntegerField()
    no_clicks = models.IntegerField()
    abandoned = models.IntegerField()
    # no_results + no_clicks + abandoned
    failed = models.IntegerField()
    # The value of `failed` when an admin dismissed the query. It is listed again once `failed` is greater.
    dismissed = models.IntegerField(db_default=0)

    class Meta:
        indexes = [
            models.Index(fields=[f"-{kind}", "query_key"], name=f"query_{kind}")
            for kind in ("no_results", "no_clicks", "abandoned", "failed")
        ]

    def __str__(self) -> str:
        return self.query


class VisitAggregate(models.Model):
    """Expired feedback: the visitors of one page whose longest dwell time falls into one bucket."""

    class Kind(models.IntegerChoices):
        PAGE = 0
        TOPIC = 1
        QUERY = 2
        # A long visit after a reformulation, credited to the first wording.
        REFORMULATION = 3
        SECTION = 4

    kind = models.SmallIntegerField(choices=Kind)
    # 0, a topic ID, a query key or a section key, according to `kind`.
    subject = models.BigIntegerField()
    page = make_unconstrained_foreign_key("clustering.Page")
    position = models.IntegerField()
    # See `aggregation.get_dwell_bucket`.
    bucket = models.SmallIntegerField()
    # When the page got the text that was visited, or 0. Keeps the aggregates of different texts apart.
    period_start_ms = models.BigIntegerField(db_default=0)
    # The number of visitors.
    readers = models.IntegerField()
    # Sums over the visitors.
    total_ms = models.BigIntegerField()
    longest_ms = models.BigIntegerField()
    weight = models.FloatField(db_default=0)
    # Sums over the visitors, each multiplied by the visitor's weight. See `feedback.DwellFeedback`.
    new_cookie_weight = models.FloatField(db_default=0)
    last_click = models.FloatField(db_default=0)
    quick_return = models.FloatField(db_default=0)
    search_end = models.FloatField(db_default=0)
    log_pace = models.FloatField(db_default=0)
    # The last visit that was added, in Unix milliseconds.
    at = models.BigIntegerField()

    class Meta:
        db_table = "tracker_fold"
        constraints = [
            models.UniqueConstraint(
                fields=["kind", "subject", "page", "position", "bucket", "period_start_ms"], name="one_fold"
            )
        ]

    def __str__(self) -> str:
        return f"{self.readers} visitors of page {self.page_id}"


class ImportedRow(models.Model):
    """The fingerprint of an imported visit. It outlives the visit, so a repeated import adds nothing."""

    fingerprint = models.BigIntegerField(primary_key=True)

    def __str__(self) -> str:
        return f"{self.fingerprint:x}"


def generate_salt() -> str:
    return secrets.token_hex(8)


class Experiment(models.Model):
    """A period in which a share of the visitors gets text-only ranking."""

    # The fraction of visitors in the text-only arm.
    share = models.FloatField()
    # Makes the assignment of visitors to arms independent of earlier experiments.
    salt = models.CharField(max_length=16, default=generate_salt)
    started_at = models.DateTimeField(default=timezone.now)
    stopped_at = models.DateTimeField(null=True)

    class Meta:
        db_table = "tracker_trial"

    def __str__(self) -> str:
        return f"Experiment of {self.started_at:%Y-%m-%d}"
