import django.db.models.deletion
import django.utils.timezone
from django.db import migrations, models

import tracker.models.aggregates


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("clustering", "0001_initial"),
    ]

    operations = [
        migrations.CreateModel(
            name="ImportedRow",
            fields=[
                ("fingerprint", models.BigIntegerField(primary_key=True, serialize=False)),
            ],
        ),
        migrations.CreateModel(
            name="Trial",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("share", models.FloatField()),
                ("salt", models.CharField(default=tracker.models.aggregates.generate_salt, max_length=16)),
                ("started_at", models.DateTimeField(default=django.utils.timezone.now)),
                ("stopped_at", models.DateTimeField(null=True)),
            ],
        ),
        migrations.CreateModel(
            name="QueryTotal",
            fields=[
                ("query_key", models.BigIntegerField(primary_key=True, serialize=False)),
                ("query", models.TextField()),
                ("searches", models.IntegerField()),
                ("no_results", models.IntegerField()),
                ("no_clicks", models.IntegerField()),
                ("abandoned", models.IntegerField()),
                ("failed", models.IntegerField()),
                ("dismissed", models.IntegerField(db_default=0)),
            ],
            options={
                "indexes": [
                    models.Index(fields=["-no_results", "query_key"], name="query_no_results"),
                    models.Index(fields=["-no_clicks", "query_key"], name="query_no_clicks"),
                    models.Index(fields=["-abandoned", "query_key"], name="query_abandoned"),
                    models.Index(fields=["-failed", "query_key"], name="query_failed"),
                ],
            },
        ),
        migrations.CreateModel(
            name="Tally",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("series", models.CharField(max_length=40)),
                ("slot", models.IntegerField()),
                ("count", models.BigIntegerField()),
            ],
            options={
                "constraints": [models.UniqueConstraint(fields=("series", "slot"), name="one_tally")],
            },
        ),
        migrations.CreateModel(
            name="Search",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("visitor_key", models.BigIntegerField()),
                ("at", models.BigIntegerField(db_index=True)),
                ("query", models.TextField(blank=True)),
                ("query_key", models.BigIntegerField(default=0)),
                (
                    "cookie",
                    models.SmallIntegerField(choices=[(0, "Old"), (1, "New"), (2, "Seconds Old")], default=0),
                ),
                ("simulated", models.BooleanField(default=False)),
                ("counted", models.BooleanField(default=False)),
                (
                    "outcome",
                    models.SmallIntegerField(
                        choices=[
                            (0, "No Results"),
                            (1, "No Clicks"),
                            (2, "Abandoned"),
                            (3, "Untimed"),
                            (4, "Read"),
                        ]
                    ),
                ),
                ("text_only", models.BooleanField(default=False)),
                (
                    "trial",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tracker.trial",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Visit",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("visitor_key", models.BigIntegerField()),
                ("at", models.BigIntegerField(db_index=True)),
                ("query", models.TextField(blank=True)),
                ("query_key", models.BigIntegerField(default=0)),
                (
                    "cookie",
                    models.SmallIntegerField(choices=[(0, "Old"), (1, "New"), (2, "Seconds Old")], default=0),
                ),
                ("simulated", models.BooleanField(default=False)),
                ("counted", models.BooleanField(default=False)),
                ("visitor", models.TextField()),
                ("position", models.IntegerField(default=0)),
                ("ms", models.IntegerField(null=True)),
                ("reported_at", models.BigIntegerField(null=True)),
                ("left_for_original", models.BooleanField(default=False)),
                ("wrong_topic", models.BooleanField(default=False)),
                ("time_given", models.BooleanField(default=False)),
                ("counted_ms", models.IntegerField(null=True)),
                ("changed", models.BooleanField(default=True)),
                (
                    "page",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="clustering.page",
                    ),
                ),
                (
                    "search",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="tracker.search",
                    ),
                ),
                (
                    "topic",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        null=True,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="clustering.topic",
                    ),
                ),
            ],
        ),
        migrations.CreateModel(
            name="Fold",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
                ("kind", models.SmallIntegerField(choices=[(0, "Page"), (1, "Topic"), (2, "Query")])),
                ("subject", models.BigIntegerField()),
                ("position", models.IntegerField()),
                ("bucket", models.SmallIntegerField()),
                ("readers", models.IntegerField()),
                ("total_ms", models.BigIntegerField()),
                ("longest_ms", models.BigIntegerField()),
                ("at", models.BigIntegerField()),
                (
                    "page",
                    models.ForeignKey(
                        db_constraint=False,
                        db_index=False,
                        on_delete=django.db.models.deletion.DO_NOTHING,
                        related_name="+",
                        to="clustering.page",
                    ),
                ),
            ],
            options={
                "constraints": [
                    models.UniqueConstraint(
                        fields=("kind", "subject", "page", "position", "bucket"), name="one_fold"
                    )
                ],
            },
        ),
        migrations.AddIndex(
            model_name="search",
            index=models.Index(fields=["visitor_key", "at"], name="search_by_visitor"),
        ),
        migrations.AddIndex(
            model_name="search",
            index=models.Index(
                condition=models.Q(("cookie", 2)), fields=["at", "visitor_key"], name="search_hasty"
            ),
        ),
        migrations.AddIndex(
            model_name="search",
            index=models.Index(condition=models.Q(("counted", False)), fields=["id"], name="search_to_count"),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(fields=["visitor_key", "at"], name="visit_by_visitor"),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(
                condition=models.Q(("cookie", 2)), fields=["at", "visitor_key"], name="visit_hasty"
            ),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(fields=["query_key", "at"], name="visit_by_query"),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(fields=["page", "cookie", "at"], name="visit_by_page"),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(fields=["reported_at"], name="visit_reported"),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(condition=models.Q(("changed", True)), fields=["id"], name="visit_to_count"),
        ),
    ]
