"""Records a run's changes to `Topic` rows, which are not in its snapshot, so that undo can revert them."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from django.db import transaction

from clustering.models import ClusteringRun, CollectionState, Topic

# These names are stored in `ClusteringRun.details`.
TRACKED_FIELDS = ("given_name", "aliases", "locked", "successor_id")


@contextmanager
def record_topic_changes(run: ClusteringRun) -> Iterator[None]:
    """Run the block in a transaction, and store its changes to `TRACKED_FIELDS` in `run.details`.

    Use it once for each run: a second call replaces the record.
    """
    with transaction.atomic():
        CollectionState.increment_version()
        before = _get_field_values()
        yield
        run.details["topic_changes"] = [
            {"topic": topic_id, "field": field, "old": before[topic_id, field], "new": value}
            for (topic_id, field), value in _get_field_values().items()
            if before.get((topic_id, field), value) != value
        ]
        run.save(update_fields=["details"])


def undo_topic_changes(run: ClusteringRun) -> None:
    """Revert the changes recorded for `run`, except those that were overwritten since.

    The reversal becomes the new record, so a second call (a redo) applies the changes again.
    """
    changes = run.details.get("topic_changes")
    if not changes:
        return
    with record_topic_changes(run):
        for change in changes:
            _undo_field_change(change["topic"], change["field"], change["old"], change["new"])


def _undo_field_change(topic_id: int, field: str, old: Any, new: Any) -> None:
    rows = Topic.objects.filter(id=topic_id)
    if field == "aliases":
        for topic in rows:
            rows.update(aliases=_undo_alias_changes(topic.alias_list, old, new))
    else:
        rows.filter(**{field: new}).update(**{field: old})


def _undo_alias_changes(current: tuple[str, ...], old: str, new: str) -> str:
    """Three-way merge: remove from `current` the aliases that `new` added, and restore those it removed."""
    old_aliases, new_aliases = Topic(aliases=old).alias_list, Topic(aliases=new).alias_list
    retained = [alias for alias in current if alias in old_aliases or alias not in new_aliases]
    restored = [alias for alias in old_aliases if alias not in new_aliases]
    return "\n".join(dict.fromkeys(retained + restored))


def _get_field_values() -> dict[tuple[int, str], Any]:
    rows = Topic.objects.values("id", *TRACKED_FIELDS)
    return {(row["id"], field): row[field] for row in rows for field in TRACKED_FIELDS}
