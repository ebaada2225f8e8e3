"""The registry of tasks: the functions that jobs can run."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from typing import Any, TypeVar

from django.utils.module_loading import autodiscover_modules

Function = TypeVar("Function", bound=Callable[..., Any])
IntervalGetter = Callable[[], timedelta | None]


@dataclass(frozen=True)
class Task:
    # Shown in the admin panel.
    title: str
    # Takes a `Progress` callback and the job's arguments, and returns a JSON-serializable result.
    function: Callable[..., Any]
    # Returns the time between periodic runs, or None while none is needed. Called on every tick.
    get_interval: IntervalGetter


_tasks: dict[str, Task] = {}


def register_task(
    name: str, title: str, get_interval: IntervalGetter = lambda: None
) -> Callable[[Function], Function]:
    """Register a function as a task. It must be idempotent, because a job is retried after a crash.

    `name` and the function's parameter names are stored in `Job` and `PeriodicTaskState` rows.
    Changing them requires a data migration.
    """

    def register_function(function: Function) -> Function:
        _tasks[name] = Task(title, function, get_interval)
        return function

    return register_function


@cache
def get_tasks() -> dict[str, Task]:
    """Import the `tasks` module of every installed app, and return the tasks by stored name."""
    autodiscover_modules("tasks")
    return _tasks
