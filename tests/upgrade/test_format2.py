"""A data directory, a PostgreSQL database and a backup, each with rows for every feature, open without loss.

They were written by the release whose last migration is `tracker.0002_mark_floods`. Never regenerate them.
`format2-*.json.xz` hold the files that the release imported and the results that it gave for `scenario.py`.

These tests use only commands, URLs, and table and column names. If one fails after a rename, the renamed
Python name is also stored data: give it an explicit stored name, or migrate it.
"""

import json
import lzma
import re
import shutil
from contextlib import ExitStack, closing
from dataclasses import dataclass
from pathlib import Path

import psycopg2
import pytest

from tests.faults.servers import Postgres
from tests.support.install import Install
from tests.upgrade.tables import read_postgresql_tables, read_sqlite_tables, select_keys

FIXTURES = Path(__file__).with_name("fixtures")
SCENARIO = Path(__file__).with_name("scenario.py")
# Columns that a migration or `restore` changes on purpose. The scenario checks what they held.
MIGRATED_COLUMNS = {
    # Moved to `encrypted_credentials`.
    "ingest_source": {"username", "password", "headers"},
    # Expired, so that the next sync stores the outlines. See test_outlines.py.
    "ingest_entry": {"fingerprint", "etag", "last_modified"},
    # Gained the array `clustered`.
    "clustering_snapshot": {"placements"},
}
# `restore` assigns a new identity, which invalidates the index of every host.
RESTORED_COLUMNS = {"clustering_catalogue": {"identity"}}


@dataclass
class Upgrade:
    changed_columns: dict
    old_tables: dict
    new_tables: dict
    expected: dict
    actual: dict


def read_fixture(name):
    return lzma.decompress((FIXTURES / f"{name}.xz").read_bytes())


def open_data_directory(stack, directory):
    """Like the next two functions, return the installation and its tables before and after the upgrade."""
    shutil.unpack_archive(FIXTURES / "format2-data.tar.xz", directory, filter="data")
    install = stack.enter_context(Install(directory, DATABASE_URL=""))
    database_path = directory / "data" / "geniusfilter.sqlite3"
    old_tables = read_sqlite_tables(database_path)
    install.run_command("config")
    return install, old_tables, read_sqlite_tables(database_path)


def open_postgresql_dump(stack, directory):
    database_url = stack.enter_context(Postgres()).url
    with closing(psycopg2.connect(database_url)) as connection:
        connection.cursor().execute(read_fixture("format2-postgresql.sql").decode())
        connection.commit()
    install = stack.enter_context(Install(directory, DATABASE_URL=database_url, SECRET_KEY="for tests only"))
    old_tables = read_postgresql_tables(database_url)
    install.run_command("config")
    return install, old_tables, read_postgresql_tables(database_url)


def restore_backup(stack, directory):
    """The backup is of the PostgreSQL database. It is restored to the suite's database backend."""
    (directory / "old.backup").write_bytes(read_fixture("format2.backup"))
    install = stack.enter_context(Install(directory))
    install.run_command("restore", "old.backup")
    install.run_command("backup", "new.backup")
    return install, read_sqlite_tables(directory / "old.backup"), read_sqlite_tables(directory / "new.backup")


@pytest.fixture(scope="module", params=[open_data_directory, open_postgresql_dump, restore_backup])
def upgrade(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp("upgrade")
    backend = "sqlite" if request.param is open_data_directory else "postgresql"
    recording = json.loads(read_fixture(f"format2-{backend}.json"))
    for name, text in recording["files"].items():
        (directory / name).write_text(text)
    with ExitStack() as stack:
        install, old_tables, new_tables = request.param(stack, directory)
        install.run_command(
            "shell", "-c", f"import runpy; runpy.run_path({str(SCENARIO)!r}, run_name='__main__')"
        )
    return Upgrade(
        changed_columns=MIGRATED_COLUMNS | (RESTORED_COLUMNS if request.param is restore_backup else {}),
        old_tables=old_tables,
        new_tables=new_tables,
        expected=recording["results"],
        actual=json.loads((directory / "results.json").read_text()),
    )


def find_numbers(text):
    """Ages such as "2 years ago" are left out, because they depend on the current date."""
    return set(re.findall(r"\d+(?:\.\d+)?", re.sub(r"\d+ years? ago", "", text)))


def test_every_row_and_column_is_kept(upgrade):
    for table, rows in upgrade.old_tables.items():
        changed = upgrade.changed_columns.get(table, ())
        expected = [{column: row[column] for column in row if column not in changed} for row in rows]
        assert select_keys(upgrade.new_tables[table], expected) == expected, table


@pytest.mark.parametrize("command", ["config", "sources", "export", "intents"])
def test_command_output_is_unchanged(upgrade, command):
    expected = upgrade.expected[command]
    assert select_keys(upgrade.actual[command], expected) == expected


def test_search_finds_the_same_pages(upgrade):
    """The queries cover a synonym, a pin, a hidden page and topic aliases. Ranking may change."""

    def summarize_response(response):
        hits = {hit["url"]: (hit["topic"], hit["subtopic"], hit["pinned"]) for hit in response["results"]}
        return response["topic"], hits

    for query, expected in upgrade.expected["search"].items():
        assert summarize_response(upgrade.actual["search"][query]) == summarize_response(expected), query


def test_explain_gives_the_stored_assignments_and_reasons(upgrade):
    explanations = upgrade.actual["explain"]
    assert "8 readers, median 3.5 s under Garden" in explanations["g/7"]
    assert "admin" in explanations["s/0"]
    assert "locked" in explanations["s/0"]
    assert "hid" in explanations["a/7"]
    assert "https://example.org/g/0" in explanations["copy"]


def test_stored_session_opens_the_panel_screens(upgrade):
    assert upgrade.actual["screen_statuses"] == dict.fromkeys(upgrade.expected["screen_statuses"], 200)


def test_user_and_group_permissions_are_kept(upgrade):
    assert list(upgrade.actual["permission_statuses"].values()) == [302, 302, 403, 403]


def test_screens_show_the_stored_statistics(upgrade):
    """A template renders a renamed JSON key as an empty string, with status 200."""
    for path, expected in upgrade.expected["screen_texts"].items():
        assert find_numbers(expected) <= find_numbers(upgrade.actual["screen_texts"][path]), path


def test_refine_evaluates_no_page_again(upgrade):
    """Snapshots store a fingerprint of each page's feedback and of the clustering parameters."""
    assert upgrade.actual["evaluated_pages"] == 0


def test_repeated_imports_add_nothing(upgrade):
    """Log lines are identified by a hash that is keyed with the secret key and a salt."""
    assert upgrade.actual["importlog"]["lines"] == 0
    assert [result["imported"] for result in upgrade.actual["importvisits"]] == [0, 0]


def test_undo_restores_every_snapshot(upgrade):
    assert upgrade.actual["undo"] == upgrade.expected["undo"]


def test_tokens_and_visitor_cookie_are_valid(upgrade):
    assert upgrade.actual["tokens"] == {
        "push_status": 200,
        # The stored job has the deduplication key that the push computes.
        "push_jobs": 1,
        "report_status": 204,
        "visitor_queries": ["zeppelin", "telescope", "nebula"],
    }


def test_queued_job_of_every_task_succeeds(upgrade):
    actual, expected = upgrade.actual, upgrade.expected
    assert select_keys(actual["jobs"], expected["jobs"]) == {task: ["done", ""] for task in expected["jobs"]}
    assert {"Vegetables", "Pastry", "Sourdough"} <= set(actual["topics_after_jobs"])
    assert actual["sources_after_jobs"] == expected["sources_after_jobs"]
    assert actual["log_statistics_after_jobs"] == expected["log_statistics_after_jobs"]


def test_crawler_sends_the_stored_credentials(upgrade):
    assert upgrade.actual["crawl_credentials"] == ["Basic Y3Jhd2xlcjpjcmF3bCBwYXNzd29yZA==", "header secret"]
