"""Raw SQL for bulk reads and writes, and for the few statements on the search and time report paths."""

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import Any

import numpy as np
from django.db import connection
from django.db.models import Model

from clustering.algorithms.types import IntArray
from clustering.common.batches import iter_batches

# Keeps a statement under SQLite's limit on variables, and a transaction near 50 ms.
BATCH_SIZE = 1000


def execute_sql(statement: str, params: Sequence[Any] = ()) -> None:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)


def select_rows(statement: str, params: Sequence[Any] = ()) -> list[tuple[Any, ...]]:
    with connection.cursor() as cursor:
        cursor.execute(statement, params)
        return cursor.fetchall()


def select_joined_columns(columns: Sequence[str], clauses: str, params: Sequence[Any] = ()) -> list[str]:
    """Return each column of `SELECT columns clauses` as one comma-separated string. No value may be NULL.

    Parsing these is twice as fast as creating a Python object for each value. The databases' limit of
    1 GB for a string allows 50 million rows.
    """
    aggregate = "group_concat(c{})" if connection.vendor == "sqlite" else "string_agg(c{}::text, ',')"
    aliased_columns = ",".join(f"{column} AS c{index}" for index, column in enumerate(columns))
    aggregates = ",".join(map(aggregate.format, range(len(columns))))
    [row] = select_rows(f"SELECT {aggregates} FROM (SELECT {aliased_columns} {clauses}) subquery", params)
    return [text or "" for text in row]


def select_int_array(columns: Sequence[str], clauses: str) -> IntArray:
    """Like `select_joined_columns`, but return the rows of integers as a matrix."""
    return np.array(
        [np.fromstring(text, np.int64, sep=",") for text in select_joined_columns(columns, clauses)]
    ).T


def format_in_list(values: Iterable[int]) -> str:
    """Return `values` as the right operand of IN."""
    return f"({','.join(f'{value:d}' for value in values) or 'NULL'})"


def insert_rows(
    model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], on_conflict: str = ""
) -> None:
    """Insert `rows` in batches. The clause `on_conflict` may refer to the stored row as `existing`."""
    placeholders = f"({','.join(['%s'] * len(columns))})"
    for batch in iter_batches(rows, BATCH_SIZE):
        execute_sql(
            f"INSERT INTO {model._meta.db_table} AS existing ({','.join(columns)}) "
            f"VALUES {','.join([placeholders] * len(batch))} {on_conflict}",
            list(chain.from_iterable(batch)),
        )


def update_rows(
    model: type[Model], columns: Sequence[str], rows: Iterable[Sequence[Any]], extra_assignment: str
) -> None:
    """Update `columns` from `rows`, each of which starts with an ID. `bulk_update` is many times slower."""
    placeholders = f"({','.join(['%s'] * (1 + len(columns)))})"
    assignments = [f"{name} = updated.column{number}" for number, name in enumerate(columns, 2)]
    for batch in iter_batches(rows, BATCH_SIZE):
        execute_sql(
            f"UPDATE {model._meta.db_table} SET {','.join([*assignments, extra_assignment])} "
            f"FROM (VALUES {','.join([placeholders] * len(batch))}) AS updated WHERE id = updated.column1",
            list(chain.from_iterable(batch)),
        )


def upsert_sums(
    model: type[Model],
    key_columns: Sequence[str],
    sum_columns: Sequence[str],
    rows: Iterable[Sequence[Any]],
    replace_columns: Sequence[str] = (),
) -> None:
    """Insert `rows` of `key_columns + sum_columns + replace_columns`.

    Where the key exists, add to `sum_columns` and overwrite `replace_columns`.
    """
    assignments = [f"{name} = existing.{name} + excluded.{name}" for name in sum_columns]
    assignments += [f"{name} = excluded.{name}" for name in replace_columns]
    on_conflict = f"ON CONFLICT ({','.join(key_columns)}) DO UPDATE SET {','.join(assignments)}"
    insert_rows(model, [*key_columns, *sum_columns, *replace_columns], rows, on_conflict)


def to_unix_ms_sql(column: str) -> str:
    """Return an expression for the datetime `column` in Unix milliseconds."""
    if connection.vendor == "sqlite":
        return f"CAST(ROUND((julianday({column}) - 2440587.5) * 86400000) AS INTEGER)"
    return f"CAST(EXTRACT(EPOCH FROM {column}) * 1000 AS BIGINT)"
