"""A run in the terminal."""

from collections.abc import Callable, Iterable, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from notb.cli._text import plain
from notb.render.timeline import Gap, Timeline, assignments, remarks, timeline
from notb.results import Difference, Step
from notb.witness.values import number

_MOST_ROWS = 12
_INDENT = 2

Cells = Callable[[Step], list[Text]]


def indented(console: Console, *parts: RenderableType) -> None:
    """Long lines wrap under their own start."""
    options = console.options.update(width=max(1, console.width - _INDENT))
    for part in parts:
        for line in console.render_lines(Padding(part, 0, expand=False), options, pad=False):
            text = Text.assemble(" " * _INDENT, *((piece.text, piece.style or "") for piece in line))
            text.rstrip()
            console.print(text, soft_wrap=True)


def fits(console: Console, table: Table) -> bool:
    return (
        console.measure(table, options=console.options.update(width=10_000)).maximum
        <= console.width - _INDENT
    )


def pairs(rows: Iterable[tuple[str, str | Text]], style: str = "dim") -> Table:
    table = Table.grid(padding=(0, 2 if style else 1))
    table.add_column(style=style, no_wrap=True)
    table.add_column(overflow="fold")
    for name, value in rows:
        table.add_row(plain(name), plain(value) if isinstance(value, str) else value)
    return table


def show_difference(console: Console, difference: Difference, names: tuple[str, str]) -> None:
    indented(console, *(plain(line) for line in difference.ports))
    indented(console, *(plain(f"{line}.", "cyan") for line in difference.diagnosis))
    if (witness := difference.witness) is None:
        return
    console.print()
    output = witness.output

    def cells(step: Step) -> list[Text]:
        style = "bold red" if output in step.apart else ""
        return [plain(number(digits) if step.compared else "-", style) for digits in step.outputs[output]]

    line = timeline(witness.steps, witness.regular_clock, _MOST_ROWS)
    show_run(console, line, [f"{output} in {name}" for name in names], cells)
    indented(console, *(plain(remark, "dim") for remark in remarks(witness, line.idle)))


def show_run(console: Console, line: Timeline, headings: Sequence[str], cells: Cells) -> None:
    """As a table if that fits, and otherwise as a list of what changes."""
    stacked = [heading.replace(" ", "\n", 1) for heading in headings]
    for table in (_table(line, titles, cells) for titles in (headings, stacked)):
        if fits(console, table):
            indented(console, table)
            return
    indented(console, *_listing(line, headings, cells))


def _table(line: Timeline, headings: Sequence[str], cells: Cells) -> Table:
    timed = len(line.rows) > 1
    table = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for heading in (*["cycle"] * timed, *line.inputs, *headings):
        table.add_column(plain(heading), justify="right")
    for row in line.rows:
        if isinstance(row, Gap):
            marks = ['"' if row.repeats else "…"] * len(line.inputs) + ["…"] * len(headings)
            table.add_row(row.cycles, *marks, style="dim")
        else:
            inputs = [number(row.inputs[name]) for name in line.inputs]
            table.add_row(
                *[str(row.cycle)] * timed, *inputs, *cells(row), style="" if row.compared else "dim"
            )
    return table


def _listing(line: Timeline, headings: Sequence[str], cells: Cells) -> Iterable[RenderableType]:
    table = Table.grid(padding=(0, 2))
    table.add_column(no_wrap=True)
    table.add_column(overflow="fold")
    before: dict[str, str] = {}
    for row in line.rows:
        if isinstance(row, Gap):
            table.add_row(f"cycles {row.cycles}", row.remark, style="dim")
            before = before if row.repeats else {}
            continue
        changed = [name for name in line.inputs if row.inputs[name] != before.get(name)]
        label = f"cycle {row.cycle}" if len(line.rows) > 1 else "inputs"
        table.add_row(label, plain(assignments(row, changed) or "no change"))
        before = row.inputs
    yield table
    last = line.rows[-1]
    assert isinstance(last, Step)
    for heading, cell in zip(headings, cells(last), strict=True):
        yield plain(f"{heading}: ") + cell
