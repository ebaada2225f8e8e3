"""Records in each snapshot which pages were clustered, and which topic names were generated.

NumPy is imported inside the functions, because every command loads the migrations at startup.
"""

import io
import zlib
from typing import Any

from django.apps.registry import Apps
from django.db import migrations
from django.db.backends.base.schema import BaseDatabaseSchemaEditor


def add_provenance(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    import numpy as np

    pages, runs, snapshots, topics = (
        apps.get_model("clustering", name).objects.using(schema_editor.connection.alias)
        for name in ("Page", "Run", "Snapshot", "Topic")
    )
    builds = runs.filter(kind="cluster").order_by("id")
    typed_names = {
        name
        for details in builds.values_list("details", flat=True)
        for name in details.get("params", {}).get("names", ())
    }
    # Creating and splitting lock the topics that they name.
    locked_topics = set(topics.filter(locked=True).values_list("id", flat=True))
    page_ids_by_build: dict[Any, list[int]] = {None: []}
    for run_id in list(snapshots.values_list("run_id", flat=True)):
        build = runs.get(id=run_id)
        while build and build.kind != "cluster":
            build = runs.filter(id=build.parent_id).first()
        if build not in page_ids_by_build:
            existing = pages.filter(added_at__lte=build.created_at)
            page_ids_by_build[build] = list(existing.values_list("id", flat=True))

        snapshot = snapshots.get(run_id=run_id)
        columns = load_columns(snapshot)
        columns["clustered"] = np.isin(columns["pages"], page_ids_by_build[build])
        for branch in snapshot.tree:
            is_typed = branch["name"] in typed_names or branch["topic"] in locked_topics
            branch["is_generated"] = not is_typed
        save_snapshot(snapshot, columns)


def remove_provenance(apps: Apps, schema_editor: BaseDatabaseSchemaEditor) -> None:
    snapshots = apps.get_model("clustering", "Snapshot").objects.using(schema_editor.connection.alias)
    for run_id in list(snapshots.values_list("run_id", flat=True)):
        snapshot = snapshots.get(run_id=run_id)
        columns = load_columns(snapshot)
        del columns["clustered"]
        for branch in snapshot.tree:
            del branch["is_generated"]
            branch.pop("label_sources", None)
        save_snapshot(snapshot, columns)


def load_columns(snapshot: Any) -> dict[str, Any]:
    import numpy as np

    return dict(np.load(io.BytesIO(zlib.decompress(snapshot.placements)), allow_pickle=False))


def save_snapshot(snapshot: Any, columns: dict[str, Any]) -> None:
    import numpy as np

    buffer = io.BytesIO()
    np.savez(buffer, **columns)
    snapshot.placements = zlib.compress(buffer.getvalue(), zlib.Z_BEST_SPEED)
    snapshot.save(update_fields=["tree", "placements"])


class Migration(migrations.Migration):
    dependencies = [("clustering", "0002_text_periods")]

    operations = [migrations.RunPython(add_provenance, remove_provenance)]
