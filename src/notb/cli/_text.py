"""Users' and models' text stays text in the terminal."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.text import Text


def printable(text: str) -> str:
    """Control codes become visible escapes. Line breaks stay."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def plain(text: str, style: str = "") -> "Text":
    """For rich, which would read a string as markup."""
    from rich.text import Text

    return Text.styled(printable(text), style)
