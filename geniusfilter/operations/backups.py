"""Write and restore backups.

A backup is one SQLite file, even of a PostgreSQL install, so Django migrations can upgrade an old one.
"""

import glob
import os
import shutil
import sqlite3
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import DEFAULT_DB_ALIAS, DatabaseError, connection, connections, transaction
from django.db.backends.sqlite3.base import DatabaseWrapper
from django.db.migrations.loader import MigrationLoader

from clustering.common.errors import UserError
from clustering.models import CollectionState, Page
from geniusfilter.ingest.models import Source
from geniusfilter.ingest.sources.lifecycle import reencrypt_credentials
from geniusfilter.operations import install, integrity
from geniusfilter.operations.schema import migrate_database
from geniusfilter.operations.table_copy import replace_tables
from geniusfilter.utils import environment
from geniusfilter.utils.errors import describe_error
from geniusfilter.utils.progress import Progress

BACKUP_DB_ALIAS = "archive"
_TEMPORARY_SUFFIX = ".unfinished"
_MAX_TEMPORARY_AGE_SECONDS = 86_400
_SELECT_IDENTITY_AND_CONTENT = (
    "SELECT (SELECT identity FROM clustering_catalogue), "
    "EXISTS (SELECT 1 FROM clustering_page) OR EXISTS (SELECT 1 FROM ingest_source)"
)


def write_backup(path: Path, progress: Progress) -> None:
    """Write a backup to `path` atomically. An earlier backup at `path` is intact until it is replaced."""
    # Creates the identity if the install has none yet, so that the backup contains it.
    CollectionState.load()
    try:
        if path.exists() and path.stat().st_size:
            _check_replaceable(path)
        _remove_stale_temporary_directories(path)
        with tempfile.TemporaryDirectory(_TEMPORARY_SUFFIX, f".{path.name}.", path.parent) as directory:
            temporary_path = Path(directory, "backup")
            temporary_path.touch(mode=0o600)
            _copy_database(temporary_path, progress)
            with closing(sqlite3.connect(temporary_path, isolation_level=None)) as backup_connection:
                backup_connection.execute(
                    "CREATE TABLE backup AS SELECT ? AS secret_key", [settings.SECRET_KEY]
                )
                # With these keys, the backup's network hashes could be reversed to IP addresses.
                backup_connection.execute("PRAGMA secure_delete = ON")
                backup_connection.execute("DELETE FROM tracker_networkkey")
            integrity.write_checksum(temporary_path)
            with temporary_path.open("rb") as file:
                os.fsync(file.fileno())
            temporary_path.replace(path)
    except (OSError, sqlite3.Error, DatabaseError) as error:
        raise UserError(f"Cannot write {path}: {describe_error(error)}") from error


def restore_backup(path: Path, overwrite: bool, progress: Progress) -> str:
    """Replace all data with the backup at `path`, in one transaction. Return the backup's secret key."""
    if path.is_file() and integrity.has_invalid_checksum(path):
        raise UserError(f"{path} is damaged or was cut short: it is not as `backup` wrote it.")
    secret_key = _read_secret_key(path)
    if secret_key is None:
        raise UserError(f"{path} is not a backup of Genius Filter. If it is compressed, unpack it first.")
    if not overwrite and _has_data():
        raise UserError(
            "This install has data already. Add --overwrite to replace all of it with the backup."
        )
    # Migrate a copy, because the backup must not be modified.
    with (
        tempfile.TemporaryDirectory(dir=settings.DATA_DIR) as directory,
        _connect_backup_database(shutil.copyfile(path, Path(directory, "copy"))) as backup_connection,
    ):
        _validate_backup(path, backup_connection)
        migrate_database(BACKUP_DB_ALIAS)
        with transaction.atomic():
            replace_tables(BACKUP_DB_ALIAS, DEFAULT_DB_ALIAS, progress)
            # A new identity invalidates the index and the caches on every host.
            CollectionState.objects.update(identity=uuid.uuid4())
            # The migration of an older backup has encrypted its credentials under this process's key.
            reencrypt_credentials(
                [secret_key, settings.SECRET_KEY], environment.get_variable("SECRET_KEY") or secret_key
            )
    install.save_secret_key(secret_key)
    return secret_key


def _has_data() -> bool:
    return any(model.objects.exists() for model in (Page, Source, User))


def _check_replaceable(path: Path) -> None:
    """Refuse to replace another install's backup, as when cron runs without the site's environment."""
    if not path.is_file() or (backup_secret_key := _read_secret_key(path)) is None:
        raise UserError(f"{path} exists and is not a backup, so it was left alone. Choose another name.")
    with closing(_connect_read_only(path)) as backup_connection:
        identity, has_content = backup_connection.execute(_SELECT_IDENTITY_AND_CONTENT).fetchone()
    # `restore` changes the identity but keeps the secret key, so either one identifies the install.
    has_same_identity = identity == CollectionState.load().identity.hex
    would_lose_content = has_content and not (Page.objects.exists() or Source.objects.exists())
    advice = "Check GENIUSFILTER_DATA_DIR and GENIUSFILTER_DATABASE_URL, or choose another name."
    if would_lose_content or not _has_data():
        raise UserError(f"This install is empty, so the earlier backup {path} was left alone. {advice}")
    if not has_same_identity and backup_secret_key != settings.SECRET_KEY:
        raise UserError(f"{path} is a backup of another install, so it was left alone. {advice}")


def _connect_read_only(path: Path) -> sqlite3.Connection:
    return sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)


def _remove_stale_temporary_directories(path: Path) -> None:
    """Remove what killed backups have left beside `path`, which may be as large as the database."""
    for directory in path.parent.glob(f".{glob.escape(path.name)}.*{_TEMPORARY_SUFFIX}"):
        with suppress(OSError):
            if time.time() - directory.stat().st_mtime > _MAX_TEMPORARY_AGE_SECONDS:
                shutil.rmtree(directory)


def _copy_database(temporary_path: Path, progress: Progress) -> None:
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("VACUUM INTO %s", [str(temporary_path)])
        return
    with _connect_backup_database(temporary_path):
        migrate_database(BACKUP_DB_ALIAS)
        with transaction.atomic(), transaction.atomic(BACKUP_DB_ALIAS), connection.cursor() as cursor:
            cursor.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
            replace_tables(DEFAULT_DB_ALIAS, BACKUP_DB_ALIAS, progress)


def _read_secret_key(path: Path) -> str | None:
    """Return the secret key stored in the backup at `path`, or None if the file is not a backup."""
    try:
        with path.open("rb") as file:
            if file.read(len(integrity.SQLITE_MAGIC)) != integrity.SQLITE_MAGIC:
                return None
        with closing(_connect_read_only(path)) as backup_connection:
            if not backup_connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'backup'").fetchone():
                return None
            # SQLite reads a truncated last page as if it were padded with zeros.
            if path.stat().st_size % backup_connection.execute("PRAGMA page_size").fetchone()[0]:
                raise sqlite3.DatabaseError
            return backup_connection.execute("SELECT secret_key FROM backup").fetchone()[0]
    except FileNotFoundError:
        raise UserError(f"{path} does not exist.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {describe_error(error)}") from error
    except sqlite3.Error as error:
        raise UserError(f"{path} is damaged or was cut short.") from error


def _validate_backup(path: Path, backup_connection: DatabaseWrapper) -> None:
    try:
        integrity.check_integrity(backup_connection)
    except DatabaseError as error:
        raise UserError(f"{path} is damaged: {describe_error(error)}") from error
    loader = MigrationLoader(backup_connection)
    if loader.applied_migrations.keys() - loader.disk_migrations.keys():
        raise UserError(f"{path} was made by a later release. Upgrade Genius Filter, then restore it.")


@contextmanager
def _connect_backup_database(path: Path) -> Iterator[DatabaseWrapper]:
    """Register the SQLite file at `path` as the database `BACKUP_DB_ALIAS`."""
    # The file is temporary, so it need not survive a crash.
    options = {"init_command": "PRAGMA synchronous=OFF; PRAGMA journal_mode=MEMORY"}
    config = {"ENGINE": environment.SQLITE_ENGINE, "NAME": str(path), "OPTIONS": options}
    settings_dict = connections.configure_settings({DEFAULT_DB_ALIAS: config})[DEFAULT_DB_ALIAS]
    connections[BACKUP_DB_ALIAS] = backup_connection = DatabaseWrapper(settings_dict, BACKUP_DB_ALIAS)
    try:
        yield backup_connection
    finally:
        backup_connection.close()
        del connections[BACKUP_DB_ALIAS]
