import json
import os
import sqlite3
import time
import uuid
from contextlib import closing

import pytest
from django.apps import apps
from django.contrib.auth.models import Group, Permission, User
from django.core.management import call_command

from clustering.common.errors import UserError
from clustering.models import CollectionState, Page, Topic
from geniusfilter.operations import integrity
from geniusfilter.operations.install import create_admin
from tests.support.corpus import add_records, export_rows, make_records, run_command
from tracker.models import NetworkKey

pytestmark = [pytest.mark.django_db(transaction=True), pytest.mark.slow]


def dump_tables():
    tables = {
        model._meta.label: [
            [bytes(value) if isinstance(value, memoryview) else value for value in row]
            for row in model._base_manager.order_by("pk").values_list()
        ]
        for model in apps.get_models(include_auto_created=True)
        if model._meta.managed and model is not CollectionState
    }
    return tables | {
        "collection_state": list(CollectionState.objects.values_list("run", "revision", "paused"))
    }


@pytest.fixture
def backup(collection, import_visits, tmp_path_factory):
    import_visits("garden", ["g1", "g2"], 70)
    import_visits("garden", ["g0"], 2)
    Topic.objects.filter(slug="garden").update(given_name="Allotments", locked=True)
    run_command("refine")
    run_command("config", "threshold", 25)
    group = Group.objects.create(name="Librarians")
    group.permissions.add(Permission.objects.get(codename="change_topic"))
    User.objects.create_user("librarian", password="kept").groups.add(group)
    path = tmp_path_factory.mktemp("backups") / "site backup?.db"
    run_command("backup", path)
    return path


def test_restore_recovers_every_row(backup, tmp_path):
    before = dump_tables()
    add_records(tmp_path, make_records(["garden"], [77]))
    run_command("cluster", "--topics", 2)
    User.objects.all().delete()
    run_command("restore", backup, "--overwrite")
    assert dump_tables() == before
    assert json.loads(run_command("search", "77", "--json"))["total"] == 0
    assert add_records(tmp_path, make_records(["garden"], [78]))["added"] == 1


def test_backup_is_owner_only_and_leaves_no_temporary_file(backup):
    run_command("backup", backup)
    assert list(backup.parent.iterdir()) == [backup]
    assert backup.stat().st_mode & 0o077 == 0


def test_restore_requires_overwrite_if_the_install_has_data(backup):
    Page.objects.all().update_with_revision(title="Newer")
    with pytest.raises(UserError, match="--overwrite"):
        run_command("restore", backup)
    assert Page.objects.first().title == "Newer"


def test_backup_overwrites_only_backups(tmp_path):
    (tmp_path / "thesis.txt").write_text("Years of work")
    with pytest.raises(UserError, match="not a backup"):
        run_command("backup", tmp_path / "thesis.txt")
    with pytest.raises(UserError, match="No such file"):
        run_command("backup", tmp_path / "nowhere" / "site.db")


def test_an_empty_install_replaces_an_empty_file_but_no_backup(tmp_path):
    (path := tmp_path / "site.db").touch()
    run_command("backup", path)
    with pytest.raises(UserError, match="install is empty"):
        run_command("backup", path)


def test_an_install_that_only_ran_serve_replaces_no_backup(backup):
    original_bytes = backup.read_bytes()
    call_command("flush", interactive=False)
    create_admin()
    with pytest.raises(UserError, match="install is empty"):
        run_command("backup", backup)
    assert backup.read_bytes() == original_bytes


def test_only_the_same_install_replaces_a_backup(backup, settings):
    run_command("restore", backup, "--overwrite")
    run_command("backup", backup)
    settings.SECRET_KEY = "rotated"
    run_command("backup", backup)
    settings.SECRET_KEY = "another install's"
    CollectionState.objects.update(identity=uuid.uuid4())
    with pytest.raises(UserError, match="another install"):
        run_command("backup", backup)


def test_temporary_directory_of_a_killed_backup_is_removed_after_a_day(tmp_path):
    for name, hours in (("old", 25), ("running", 1)):
        (directory := tmp_path / f".site.db.{name}.unfinished").mkdir()
        os.utime(directory, (time.time() - hours * 3600,) * 2)
    run_command("backup", tmp_path / "site.db")
    assert {path.name for path in tmp_path.iterdir()} == {"site.db", ".site.db.running.unfinished"}


def truncate_file(path):
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])


def add_unknown_migration(path):
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute(
            "INSERT INTO django_migrations VALUES (999, 'clustering', '9999_later', '2099-01-01')"
        )
    integrity.write_checksum(path)


@pytest.mark.parametrize(
    ("corrupt", "expected_message"),
    [
        (truncate_file, "damaged"),
        (lambda path: path.write_bytes(path.read_bytes()[:-5]), "cut short"),
        (lambda path: path.write_bytes(path.read_bytes().replace(b"compost", b"compist", 1)), "damaged"),
        (add_unknown_migration, "later release"),
        (lambda path: path.write_text("Not a database at all"), "not a backup"),
        (lambda path: path.unlink(), "does not exist"),
    ],
)
def test_invalid_backup_is_rejected_without_changing_data(backup, corrupt, expected_message):
    before = dump_tables()
    corrupt(backup)
    with pytest.raises(UserError, match=expected_message):
        run_command("restore", backup, "--overwrite")
    assert dump_tables() == before


def test_backup_round_trips_between_sqlite_and_the_test_database(backup, install):
    install.env.pop("GENIUSFILTER_DATABASE_URL", None)
    tables = {table: export_rows(table) for table in ("pages", "topics", "visits")}
    install.run_command("restore", backup)
    install.run_command("backup", "again.db")
    run_command("restore", install.directory / "again.db", "--overwrite")
    assert {table: export_rows(table) for table in tables} == tables
    assert User.objects.get().check_password("kept")
    assert (install.directory / "data" / "secret-key").read_text() == "for tests only"


def test_a_backup_omits_the_keys_of_network_hashes(collection, tmp_path):
    key = NetworkKey.objects.create(day=1, secret="5ec2e7" * 10)
    run_command("backup", tmp_path / "site.backup")
    assert key.secret.encode() not in (tmp_path / "site.backup").read_bytes()
