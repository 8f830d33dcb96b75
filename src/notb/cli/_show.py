"""Results in the terminal. Everything goes through `plain`, so no candidate's text is ever markup."""

import shlex
import sys
from pathlib import Path
from typing import NoReturn

import click
from rich import box
from rich.console import Console
from rich.table import Table

from notb.cli._text import plain
from notb.cli._witness import fits, indented, pairs, show_difference
from notb.files import to_json
from notb.render import wording
from notb.render.wording import GridRow, rivals_of
from notb.results import Comparison, Result

_STATUS = {"accept": 0, "equivalent": 0, "defer": 1, "different": 1, "excluded": 2, "undecided": 3}
_COLOURS = ("green", "yellow", "red", "magenta")
_RIVALS_SHOWN = 2


def finish(outcome: Result | Comparison, as_json: bool, out: Path | None = None) -> NoReturn:
    """Prints the outcome, and exits with its status. `out` is where it was saved."""
    if isinstance(outcome, Comparison):
        status = _STATUS[outcome.verdict]
    else:
        status = 3 if outcome.open else _STATUS[outcome.decision]
    if as_json:
        click.echo(to_json(outcome), nl=False)
        sys.exit(status)
    console = Console(highlight=False)
    word, why = wording.headline(outcome)
    title = plain(word.upper(), f"bold {_COLOURS[status]}")
    if isinstance(outcome, Comparison):
        console.print(title + plain(f"  {why}"))
        _show_comparison(console, outcome)
    else:
        console.print(title + plain(f"  {outcome.task}", "bold"), plain(why), sep="\n")
        _show_result(console, outcome)
    _show_exclusions(console, outcome)
    if isinstance(outcome, Result) or not outcome.excluded:
        _show_assumptions(console, outcome)
    _show_next(console, outcome, out)
    sys.exit(status)


def _show_cautions(console: Console, outcome: Result | Comparison) -> None:
    for caution in wording.cautions(outcome):
        console.print(plain(caution, "yellow"))


def _show_comparison(console: Console, comparison: Comparison) -> None:
    _show_cautions(console, comparison)
    for difference, names in rivals_of(comparison):
        console.print()
        indented(console, pairs(zip(names, difference.between, strict=True)))
        show_difference(console, difference, names)


def _show_result(console: Console, result: Result) -> None:
    if result.calibration:
        console.print(plain(result.calibration.evidence))
    if result.selected:
        console.print(plain("Selected: ") + plain(result.selected, "bold"))
    _show_cautions(console, result)
    console.print()
    families, rows = wording.grid(result)
    grid = _grid(families, rows)
    indented(console, grid if fits(console, grid) else _cluster_list(families, rows))
    if line := wording.undecided(result):
        indented(console, plain(line))
    for difference, names in rivals_of(result)[:_RIVALS_SHOWN] if result.decision == "defer" else ():
        console.print(plain(f"\nCluster 1 against {names[1]}", "bold"))
        indented(console, plain(" against ".join(difference.between), "dim"))
        show_difference(console, difference, names)


def _style(row: GridRow) -> str:
    return {"1": "bold", "excluded": "dim"}.get(row.name, "")


def _grid(families: list[str], rows: list[GridRow]) -> Table:
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("cluster")
    for family in families:
        table.add_column(plain(family), justify="center")
    if has_remarks := any(row.remark for row in rows):
        table.add_column("against cluster 1")
    for row in rows:
        counts = [str(count or "·") for count in row.counts]
        table.add_row(row.name, *counts, *[plain(row.remark)] * has_remarks, style=_style(row))
    return table


def _cluster_list(families: list[str], rows: list[GridRow]) -> Table:
    """For when the grid would not fit."""
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("cluster", no_wrap=True)
    table.add_column("designs by family", overflow="fold")
    table.add_column("against cluster 1", overflow="fold")
    for row in rows:
        members = [f"{family} ({count})" for family, count in zip(families, row.counts, strict=True) if count]
        table.add_row(row.name, plain(", ".join(members)), plain(row.remark), style=_style(row))
    return table


def _show_exclusions(console: Console, outcome: Result | Comparison) -> None:
    if outcome.excluded:
        console.print(plain("\nExcluded", "bold"))
    for each in outcome.excluded:
        line = plain(f"  {wording.place(each)}: ") + plain(each.kind, "red") + plain(f": {each.reason}")
        console.print(line, soft_wrap=True)


def _show_assumptions(console: Console, outcome: Result | Comparison) -> None:
    console.print(plain("\nAssumptions", "bold"))
    indented(console, pairs(wording.assumptions(outcome.assumptions)))
    checks = outcome.checks
    calls = f"{checks.calls} checker call{'s' * (checks.calls != 1)}"
    cached = f", {checks.cached} more answered by the cache" * bool(checks.cached)
    console.print(plain(f"\n{calls}{cached} (every pair: {checks.naive}), {outcome.seconds:.2f} s", "dim"))


def _show_next(console: Console, outcome: Result | Comparison, out: Path | None) -> None:
    rivals = rivals_of(outcome)
    if out and any(difference.witness for difference, _ in rivals):
        console.print(plain(f"Waveforms and testbenches: {out / 'witnesses'}", "dim"), soft_wrap=True)
    if rivals and isinstance(outcome, Result) and outcome.decision == "defer":
        folder = shlex.quote(str(out)) if out else "DIR"
        step = f"`notb resolve {folder}` asks you which behaviour is right."
        console.print(plain(f"Next: {'' if out else 'after --out DIR, '}{step}"), soft_wrap=True)
