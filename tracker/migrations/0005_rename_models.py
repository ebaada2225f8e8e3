"""Rename model classes. Table names are unchanged."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("tracker", "0004_aggregate_by_text_period")]

    operations = [
        migrations.AlterModelTable("Tally", "tracker_tally"),
        migrations.RenameModel("Tally", "SeriesCounter"),
        migrations.AlterModelTable("Fold", "tracker_fold"),
        migrations.RenameModel("Fold", "VisitAggregate"),
        migrations.AlterModelTable("Trial", "tracker_trial"),
        migrations.RenameModel("Trial", "Experiment"),
    ]
