"""Records that let the page inspector explain a URL that has no entry."""

from django.db import models
from django.utils import timezone

from clustering.models import Page
from geniusfilter.ingest.models.sources import Source


class RobotsFile(models.Model):
    """The robots.txt of one origin, as the last sync of `source` fetched it."""

    source = models.ForeignKey(Source, on_delete=models.CASCADE, related_name="robots_files", db_index=False)
    origin = models.CharField(max_length=300)
    text = models.TextField(blank=True)

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["source", "origin"], name="one_robots_file_per_origin")
        ]

    def __str__(self) -> str:
        return f"{self.origin}/robots.txt"


class RemovedSource(models.Model):
    """The tombstone of a source. It holds no credentials."""

    kind = models.CharField(max_length=16)
    name = models.CharField(max_length=200)
    slug = models.CharField(max_length=80)
    location = models.TextField(blank=True)
    removed_at = models.DateTimeField(default=timezone.now)
    pages = models.ManyToManyField(Page, related_name="removed_sources")

    def __str__(self) -> str:
        return self.name
