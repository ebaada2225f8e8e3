"""Splits an iterable into lists of bounded length and size."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def iter_batches(
    items: Iterable[Item], max_count: int, get_size: Callable[[Item], int] = lambda item: 0, max_size: int = 1
) -> Iterator[list[Item]]:
    """Yield lists that end at `max_count` items, or once the sum of `get_size` reaches `max_size`."""
    batch, batch_size = [], 0
    for item in items:
        batch.append(item)
        batch_size += get_size(item)
        if len(batch) >= max_count or batch_size >= max_size:
            yield batch
            batch, batch_size = [], 0
    if batch:
        yield batch
