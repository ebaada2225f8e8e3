from django.apps import AppConfig
from typing_extensions import override


class AccountsConfig(AppConfig):
    name = "geniusfilter.accounts"

    @override
    def ready(self) -> None:
        # The receivers import models, which requires a populated app registry.
        from geniusfilter.accounts import signals  # noqa: F401
