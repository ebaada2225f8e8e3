from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.models import Value
from django.db.models.functions import Concat


def expire_validators(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Make the next sync parse each document again, which stores its outline."""
    SourceEntry = apps.get_model("ingest", "SourceEntry")
    entries = SourceEntry.objects.using(schema_editor.connection.alias).exclude(reason="asset")
    # The start of a file's fingerprint is its size, by which a moved directory is recognized.
    entries.exclude(fingerprint="").update(fingerprint=Concat("fingerprint", Value(":expired")))
    entries.exclude(etag="", last_modified="").update(etag="", last_modified="")


class Migration(migrations.Migration):
    dependencies = [("ingest", "0010_unread_files")]

    operations = [migrations.RunPython(expire_validators, migrations.RunPython.noop)]
