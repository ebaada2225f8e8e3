"""SQLite keeps deleted values, here plaintext credentials, in free pages and in its write-ahead log."""

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def erase_free_pages(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    if schema_editor.connection.vendor == "sqlite":
        schema_editor.execute("VACUUM")
        schema_editor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


class Migration(migrations.Migration):
    # VACUUM cannot run in a transaction.
    atomic = False
    dependencies = [("ingest", "0003_drop_plaintext_credentials")]

    operations = [migrations.RunPython(erase_free_pages, migrations.RunPython.noop)]
