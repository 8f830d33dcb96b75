"""A batch's progress on stderr: a bar in a terminal, and a line a task in a log."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import click
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn

from notb.results import Result
from notb.text import printable


@contextmanager
def batch_progress() -> Iterator[tuple[Callable[[Result], None], Callable[[int, int], None]]]:
    console = Console(stderr=True)
    columns = (BarColumn(), MofNCompleteColumn(), TimeElapsedColumn())
    latest = ""
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("", total=None)

        def on_result(result: Result) -> None:
            nonlocal latest
            latest = (
                f"{result.task}: {result.decision}, model count {result.model_count} ({result.seconds:.1f} s)"
            )

        def on_progress(done: int, total: int) -> None:
            bar.update(task, completed=done, total=total)
            if not latest and done:
                click.echo(f"Resuming: {done} of {total} tasks already have a result.", err=True)
            elif latest and not console.is_terminal:
                click.echo(printable(f"[{done}/{total}] {latest}"), err=True)

        yield on_result, on_progress
