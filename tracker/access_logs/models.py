"""Imported access logs, their settings, and the results derived from them."""

from django.db import models
from django.utils import timezone

from clustering.models import Singleton
from clustering.models.settings import make_range_validators

MAX_GROUPS = 50


class LogSettings(Singleton):
    class Outliers(models.TextChoices):
        HOFGESANG = "hofgesang", "Hofgesang: over 5 minutes becomes the session's mean"
        CLAYPOOL = "claypool", "Claypool: under 1 second or over 20 minutes is dropped"
        RAFTER = "rafter", "Rafter: over twice the normal time becomes the normal time"
        FARZAN = "farzan", "Farzan: under 5 seconds or over 10 minutes is dropped"

    class Granularity(models.TextChoices):
        AUTO = "auto", "Topics if most views have one, else sections"
        PAGE = "page", "Pages"
        SECTION = "section", "Path sections"
        TOPIC = "topic", "Topics"

    class Similarity(models.TextChoices):
        CORRECTED = "corrected", "Corrected: sessions with nothing in common score 0"
        PRINTED = "printed", "As printed in the paper"

    log_paths = models.TextField(
        "logs on the server",
        blank=True,
        help_text="Imported on the schedule. One full path a line, such as /var/log/nginx/access.log*",
    )
    log_minutes = models.FloatField(
        "import schedule",
        default=60,
        validators=make_range_validators(0, 525_600),
        help_text="Minutes between imports of the logs on the server. 0 turns them off.",
    )
    log_site = models.CharField(
        "site of the logs",
        max_length=200,
        blank=True,
        help_text="Where paths without a host belong, such as https://www.example.org. "
        "Empty: the site or folder that has most of them.",
    )
    visitor_cookie = models.CharField(
        max_length=100,
        blank=True,
        help_text="The cookie that tells visitors apart, in logs imported from now on. "
        "Empty: a well-known visitor or session cookie.",
    )
    page_parameters = models.CharField(
        max_length=300,
        blank=True,
        default="id, p, page, page_id, title, article, doc",
        help_text="The query parameters that name a page, in logs imported from now on. "
        "The others are never stored.",
    )
    network_seconds = models.FloatField(
        "network allowance",
        default=0,
        validators=make_range_validators(0, 60),
        help_text="Seconds, 0 to 60, taken from each logged time for the page to arrive.",
    )
    outliers = models.CharField(
        max_length=16,
        choices=Outliers,
        default=Outliers.HOFGESANG,
        help_text="What becomes of times that are too long or too short to be reading.",
    )
    normalise_length = models.BooleanField(
        "normalise by page length",
        default=False,
        help_text="Scales each time to a page of median length.",
    )
    granularity = models.CharField(
        max_length=16,
        choices=Granularity,
        default=Granularity.AUTO,
        help_text="What sessions are compared by.",
    )
    similarity = models.CharField(
        max_length=16,
        choices=Similarity,
        default=Similarity.CORRECTED,
        help_text="The form of the measure that compares two sessions.",
    )
    dimensions = models.PositiveSmallIntegerField(
        default=10,
        validators=make_range_validators(2, 50),
        help_text="Of the space in which sessions are grouped, 2 to 50. The paper has 2.",
    )

    class Meta:
        verbose_name = verbose_name_plural = "log settings"


class LogImport(models.Model):
    """One command, upload or scheduled import. The counts include only new lines."""

    created_at = models.DateTimeField(default=timezone.now)
    files = models.TextField()
    lines = models.BigIntegerField(default=0)
    rejected = models.BigIntegerField(default=0)
    robots = models.BigIntegerField(default=0)
    # Assets, redirects and errors.
    ignored = models.BigIntegerField(default=0)
    views = models.BigIntegerField(default=0)
    # None until sessionization, which also moves the views of detected bots to `robots`.
    sessions = models.BigIntegerField(null=True)
    # Counts of rejected lines by reason, and samples as `{file, line, reason, shape}`.
    reasons = models.JSONField(default=dict)
    samples = models.JSONField(default=list)

    def __str__(self) -> str:
        return self.files


class LogBatch(models.Model):
    """Consecutive new lines of one file, as NumPy arrays, because they are only ever read in bulk."""

    source = models.ForeignKey(LogImport, models.CASCADE, related_name="batches")
    # Unix seconds.
    first_at = models.FloatField()
    last_at = models.FloatField()
    # A keyed hash of each line, sorted. They outlive the views, so that no line is imported twice.
    marks = models.BinaryField()
    # Selects the hash in `marks`: 1 is `ParsedLines.v1_hashes`, and 2 is `ParsedLines.hashes`.
    hash_version = models.PositiveSmallIntegerField(default=2)
    # A packed `UrlTable` of `VIEW_DTYPE` rows. None once they have expired.
    views = models.BinaryField(null=True)

    class Meta:
        db_table = "logs_batch"

    def __str__(self) -> str:
        return f"Batch {self.pk}"


class ImportAggregate(models.Model):
    """One import's part of `LogArchive`. Read only to rebuild the archive when an import is removed."""

    log_import = models.ForeignKey(LogImport, models.CASCADE, related_name="aggregates")
    # A packed `UrlTable` of `DWELL_COUNTS_DTYPE` rows.
    data = models.BinaryField()

    def __str__(self) -> str:
        return f"Aggregate {self.pk}"


class LogArchive(Singleton):
    """The anonymous counts of expired views: the sum of all `ImportAggregate` rows."""

    tally = models.BinaryField(null=True)

    class Meta:
        db_table = "logs_archive"


class SeenFile(models.Model):
    """Lets a scheduled import skip a file that has not changed."""

    # A hash of its path, size and modification time.
    key = models.BigIntegerField(primary_key=True)

    def __str__(self) -> str:
        return f"File {self.pk}"


class LogSummary(Singleton):
    # The cache key of the views, settings and topics that `LogStatistics` was computed from.
    basis = models.CharField(max_length=32, blank=True)
    sessions = models.BigIntegerField(default=0)

    class Meta:
        db_table = "logs_summary"


class LogStatistics(models.Model):
    """The statistics of the site, a section, a topic or a page, stored so that no admin page reads views."""

    class Kind(models.TextChoices):
        SITE = "site"
        SECTION = "section"
        TOPIC = "topic"
        PAGE = "page"

    kind = models.CharField(max_length=16, choices=Kind)
    name = models.TextField()
    views = models.BigIntegerField()
    # A `DwellSummary` each, before and after preprocessing.
    logged = models.JSONField()
    prepared = models.JSONField()
    # `{histogram, pages}`; empty for a page.
    plots = models.JSONField(default=dict)

    class Meta:
        db_table = "logs_figures"

    def __str__(self) -> str:
        return self.name


class LogDwellTimes(Singleton):
    """Dwell times by logged URL and, for ranking, by page."""

    # A hash of `by_page`.
    stamp = models.BigIntegerField(default=0)
    by_page = models.BinaryField(null=True)
    by_address = models.BinaryField(null=True)

    class Meta:
        db_table = "logs_attention"


class IntentAnalysis(models.Model):
    """The latest clustering of the sessions of one source."""

    class Source(models.TextChoices):
        LOGS = "logs", "Access logs"
        VISITS = "visits", "Timed visits"

    source = models.CharField(max_length=16, choices=Source, primary_key=True)
    # The context of the report's templates.
    findings = models.JSONField()

    class Meta:
        db_table = "logs_intents"
        verbose_name_plural = "intents"

    def __str__(self) -> str:
        return self.get_source_display()
