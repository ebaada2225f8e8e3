"""Rename model classes. Table names are unchanged."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("ingest", "0007_index_retired_texts")]

    operations = [
        migrations.AlterModelTable("Entry", "ingest_entry"),
        migrations.RenameModel("Entry", "SourceEntry"),
        migrations.AlterModelTable("Copy", "ingest_copy"),
        migrations.RenameModel("Copy", "PageContent"),
        migrations.AlterModelTable("File", "ingest_file"),
        migrations.RenameModel("File", "SourceFile"),
        migrations.AlterModelTable("Host", "ingest_host"),
        migrations.RenameModel("Host", "HostLease"),
    ]
