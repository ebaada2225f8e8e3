"""Log data in the first release's schema stays deduplicated and becomes removable."""

import json
from hashlib import blake2b

import numpy as np
import pytest
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.utils.crypto import salted_hmac

from geniusfilter.analytics import log_import, summary
from tests.logs.helpers import FIREFOX, START_TIMESTAMP, get_statistics, make_line
from tests.logs.test_formats import CADDY, IIS
from tracker.access_logs import url_table
from tracker.access_logs.algorithms.dwell_statistics import DWELL_COUNTS_DTYPE
from tracker.access_logs.models import LogBatch, LogImport

pytestmark = pytest.mark.django_db(transaction=True)

FIRST_MIGRATION = [("logs", "0001_initial")]


def migrate_to_latest():
    executor = MigrationExecutor(connection)
    executor.migrate(executor.loader.graph.leaf_nodes("logs"))


@pytest.fixture
def get_old_manager():
    executor = MigrationExecutor(connection)
    executor.migrate(FIRST_MIGRATION)
    apps = executor.loader.project_state(FIRST_MIGRATION).apps
    yield lambda name: apps.get_model("logs", name).objects
    migrate_to_latest()


def compute_v1_hash(client, host, target):
    identity = f"{START_TIMESTAMP * 1000} {client} {host} {target} 200 {FIREFOX}"
    return blake2b(salted_hmac("tracker.logs", "").digest() + identity.encode()).digest()[:8]


def test_lines_with_version_1_hashes_are_not_imported_again(get_old_manager, import_lines):
    caddy_headers = {"User-Agent": [FIREFOX], "X-Forwarded-For": ["198.51.100.7"]}
    logs = {
        ("10.0.0.5:8080", "", "/a.html"): [make_line(suffix=' "10.0.0.5:8080"')],
        ("192.0.2.9", "", "/a.html"): [make_line(client="10.0.0.1", suffix=' "192.0.2.9"')],
        ("192.0.2.1", "-", "/a+b?id=7"): [text.replace("/a.html", "/a+b") for text in IIS],
        ("198.51.100.7", "example.org", "/a.html?id=7"): [
            json.dumps(CADDY | {"request": CADDY["request"] | {"headers": caddy_headers}})
        ],
    }
    record = get_old_manager("LogImport").create(files="access.log")
    for identity in logs:
        record.batches.create(
            first_at=START_TIMESTAMP, last_at=START_TIMESTAMP, marks=compute_v1_hash(*identity)
        )
    migrate_to_latest()
    assert [import_lines(lines)["lines"] for lines in logs.values()] == [0] * 4
    log_import.remove_imports([record.pk])
    assert [import_lines(lines)["lines"] for lines in logs.values()] == [1] * 4


def test_expired_imports_are_merged_into_one_that_owns_the_archive(get_old_manager, import_lines):
    for name in ("a.log", "b.log"):
        record = get_old_manager("LogImport").create(files=name, lines=5, views=4, reasons={"broken JSON": 1})
        record.batches.create(first_at=0, last_at=0, marks=b"")
    rows = np.array([(0, 10, 10, 8, 8, START_TIMESTAMP)], DWELL_COUNTS_DTYPE)
    packed_counts = url_table.pack_table(url_table.UrlTable(rows, ["/old"]))
    get_old_manager("Archive").update_or_create(id=1, defaults={"tally": packed_counts})
    migrate_to_latest()

    merged = LogImport.objects.get()
    assert (merged.lines, merged.views, merged.reasons) == (10, 8, {"broken JSON": 2})
    assert "a.log, b.log" in merged.files and LogBatch.objects.count() == 2
    summary.update_summary()
    assert get_statistics().views == 8
    import_lines([make_line()])
    log_import.remove_imports([merged.pk])
    assert get_statistics().views == 1
