"""The crawl frontier: a queue in the database, so that a crawl survives a crash and workers can share it."""

import uuid
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q
from django.utils import timezone

from clustering.common.batches import iter_batches
from geniusfilter.ingest.crawl.rate_limit import MAX_WAIT_SECONDS, HostRateLimiter
from geniusfilter.ingest.models import HostLease, Source, SourceEntry
from geniusfilter.ingest.pages import bulk
from geniusfilter.ingest.reasons import Reason
from geniusfilter.utils.url_normalization import get_host

LEASE_DURATION = timedelta(seconds=10)
_BATCH_SIZE = 256
_MAX_HOSTS_PER_BATCH = 32
_INSERT_BATCH_SIZE = 1000
# These depend on the URL alone, so another sync would not change them.
_PERMANENT_REASONS = (Reason.TRAP, Reason.BAD_ADDRESS, Reason.REPEATED)
_REASONS_EXEMPT_FROM_PAGE_LIMIT = (
    *_PERMANENT_REASONS,
    Reason.LISTING,
    Reason.EXCLUDED,
    Reason.TOO_DEEP,
    Reason.ROBOTS,
    Reason.UNSUPPORTED,
)
# URLs beyond `Source.max_pages` are still recorded, up to this multiple of it, or `_MIN_CAPACITY` if larger.
_CAPACITY_RATIO = 3
_MIN_CAPACITY = 10_000


class Frontier:
    """One worker's handle on the waiting entries of `source`.

    A worker leases a host before it claims that host's entries, so the rate limit holds across workers.
    Leases and claims expire after `LEASE_DURATION` unless renewed.
    """

    def __init__(self, source: Source) -> None:
        self.source = source
        self.waiting_entries = source.entries.filter(waiting=True)
        self._worker_id = uuid.uuid4().hex
        self._claimed_ids: set[int] = set()
        self._entry_count = source.entries.count()

    def reset_entries(self) -> None:
        """Requeue the source's entries, unless an interrupted sync has left some waiting."""
        if not self.waiting_entries.exists():
            entries = self.source.entries.exclude(reason__in=_PERMANENT_REASONS)
            entries.update(waiting=True, claimed_until=None)

    def add_entries(self, entries: Iterable[SourceEntry]) -> None:
        """Insert those of `entries` that the source lacks. Seeds (depth 0) ignore the capacity."""
        for batch in iter_batches(entries, _INSERT_BATCH_SIZE):
            capacity = max(_CAPACITY_RATIO * self.source.max_pages, _MIN_CAPACITY)
            if self._entry_count < capacity or batch[0].depth == 0:
                with self._lock_source():
                    bulk.upsert_rows(batch, ["key", "source_id"], should_overwrite=False)
                self._entry_count = self.source.entries.count()

    def claim_entries(self) -> list[SourceEntry]:
        """Lease up to `_MAX_HOSTS_PER_BATCH` hosts and claim up to `_BATCH_SIZE` of their entries.

        Each entry is annotated with `page_key`, the key of its page or None.
        """
        origins_by_host = defaultdict(list)
        for origin in self.waiting_entries.values_list("origin", flat=True).distinct():
            origins_by_host[get_host(origin)].append(origin)
        now = timezone.now()
        entries: list[SourceEntry] = []
        unclaimed = self.waiting_entries.filter(Q(claimed_until=None) | Q(claimed_until__lt=now))
        # This worker's own claims may have expired while it was parsing.
        unclaimed = unclaimed.exclude(id__in=self._claimed_ids)
        with self._lock_source():
            hosts = self._acquire_hosts(origins_by_host)
            quota = self._apply_page_limit() if hosts else 0
            for host in hosts:
                queue = unclaimed.filter(origin__in=origins_by_host[host]).annotate(page_key=F("page__key"))
                entries += queue.order_by("id")[: min(_BATCH_SIZE // len(hosts), quota - len(entries))]
            entry_ids = [entry.pk for entry in entries]
            SourceEntry.objects.filter(id__in=entry_ids).update(claimed_until=now + LEASE_DURATION)
        self._claimed_ids.update(entry_ids)
        return entries

    def renew_leases(self) -> None:
        expires_at = timezone.now() + LEASE_DURATION
        with self._lock_source():
            HostLease.objects.filter(holder=self._worker_id).update(free_at=expires_at)
            SourceEntry.objects.filter(id__in=self._claimed_ids, waiting=True).update(
                claimed_until=expires_at
            )

    def release_hosts(self, rate_limiters: Mapping[str, HostRateLimiter]) -> None:
        """Release this worker's hosts. Each stays unavailable for the wait time of its rate limiter."""
        for lease in HostLease.objects.filter(holder=self._worker_id):
            limiter = rate_limiters.get(lease.name)
            free_at = timezone.now() + timedelta(seconds=limiter.get_wait_seconds() if limiter else 0)
            HostLease.objects.filter(name=lease.name, holder=self._worker_id).update(
                holder="", free_at=free_at
            )

    def release_entries(self, entries: Iterable[SourceEntry]) -> None:
        entry_ids = {entry.pk for entry in entries}
        SourceEntry.objects.filter(id__in=entry_ids, waiting=True).update(claimed_until=None)
        self._claimed_ids -= entry_ids

    def release_all(self) -> None:
        """Release every entry that this worker has claimed."""
        SourceEntry.objects.filter(id__in=self._claimed_ids, waiting=True).update(claimed_until=None)

    def measure_progress(self) -> tuple[int, int]:
        """Return the counts of finished entries and of all entries."""
        waiting_count = self.waiting_entries.count()
        self._entry_count = self.source.entries.count()
        return self._entry_count - waiting_count, self._entry_count

    @contextmanager
    def _lock_source(self) -> Iterator[None]:
        with transaction.atomic():
            self.source.lock_row()
            yield

    def _acquire_hosts(self, origins_by_host: Mapping[str, list[str]]) -> list[str]:
        """Lease the available hosts, and skip the entries of those in a backoff over `MAX_WAIT_SECONDS`."""
        now, leased_hosts = timezone.now(), []
        busy_until = dict(HostLease.objects.filter(free_at__gt=now).values_list("name", "free_at"))
        # All workers lock rows in the same order, which prevents deadlocks.
        for host in sorted(origins_by_host):
            if host not in busy_until:
                bulk.upsert_rows([HostLease(host, free_at=now)], ["name"], should_overwrite=False)
                expired_lease = HostLease.objects.filter(name=host, free_at__lte=now)
                if expired_lease.update(holder=self._worker_id, free_at=now + LEASE_DURATION):
                    leased_hosts.append(host)
            elif busy_until[host] > now + timedelta(seconds=MAX_WAIT_SECONDS) + LEASE_DURATION:
                detail = f"its host asked for a pause until {busy_until[host]:%Y-%m-%d %H:%M} UTC"
                self._skip_entries(Q(origin__in=origins_by_host[host]), Reason.UNREACHABLE, detail)
            if len(leased_hosts) == _MAX_HOSTS_PER_BATCH:
                break
        return leased_hosts

    def _apply_page_limit(self) -> int:
        """Return how many entries may be claimed. Once `max_pages` is reached, skip all waiting entries."""
        max_pages = self.source.max_pages
        if self._entry_count <= max_pages:
            return _BATCH_SIZE
        finished = self.source.entries.filter(waiting=False)
        fetched_count = finished.exclude(reason__in=_REASONS_EXEMPT_FROM_PAGE_LIMIT).count()
        if fetched_count >= max_pages:
            self._skip_entries(Q(), Reason.PAGE_LIMIT, f"the limit is {max_pages}")
        claimed_count = self.waiting_entries.filter(claimed_until__gte=timezone.now()).count()
        return max(0, max_pages - fetched_count - claimed_count)

    def _skip_entries(self, condition: Q, reason: Reason, detail: str) -> None:
        """Finish the waiting entries that match `condition` without a fetch, and clear their validators."""
        self.waiting_entries.filter(condition).update(
            waiting=False,
            reason=reason,
            detail=detail,
            checked_at=timezone.now(),
            fingerprint="",
            etag="",
            last_modified="",
        )
