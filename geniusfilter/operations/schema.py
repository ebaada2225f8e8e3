"""Bring a database's schema up to date."""

from django.apps import apps
from django.core.management import call_command
from django.core.management.sql import emit_post_migrate_signal
from django.db import DEFAULT_DB_ALIAS, connections
from django.db.migrations.executor import MigrationExecutor

from clustering.models import CollectionState


def migrate_database(alias: str = DEFAULT_DB_ALIAS) -> None:
    """Create the schema of the database `alias` if it is empty, or else apply its pending migrations."""
    executor = MigrationExecutor(connections[alias])
    if not executor.loader.applied_migrations:
        _create_schema(executor)
        return
    has_pending_migrations = bool(executor.migration_plan(executor.loader.graph.leaf_nodes()))
    # `migrate` creates the singleton rows last, so they are missing if it was killed just before.
    if has_pending_migrations or not CollectionState.objects.using(alias).exists():
        call_command("migrate", database=alias, verbosity=0, skip_checks=True)


def _create_schema(executor: MigrationExecutor) -> None:
    """Create the tables from the models and record every migration as applied, in one transaction.

    This is several times faster than replaying the migrations. tests/upgrade checks that the schemas match.
    """
    executor.recorder.ensure_schema()
    with executor.connection.schema_editor() as editor:
        for model in apps.get_models():
            if model._meta.can_migrate(executor.connection):
                editor.create_model(model)
        for app_label, name in executor.loader.disk_migrations:
            executor.recorder.record_applied(app_label, name)
        emit_post_migrate_signal(verbosity=0, interactive=False, db=executor.connection.alias)
