"""`notb init`"""

import shlex
from pathlib import Path

import click

from notb.text import printable


@click.command("init", short_help="Write a notb.toml with a panel of four families.")
@click.argument("path", type=click.Path(path_type=Path), default="notb.toml")
def command(path: Path) -> None:
    """Write a commented notb.toml, with a panel of four model families."""
    from importlib.resources import files

    from notb.errors import NotbError
    from notb.files import write_file

    if path.is_dir():
        path /= "notb.toml"
    if path.exists():
        raise NotbError(f"{path} exists. Edit it, or name another file.")
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, files("notb.generate").joinpath("notb.toml").read_bytes())
    config = "" if path == Path("notb.toml") else f" --config {shlex.quote(str(path))}"
    click.echo(printable(f"Wrote {path}. Set the keys that it names, then: notb run SPEC{config} --out DIR"))
