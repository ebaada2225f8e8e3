import django.core.validators
import django.utils.timezone
from django.db import migrations, models

import geniusfilter.models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Clock",
            fields=[
                ("task", models.CharField(max_length=50, primary_key=True, serialize=False)),
                ("last_at", models.DateTimeField()),
            ],
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("name", models.CharField(default="Genius Filter", max_length=80, verbose_name="site name")),
                (
                    "notice",
                    models.CharField(blank=True, help_text="Shown at the top of every page.", max_length=300),
                ),
                (
                    "login_only",
                    models.BooleanField(default=False, help_text="Only signed-in users can see anything."),
                ),
                (
                    "embed_origins",
                    models.TextField(
                        blank=True,
                        help_text="Such as https://www.example.org, one a line. Results on these sites open the real page.",
                        validators=[geniusfilter.models.validate_origins],
                        verbose_name="sites that carry the script",
                    ),
                ),
                (
                    "wrong_topic_button",
                    models.BooleanField(
                        default=False,
                        help_text="Lets readers say that a page is misfiled.",
                        verbose_name="“Wrong topic” button",
                    ),
                ),
                (
                    "retention_days",
                    models.PositiveSmallIntegerField(
                        default=90,
                        help_text="Days, 1 to 3650. Older visits and searches are reduced to anonymous totals.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(3650),
                        ],
                        verbose_name="retention",
                    ),
                ),
            ],
            options={
                "verbose_name": "site settings",
                "verbose_name_plural": "site settings",
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("task", models.CharField(max_length=50)),
                ("arguments", models.JSONField(default=dict)),
                ("key", models.CharField(max_length=32)),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                        ],
                        db_index=True,
                        default="queued",
                        max_length=16,
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("started_at", models.DateTimeField(null=True)),
                ("finished_at", models.DateTimeField(null=True)),
                ("seen_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("attempts", models.PositiveSmallIntegerField(default=0)),
                ("stage", models.CharField(blank=True, max_length=200)),
                ("done", models.BigIntegerField(default=0)),
                ("total", models.BigIntegerField(null=True)),
                ("result", models.JSONField(null=True)),
                ("error", models.TextField(blank=True)),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        condition=models.Q(("state__in", ["queued", "running"])),
                        fields=("key",),
                        name="one_open_job",
                    )
                ],
            },
        ),
    ]
