"""Rename model classes. Table names are unchanged."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("geniusfilter", "0001_initial"), ("ingest", "0007_index_retired_texts")]

    operations = [
        migrations.AlterModelTable("Site", "geniusfilter_site"),
        migrations.RenameModel("Site", "SiteSettings"),
        migrations.AlterModelTable("Clock", "geniusfilter_clock"),
        migrations.RenameModel("Clock", "PeriodicTaskState"),
    ]
