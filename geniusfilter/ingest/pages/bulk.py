"""A bulk upsert of model instances that bypasses the ORM's SQL compiler."""

from collections.abc import Sequence
from functools import cache, partial
from operator import attrgetter

from django.db import connection, models

from tracker import sql


def upsert_rows(
    rows: Sequence[models.Model], unique_columns: Sequence[str], should_overwrite: bool = True
) -> None:
    """Insert `rows`. On a conflict in the unique columns, update the stored row if `overwrite`, else keep it.

    This costs a tenth of `bulk_create`, which would be most of the time that storing pages takes.
    """
    if not rows:
        return
    meta = rows[0]._meta
    fields = [field for field in meta.concrete_fields if field is not meta.auto_field]
    columns = [connection.ops.quote_name(field.attname) for field in fields]
    assignments = ", ".join(f"{column} = excluded.{column}" for column in columns)
    action = f"UPDATE SET {assignments}" if should_overwrite else "NOTHING"
    values = zip(*(_get_column_values(rows, field) for field in fields), strict=True)
    sql.insert_rows(type(rows[0]), columns, values, f"ON CONFLICT ({', '.join(unique_columns)}) DO {action}")


def _get_column_values(rows: Sequence[models.Model], field: models.Field) -> list[object]:
    values = map(attrgetter(field.attname), rows)
    if isinstance(field, models.DateTimeField):
        return list(map(cache(partial(field.get_db_prep_save, connection=connection)), values))
    return list(values)
