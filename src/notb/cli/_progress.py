"""Progress, on stderr."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from notb.results import Result
from notb.text import printable


@contextmanager
def progress_bar(title: str) -> Iterator[Callable[[int, int], None]]:
    """Gives the function that takes the counts. The bar shows in a terminal, until it is full."""
    console = Console(stderr=True)
    columns = (title, BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    bar = Progress(*columns, console=console, transient=True)
    row = bar.add_task("", total=None)

    def update(done: int, total: int) -> None:
        bar.update(row, completed=done, total=total)
        if console.is_terminal and done < total:
            bar.start()
        else:
            bar.live.stop()

    try:
        yield update
    finally:
        bar.live.stop()


class BatchLog:
    """Says what a batch resumes from and, where no bar can be shown, gives a line for each task."""

    def __init__(self, update_bar: Callable[[int, int], None]) -> None:
        self._update_bar = update_bar
        self._has_bar = Console(stderr=True).is_terminal
        self._latest: Result | None = None

    def on_result(self, result: Result) -> None:
        self._latest = result

    def on_progress(self, done: int, total: int) -> None:
        result = self._latest
        if result is None and done:
            click.echo(f"Resuming: {done} of {total} tasks already have a result.", err=True)
        elif result and not self._has_bar:
            outcome = f"{result.decision}, model count {result.model_count} ({result.seconds:.1f} s)"
            click.echo(printable(f"[{done}/{total}] {result.task}: {outcome}"), err=True)
        self._update_bar(done, total)
