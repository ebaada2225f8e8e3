from contextlib import suppress
from typing import Any

from django.apps import AppConfig
from django.apps import apps as global_apps
from django.apps.registry import Apps
from django.db.models.signals import post_migrate


class ClusteringConfig(AppConfig):
    name = "clustering"

    def ready(self) -> None:
        post_migrate.connect(create_singleton_rows)


def create_singleton_rows(app_config: AppConfig, using: str, apps: Apps = global_apps, **kwargs: Any) -> None:
    """Insert the missing row of each `Singleton` model of `app_config` in the database `using`."""
    # Models cannot be imported while Django loads the app configs.
    from clustering.models import Singleton

    for model in app_config.get_models():
        if issubclass(model, Singleton):
            # After a migration to an earlier state, `apps` may not have the model.
            with suppress(LookupError):
                apps.get_model(model._meta.label)._default_manager.using(using).get_or_create(id=1)
