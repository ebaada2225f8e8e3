"""Progress callbacks, through which long operations report to a terminal or to a job's row."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

from geniusfilter.utils.terminal import escape_control_characters

# Takes the stage, the completed units and the total, if known. Cheap enough to call for every unit.
Progress = Callable[[str, int, int | None], None]


def discard_progress(stage: str, done: int, total: int | None) -> None:
    pass


@contextmanager
def show_progress_bars() -> Iterator[Progress]:
    # Imported here because rich is slow to load and is needed only on a terminal.
    from rich import progress as rich
    from rich.console import Console

    columns = (
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.MofNCompleteColumn(),
        rich.TimeElapsedColumn(),
    )
    bar_ids: dict[str, rich.TaskID] = {}
    with rich.Progress(*columns, console=Console(stderr=True), redirect_stdout=False) as display:

        def update_bar(stage: str, done: int, total: int | None) -> None:
            if stage not in bar_ids:
                bar_ids[stage] = display.add_task(escape_control_characters(stage), total=total)
            display.update(bar_ids[stage], completed=done, total=total)

        yield update_bar
