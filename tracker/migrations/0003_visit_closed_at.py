from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("tracker", "0002_mark_floods"),
    ]

    operations = [
        migrations.AddField(
            model_name="visit",
            name="closed_at",
            field=models.BigIntegerField(null=True),
        ),
    ]
