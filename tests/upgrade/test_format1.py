"""Data of format 1 opens without loss.

`fixtures/format1.backup.xz` was made by the first release, from synthetic pages and simulated visitors.
Never regenerate it: add another fixture for a later release.
"""

import json
import re

import pytest

from tests.support.corpus import make_url
from tests.upgrade.format1 import load_released_database
from tests.upgrade.tables import read_sqlite_tables


@pytest.mark.parametrize("method", ["in place", "restored"])
def test_stored_data_opens_without_loss(install, format1_backup, method):
    if method == "restored":
        install.run_command("restore", format1_backup)
    else:
        load_released_database(install, format1_backup)
    install.run_command("backup", "now.backup")

    before, after = read_sqlite_tables(format1_backup), read_sqlite_tables(install.directory / "now.backup")
    for event in (*before["tracker_visit"], *before["tracker_search"]):
        # A migration merges the cookie ages "under a day" (1) and "old" (0).
        event["cookie"] = {1: 0}.get(event["cookie"], event["cookie"])
    for source in before["ingest_source"]:
        # These columns became `encrypted_credentials`.
        assert [source.pop(column) for column in ("username", "password", "headers")] == ["", "", ""]
    for entry in before["ingest_entry"]:
        # A migration expires it, so that the next sync stores the outline.
        entry["fingerprint"] += ":expired" if entry["fingerprint"] and entry["reason"] != "asset" else ""
    for snapshot in before["clustering_snapshot"]:
        # Both gain fields; `search`, `undo` and `explain` check their content below.
        del snapshot["tree"], snapshot["placements"]
    # The collection state is checked below, through the commands.
    for table in before.keys() - {"clustering_catalogue"}:
        for old, new in zip(before[table], after[table], strict=True):
            assert old.items() <= new.items(), table

    response = json.loads(install.run_command("search", "telescope", "--json"))
    assert response["results"][0]["url"] == make_url("a5")
    assert {topic["slug"] for topic in response["topics"]} == {"astronomy", "baking"}
    install.run_command("undo")
    assert "It is in Astronomy" in install.run_command("explain", make_url("a9"))
    # One of its three visitors has expired.
    assert re.search(rf"{make_url('g0')} .* 3 readers", install.run_command("refine", "--dry-run"))
