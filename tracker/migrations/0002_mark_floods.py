from typing import Any

from django.db import migrations, models

COOKIES = [(0, "Old"), (2, "New"), (3, "Flood")]
UNDER_A_DAY_OLD = 1


def forget_ages(apps: Any, schema_editor: Any) -> None:
    for name in ("Search", "Visit"):
        rows = apps.get_model("tracker", name).objects.using(schema_editor.connection.alias)
        rows.filter(cookie=UNDER_A_DAY_OLD).update(cookie=0)


class Migration(migrations.Migration):
    dependencies = [("tracker", "0001_initial")]

    operations = [
        migrations.RemoveIndex("search", "search_hasty"),
        migrations.RemoveIndex("visit", "visit_hasty"),
        migrations.AlterField("search", "cookie", models.SmallIntegerField(choices=COOKIES, default=0)),
        migrations.AlterField("visit", "cookie", models.SmallIntegerField(choices=COOKIES, default=0)),
        migrations.RunPython(forget_ages, migrations.RunPython.noop),
    ]
