"""Protect schedules and retention from jumps of the system clock."""

from datetime import datetime, timedelta

from django.dispatch import Signal
from django.utils import timezone

from geniusfilter.models import PeriodicTaskState

# A stored timestamp further ahead than this was written by a wrong clock.
MAX_CLOCK_SKEW = timedelta(seconds=90)
# A longer gap between two ticks is either downtime or a forward jump.
MAX_TICK_GAP = timedelta(hours=12)
CONFIRMATION_PERIOD = timedelta(days=3)
_WRITE_INTERVAL = timedelta(minutes=1)
# Keys of `PeriodicTaskState` rows: the last verified time, and the first time observed after a gap.
_VERIFIED_KEY = "verified_time"
_UNVERIFIED_KEY = "unverified_time"

# Sent with the argument `now` after the system clock was set back. Receivers reset future timestamps.
clock_set_back = Signal()


def verify_time(now: datetime) -> datetime:
    """Record `now` and return the latest time that deletion by age may rely on.

    That is `now`, except after a gap of more than `MAX_TICK_GAP`. Then it is the time before the gap,
    until the clock is corrected or has run for `CONFIRMATION_PERIOD`.
    """
    verified, _ = PeriodicTaskState.objects.get_or_create(task=_VERIFIED_KEY, defaults={"last_at": now})
    if now - verified.last_at <= MAX_TICK_GAP:
        if abs(now - verified.last_at) > _WRITE_INTERVAL:
            _store_verified_time(now)
        return now
    unverified, _ = PeriodicTaskState.objects.get_or_create(task=_UNVERIFIED_KEY, defaults={"last_at": now})
    confirmed_at = unverified.last_at + CONFIRMATION_PERIOD
    if now >= confirmed_at:
        _store_verified_time(confirmed_at)
        return verify_time(now)
    if unverified.last_at > now + MAX_CLOCK_SKEW:
        PeriodicTaskState.objects.filter(task=_UNVERIFIED_KEY).update(last_at=now)
    return verified.last_at


def get_unverified_duration() -> timedelta:
    """Return how far the system clock is ahead of the verified time. Add it to a retention period."""
    now = timezone.now()
    return now - verify_time(now)


def _store_verified_time(verified_at: datetime) -> None:
    PeriodicTaskState.objects.filter(task=_UNVERIFIED_KEY).delete()
    PeriodicTaskState.objects.filter(task=_VERIFIED_KEY).update(last_at=verified_at)
