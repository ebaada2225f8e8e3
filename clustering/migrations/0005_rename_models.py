"""Rename model classes. Table names are unchanged."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0004_rejected_moves"),
        ("tracker", "0004_aggregate_by_text_period"),
        ("ingest", "0007_index_retired_texts"),
    ]

    operations = [
        migrations.AlterModelTable("Catalogue", "clustering_catalogue"),
        migrations.RenameModel("Catalogue", "CollectionState"),
        migrations.AlterModelTable("Run", "clustering_run"),
        migrations.RenameModel("Run", "ClusteringRun"),
        migrations.AlterModelTable("Tuning", "clustering_tuning"),
        migrations.RenameModel("Tuning", "ClusteringSettings"),
    ]
