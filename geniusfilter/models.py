"""Site-wide settings and the state of the job queue."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Q
from django.utils import timezone

from clustering.models import CollectionState, Singleton
from clustering.models.settings import make_range_validators
from geniusfilter.embeddings import sources
from geniusfilter.utils import url_normalization


def parse_origins(text: str) -> list[str]:
    """Return the origin of each valid URL in `text`, as a browser sends it in the Origin header."""
    return [
        url_normalization.get_origin(url)
        for url in map(url_normalization.clean_url, _split_urls(text))
        if url
    ]


def validate_origins(text: str) -> None:
    for url in _split_urls(text):
        if not url_normalization.clean_url(url):
            raise ValidationError(f"“{url}” is not an address like https://www.example.org.")


def validate_embedding_model(text: str) -> None:
    # A directory that has gone must not keep the admin from saving other settings.
    try:
        if text != SiteSettings.load().embedding_model:
            sources.normalize_setting(text)
    except sources.ModelError as error:
        raise ValidationError(str(error)) from error


def _split_urls(text: str) -> list[str]:
    return text.replace(",", " ").split()


class SiteSettings(Singleton):
    name = models.CharField("site name", max_length=80, default="Genius Filter")
    notice = models.CharField(max_length=300, blank=True, help_text="Shown at the top of every page.")
    login_only = models.BooleanField(default=False, help_text="Only signed-in users can see anything.")
    embed_origins = models.TextField(
        "sites that carry the script",
        blank=True,
        validators=[validate_origins],
        help_text="Such as https://www.example.org, one a line. Results on these sites open the real page.",
    )
    wrong_topic_button = models.BooleanField(
        "“Wrong topic” button", default=False, help_text="Lets readers say that a page is misfiled."
    )
    retention_days = models.PositiveSmallIntegerField(
        "retention",
        default=90,
        validators=make_range_validators(1, 3650),
        help_text="Days, 1 to 3650. Older visits and searches are reduced to anonymous totals.",
    )

    embedding_model = models.CharField(
        max_length=1000,
        blank=True,
        default=sources.AUTO,
        db_default=sources.AUTO,
        validators=[validate_embedding_model],
        help_text="Finds pages by meaning. “auto”, “off”, a model's name on Hugging Face, or a directory.",
    )

    class Meta:
        db_table = "geniusfilter_site"
        verbose_name = verbose_name_plural = "site settings"

    def save(self, **options: Any) -> None:
        if self.embedding_model == self.load().embedding_model:
            return super().save(**options)
        self.embedding_model = sources.normalize_setting(self.embedding_model or sources.AUTO)
        # The new revision makes every host check its index, and so find the new model.
        with CollectionState.start_revision():
            return super().save(**options)

    @property
    def origins(self) -> list[str]:
        return parse_origins(self.embed_origins)


class Job(models.Model):
    """One execution of a task. This row is the source of truth; a broker message carries only its ID."""

    class State(models.TextChoices):
        QUEUED = "queued"
        RUNNING = "running"
        DONE = "done"
        FAILED = "failed"

    task = models.CharField(max_length=50)
    arguments = models.JSONField(default=dict)
    # A hash of `task` and `arguments`, for deduplication.
    key = models.CharField(max_length=32)
    state = models.CharField(max_length=16, choices=State, default=State.QUEUED, db_index=True)
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)
    # The time of the last broker message while queued, and of the last heartbeat while running.
    seen_at = models.DateTimeField(default=timezone.now)
    attempts = models.PositiveSmallIntegerField(default=0)
    stage = models.CharField(max_length=200, blank=True)
    done = models.BigIntegerField(default=0)
    total = models.BigIntegerField(null=True)
    result = models.JSONField(null=True)
    error = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["key"], condition=Q(state__in=["queued", "running"]), name="one_open_job"
            )
        ]

    def __str__(self) -> str:
        return f"{self.task} ({self.state})"


class PeriodicTaskState(models.Model):
    """When a periodic task was last enqueued. `jobs.clock` also stores the verified time here."""

    task = models.CharField(max_length=50, primary_key=True)
    last_at = models.DateTimeField()

    class Meta:
        db_table = "geniusfilter_clock"

    def __str__(self) -> str:
        return self.task
