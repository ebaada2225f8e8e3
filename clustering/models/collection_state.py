import uuid
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import models, transaction
from django.db.models import F

from clustering.models.base import Singleton


class CollectionState(Singleton):
    """The pointer to the published run, and the change counters that caches and indexes use as keys."""

    # Distinguishes this database from an earlier one that used the same data directory.
    identity = models.UUIDField(default=uuid.uuid4)
    # Incremented whenever pages change.
    revision = models.BigIntegerField(default=0)
    # Incremented whenever topics, assignments or other data that web processes cache change.
    version = models.BigIntegerField(default=0)
    run = models.ForeignKey("ClusteringRun", null=True, on_delete=models.PROTECT, related_name="+")
    # Set by undo: the schedule must not publish again what was just undone.
    paused = models.BooleanField(default=False)

    class Meta:
        db_table = "clustering_catalogue"

    @classmethod
    @contextmanager
    def start_revision(cls) -> Iterator[int]:
        """Open a transaction and yield the new revision, which each page written in it must get.

        The row stays locked until the commit, so revisions become visible in order: a process that
        has read one revision has missed no lower one.
        """
        with transaction.atomic():
            cls.objects.update(revision=F("revision") + 1)
            yield cls.load().revision

    @classmethod
    def increment_version(cls) -> None:
        cls.objects.update(version=F("version") + 1)
