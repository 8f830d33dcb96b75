"""Users' and models' text stays text in Markdown."""

import re


def _visible(text: str) -> str:
    return "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


def _fence(text: str, least: int) -> str:
    return "`" * max([least, *(len(run) + 1 for run in re.findall("`+", text))])


def code(text: str) -> str:
    """An inline span, in which nothing is markup, a link or a mention."""
    text = _visible(text) or " "
    pad = " " * ("`" in text)
    return f"{_fence(text, 1)}{pad}{text}{pad}{_fence(text, 1)}"


def block(lines: list[str]) -> str:
    text = "\n".join(map(_visible, lines))
    return f"{_fence(text, 3)}text\n{text}\n{_fence(text, 3)}"


def table(headings: list[str], rows: list[list[str]]) -> str:
    """The cells are Markdown already."""
    lines = [headings, ["---"] * len(headings), *rows]
    return "\n".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |" for line in lines)
