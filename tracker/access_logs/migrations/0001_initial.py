import django.core.validators
import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Archive",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("tally", models.BinaryField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Attention",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("stamp", models.BigIntegerField(default=0)),
                ("by_page", models.BinaryField(null=True)),
                ("by_address", models.BinaryField(null=True)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Figures",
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
                            ("site", "Site"),
                            ("section", "Section"),
                            ("topic", "Topic"),
                            ("page", "Page"),
                        ],
                        max_length=16,
                    ),
                ),
                ("name", models.TextField()),
                ("views", models.BigIntegerField()),
                ("logged", models.JSONField()),
                ("prepared", models.JSONField()),
                ("plots", models.JSONField(default=dict)),
            ],
        ),
        migrations.CreateModel(
            name="Intents",
            fields=[
                (
                    "source",
                    models.CharField(
                        choices=[("logs", "Access logs"), ("visits", "Timed visits")],
                        max_length=16,
                        primary_key=True,
                        serialize=False,
                    ),
                ),
                ("findings", models.JSONField()),
            ],
            options={
                "verbose_name_plural": "intents",
            },
        ),
        migrations.CreateModel(
            name="LogImport",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("created_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("files", models.TextField()),
                ("lines", models.BigIntegerField(default=0)),
                ("rejected", models.BigIntegerField(default=0)),
                ("robots", models.BigIntegerField(default=0)),
                ("ignored", models.BigIntegerField(default=0)),
                ("views", models.BigIntegerField(default=0)),
                ("sessions", models.BigIntegerField(null=True)),
                ("reasons", models.JSONField(default=dict)),
                ("samples", models.JSONField(default=list)),
            ],
        ),
        migrations.CreateModel(
            name="LogSettings",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                (
                    "log_paths",
                    models.TextField(
                        blank=True,
                        help_text="Imported on the schedule. One full path a line, such as /var/log/nginx/access.log*",
                        verbose_name="logs on the server",
                    ),
                ),
                (
                    "log_minutes",
                    models.FloatField(
                        default=60,
                        help_text="Minutes between imports of the logs on the server. 0 turns them off.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(525600),
                        ],
                        verbose_name="import schedule",
                    ),
                ),
                (
                    "log_site",
                    models.CharField(
                        blank=True,
                        help_text="Where paths without a host belong, such as https://www.example.org. Empty: the site or folder that has most of them.",
                        max_length=200,
                        verbose_name="site of the logs",
                    ),
                ),
                (
                    "visitor_cookie",
                    models.CharField(
                        blank=True,
                        help_text="The cookie that tells visitors apart, in logs imported from now on. Empty: a well-known visitor or session cookie.",
                        max_length=100,
                    ),
                ),
                (
                    "page_parameters",
                    models.CharField(
                        blank=True,
                        default="id, p, page, page_id, title, article, doc",
                        help_text="The query parameters that name a page, in logs imported from now on. The others are never stored.",
                        max_length=300,
                    ),
                ),
                (
                    "network_seconds",
                    models.FloatField(
                        default=0,
                        help_text="Seconds, 0 to 60, taken from each logged time for the page to arrive.",
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(60),
                        ],
                        verbose_name="network allowance",
                    ),
                ),
                (
                    "outliers",
                    models.CharField(
                        choices=[
                            ("hofgesang", "Hofgesang: over 5 minutes becomes the session's mean"),
                            ("claypool", "Claypool: under 1 second or over 20 minutes is dropped"),
                            ("rafter", "Rafter: over twice the normal time becomes the normal time"),
                            ("farzan", "Farzan: under 5 seconds or over 10 minutes is dropped"),
                        ],
                        default="hofgesang",
                        help_text="What becomes of times that are too long or too short to be reading.",
                        max_length=16,
                    ),
                ),
                (
                    "normalise_length",
                    models.BooleanField(
                        default=False,
                        help_text="Scales each time to a page of median length.",
                        verbose_name="normalise by page length",
                    ),
                ),
                (
                    "granularity",
                    models.CharField(
                        choices=[
                            ("auto", "Topics if most views have one, else sections"),
                            ("page", "Pages"),
                            ("section", "Path sections"),
                            ("topic", "Topics"),
                        ],
                        default="auto",
                        help_text="What sessions are compared by.",
                        max_length=16,
                    ),
                ),
                (
                    "similarity",
                    models.CharField(
                        choices=[
                            ("corrected", "Corrected: sessions with nothing in common score 0"),
                            ("printed", "As printed in the paper"),
                        ],
                        default="corrected",
                        help_text="The form of the measure that compares two sessions.",
                        max_length=16,
                    ),
                ),
                (
                    "dimensions",
                    models.PositiveSmallIntegerField(
                        default=10,
                        help_text="Of the space in which sessions are grouped, 2 to 50. The paper has 2.",
                        validators=[
                            django.core.validators.MinValueValidator(2),
                            django.core.validators.MaxValueValidator(50),
                        ],
                    ),
                ),
            ],
            options={
                "verbose_name": "log settings",
                "verbose_name_plural": "log settings",
            },
        ),
        migrations.CreateModel(
            name="SeenFile",
            fields=[
                ("key", models.BigIntegerField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Summary",
            fields=[
                (
                    "id",
                    models.PositiveSmallIntegerField(
                        default=1, editable=False, primary_key=True, serialize=False
                    ),
                ),
                ("basis", models.CharField(blank=True, max_length=32)),
                ("sessions", models.BigIntegerField(default=0)),
            ],
            options={
                "abstract": False,
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("first_at", models.FloatField()),
                ("last_at", models.FloatField()),
                ("marks", models.BinaryField()),
                ("views", models.BinaryField(null=True)),
                (
                    "source",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="batches",
                        to="logs.logimport",
                    ),
                ),
            ],
        ),
    ]
