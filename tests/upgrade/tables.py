"""Read and compare database tables without the models, whose names may differ between releases."""

import json
import sqlite3
from contextlib import closing

import psycopg2
from psycopg2.extras import RealDictCursor

# The rows of these tables are derived from the code.
IGNORED_TABLES = {"backup", "sqlite_sequence", "django_migrations", "django_content_type", "auth_permission"}


def read_sqlite_tables(path):
    """Return `{table: rows}`, with each row as a dict."""
    with closing(sqlite3.connect(path)) as connection:
        connection.row_factory = sqlite3.Row
        return read_tables(connection.cursor(), "SELECT name FROM sqlite_master WHERE type = 'table'")


def read_postgresql_tables(database_url):
    with closing(psycopg2.connect(database_url, cursor_factory=RealDictCursor)) as connection:
        query = "SELECT tablename AS name FROM pg_tables WHERE schemaname = 'public'"
        return read_tables(connection.cursor(), query)


def read_tables(cursor, table_query):
    def fetch_rows(query):
        cursor.execute(query)
        return [{column: decode_value(value) for column, value in dict(row).items()} for row in cursor]

    names = {row["name"] for row in fetch_rows(table_query)} - IGNORED_TABLES
    return {name: fetch_rows(f"SELECT * FROM {name} ORDER BY 1") for name in names}


def decode_value(value):
    """Parse JSON text, because PostgreSQL reorders the keys of JSON objects."""
    if isinstance(value, str) and value.startswith(("{", "[")):
        return json.loads(value)
    return bytes(value) if isinstance(value, memoryview) else value


def select_keys(actual, expected):
    """Return `actual` without the dict keys that `expected` lacks, at any depth: a release may add keys."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        return {key: select_keys(actual[key], expected[key]) for key in expected if key in actual}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(select_keys, actual, expected))
    return actual
