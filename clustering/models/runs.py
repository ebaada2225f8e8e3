from django.db import models
from django.utils import timezone


class ClusteringRun(models.Model):
    """One build, refinement or edit of the topics. Its result is a `Snapshot`."""

    class Kind(models.TextChoices):
        CLUSTER = "cluster", "Topics built"
        REFINE = "refine", "Refined by reading time"
        EDIT = "edit", "Edited by an admin"

    class State(models.TextChoices):
        WAITING = "waiting", "Waiting for approval"
        PUBLISHED = "published", "Published"
        UNDONE = "undone", "Undone"
        DISCARDED = "discarded", "Discarded"

    kind = models.CharField(max_length=16, choices=Kind)
    state = models.CharField(max_length=16, choices=State, default=State.WAITING)
    # The run that was published when this one began.
    parent = models.ForeignKey("self", null=True, on_delete=models.PROTECT, related_name="+")
    scheduled = models.BooleanField(default=False)
    created_at = models.DateTimeField(default=timezone.now)
    summary = models.TextField(blank=True)
    # The parameters and the statistics of the run.
    details = models.JSONField(default=dict)
    # Proposed new topics: `{name, keywords, pages}`.
    proposals = models.JSONField(default=list)

    class Meta:
        db_table = "clustering_run"

    def __str__(self) -> str:
        return f"Run {self.pk}"


class Snapshot(models.Model):
    """A run's serialized `Assignments`. A separate table, because rows are large and old ones are pruned."""

    run = models.OneToOneField(ClusteringRun, primary_key=True, on_delete=models.CASCADE)
    language = models.CharField(max_length=16)
    tree = models.JSONField()
    # A zlib-compressed .npz archive. Every use reads or writes all rows at once.
    placements = models.BinaryField()

    def __str__(self) -> str:
        return f"Snapshot of run {self.run_id}"


class Move(models.Model):
    class Phase(models.TextChoices):
        FILTER = "filter", "Filtered"
        RECLUSTER = "recluster", "Re-clustered"
        ADMIN = "admin", "Placed by an admin"

    run = models.ForeignKey(ClusteringRun, on_delete=models.CASCADE, related_name="moves")
    page = models.ForeignKey("Page", on_delete=models.CASCADE, related_name="moves")
    phase = models.CharField(max_length=16, choices=Phase)
    # A topic id, UNSORTED or IRRELEVANT.
    source = models.BigIntegerField()
    target = models.BigIntegerField()
    reason = models.TextField()

    def __str__(self) -> str:
        return self.reason


class RejectedMove(models.Model):
    """An admin undid or discarded a move of `page`. Refinement skips the page while `fingerprint` matches."""

    page = models.ForeignKey("Page", on_delete=models.CASCADE, related_name="+")
    # Of the page's feedback and the refinement parameters, at the time of the rejection.
    fingerprint = models.BigIntegerField()

    def __str__(self) -> str:
        return f"Rejected move of page {self.page_id}"
