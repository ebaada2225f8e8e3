import uuid

import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Run",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("cluster", "Topics built"),
                            ("refine", "Refined by reading time"),
                            ("edit", "Edited by an admin"),
                        ],
                        max_length=16,
                    ),
                ),
                (
                    "state",
                    models.CharField(
                        choices=[
                            ("waiting", "Waiting for approval"),
                            ("published", "Published"),
                            ("undone", "Undone"),
                            ("discarded", "Discarded"),
                        ],
                        default="waiting",
                        max_length=16,
                    ),
                ),
                ("scheduled", models.BooleanField(default=False)),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("summary", models.TextField(blank=True)),
                ("details", models.JSONField(default=dict)),
                ("proposals", models.JSONField(default=list)),
                (
                    "parent",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="clustering.run",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Tuning",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "preset",
                    models.CharField(
                        choices=[
                            ("adaptive", "Adaptive: weighs text and reading time together"),
                            ("paper", "Paper: the published method, with one cut on average reading time"),
                        ],
                        default="adaptive",
                        help_text="How topics are built and how reading time corrects them.",
                        max_length=16,
                    ),
                ),
                (
                    "threshold",
                    models.FloatField(
                        blank=True,
                        help_text="Seconds, 1 to 600. A shorter read counts against a page's topic. Empty: Adaptive finds it from your readers, and Paper uses 40.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(600),
                        ],
                    ),
                ),
                (
                    "neighbours",
                    models.PositiveSmallIntegerField(
                        default=5,
                        help_text="How many similar pages vote on where a rejected page belongs, 1 to 50.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(50),
                        ],
                        verbose_name="neighbours (K)",
                    ),
                ),
                (
                    "exemplars",
                    models.PositiveSmallIntegerField(
                        default=8,
                        help_text="How many of a topic's best-read pages stand for it, 1 to 100.",
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="exemplars (N)",
                    ),
                ),
                (
                    "url_labels",
                    models.BooleanField(
                        default=True,
                        help_text="A topic's name in a page's address counts for that topic.",
                        verbose_name="URL labels",
                    ),
                ),
                (
                    "topics",
                    models.PositiveSmallIntegerField(
                        blank=True,
                        help_text="At the top level, 1 to 200. Empty: chosen for you.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(1),
                            django.core.validators.MaxValueValidator(200),
                        ],
                        verbose_name="number of topics",
                    ),
                ),
                (
                    "names",
                    models.TextField(
                        blank=True,
                        help_text="The topics you want, separated by commas. Empty: found for you.",
                        verbose_name="topic names",
                    ),
                ),
                (
                    "global_support",
                    models.FloatField(
                        blank=True,
                        help_text="The share of all pages that a word must be on to start a topic, 0.001 to 1. Empty: chosen for you.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0.001),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                (
                    "cluster_support",
                    models.FloatField(
                        default=0.25,
                        help_text="The share of a topic's pages that a word must be on to be typical of it, 0.01 to 1.",
                        validators=[
                            django.core.validators.MinValueValidator(0.01),
                            django.core.validators.MaxValueValidator(1),
                        ],
                    ),
                ),
                (
                    "observation_days",
                    models.FloatField(
                        default=7,
                        help_text="Days, 0 to 365. Scheduled runs leave a page alone until it has been placed this long.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(365),
                        ],
                        verbose_name="observation period",
                    ),
                ),
                (
                    "schedule_minutes",
                    models.FloatField(
                        default=60,
                        help_text="Minutes between scheduled runs. 0 turns them off.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(525600),
                        ],
                        verbose_name="schedule",
                    ),
                ),
                (
                    "approval",
                    models.BooleanField(
                        default=False,
                        help_text="Scheduled moves wait for you. A run that moves over a quarter of the pages always does.",
                        verbose_name="wait for approval",
                    ),
                ),
            ],
            options={
                "verbose_name_plural": "tuning",
            },
        ),
        migrations.CreateModel(
            name="Page",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("key", models.CharField(max_length=32, unique=True)),
                ("revision", models.BigIntegerField(db_index=True)),
                ("retired", models.BooleanField(default=False)),
                ("hidden", models.BooleanField(default=False)),
                ("url", models.TextField()),
                ("title", models.TextField()),
                ("kind", models.CharField(default="html", max_length=16, verbose_name="type")),
                ("language", models.CharField(blank=True, max_length=16)),
                ("words", models.PositiveIntegerField(default=0)),
                ("link_share", models.FloatField(default=0)),
                ("added_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("rewritten_at", models.DateTimeField(null=True)),
                ("headings", models.TextField(blank=True)),
                (
                    "duplicate_of",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="duplicates",
                        to="clustering.page",
                    ),
                ),
                ("text", models.TextField()),
            ],
        ),
        migrations.CreateModel(
            name="Snapshot",
            fields=[
                (
                    "run",
                    models.OneToOneField(
                        on_delete=django.db.models.deletion.CASCADE,
                        primary_key=True,
                        serialize=False,
                        to="clustering.run",
                    ),
                ),
                ("language", models.CharField(max_length=16)),
                ("tree", models.JSONField()),
                ("placements", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="Move",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                (
                    "phase",
                    models.CharField(
                        choices=[
                            ("filter", "Filtered"),
                            ("recluster", "Re-clustered"),
                            ("admin", "Placed by an admin"),
                        ],
                        max_length=16,
                    ),
                ),
                ("source", models.BigIntegerField()),
                ("target", models.BigIntegerField()),
                ("reason", models.TextField()),
                (
                    "page",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="moves",
                        to="clustering.page",
                    ),
                ),
                (
                    "run",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="moves", to="clustering.run"
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Catalogue",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("identity", models.UUIDField(default=uuid.uuid4)),
                ("revision", models.BigIntegerField(default=0)),
                ("version", models.BigIntegerField(default=0)),
                ("paused", models.BooleanField(default=False)),
                (
                    "run",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="clustering.run",
                    ),
                ),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Topic",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("slug", models.SlugField(allow_unicode=True, max_length=100, unique=True)),
                ("found_name", models.CharField(max_length=200, verbose_name="automatic name")),
                (
                    "given_name",
                    models.CharField(
                        blank=True,
                        help_text="Leave empty to use the automatic name.",
                        max_length=200,
                        verbose_name="name",
                    ),
                ),
                (
                    "aliases",
                    models.TextField(
                        blank=True, help_text="Other searches that list this topic, one a line."
                    ),
                ),
                (
                    "locked",
                    models.BooleanField(
                        default=False, help_text="Keep this topic and its pages when topics are rebuilt."
                    ),
                ),
                (
                    "successor",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="+",
                        to="clustering.topic",
                    ),
                ),
            ],
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("duplicate_of", None), ("hidden", False), ("retired", False)),
                fields=["id"],
                name="live_pages",
            ),
        ),
        migrations.AddIndex(
            model_name="page",
            index=models.Index(
                condition=models.Q(("hidden", True)), fields=["revision"], name="hidden_pages"
            ),
        ),
    ]
