"""Copy every table from one database to another, between SQLite and PostgreSQL too."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from django.apps import apps
from django.core.management.color import no_style
from django.db import connections
from django.db.models import BinaryField, Model
from django.db.models.query import ValuesListIterable

from geniusfilter.utils.progress import Progress

BATCH_SIZE = 500
# Rows with a `BinaryField` can be many megabytes each.
BLOB_BATCH_SIZE = 20
# SQLite and PostgreSQL represent these differently. Other values are copied unchanged.
_CONVERTED_FIELD_TYPES = {
    "BinaryField",
    "DateField",
    "DateTimeField",
    "DurationField",
    "JSONField",
    "UUIDField",
}


def get_stored_models() -> list[type[Model]]:
    models = apps.get_models(include_auto_created=True)
    return [model for model in models if model._meta.managed and not model._meta.proxy]


def replace_tables(source_alias: str, target_alias: str, progress: Progress) -> None:
    """Replace all rows in `target_alias` with those in `source_alias`. Both must be fully migrated.

    Call this in a transaction on the target, which defers foreign key checks.
    """
    models = get_stored_models()
    operations = connections[target_alias].ops
    operations.execute_sql_flush(operations.sql_flush(no_style(), [model._meta.db_table for model in models]))
    for done, model in enumerate(models, 1):
        _copy_table(model, source_alias, target_alias)
        progress("Copying tables", done, len(models))
    operations.execute_sql_flush(operations.sequence_reset_sql(no_style(), models))


def _copy_table(model: type[Model], source_alias: str, target_alias: str) -> None:
    # Not `bulk_create`: it builds a model for each row, and overwrites `auto_now` fields.
    connection, fields = connections[target_alias], model._meta.concrete_fields
    column_names = ", ".join(connection.ops.quote_name(str(field.column)) for field in fields)
    row_placeholder = f"({', '.join(['%s'] * len(fields))})"
    converted_fields = [
        (index, field)
        for index, field in enumerate(fields)
        if field.get_internal_type() in _CONVERTED_FIELD_TYPES
    ]
    batch_size = BLOB_BATCH_SIZE if any(isinstance(field, BinaryField) for field in fields) else BATCH_SIZE
    queryset = model._base_manager.using(source_alias).order_by().values_list()
    # Unlike `iterator`, this streams despite DISABLE_SERVER_SIDE_CURSORS. `backup` holds a transaction.
    rows: Iterator[tuple[Any, ...]] = iter(
        ValuesListIterable(queryset, chunked_fetch=True, chunk_size=batch_size)
    )
    while batch := list(islice(rows, batch_size)):
        values = [value for row in batch for value in row]
        for index, field in converted_fields:
            column = values[index :: len(fields)]
            values[index :: len(fields)] = [field.get_db_prep_save(value, connection) for value in column]
        with connection.cursor() as cursor:
            placeholders = ", ".join([row_placeholder] * len(batch))
            cursor.execute(
                f"INSERT INTO {model._meta.db_table} ({column_names}) VALUES {placeholders}", values
            )
