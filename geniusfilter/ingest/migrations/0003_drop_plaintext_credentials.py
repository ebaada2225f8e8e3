"""Separate from the data migration: PostgreSQL cannot alter a table that has pending trigger events."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0002_encrypt_credentials")]

    operations = [migrations.RemoveField("source", name) for name in ("username", "password", "headers")]
