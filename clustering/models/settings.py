from dataclasses import fields
from typing import TYPE_CHECKING, Any

from django.core.validators import MaxValueValidator, MinValueValidator
from django.db import models

from clustering.models.base import Singleton

if TYPE_CHECKING:
    from clustering.algorithms.types import ClusteringParams


def make_range_validators(min_value: float, max_value: float) -> list[Any]:
    return [MinValueValidator(min_value), MaxValueValidator(max_value)]


class ClusteringSettings(Singleton):
    """The field names are also the keys of `geniusfilter config` and of `ClusteringRun.details`."""

    class Preset(models.TextChoices):
        ADAPTIVE = "adaptive", "Adaptive: weighs text and reading time together"
        PAPER = "paper", "Paper: the published method, with one cut on average reading time"

    class StartFrom(models.TextChoices):
        TEXT = "text", "The pages’ text and links"
        NAVIGATION = "navigation", "The site’s navigation or bookmark folders"
        DIRECTORIES = "directories", "The directories in the pages’ addresses"

    preset = models.CharField(
        max_length=16,
        choices=Preset,
        default=Preset.ADAPTIVE,
        help_text="How topics are built and how reading time corrects them.",
    )
    threshold = models.FloatField(
        null=True,
        blank=True,
        validators=make_range_validators(1, 600),
        help_text="Seconds, 1 to 600. A shorter read counts against a page's topic. "
        "Empty: Adaptive finds it from your readers, and Paper uses 40.",
    )
    neighbours = models.PositiveSmallIntegerField(
        "neighbours (K)",
        default=5,
        validators=make_range_validators(1, 50),
        help_text="How many similar pages vote on where a rejected page belongs, 1 to 50.",
    )
    exemplars = models.PositiveSmallIntegerField(
        "exemplars (N)",
        default=8,
        validators=make_range_validators(1, 100),
        help_text="How many of a topic's best-read pages stand for it, 1 to 100.",
    )
    url_labels = models.BooleanField(
        "URL labels", default=True, help_text="A topic's name in a page's address counts for that topic."
    )
    start_from = models.CharField(
        max_length=16,
        choices=StartFrom,
        default=StartFrom.TEXT,
        db_default=StartFrom.TEXT.value,
        help_text="The site’s sections become the topics as they are, and reading time corrects them. "
        "Topic names and the number of topics then do not apply.",
    )
    topics = models.PositiveSmallIntegerField(
        "number of topics",
        null=True,
        blank=True,
        validators=make_range_validators(1, 200),
        help_text="At the top level, 1 to 200. Empty: chosen for you.",
    )
    names = models.TextField(
        "topic names", blank=True, help_text="The topics you want, separated by commas. Empty: found for you."
    )
    global_support = models.FloatField(
        null=True,
        blank=True,
        validators=make_range_validators(0.001, 1),
        help_text="The share of all pages that a word must be on to start a topic, 0.001 to 1. "
        "Empty: chosen for you.",
    )
    cluster_support = models.FloatField(
        default=0.25,
        validators=make_range_validators(0.01, 1),
        help_text="The share of a topic's pages that a word must be on to be typical of it, 0.01 to 1.",
    )
    observation_days = models.FloatField(
        "observation period",
        default=7,
        validators=make_range_validators(0, 365),
        help_text="Days, 0 to 365. Scheduled runs leave a page alone until it has been placed this long.",
    )
    schedule_minutes = models.FloatField(
        "schedule",
        default=60,
        validators=make_range_validators(0, 525_600),
        help_text="Minutes between scheduled runs. 0 turns them off.",
    )
    approval = models.BooleanField(
        "wait for approval",
        default=False,
        help_text="Scheduled moves wait for you. A run that moves over a quarter of the pages always does.",
    )

    class Meta:
        db_table = "clustering_tuning"
        verbose_name_plural = "tuning"

    def to_params(self) -> "ClusteringParams":
        # Imports NumPy, which most commands do not need at startup.
        from clustering.algorithms.types import ClusteringParams

        values = {field.name: getattr(self, field.name) for field in fields(ClusteringParams)}
        names = filter(None, map(str.strip, self.names.replace("\n", ",").split(",")))
        values["names"] = tuple(names)
        return ClusteringParams(**values)
