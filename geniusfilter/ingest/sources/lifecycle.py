"""Create, change and remove sources, for both the command line and the admin panel."""

import hashlib
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import Any

from django.core.exceptions import ValidationError
from django.db import transaction
from django.utils import timezone

from clustering.common.errors import UserError
from clustering.models import CollectionState
from geniusfilter.ingest.credentials.encryption import decrypt_credentials, encrypt_credentials
from geniusfilter.ingest.models import RemovedSource, Source, SourceEntry, validate_headers
from geniusfilter.ingest.pages import page_removal
from geniusfilter.ingest.pages.items import BATCH_SIZE
from geniusfilter.ingest.sources import uploads
from geniusfilter.ingest.sources.source_resolver import generate_unique_slug, resolve_source, resolve_upload
from geniusfilter.jobs.queue import enqueue_job
from geniusfilter.models import Job, SiteSettings

_LOGIN_ONLY_NOTE = (
    "{cause}, so the site is now open to signed-in users only. "
    "To open it again, turn off “login only” in the admin's site settings."
)
CREDENTIAL_OPTIONS = ("username", "password", "headers", "secret_query")
_SETTING_FIELDS = (
    "name",
    "include",
    "exclude",
    "max_depth",
    "max_pages",
    "delay",
    "render",
    "trusted_hosts",
    "refresh_hours",
)


class SourceExistsError(UserError):
    """The request would overwrite the settings or the token of `source`."""

    def __init__(self, source: Source, message: str) -> None:
        super().__init__(message)
        self.source = source


def create_source(
    location: str = "", upload: tuple[str, bytes] | None = None, *, overwrite: bool = True, **options: Any
) -> tuple[Source, list[str]]:
    """Return the source for `location` (a URL or path) or `upload` (file name and content), and notes.

    `options` are as for `configure_source`. If the source exists and `options` differ from its settings,
    they are applied and reported, or with `overwrite=False` raise `SourceExistsError`.
    The caller must show the notes to the admin.
    """
    with _lock_sources():
        source, notes = (
            _resolve_uploaded_source(upload, options.get("name", ""))
            if upload
            else (resolve_source(location), [])
        )
        configure_source(source, **options)
        if changes := describe_changes(source):
            if not overwrite:
                stored_source = Source.objects.get(id=source.pk)
                raise SourceExistsError(
                    stored_source,
                    f"This is already the source “{stored_source}”, so nothing was added. "
                    f"Adding it again would change its {changes}.",
                )
            notes.append(f"“{source}” was already a source. Changed its {changes}.")
        return source, notes + save_source(source)


def describe_changes(source: Source) -> str:
    """Describe how the settings of `source` differ from the stored ones. Empty for a new source."""
    if not (stored_source := Source.objects.filter(id=source.pk).first()):
        return ""
    labels = {field.name: field.verbose_name for field in Source._meta.concrete_fields}
    changes = [
        f"{labels[name]} from {_format_setting(old_value)} to {_format_setting(new_value)}"
        for name in _SETTING_FIELDS
        if (old_value := getattr(stored_source, name)) != (new_value := getattr(source, name))
    ]
    if stored_source.credentials != source.credentials:
        changes.append("credentials")
    return ", ".join(changes)


def create_push_source(name: str, *, overwrite: bool = False) -> tuple[Source, str]:
    """Return a push source and its new token, of which only the digest is stored.

    An existing `name` raises `SourceExistsError`, unless `overwrite` allows revoking its token.
    """
    with _lock_sources():
        if (source := find_push_source(name)) and not overwrite:
            raise SourceExistsError(
                source,
                f"“{name}” already has a token, which still works. To replace it, press “Make a new token”. "
                "For another system, choose another name.",
            )
        source = source or Source(
            kind=Source.Kind.PUSH, name=name, slug=generate_unique_slug(name), refresh_hours=0
        )
        save_source(source, status=Source.Status.OK)
        return source, _issue_token(source)


def find_push_source(name: str) -> Source | None:
    return Source.objects.exclude_removing().filter(kind=Source.Kind.PUSH, name=name).first()


def replace_token(token_digest: str) -> tuple[Source, str]:
    """Revoke the push token with `token_digest` and issue another. A repeated request revokes nothing."""
    with _lock_sources():
        if not (source := _find_source_by_digest(token_digest)):
            raise UserError("That token has been replaced already, so nothing was changed.")
        return source, _issue_token(source)


def find_source_by_token(token: str) -> Source | None:
    return _find_source_by_digest(_hash_token(token))


def configure_source(source: Source, **options: Any) -> None:
    """Apply and validate `options`: fields of `Source` or `CREDENTIAL_OPTIONS`. Nothing is saved."""
    credentials = {name: options.pop(name) for name in CREDENTIAL_OPTIONS if name in options}
    for name, value in options.items():
        setattr(source, name, value)
    try:
        validate_headers(credentials.get("headers", ""))
    except ValidationError as error:
        raise UserError(f"Wrong headers: {error.messages[0]}") from None
    if credentials:
        source.update_credentials(**credentials)
    try:
        source.clean_fields()
    except ValidationError as error:
        name, messages = next(iter(error.message_dict.items()))
        raise UserError(f"Wrong {name.replace('_', ' ')}: {messages[0]}") from None
    if source.has_credentials and not source.is_remote:
        raise UserError("Credentials go to one host only, so they need a source that is a web address.")


def save_source(source: Source, **options: Any) -> list[str]:
    """Save a new or edited `source` with `options`. Return notes that the caller must show to the admin."""
    configure_source(source, **options)
    stored_source = Source.objects.filter(id=source.pk).first()
    with transaction.atomic():
        notes = _require_login_if_private(source, stored_source)
        source.save()
        if not stored_source and not source.location and source.kind != Source.Kind.PUSH:
            source.upload.source = source
            source.upload.save()
    if stored_source and stored_source.location != source.location:
        source.update_fields(redirected_to="")
        notes.append(f"{stored_source.location} has moved to {source.location}, and keeps its pages.")
    return notes


def reencrypt_credentials(old_keys: list[str], new_key: str) -> None:
    """Encrypt under `new_key` the credentials that one of `old_keys` decrypts. Others stay as they are."""
    for source in Source.objects.all():
        credentials = decrypt_credentials(source.encrypted_credentials, *old_keys)
        if credentials and not decrypt_credentials(source.encrypted_credentials, new_key):
            source.update_fields(encrypted_credentials=encrypt_credentials(credentials, new_key))


def schedule_sync(source: Source) -> Job:
    """Enqueue a sync of `source`. `source.job` has its progress."""
    job = enqueue_job("read_source", source_id=source.pk)
    source.update_fields(job=job)
    return job


def find_due_sources() -> list[Source]:
    now = timezone.now()
    return [
        source
        for source in Source.objects.exclude_removing().filter(refresh_hours__gt=0)
        if (source.started_at or source.created_at) + timedelta(hours=source.refresh_hours) <= now
    ]


def schedule_removal(source: Source) -> Job:
    job = enqueue_job("remove_source", source_id=source.pk)
    source.update_fields(job=job, status=Source.Status.REMOVING)
    return job


def remove_source(source: Source) -> None:
    """Delete `source` and retire the pages that no other source has.

    The caller must update the topics and the index.
    """
    source.update_fields(status=Source.Status.REMOVING)
    tombstone, _ = RemovedSource.objects.update_or_create(
        slug=source.slug,
        location=source.location,
        defaults={"kind": source.kind, "name": source.name, "removed_at": timezone.now()},
    )
    while True:
        with CollectionState.start_revision():
            page_ids_by_entry = dict(
                source.entries.filter(page__isnull=False).values_list("id", "page")[:BATCH_SIZE]
            )
            if not page_ids_by_entry:
                source.delete()
                return
            tombstone.pages.add(*page_ids_by_entry.values())
            page_removal.detach_entries(SourceEntry.objects.filter(id__in=page_ids_by_entry))
            # A shared page may have this source's text, so the other sources must write theirs again.
            shared_entries = SourceEntry.objects.filter(page__in=page_ids_by_entry.values())
            Source.objects.filter(id__in=shared_entries.values("source")).update(fingerprint="")
            shared_entries.update(fingerprint="", etag="", last_modified="")


@contextmanager
def _lock_sources() -> Iterator[None]:
    """Serialize the look-up and creation of sources, so that concurrent identical requests create one."""
    SiteSettings.load()
    with transaction.atomic():
        SiteSettings.objects.select_for_update().get()
        yield


def _resolve_uploaded_source(upload: tuple[str, bytes], name: str) -> tuple[Source, list[str]]:
    revision = resolve_upload(*upload)
    if not (source := uploads.find_uploaded_source(revision, name)):
        return revision, []
    if not uploads.replace_upload(source, revision):
        return source, []
    return source, [
        f"This file replaces the earlier upload of {revision.upload}. "
        "To keep two files with the same file name, give each its own name under “Name and schedule”."
    ]


def _format_setting(value: object) -> str:
    return "empty" if value in (None, "") else " ".join(str(value).split())


def _find_source_by_digest(token_digest: str) -> Source | None:
    return Source.objects.exclude_removing().filter(kind=Source.Kind.PUSH, token_digest=token_digest).first()


def _issue_token(source: Source) -> str:
    token = secrets.token_urlsafe(32)
    source.update_fields(token_digest=_hash_token(token))
    return token


def _require_login_if_private(source: Source, stored_source: Source | None) -> list[str]:
    """Set `login_only` if `source` has just got credentials or is new bookmarks. Return notes."""
    if source.has_credentials and not (stored_source and stored_source.has_credentials):
        cause = f"{source} needs credentials"
    elif source.kind == Source.Kind.BOOKMARKS and not stored_source:
        cause = "Bookmarks are personal"
    else:
        return []
    site_settings = SiteSettings.load()
    site_settings.login_only = True
    site_settings.save(update_fields=["login_only"])
    return [_LOGIN_ONLY_NOTE.format(cause=cause)]


def _hash_token(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
