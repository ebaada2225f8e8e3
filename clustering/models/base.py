from typing import Self

from django.db import models


class Singleton(models.Model):
    """A table with exactly one row, which `clustering.apps` creates after `migrate` and `flush`."""

    id = models.PositiveSmallIntegerField(primary_key=True, default=1, editable=False)

    class Meta:
        abstract = True

    def __str__(self) -> str:
        return str(self._meta.verbose_name).capitalize()

    @classmethod
    def load(cls) -> Self:
        """Return the row, or an unsaved instance with the default values if it is missing. Never writes."""
        # Raw SQL: every request reads these rows, and compiling the query costs more than executing it.
        for row in cls._default_manager.raw(f"SELECT * FROM {cls._meta.db_table}"):
            return row
        return cls()
