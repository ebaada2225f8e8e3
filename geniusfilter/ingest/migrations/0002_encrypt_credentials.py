"""Moves passwords, headers and the credential parameters of source URLs into one encrypted column."""

from collections.abc import Callable

from django.conf import settings
from django.db import migrations, models
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps
from django.db.models import F, QuerySet

from geniusfilter.ingest.credentials.encryption import Credentials, decrypt_credentials, encrypt_credentials
from geniusfilter.ingest.credentials.secret_queries import (
    append_secret_query,
    redact_bytes,
    redact_text,
    split_secret_query,
)
from geniusfilter.ingest.page_lookup import compute_url_key
from geniusfilter.ingest.parsers.types import compress_bytes, decompress_bytes


def encrypt_sources(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    def get_rows(label: str) -> QuerySet:
        return apps.get_model(label)._base_manager.using(schema_editor.connection.alias)

    for source in get_rows("ingest.Source"):
        is_url = source.location.startswith(("http://", "https://"))
        secret_query = split_secret_query(source.location)[1] if is_url else ""
        # Sending the token with URLs that never had it could publish pages that it unlocks.
        other_urls = source.entries.exclude(url=source.location).values_list("url", flat=True)
        start_url_only = bool(secret_query) and all(
            redact_text(url, secret_query) == url for url in other_urls
        )
        credentials = Credentials(
            source.username, source.password, source.headers, secret_query, start_url_only
        )
        if credentials:
            source.encrypted_credentials = encrypt_credentials(credentials, settings.SECRET_KEY)
            source.save(update_fields=["encrypted_credentials"])
        if secret_query:
            redact_source(get_rows, source.pk, secret_query)


def redact_source(get_rows: Callable[[str], QuerySet], source_id: int, secret_query: str) -> None:
    entries = get_rows("ingest.Entry").filter(source=source_id)
    pages = get_rows("clustering.Page")
    replace_keys(get_rows, entries, secret_query)
    source_fields = ("name", "location", "redirected_to", "notes", "include", "exclude", "fingerprint")
    redact_rows(get_rows("ingest.Source").filter(id=source_id), source_fields, secret_query)
    redact_rows(get_rows("geniusfilter.Job"), ("stage", "error"), secret_query)
    redact_rows(entries, ("url", "detail", "found_on"), secret_query)

    # A new revision makes the search index pick up the changed pages.
    collection_state = get_rows("clustering.Catalogue")
    collection_state.update(revision=F("revision") + 1)
    revision = collection_state.values_list("revision", flat=True).first()
    page_fields = ("url", "title", "headings", "text")
    source_pages = pages.filter(id__in=entries.values("page")) | pages.filter(retired=True)
    redact_rows(source_pages, page_fields, secret_query, revision=revision)
    copies = get_rows("ingest.Copy").filter(page__in=entries.values("page"))
    for page_id, packed in copies.values_list("page", "html").iterator(100):
        if packed and (redacted := redact_bytes(html := decompress_bytes(packed), secret_query)) != html:
            copies.filter(page=page_id).update(html=compress_bytes(redacted))


def replace_keys(get_rows: Callable[[str], QuerySet], entries: QuerySet, secret_query: str) -> None:
    """Give entries and pages the key of their redacted URL, so that the next sync finds the same pages."""
    pages = get_rows("clustering.Page")
    for url in {*entries.values_list("url", flat=True), *entries.values_list("page__url", flat=True)} - {
        None
    }:
        old_key, new_key = compute_url_key(url), compute_url_key(redact_text(url, secret_query))
        # If both URLs have a page, both keep their keys. An earlier source may have changed the page's key.
        if old_key == new_key or pages.filter(key__in=(old_key, new_key)).count() == 2:
            continue
        entries.filter(key=new_key, page=None).delete()
        if not entries.filter(key=new_key).exists():
            entries.filter(key=old_key).update(key=new_key)
            pages.filter(key=old_key).update(key=new_key)


def redact_rows(
    rows: QuerySet, field_names: tuple[str, ...], secret_query: str, **extra_fields: object
) -> None:
    for row_id, *values in rows.values_list("pk", *field_names).iterator(100):
        if (redacted := [redact_text(value, secret_query) for value in values]) != values:
            rows.filter(pk=row_id).update(**dict(zip(field_names, redacted, strict=True)), **extra_fields)


def decrypt_sources(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    sources = apps.get_model("ingest.Source").objects.using(schema_editor.connection.alias)
    for source in sources.exclude(encrypted_credentials=""):
        credentials = decrypt_credentials(source.encrypted_credentials, settings.SECRET_KEY)
        source.username, source.password = credentials.username, credentials.password
        source.headers = credentials.headers
        if credentials.secret_query:
            source.location = append_secret_query(source.location, credentials.secret_query)
        source.save()


class Migration(migrations.Migration):
    dependencies = [("ingest", "0001_initial")]

    operations = [
        migrations.AddField("source", "encrypted_credentials", models.TextField(blank=True, editable=False)),
        migrations.RunPython(encrypt_sources, decrypt_sources),
    ]
