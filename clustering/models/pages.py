import hashlib
from typing import Any

from django.db import models
from django.db.models import Q
from django.utils import timezone

from clustering.models.collection_state import CollectionState

LIVE = Q(retired=False, hidden=False, duplicate_of=None)


class PageQuerySet(models.QuerySet["Page"]):
    def filter_live(self) -> "PageQuerySet":
        """Return the pages that visitors may see."""
        return self.filter(LIVE)

    def update_with_revision(self, **fields: Any) -> int:
        """Update `fields` under a new revision, which invalidates indexes and caches."""
        with CollectionState.start_revision() as revision:
            return self.update(revision=revision, **fields)


class Page(models.Model):
    """Rows are retired, never deleted. Every write goes through `CollectionState.start_revision`."""

    key = models.CharField(max_length=32, unique=True)
    revision = models.BigIntegerField(db_index=True)
    retired = models.BooleanField(default=False)
    hidden = models.BooleanField(default=False)
    duplicate_of = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="duplicates")
    # An absolute URL or, for a file in a directory source, a path below this site's root.
    url = models.TextField()
    title = models.TextField()
    kind = models.CharField("type", max_length=16, default="html")
    # The language that the page declares, or empty.
    language = models.CharField(max_length=16, blank=True)
    words = models.PositiveIntegerField(default=0)
    # The ratio of the text that is inside links.
    link_share = models.FloatField(default=0)
    # "noarchive", "nosnippet" or both, separated by a space, if the page declares them.
    robots_directives = models.CharField(max_length=32, blank=True, db_default="", default="")
    added_at = models.DateTimeField(default=timezone.now)
    # When more than half of the text last changed. Earlier visits count only in a restored `TextPeriod`.
    rewritten_at = models.DateTimeField(null=True)
    # One per line.
    headings = models.TextField(blank=True)
    # Where the sections of `text` start, as JSON. Empty if the format has no structure.
    outline = models.TextField(blank=True, db_default="", default="")
    # Its breadcrumbs and the first links of its content, as JSON: two lists of `[text, url]`. May be empty.
    site_links = models.TextField(blank=True, db_default="", default="")
    # Last, so that SQLite need not read through it to reach another column.
    text = models.TextField()

    objects = PageQuerySet.as_manager()

    class Meta:
        indexes = [
            models.Index(fields=["id"], condition=LIVE, name="live_pages"),
            models.Index(fields=["revision"], condition=Q(hidden=True), name="hidden_pages"),
        ]

    def __str__(self) -> str:
        return self.title or self.url

    @staticmethod
    def compute_key(canonical_url: str) -> str:
        return hashlib.blake2b(canonical_url.encode(), digest_size=16).hexdigest()


class TextPeriod(models.Model):
    """An interval that ended with a rewrite of `page`. Its feedback counts only while `is_restored`."""

    page = models.ForeignKey(Page, on_delete=models.CASCADE, related_name="text_periods")
    # Unix milliseconds; the end is exclusive.
    start_ms = models.BigIntegerField()
    end_ms = models.BigIntegerField()
    # The checksum and the MinHash signature of the text that the page had.
    digest = models.CharField(max_length=32, db_index=True)
    signature = models.BinaryField()
    # True while the page has that text again.
    is_restored = models.BooleanField(default=False)

    def __str__(self) -> str:
        return f"Page {self.page_id} from {self.start_ms} to {self.end_ms}"
