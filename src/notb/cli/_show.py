"""Results in the terminal. Everything goes through `plain`, so no candidate's text is ever markup."""

import sys
from collections import Counter
from typing import NoReturn

import click
from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from notb.cli._text import plain
from notb.cli._witness import show_difference
from notb.files import to_json
from notb.results import Assumptions, Checks, Comparison, Exclusion, Result

_STATUS = {"accept": 0, "equivalent": 0, "defer": 1, "different": 1, "excluded": 2, "undecided": 3}
_COLOURS = ("green", "yellow", "red", "magenta")
_RIVALS_SHOWN = 3


def finish(outcome: Result | Comparison, as_json: bool) -> NoReturn:
    """Prints the outcome, and exits with its status."""
    if isinstance(outcome, Comparison):
        status = _STATUS[outcome.verdict]
    else:
        status = 3 if outcome.open else _STATUS[outcome.decision]
    console = Console(highlight=False)
    if as_json:
        click.echo(to_json(outcome), nl=False)
    elif isinstance(outcome, Comparison):
        _show_comparison(console, outcome, f"bold {_COLOURS[status]}")
    else:
        _show_result(console, outcome, f"bold {_COLOURS[status]}")
    sys.exit(status)


def _show_comparison(console: Console, comparison: Comparison, style: str) -> None:
    why = {
        "equivalent": "proven for every input sequence",
        "different": comparison.difference.summary if comparison.difference else "",
        "undecided": "neither a proof nor a difference was found in time; try a longer --proof-timeout",
        "excluded": "the designs could not be compared",
    }[comparison.verdict]
    console.print(plain(comparison.verdict.upper(), style) + plain(f"  {why}"))
    if comparison.difference:
        console.print(plain(f"A is {comparison.designs[0]}, and B is {comparison.designs[1]}", "dim"))
        show_difference(console, comparison.difference, ("A", "B"))
    _show_unknown(console, comparison.unknown_outputs)
    _show_exclusions(console, comparison.excluded)
    if not comparison.excluded:
        _show_assumptions(console, comparison.assumptions, comparison.checks, comparison.seconds)


def _show_result(console: Console, result: Result, style: str) -> None:
    console.print(plain(result.decision.upper(), style) + plain(f"  {result.task}: {result.reason}"))
    if result.calibration:
        console.print(plain(result.calibration.evidence))
    if result.selected:
        console.print(plain("Selected: ") + plain(result.selected, "bold"))
    if result.clusters:
        _show_unknown(console, result.clusters[0].unknown_outputs)
    for warning in result.warnings:
        console.print(plain(f"Warning: {warning}", "yellow"))
    console.print()
    console.print(_grid(result))
    if result.decision == "defer":
        for number, cluster in enumerate(result.clusters[1 : 1 + _RIVALS_SHOWN], 2):
            if difference := cluster.difference:
                title = (
                    f"Cluster 1 ({difference.between[0]}) against cluster {number} ({difference.between[1]})"
                )
                console.print(plain(f"\n{title}", "bold"))
                show_difference(console, difference, ("cluster 1", f"cluster {number}"))
    if result.undecided:
        number_of = {
            id: number for number, cluster in enumerate(result.clusters, 1) for id in cluster.members
        }
        pairs = ", ".join(f"{number_of[a]} and {number_of[b]}" for a, b in result.undecided)
        console.print(plain(f"\nUndecided: clusters {pairs}. A longer --proof-timeout may settle them."))
    _show_exclusions(console, result.excluded)
    _show_assumptions(console, result.assumptions, result.checks, result.seconds)


def _grid(result: Result) -> Table:
    families = sorted(set(result.candidates.values()))
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    table.add_column("cluster")
    for family in families:
        table.add_column(plain(family), justify="center", overflow="fold")
    table.add_column("against cluster 1" if len(result.clusters) > 1 else "", overflow="fold")

    def row(name: str, ids: list[str], remark: str, style: str = "") -> None:
        counts = Counter(result.candidates.get(id) for id in ids)
        table.add_row(name, *(str(counts[family] or "·") for family in families), plain(remark), style=style)

    for number, cluster in enumerate(result.clusters, 1):
        remark = cluster.difference.summary if cluster.difference else "undecided" * (number > 1)
        row(str(number), cluster.members, remark, "bold" * (number == 1))
    if result.excluded:
        row("excluded", [exclusion.id for exclusion in result.excluded], "", "dim")
    return table


def _show_unknown(console: Console, outputs: list[str]) -> None:
    if outputs:
        console.print(plain(f"Note: {', '.join(outputs)} can be unknown (X) while compared", "yellow"))


def _show_exclusions(console: Console, excluded: list[Exclusion]) -> None:
    if excluded:
        console.print(plain("\nExcluded", "bold"))
    for each in excluded:
        place = each.file or each.id
        place += f":{each.line}" * bool(each.line) + f" (in {each.id})" * (not place.startswith(each.id))
        console.print(
            plain(f"  {place}: ") + plain(each.kind, "red") + plain(f": {each.reason}"), soft_wrap=True
        )


def _show_assumptions(console: Console, assumed: Assumptions, checks: Checks, seconds: float) -> None:
    resets = ", ".join(f"{name} active {level}" for name, level in assumed.resets.items())
    cycles = f"{assumed.reset_cycles} cycle{'s' * (assumed.reset_cycles > 1)}"
    swept = [f"{name}={','.join(values)}" for name, values in assumed.swept.items()]
    defaults = [
        f"{name}={' or '.join(values)}{' (they differ)' * (len(values) > 1)}"
        for name, values in assumed.defaults.items()
    ]
    cached = f", {checks.cached} more answered by the cache" * bool(checks.cached)
    rows = [
        ("top", assumed.top),
        ("clock", ", ".join(assumed.clocks) or "none"),
        ("reset", f"{resets}, for the first {cycles}" if resets else "none, so compared from power-up"),
        ("parameters", ", ".join(swept)),
        ("defaults only", ", ".join(defaults)),
        *(("assume", expression) for expression in assumed.assume),
        *(("compare", expression) for expression in assumed.compare),
        *(("note", note) for note in assumed.notes),
    ]
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in rows:
        if value:
            table.add_row(name, plain(value))
    console.print(plain("\nAssumptions", "bold"), Padding(table, (0, 0, 0, 2), expand=False))
    calls = f"{checks.calls} checker call{'s' * (checks.calls != 1)}"
    console.print(plain(f"\n{calls}{cached} (every pair: {checks.naive}), {seconds:.2f} s", "dim"))
