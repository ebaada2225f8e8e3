"""The state of each URL or file of a source, and the stored content behind pages.

`db_table` keeps the table names of released databases.
"""

from django.db import models
from django.utils import timezone

from clustering.models import Page
from geniusfilter.ingest.models.sources import Source
from geniusfilter.ingest.reasons import Reason


class SourceEntry(models.Model):
    """The status of one URL or file of a source. The entries with `waiting` are the crawl frontier."""

    class Change(models.TextChoices):
        ADDED = "added"
        UPDATED = "updated"

    # The values of an entry that is detached from its page.
    DETACHED_FIELDS = {"page": None, "fingerprint": "", "etag": "", "last_modified": "", "assets": ""}

    source = models.ForeignKey(Source, on_delete=models.CASCADE, related_name="entries", db_index=False)
    key = models.CharField(max_length=32)
    url = models.TextField()
    reason = models.CharField(
        max_length=16, choices=[(reason.value, reason.label) for reason in Reason], default=Reason.NEW.value
    )
    detail = models.TextField(blank=True)
    # A page is retired when no entry refers to it. A transient failure leaves this unchanged.
    page = models.ForeignKey(Page, null=True, on_delete=models.PROTECT, related_name="entries")
    # What the last sync did to `page`; empty if nothing.
    change = models.CharField(max_length=8, choices=Change, blank=True)
    # False once the directory, URL list or record file no longer has it.
    listed = models.BooleanField(default=True)
    checked_at = models.DateTimeField(null=True)
    missing_since = models.DateTimeField(null=True)
    # For change detection: a file's size and timestamps, or a checksum of the content.
    fingerprint = models.CharField(max_length=80, blank=True)
    # The time that the document's metadata gives, which may be wrong.
    declared_at = models.DateTimeField(null=True)
    # The result of `page_dates.update_dates`: YYYY, YYYY-MM, YYYY-MM-DD or empty.
    date = models.CharField(max_length=10, blank=True, default="", db_default="")
    # The images and style sheets that a served file refers to, one URL per line.
    assets = models.TextField(blank=True)
    # True if `page` has only the file's name. `reason` says why the content was not read.
    is_name_only = models.BooleanField(default=False, db_default=False)
    # True until OCR has run on the scans in the document.
    needs_ocr = models.BooleanField(default=False, db_default=False)

    # Empty for a served file and for an item without a valid URL.
    origin = models.CharField(max_length=300, blank=True)
    depth = models.PositiveSmallIntegerField(default=0)
    # For a sitemap, the number of sitemap indexes or robots.txt files that led to it.
    nesting = models.PositiveSmallIntegerField(default=0)
    found_on = models.TextField(blank=True)
    # The target of a permanent redirect at the last fetch.
    redirect_url = models.TextField(blank=True, db_default="", default="")
    # The key of the URL that the page declares as canonical, or empty.
    canonical_key = models.CharField(max_length=32, blank=True, db_default="", default="")
    # Why the last fetch was not rendered although it needed to be, or empty.
    render_error = models.TextField(blank=True, db_default="", default="")
    etag = models.TextField(blank=True)
    last_modified = models.TextField(blank=True)
    waiting = models.BooleanField(default=False)
    # The end of a worker's lease. If the worker dies, another claims the entry after this time.
    claimed_until = models.DateTimeField(null=True)

    class Meta:
        db_table = "ingest_entry"
        verbose_name, verbose_name_plural = "address", "addresses"
        constraints = [models.UniqueConstraint(fields=["key", "source"], name="one_entry_per_address")]
        indexes = [
            models.Index(fields=["source", "reason"], name="entries_by_reason"),
            models.Index(fields=["source", "origin", "id"], condition=models.Q(waiting=True), name="queue"),
            models.Index(fields=["id"], condition=models.Q(needs_ocr=True), name="ocr_queue"),
        ]

    def __str__(self) -> str:
        return self.url

    def clear_validators(self) -> None:
        """Clear the fields that detect an unchanged document, so that the next sync parses it again."""
        self.fingerprint = self.etag = self.last_modified = ""


class PageContent(models.Model):
    """The checksums and markup of a page that is not retired."""

    page = models.OneToOneField(Page, primary_key=True, on_delete=models.CASCADE, related_name="copy")
    # The checksum of all extracted fields, for change detection.
    version = models.CharField(max_length=32)
    # The checksum of the text. Pages that share it are duplicates.
    digest = models.CharField(max_length=32, db_index=True)
    # Compressed and not sanitized. Empty for formats that have no markup.
    html = models.BinaryField()

    class Meta:
        db_table = "ingest_copy"

    def __str__(self) -> str:
        return self.digest


class RetiredText(models.Model):
    """Identifies the text of a retired page, so that the page is restored wherever the text reappears."""

    page = models.OneToOneField(Page, primary_key=True, on_delete=models.CASCADE, related_name="+")
    digest = models.CharField(max_length=32, db_index=True)
    signature = models.BinaryField()

    def __str__(self) -> str:
        return self.digest


class PendingUpdate(models.Model):
    """The changed content of the entry with the same `source` and `key`, until the sync ends."""

    source = models.ForeignKey(
        Source, on_delete=models.CASCADE, related_name="pending_updates", db_index=False
    )
    key = models.CharField(max_length=32)
    digest = models.CharField(max_length=32, db_index=True)
    byte_count = models.PositiveIntegerField()
    url = models.TextField()
    title = models.TextField()
    kind = models.CharField(max_length=16)
    language = models.CharField(max_length=16, blank=True)
    link_share = models.FloatField()
    robots_directives = models.CharField(max_length=32, blank=True, db_default="", default="")
    headings = models.TextField(blank=True)
    outline = models.TextField(blank=True, db_default="", default="")
    site_links = models.TextField(blank=True, db_default="", default="")
    text = models.TextField()
    html = models.BinaryField()
    # Empty if there is no `SourceFile`.
    media_type = models.CharField(max_length=100, blank=True)
    file_content = models.BinaryField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "key"], name="one_pending_update")]

    def __str__(self) -> str:
        return self.url


class SourceFile(models.Model):
    """A document or asset that this site serves, or a crawled PDF. HTML is served from its `PageContent`."""

    key = models.CharField(max_length=32, primary_key=True)
    source = models.ForeignKey(Source, on_delete=models.CASCADE, related_name="files")
    media_type = models.CharField(max_length=100)
    # Compressed.
    content = models.BinaryField()

    class Meta:
        db_table = "ingest_file"

    def __str__(self) -> str:
        return self.key


class Boilerplate(models.Model):
    """The lines and title suffixes that the pages of one origin repeat."""

    source = models.ForeignKey(Source, on_delete=models.CASCADE, related_name="boilerplate", db_index=False)
    origin = models.CharField(max_length=300, blank=True)
    lines = models.JSONField(default=list)
    title_endings = models.JSONField(default=list)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["source", "origin"], name="one_boilerplate_per_site")]

    def __str__(self) -> str:
        return self.origin


class HostLease(models.Model):
    """The exclusive right to send requests to a host, across all sources and workers."""

    name = models.CharField(max_length=300, primary_key=True)
    holder = models.CharField(max_length=32, blank=True)
    free_at = models.DateTimeField(default=timezone.now)

    class Meta:
        db_table = "ingest_host"

    def __str__(self) -> str:
        return self.name
