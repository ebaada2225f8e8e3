"""Initialize an install: the data directory and its permissions, the secret key, the schema and the admin."""

import logging
import os
import secrets
import stat
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from django.conf import settings
from django.contrib.auth.models import User
from django.db import connection
from filelock import FileLock

from clustering.common.errors import UserError
from geniusfilter.operations.schema import migrate_database
from geniusfilter.utils import environment
from geniusfilter.utils.environment import OWNER_ONLY_UMASK, SECRET_KEY_FILE

ADMIN_USERNAME = "admin"
_ADVISORY_LOCK_ID = int.from_bytes(b"install")
_LOCK_POLL_SECONDS = 0.1
# The data directory may also hold files that are not the install's. Those keep their modes.
_DATA_PATTERNS = (
    SECRET_KEY_FILE,
    "geniusfilter.sqlite3*",
    "install.lock",
    "index.lock",
    "standings.*",
    "rebuild.lock",
    "download-error-*.txt",
)

logger = logging.getLogger(__name__)


def prepare_install() -> None:
    prepare_data_directory()
    with _acquire_install_lock():
        migrate_database()


def prepare_data_directory() -> None:
    try:
        settings.DATA_DIR.mkdir(mode=0o700, parents=True, exist_ok=True)
        restrict_existing_files()
        with _create_file_lock():
            settings.SECRET_KEY = environment.get_secret_key() or save_secret_key(secrets.token_urlsafe(50))
    except OSError as error:
        raise UserError(f"Cannot use {settings.DATA_DIR} as the data folder: {error.strerror}.") from error


def create_admin() -> str | None:
    """Create a superuser if there is no user. Return the password if it was generated here."""
    with _acquire_install_lock():
        if User.objects.exists():
            return None
        configured_password = environment.get_variable("ADMIN_PASSWORD")
        password = configured_password or secrets.token_urlsafe(12)
        User.objects.create_superuser(ADMIN_USERNAME, password=password)
    return None if configured_password else password


def save_secret_key(secret_key: str) -> str:
    path = settings.DATA_DIR / SECRET_KEY_FILE
    path.touch(mode=0o600)
    path.write_text(secret_key)
    return secret_key


def _create_file_lock() -> FileLock:
    return FileLock(settings.DATA_DIR / "install.lock")


@contextmanager
def _acquire_install_lock() -> Iterator[None]:
    """Serialize setup across processes and, on PostgreSQL, across hosts."""
    if connection.vendor == "sqlite":
        with _create_file_lock():
            yield
        return
    # A transaction pooler such as PgBouncer leaks session locks. A transaction lock needs a connection
    # of its own, because each migration commits.
    with closing(connection.copy()) as lock_connection, lock_connection.cursor() as cursor:
        lock_connection.set_autocommit(False)
        while True:
            cursor.execute("SELECT pg_try_advisory_xact_lock(%s)", [_ADVISORY_LOCK_ID])
            if cursor.fetchone()[0]:
                break
            # Waiting inside a transaction could exhaust the pool that the lock's holder needs.
            lock_connection.rollback()
            time.sleep(_LOCK_POLL_SECONDS)
        yield
        lock_connection.rollback()


def restrict_existing_files() -> None:
    """Remove group and other permissions from the install's files. The umask covers new files."""
    for path in _find_install_files():
        try:
            mode = stat.S_IMODE(path.stat().st_mode)
            if mode & OWNER_ONLY_UMASK:
                path.chmod(mode & ~OWNER_ONLY_UMASK)
        except FileNotFoundError:
            # WAL files and index generations are deleted while the site runs.
            continue
        except OSError as error:
            logger.warning("Cannot make %s owner-only: %s.", path, error.strerror)


def _find_install_files() -> Iterator[Path]:
    for pattern in _DATA_PATTERNS:
        yield from settings.DATA_DIR.glob(pattern)
    if connection.vendor == "sqlite":
        database_path = Path(connection.settings_dict["NAME"]).resolve()
        yield from (Path(f"{database_path}{suffix}") for suffix in ("", "-wal", "-shm", "-journal"))
    for directory, _, file_names in os.walk(settings.DATA_DIR / "index"):
        yield Path(directory)
        yield from (Path(directory, name) for name in file_names)
