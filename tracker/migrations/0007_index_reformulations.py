from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("clustering", "0005_rename_models"),
        ("tracker", "0006_visit_weights_and_signals"),
    ]

    operations = [
        migrations.AddIndex(
            model_name="visit",
            index=models.Index(
                condition=models.Q(("first_query_key__gt", 0)), fields=["id"], name="visit_reformulated"
            ),
        ),
    ]
