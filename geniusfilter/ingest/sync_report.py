"""The counts and messages that result from syncing one or more sources."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field

from django.db.models import Count

from clustering.common.formatting import replace_control_characters
from geniusfilter.ingest.models import Source, SourceEntry
from geniusfilter.ingest.reasons import UNCOUNTED_REASONS, Reason

MAX_EXAMPLE_COUNT = 3
_MAX_EXAMPLE_URL_LENGTH = 200


@dataclass
class SyncReport:
    added: int = 0
    updated: int = 0
    unchanged: int = 0
    # The number of skipped items for each reason.
    skip_counts: Counter[Reason] = field(default_factory=Counter)
    # Up to `MAX_EXAMPLE_COUNT` skipped items for each reason.
    skip_examples: dict[Reason, list[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)
    # An error message for each source whose sync failed.
    failures: list[str] = field(default_factory=list)
    # `(url, status)` of every item in a dry run, and of the skipped items in a push.
    item_statuses: list[tuple[str, str]] = field(default_factory=list)

    @property
    def skipped(self) -> int:
        return self.skip_counts.total()

    def get_counts(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in ("added", "updated", "unchanged", "skipped")}

    def format_summary(self) -> str:
        return ", ".join(f"{count} {name}" for name, count in self.get_counts().items()) + "."

    def format_details(self) -> Iterator[str]:
        """Yield a line for each skip reason and each example, then the notes."""
        for reason, examples in self.skip_examples.items():
            yield f"Skipped {self.skip_counts[reason]}: {reason.label}"
            yield from (f"    {replace_control_characters(example)}" for example in examples)
        yield from map(replace_control_characters, self.notes)

    def add_count(self, reason: str, change: str = "", count: int = 1) -> None:
        """Count entries with the given `SourceEntry.reason` and `SourceEntry.change`."""
        if reason == Reason.OK:
            name = change or "unchanged"
            setattr(self, name, getattr(self, name) + count)
        elif reason not in UNCOUNTED_REASONS:
            self.skip_counts[Reason(reason)] += count

    def add_source(self, source: Source) -> None:
        """Add the last sync of `source`. It is counted from the entries, which all workers have written."""
        entries = source.entries.filter(listed=True)
        for reason, change, count in entries.values_list("reason", "change").annotate(Count("id")):
            self.add_count(reason, change, count)
        for reason, _ in self.skip_counts.most_common():
            examples = self.skip_examples.setdefault(reason, [])
            skipped_entries = entries.filter(reason=reason).order_by("id")
            examples += map(_format_example, skipped_entries[: MAX_EXAMPLE_COUNT - len(examples)])


def describe_reason(reason: str, detail: str = "") -> str:
    return Reason(reason).label + (f" ({detail})" if detail else "")


def _format_example(entry: SourceEntry) -> str:
    return entry.url[:_MAX_EXAMPLE_URL_LENGTH] + (f": {entry.detail}" if entry.detail else "")
