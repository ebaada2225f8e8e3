"""Attributes expired views to imports."""

from collections import Counter

from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor
from django.db.migrations.state import StateApps


def attribute_archive(apps: StateApps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    """Merge the imports whose views have expired into one, which owns the archive.

    The archive does not record the import of a view, so these imports can only be removed together.
    """
    alias = schema_editor.connection.alias
    archives, imports, batches, aggregates = (
        apps.get_model("logs", name).objects.using(alias)
        for name in ("Archive", "LogImport", "Batch", "ImportAggregate")
    )
    data = archives.values_list("tally", flat=True).first()
    expired = list(imports.filter(id__in=batches.filter(views=None).values("source")).order_by("id"))
    if not data or not expired:
        return
    *earlier, merged = expired
    if earlier:
        file_names = ", ".join(dict.fromkeys(record.files for record in expired))
        merged.files = f"{len(expired):,} imports with expired views: {file_names}"
        for name in ("lines", "rejected", "robots", "ignored", "views", "sessions"):
            setattr(merged, name, sum(getattr(record, name) or 0 for record in expired))
        merged.reasons = dict(sum((Counter(record.reasons) for record in expired), Counter()))
        samples = [sample for record in expired for sample in record.samples]
        merged.samples = [
            sample
            for reason in merged.reasons
            for sample in [sample for sample in samples if sample["reason"] == reason][:5]
        ]
        merged.save()
    for record in earlier:
        batches.filter(source=record).update(source=merged)
        record.delete()
    aggregates.create(log_import=merged, data=data)


class Migration(migrations.Migration):
    dependencies = [("logs", "0002_import_aggregates")]

    operations = [migrations.RunPython(attribute_archive, migrations.RunPython.noop)]
