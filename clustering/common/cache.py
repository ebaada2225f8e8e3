"""A process-local cache of one value, keyed by a version."""

from collections.abc import Callable
from typing import Generic, TypeVar

Value = TypeVar("Value")


class VersionedCache(Generic[Value]):
    """Holds the most recently stored value and its version. Versions are compared with `==`.

    Thread-safe without a lock: the version and the value are read and replaced as one tuple. Two threads that
    miss at the same time both compute, and the last write wins. A lock would make every request wait for a
    thread that is itself waiting for the database.
    """

    def __init__(self) -> None:
        self._entry: tuple[object, Value] | None = None

    def get_value(self, version: object) -> Value | None:
        """Return the value if it was stored under `version`, otherwise None."""
        entry = self._entry
        return entry[1] if entry is not None and entry[0] == version else None

    def get_latest_value(self) -> Value | None:
        """Return the value whatever its version, to serve it stale or to update it incrementally."""
        entry = self._entry
        return None if entry is None else entry[1]

    def set_value(self, version: object, value: Value) -> Value:
        """Store `value` under `version`, and return it."""
        self._entry = (version, value)
        return value

    def get_or_compute(self, version: object, compute: Callable[[Value | None], Value]) -> Value:
        """Return the value for `version`. On a miss, store and return `compute(previous_value)`."""
        entry = self._entry
        if entry is not None and entry[0] == version:
            return entry[1]
        return self.set_value(version, compute(None if entry is None else entry[1]))

    def clear(self) -> None:
        self._entry = None
