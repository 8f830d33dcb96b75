from pathlib import Path
from typing import TYPE_CHECKING

import click

from notb.cli._options import work_options
from notb.text import printable

if TYPE_CHECKING:
    from notb.options import Options


@click.command("report", short_help="Write a result as one HTML file, or as Markdown.")
@click.argument("folder", metavar="DIR", type=click.Path(file_okay=False, path_type=Path))
@click.option("--task", metavar="NAME", help="Only this task of a batch.")
@click.option("--markdown", is_flag=True, help="Print a summary for a pull request instead.")
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file to write. By default DIR/report.html, and for Markdown the standard output.",
)
@work_options
def command(folder: Path, task: str | None, markdown: bool, out: Path | None, options: "Options") -> None:
    """Write the result in DIR as one HTML file that works offline.

    DIR is the --out folder of triage, run, equiv or batch. A batch gets a sortable index and a page per task.
    """
    from rich.console import Console
    from rich.progress import track

    from notb.api.pages import Pages
    from notb.files import write_file
    from notb.store.folder import REPORT
    from notb.store.reading import Folder
    from notb.triage.session import Session

    stored, console = Folder(folder), Console(stderr=True)
    tasks = stored.tasks(task)
    if out and not out.parent.is_dir():
        raise click.BadParameter(f"there is no folder {printable(str(out.parent))}", param_hint="--out")
    if out and out.exists() and out.suffix.lower() in (".json", ".jsonl", ".sv", ".v"):
        raise click.BadParameter(f"{printable(str(out))} exists, and is no report", param_hint="--out")
    with Session(options) as session:
        pages = Pages(stored, session, options)
        if markdown:
            text = pages.summary(tasks)
        else:
            from notb.render.html import report

            quiet = len(tasks) == 1 or not console.is_terminal
            shown = track(tasks, "Explaining", console=console, transient=True, disable=quiet)
            text = report(pages.page(name, with_files=len(tasks) == 1) for name in shown)
    if markdown and not out:
        click.echo(text, nl=False)
    else:
        write_file(out or folder / REPORT, text)
        click.echo(printable(f"Wrote {out or folder / REPORT}"))
