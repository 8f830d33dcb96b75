"""A difference in the terminal."""

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table

from notb.cli._text import plain
from notb.results import Difference

_LAST_STEPS = 16


def show_difference(console: Console, difference: Difference, names: tuple[str, str]) -> None:
    for line in difference.diagnosis + difference.ports:
        console.print(plain(f"  {line}"))
    if (witness := difference.witness) is None:
        return
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in ("cycle", *witness.steps[0].inputs):
        table.add_column(plain(heading), justify="right", overflow="fold")
    if len(witness.steps) > _LAST_STEPS:
        table.add_row("…")
    for step in witness.steps[-_LAST_STEPS:]:
        table.add_row(
            str(step.cycle), *map(_number, step.inputs.values()), style="" if step.compared else "dim"
        )
    console.print(Padding(table, (0, 0, 0, 2), expand=False))
    values = [f"{_number(value)} in {name}" for value, name in zip(witness.values, names, strict=True)]
    console.print(plain(f"  then {witness.output} is {values[0]}, but {values[1]}", "bold"))


def _number(digits: str) -> str:
    if digits.strip("01"):
        return digits[0] if len(set(digits)) == 1 else digits
    return str(int(digits, 2)) if len(digits) <= 16 else hex(int(digits, 2))
