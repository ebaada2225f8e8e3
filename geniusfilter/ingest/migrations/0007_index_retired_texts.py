from django.apps.registry import Apps
from django.db import migrations

from clustering.common.batches import iter_batches
from geniusfilter.ingest.pages.similarity import compute_signature
from geniusfilter.ingest.parsers.types import ExtractedContent


def index_retired_texts(apps: Apps, schema_editor: object) -> None:
    """Let pages that retired earlier be restored, unless a live page has their text already."""
    Page, Copy = apps.get_model("clustering", "Page"), apps.get_model("ingest", "Copy")
    RetiredText = apps.get_model("ingest", "RetiredText")
    retired = Page.objects.filter(retired=True).exclude(title="")
    for page_ids in iter_batches(list(retired.values_list("id", flat=True)), 100):
        rows = [
            RetiredText(
                page_id=page_id,
                digest=ExtractedContent(title, text).digest,
                signature=compute_signature(text),
            )
            for page_id, title, text in retired.filter(id__in=page_ids).values_list("id", "title", "text")
        ]
        copies = Copy.objects.filter(digest__in=[row.digest for row in rows])
        live_digests = set(copies.values_list("digest", flat=True))
        RetiredText.objects.bulk_create(row for row in rows if row.digest not in live_digests)


class Migration(migrations.Migration):
    dependencies = [("ingest", "0006_page_identity")]

    operations = [migrations.RunPython(index_retired_texts, migrations.RunPython.noop)]
