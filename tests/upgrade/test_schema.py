import json

from tests.support.install import Install

# Constraint names are left out: migrations keep those of renamed and rebuilt tables.
DESCRIBE_SCHEMA = """
import json
from django.db import connection
from django.db.migrations.recorder import MigrationRecorder

schema = {"migrations": sorted(MigrationRecorder(connection).applied_migrations())}
keys = "columns", "primary_key", "unique", "foreign_key", "check", "index"
with connection.cursor() as cursor:
    for table in connection.introspection.table_names(cursor):
        columns = connection.introspection.get_table_description(cursor, table)
        if table.startswith("auth_"):
            # Django's own migrations give its join tables a wider id than its models declare.
            columns = [column for column in columns if column.name != "id"]
        constraints = connection.introspection.get_constraints(cursor, table).values()
        cursor.execute(f"SELECT COUNT(*) FROM {table}")
        schema[table] = {
            "row_count": cursor.fetchone()[0],
            "columns": sorted(str((column.name, column.type_code, column.null_ok)) for column in columns),
            "constraints": sorted(str([constraint[key] for key in keys]) for constraint in constraints),
        }
print(json.dumps(schema))
"""


def describe_schema(install, first_command):
    install.run_command(first_command)
    return json.loads(install.run_command("shell", "--no-imports", "-c", DESCRIBE_SCHEMA))


def test_a_new_install_has_the_schema_that_the_migrations_create(install, tmp_path):
    with Install(tmp_path / "migrated") as migrated_install:
        expected = describe_schema(migrated_install, "migrate")

    assert expected["clustering_catalogue"]["row_count"] == 1
    assert describe_schema(install, "config") == expected
