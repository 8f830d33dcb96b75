"""Users' and models' text stays text in the terminal."""


def printable(text: str) -> str:
    """Control codes become visible escapes. Line breaks stay."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
