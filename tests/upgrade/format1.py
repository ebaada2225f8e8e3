"""Load a backup of format 1 as the live database that its release would have left."""

import sqlite3
from contextlib import closing

import psycopg2

MIGRATE_SCRIPT = (
    "from django.db import connection; from django.db.migrations.executor import MigrationExecutor; "
    "MigrationExecutor(connection).migrate({})"
)


def read_raw_tables(path):
    with closing(sqlite3.connect(path)) as database:
        database.row_factory = sqlite3.Row
        names = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        return {
            name: [dict(row) for row in database.execute(f"SELECT * FROM {name} ORDER BY 1")]
            for (name,) in names
            if name not in ("backup", "sqlite_sequence")
        }


def load_released_database(install, backup_path):
    """Fill the database of `install` from `backup_path`, without migrating it."""
    server = install.env.get("GENIUSFILTER_DATABASE_URL", "")
    if not server.startswith("postgres"):
        (install.directory / "data").mkdir()
        (install.directory / "data" / "geniusfilter.sqlite3").write_bytes(backup_path.read_bytes())
        with closing(sqlite3.connect(install.directory / "data" / "geniusfilter.sqlite3")) as database:
            database.execute("DROP TABLE backup")
        return
    tables = read_raw_tables(backup_path)
    applied = [(row["app"], row["name"]) for row in tables.pop("django_migrations")]
    install.run_command("shell", "-c", MIGRATE_SCRIPT.format(applied))
    with (
        closing(psycopg2.connect(server, options="-c timezone=UTC")) as database,
        database.cursor() as cursor,
    ):
        for table, rows in tables.items():
            for row in rows:
                # PostgreSQL reads a quoted value as its column's type.
                values = [str(value) if isinstance(value, int) else value for value in row.values()]
                columns = ", ".join(f'"{column}"' for column in row)
                cursor.execute(f"INSERT INTO {table} ({columns}) VALUES %s", [tuple(values)])
            if rows and "id" in rows[0]:
                cursor.execute("SELECT setval(pg_get_serial_sequence(%s, 'id'), 10000)", [table])
        database.commit()
