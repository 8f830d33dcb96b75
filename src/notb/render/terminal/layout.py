"""The pieces that terminal output is built from."""

from collections.abc import Iterable

from rich import box
from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from notb.text import printable

_INDENT = 2
_UNLIMITED_WIDTH = 10_000


def plain(text: str, style: str = "") -> Text:
    """One line of literal text. Given a string, rich would read it as markup."""
    return Text.styled(printable(text), style)


def heading(console: Console, text: str) -> None:
    console.print()
    console.print(plain(text, "bold"))


def indented(console: Console, *parts: RenderableType) -> None:
    """Prints the parts indented, also where a long line wraps."""
    options = console.options.update(width=max(1, console.width - _INDENT))
    for part in parts:
        for line in console.render_lines(Padding(part, 0, expand=False), options, pad=False):
            text = Text.assemble(" " * _INDENT, *((piece.text, piece.style or "") for piece in line))
            text.rstrip()
            console.print(text, soft_wrap=True)


def fits(console: Console, table: Table) -> bool:
    """Whether the table, indented, needs no wrapping."""
    width = console.measure(table, options=console.options.update(width=_UNLIMITED_WIDTH)).maximum
    return width <= console.width - _INDENT


def empty_table() -> Table:
    return Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))


def labelled(rows: Iterable[tuple[str, str | Text]], style: str = "dim", gap: int = 2) -> Table:
    """Two columns: labels in the given style, and their values."""
    table = Table.grid(padding=(0, gap))
    table.add_column(style=style, no_wrap=True)
    table.add_column(overflow="fold")
    for label, value in rows:
        table.add_row(plain(label), plain(value) if isinstance(value, str) else value)
    return table
