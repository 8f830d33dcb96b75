"""What `report` does."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from notb.api.pages import Pages
from notb.errors import NotbError
from notb.files import write_file
from notb.options import Options
from notb.render.page import Page
from notb.store.reading import Folder
from notb.triage.engine import Engine

_NO_REPORTS = (".json", ".jsonl", ".sv", ".v")


def make_report(
    engine: Engine,
    folder: Path,
    task: str | None,
    options: Options,
    markdown: bool,
    out: Path | None,
    on_progress: Callable[[int, int], None] | None,
) -> str:
    stored = Folder(folder)
    tasks = stored.tasks(task)
    if out:
        _check_destination(out)
    pages = Pages(stored, engine, options)
    if markdown:
        text = pages.summary(tasks)
    else:
        from notb.render.html import report  # slow to import

        text = report(_each_page(pages, tasks, on_progress))
    if out:
        write_file(out, text)
    return text


def _check_destination(out: Path) -> None:
    if not out.parent.is_dir():
        raise NotbError(f"--out: there is no folder {out.parent}", "options")
    if out.exists() and out.suffix.lower() in _NO_REPORTS:
        raise NotbError(f"--out: {out} exists, and is no report", "options")


def _each_page(
    pages: Pages, tasks: Sequence[str], on_progress: Callable[[int, int], None] | None
) -> Iterator[Page]:
    for done, task in enumerate(tasks, 1):
        yield pages.page(task, with_files=len(tasks) == 1)
        if on_progress:
            on_progress(done, len(tasks))
