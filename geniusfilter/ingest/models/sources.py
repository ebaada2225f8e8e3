"""Sources and their uploaded files."""

import re
from dataclasses import replace
from typing import Any

from django.conf import settings
from django.core.exceptions import ValidationError
from django.db import models
from django.db.models import Count
from django.utils import timezone

from clustering.common.errors import UserError
from clustering.models import Page
from clustering.models.settings import make_range_validators
from geniusfilter.ingest.credentials.encryption import Credentials, decrypt_credentials, encrypt_credentials
from geniusfilter.ingest.reasons import Reason
from geniusfilter.models import Job

_HEADER_LINE = re.compile(r"[\w!#$%&'*+.^`|~-]+:[ \t]*\S[^\r\n\0]*", re.ASCII)


def validate_headers(text: str) -> None:
    # The message must not repeat the line, which holds a secret.
    if not all(_HEADER_LINE.fullmatch(line.strip()) for line in text.splitlines() if line.strip()):
        raise ValidationError("Write each header on a line of its own, as Name: value.")


class SourceQuerySet(models.QuerySet["Source"]):
    def exclude_removing(self) -> "SourceQuerySet":
        return self.exclude(status=Source.Status.REMOVING)


class Source(models.Model):
    """Where pages come from. Use `lifecycle.create_source` and `lifecycle.remove_source`."""

    class Kind(models.TextChoices):
        SITE = "site", "Site crawl"
        SITEMAP = "sitemap", "Sitemap"
        FEED = "feed", "RSS or Atom feed"
        DIRECTORY = "folder", "Folder"
        FILE = "file", "Document"
        BOOKMARKS = "bookmarks", "Bookmarks"
        URLS = "urls", "List of URLs"
        RECORDS = "records", "JSON Lines"
        PUSH = "push", "Push API"

    class Status(models.TextChoices):
        NEW = "new", "Not read yet"
        SYNCING = "reading", "Reading"
        OK = "ok", "Up to date"
        WARNING = "trouble", "Needs attention"
        REMOVING = "removing", "Being removed"

    class Render(models.TextChoices):
        AUTO = "auto", "When a page is empty without them"
        ALWAYS = "always", "On every page"
        NEVER = "never", "Never"

    # The kinds whose documents this site serves under /files/.
    FILE_KINDS = (Kind.DIRECTORY, Kind.FILE)

    kind = models.CharField(max_length=16, choices=Kind, editable=False)
    name = models.CharField(max_length=200)
    # Part of the URL of each served file, so it never changes.
    slug = models.SlugField(max_length=80, unique=True, editable=False)
    location = models.TextField(blank=True, help_text="A web address, or a path on the server.")

    include = models.TextField(
        blank=True, help_text="Address prefixes to take, one a line. Empty: all below the start address."
    )
    exclude = models.TextField(blank=True, help_text="Address prefixes to leave out, one a line.")
    max_depth = models.PositiveSmallIntegerField(
        "depth limit",
        default=1000,
        validators=make_range_validators(0, 10_000),
        help_text="Links away from the start.",
    )
    max_pages = models.PositiveIntegerField(
        "page limit",
        default=100_000,
        validators=make_range_validators(1, 10_000_000),
        help_text="Addresses to fetch.",
    )
    delay = models.FloatField(
        null=True,
        blank=True,
        validators=make_range_validators(0, 60),
        help_text="Seconds between requests to a host. Empty: 0.25, or none on your own network.",
    )
    render = models.CharField(
        "run scripts",
        max_length=8,
        choices=Render,
        default=Render.AUTO,
        db_default=Render.AUTO,
        help_text="Renders JavaScript sites in Chromium, which must be installed. About a second a page.",
    )
    trusted_hosts = models.TextField(
        blank=True, help_text="Other hosts on your own network that this source may reach, one a line."
    )
    refresh_hours = models.PositiveSmallIntegerField(
        "hours between readings",
        default=24,
        validators=make_range_validators(0, 8760),
        help_text="0: only when asked.",
    )

    # Use `credentials` and `update_credentials`. Only the user name may be shown, even in a form.
    encrypted_credentials = models.TextField(blank=True, editable=False)
    # A hash of the push token.
    token_digest = models.CharField(max_length=64, blank=True, editable=False)

    status = models.CharField(max_length=16, choices=Status, default=Status.NEW, editable=False)
    # Messages for the admin about the last sync, one per line.
    notes = models.TextField(blank=True, editable=False)
    job = models.ForeignKey(Job, null=True, on_delete=models.SET_NULL, related_name="+", editable=False)
    created_at = models.DateTimeField(default=timezone.now, editable=False)
    started_at = models.DateTimeField(null=True, editable=False)
    finished_at = models.DateTimeField(null=True, editable=False)
    # The redirect target of `location`. The crawl scope follows it.
    redirected_to = models.TextField(blank=True, editable=False)
    # The input of the last sync: a record file's size and timestamps, or a crawl's `include` and `render`.
    fingerprint = models.TextField(blank=True, editable=False)

    objects = SourceQuerySet.as_manager()

    class Meta:
        ordering = ["name", "id"]

    def __str__(self) -> str:
        return self.name

    @property
    def is_remote(self) -> bool:
        return self.location.startswith(("http://", "https://"))

    @property
    def has_credentials(self) -> bool:
        return bool(self.encrypted_credentials)

    @property
    def credentials(self) -> Credentials:
        """The decrypted credentials; empty if they were encrypted under another secret key."""
        return decrypt_credentials(self.encrypted_credentials, settings.SECRET_KEY)

    @property
    def username(self) -> str:
        return self.credentials.username

    @property
    def password(self) -> str:
        return self.credentials.password

    @property
    def headers(self) -> str:
        return self.credentials.headers

    @property
    def credentials_error(self) -> str:
        """The message for the admin if the stored credentials cannot be decrypted, else an empty string."""
        if not self.has_credentials or self.credentials:
            return ""
        return (
            f"The credentials of “{self}” cannot be decrypted, because the secret key has changed. "
            "Enter them again in the source's settings, or with “geniusfilter add”. Its pages are kept."
        )

    @property
    def effective_status(self) -> "Source.Status":
        """`status`, or `WARNING` if the next sync is bound to fail for lack of credentials."""
        is_blocked = self.status != self.Status.REMOVING and self.credentials_error
        return self.Status.WARNING if is_blocked else self.Status(self.status)

    def get_notes(self) -> list[str]:
        """Return the lines of `notes`, preceded by `credentials_error` if there is one."""
        return list(dict.fromkeys(filter(None, [self.credentials_error, *self.notes.splitlines()])))

    def update_credentials(self, **fields: Any) -> None:
        """Set the given `fields` of `Credentials`, without saving the source."""
        self.encrypted_credentials = encrypt_credentials(
            replace(self.credentials, **fields), settings.SECRET_KEY
        )

    @property
    def page_count(self) -> int:
        return Page.objects.filter_live().filter(id__in=self.entries.values("page")).count()

    def count_reasons(self) -> dict[Reason, int]:
        """Return the number of entries for each reason, most common first. It is current during a sync."""
        entries = self.entries.exclude(listed=False, page=None)
        rows = entries.values_list("reason").annotate(count=Count("*")).order_by("-count", "reason")
        return {Reason(reason): count for reason, count in rows}

    def lock_row(self) -> None:
        """Lock the row until the transaction ends: workers that write the same entries could deadlock."""
        rows = Source.objects.exclude_removing().filter(id=self.pk)
        if not rows.select_for_update(no_key=True).values_list("id"):
            raise UserError(f"The source “{self}” has been removed.")

    def update_fields(self, **fields: Any) -> None:
        """Save only `fields`, so that an admin's concurrent edit is not overwritten."""
        Source.objects.exclude_removing().filter(id=self.pk).update(**fields)
        vars(self).update(fields)


class Upload(models.Model):
    """A source's file, stored in the database because workers may be on other machines."""

    source = models.OneToOneField(Source, primary_key=True, on_delete=models.CASCADE, related_name="upload")
    filename = models.CharField(max_length=255)
    content = models.BinaryField()

    def __str__(self) -> str:
        return self.filename
