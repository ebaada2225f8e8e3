from typing import Any

from django.db import migrations, models

BURST = 3


def set_weights(apps: Any, schema_editor: Any) -> None:
    """Give full weight to all feedback, except the visits that were already excluded as a flood."""
    alias = schema_editor.connection.alias
    visits = apps.get_model("tracker", "Visit").objects.using(alias)
    visits.filter(cookie=BURST).update(weight=0)
    apps.get_model("tracker", "VisitAggregate").objects.using(alias).update(weight=models.F("readers"))


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0005_rename_models"),
        ("tracker", "0005_rename_models"),
    ]

    operations = [
        migrations.CreateModel(
            name="NetworkKey",
            fields=[
                ("day", models.IntegerField(primary_key=True, serialize=False)),
                ("secret", models.CharField(max_length=64)),
            ],
        ),
        migrations.AddField(
            model_name="visit",
            name="first_query",
            field=models.TextField(blank=True, db_default="", default=""),
        ),
        migrations.AddField(
            model_name="visit",
            name="first_query_key",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="visit",
            name="network",
            field=models.BigIntegerField(null=True),
        ),
        migrations.AddField(
            model_name="visit",
            name="pace",
            field=models.SmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="visit",
            name="section_key",
            field=models.BigIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="visit",
            name="signals",
            field=models.SmallIntegerField(db_default=0, default=0),
        ),
        migrations.AddField(
            model_name="visit",
            name="weight",
            field=models.FloatField(db_default=1, default=1),
        ),
        migrations.AddField(
            model_name="visitaggregate",
            name="last_click",
            field=models.FloatField(db_default=0),
        ),
        migrations.AddField(
            model_name="visitaggregate",
            name="log_pace",
            field=models.FloatField(db_default=0),
        ),
        migrations.AddField(
            model_name="visitaggregate",
            name="new_cookie_weight",
            field=models.FloatField(db_default=0),
        ),
        migrations.AddField(
            model_name="visitaggregate",
            name="quick_return",
            field=models.FloatField(db_default=0),
        ),
        migrations.AddField(
            model_name="visitaggregate",
            name="search_end",
            field=models.FloatField(db_default=0),
        ),
        migrations.AddField(
            model_name="visitaggregate",
            name="weight",
            field=models.FloatField(db_default=0),
        ),
        migrations.AlterField(
            model_name="search",
            name="cookie",
            field=models.SmallIntegerField(choices=[(0, "Old"), (1, "New"), (3, "Burst")], default=0),
        ),
        migrations.AlterField(
            model_name="visit",
            name="cookie",
            field=models.SmallIntegerField(choices=[(0, "Old"), (1, "New"), (3, "Burst")], default=0),
        ),
        migrations.AlterField(
            model_name="visitaggregate",
            name="kind",
            field=models.SmallIntegerField(
                choices=[(0, "Page"), (1, "Topic"), (2, "Query"), (3, "Reformulation"), (4, "Section")]
            ),
        ),
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(
                condition=models.Q(("network__isnull", False)),
                fields=["network", "at"],
                name="visit_by_network",
            ),
        ),
        migrations.RunPython(set_weights, migrations.RunPython.noop),
    ]
