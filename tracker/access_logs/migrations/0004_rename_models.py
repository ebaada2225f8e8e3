"""Rename model classes. Table names are unchanged."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("logs", "0003_attribute_archive")]

    operations = [
        migrations.AlterModelTable("Batch", "logs_batch"),
        migrations.RenameModel("Batch", "LogBatch"),
        migrations.AlterModelTable("Archive", "logs_archive"),
        migrations.RenameModel("Archive", "LogArchive"),
        migrations.AlterModelTable("Summary", "logs_summary"),
        migrations.RenameModel("Summary", "LogSummary"),
        migrations.AlterModelTable("Figures", "logs_figures"),
        migrations.RenameModel("Figures", "LogStatistics"),
        migrations.AlterModelTable("Attention", "logs_attention"),
        migrations.RenameModel("Attention", "LogDwellTimes"),
        migrations.AlterModelTable("Intents", "logs_intents"),
        migrations.RenameModel("Intents", "IntentAnalysis"),
    ]
