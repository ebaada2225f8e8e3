from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = []

    operations = [
        migrations.CreateModel(
            name="Access",
            fields=[
                (
                    "id",
                    models.BigAutoField(
                        auto_created=True, primary_key=True, serialize=False, verbose_name="ID"
                    ),
                ),
            ],
            options={
                "permissions": [
                    ("look", "See every screen, and change nothing"),
                    ("curate", "Review moves, edit topics and mend searches"),
                    ("tune", "Change the tuning; start, approve and undo runs; run trials"),
                    ("sources", "Add, change and remove sources"),
                    ("settings", "Change the site's settings"),
                ],
                "managed": False,
                "default_permissions": (),
            },
        ),
    ]
