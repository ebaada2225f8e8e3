import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0002_text_periods"),
        ("ingest", "0004_erase_free_pages"),
    ]

    operations = [
        migrations.CreateModel(
            name="RemovedSource",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.CharField(max_length=16)),
                ("name", models.CharField(max_length=200)),
                ("slug", models.CharField(max_length=80)),
                ("location", models.TextField(blank=True)),
                ("removed_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("pages", models.ManyToManyField(related_name="removed_sources", to="clustering.page")),
            ],
        ),
        migrations.CreateModel(
            name="RobotsFile",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("origin", models.CharField(max_length=300)),
                ("text", models.TextField(blank=True)),
                (
                    "source",
                    models.ForeignKey(
                        db_index=False,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="robots_files",
                        to="ingest.source",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(fields=("source", "origin"), name="one_robots_file_per_origin")
                ],
            },
        ),
    ]
