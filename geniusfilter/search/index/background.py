"""Throttle maintenance work, so that it does not delay searches."""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from django.db import connection

# The pause after a `BackgroundTask` run: the minimum plus a multiple of its duration, up to the maximum.
MIN_COOLDOWN_SECONDS = 1
COOLDOWN_RATIO = 3
MAX_COOLDOWN_SECONDS = 20

logger = logging.getLogger(__name__)


def run_periodically(function: Callable[[], object], interval_seconds: float, failure_message: str) -> None:
    """Call `function` in a daemon thread, sleeping before each call. Log the first of consecutive errors."""

    def run() -> None:
        is_failing = False
        while True:
            time.sleep(interval_seconds)
            try:
                function()
                is_failing = False
            except Exception:
                if not is_failing:
                    logger.exception(failure_message)
                is_failing = True
                connection.close()

    threading.Thread(target=run, daemon=True).start()


class TimeBudget:
    """A token bucket of seconds. It refills at `ratio` of wall-clock time and holds up to `burst_seconds`."""

    def __init__(self, ratio: float, burst_seconds: float) -> None:
        self._ratio, self._burst_seconds = ratio, burst_seconds
        self._exhausted_until = -math.inf

    @property
    def is_exhausted(self) -> bool:
        return time.monotonic() < self._exhausted_until

    @contextmanager
    def measure_work(self) -> Iterator[None]:
        """Charge the duration of the block to the budget. Not thread-safe."""
        started_at = time.monotonic()
        yield
        # The cap keeps one stall, such as a slow database call, from exhausting the budget for long.
        charged_seconds = min(time.monotonic() - started_at, self._burst_seconds)
        earliest = started_at - self._burst_seconds / self._ratio
        self._exhausted_until = max(self._exhausted_until, earliest) + charged_seconds / self._ratio


class BackgroundTask:
    """Runs `function` in at most one thread at a time, with a cooldown that leaves CPU to searches."""

    def __init__(self, function: Callable[[], object], failure_message: str) -> None:
        self._function, self._failure_message = function, failure_message
        self._run_lock = threading.Lock()
        self._cooldown_until = 0.0

    @property
    def is_running(self) -> bool:
        return self._run_lock.locked()

    def start_if_idle(self) -> None:
        """Do nothing if the task is running or cooling down."""
        if time.monotonic() >= self._cooldown_until and self._run_lock.acquire(blocking=False):
            threading.Thread(target=self._run_once, daemon=True).start()

    def _run_once(self) -> None:
        started_at = time.monotonic()
        try:
            self._function()
        except Exception:
            logger.exception(self._failure_message)
        finally:
            connection.close()
            cooldown_seconds = MIN_COOLDOWN_SECONDS + COOLDOWN_RATIO * (time.monotonic() - started_at)
            self._cooldown_until = time.monotonic() + min(cooldown_seconds, MAX_COOLDOWN_SECONDS)
            self._run_lock.release()
