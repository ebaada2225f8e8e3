"""Per-host rate limiting: request spacing, Retry-After backoff and a circuit breaker."""

import asyncio
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC
from email.utils import parsedate_to_datetime

from geniusfilter.ingest.reasons import Reason, SkipError

MAX_CONNECTIONS_PER_HOST = 4
PUBLIC_HOST_DELAY_SECONDS = 0.25
# A host that requests a longer backoff is skipped until the next sync.
MAX_WAIT_SECONDS = 120
_MAX_RETRY_AFTER_SECONDS = 24 * 3600
_MAX_CONSECUTIVE_FAILURES = 20


class HostRateLimiter:
    def __init__(self, delay_seconds: float) -> None:
        # The minimum interval between the starts of two requests.
        self.delay_seconds = delay_seconds
        self.connection_semaphore = asyncio.Semaphore(MAX_CONNECTIONS_PER_HOST)
        # Why the host gets no more requests during this sync; empty while it does.
        self.block_reason = ""
        self._last_request_time = self._backoff_end_time = float("-inf")
        self._consecutive_failures = 0

    def get_wait_seconds(self) -> float:
        """Return the time until the next request may start."""
        next_request_time = max(self._last_request_time + self.delay_seconds, self._backoff_end_time)
        return max(0, next_request_time - time.monotonic())

    async def acquire_slot(self) -> None:
        """Sleep until a request may start. Raise `SkipError` if the host is blocked."""
        await self._wait_until_zero(self.get_wait_seconds)
        self._last_request_time = time.monotonic()

    async def wait_for_backoff(self) -> None:
        """Like `acquire_slot`, but without `delay_seconds`."""
        await self._wait_until_zero(lambda: max(0, self._backoff_end_time - time.monotonic()))

    def apply_backoff(self, seconds: float) -> None:
        self._backoff_end_time = max(self._backoff_end_time, time.monotonic() + seconds)
        if seconds > MAX_WAIT_SECONDS:
            self.block_reason = f"its host asked for a pause of {seconds:.0f} seconds"

    def record_success(self) -> None:
        self._consecutive_failures = 0

    def record_failure(self) -> None:
        self._consecutive_failures += 1
        if self._consecutive_failures >= _MAX_CONSECUTIVE_FAILURES and not self.block_reason:
            self.block_reason = f"its host failed {_MAX_CONSECUTIVE_FAILURES} times in a row"

    async def _wait_until_zero(self, get_seconds: Callable[[], float]) -> None:
        while not self.block_reason and (seconds := get_seconds()):
            await asyncio.sleep(seconds)
        if self.block_reason:
            raise SkipError(Reason.UNREACHABLE, self.block_reason)


def parse_retry_after(header: str) -> float:
    """Convert a Retry-After `header`, a number or an HTTP date, to seconds. Return 0 if it is invalid."""
    seconds = 0.0
    if header.strip().isdecimal():
        seconds = float(header)
    else:
        with suppress(ValueError, OverflowError):
            retry_at = parsedate_to_datetime(header)
            seconds = retry_at.replace(tzinfo=retry_at.tzinfo or UTC).timestamp() - time.time()
    return min(max(seconds, 0), _MAX_RETRY_AFTER_SECONDS)
