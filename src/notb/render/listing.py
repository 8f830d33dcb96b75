"""A design's text with its syntax coloured, and the lines of it to tint."""

import re
from collections.abc import Collection

from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import SystemVerilogLexer

from notb.render.page import Page
from notb.source.flattening import flatten
from notb.text import printable
from notb.witness.findings import Cause

_MOST_CHARACTERS = 60_000
"""How much of one design's text is shown."""
_UNSTYLED = re.compile(r'<span class="[nopw]">([^<]*)</span>')
"""Pygments' tags for names, operators, punctuation and spaces. They would only add bulk."""
_TOO_LONG = "\n… The rest is too long to show."


def _text(page: Page, id: str) -> tuple[str, list[tuple[str, int]]]:
    """Without blank lines around it, and with the file and the number of each line."""
    if id in page.sources:
        text, origins = flatten(page.sources[id])
    else:
        text = page.unreadable.get(id, "").replace("\r\n", "\n")
        origins = [("", number) for number in range(1, text.count("\n") + 2)]
    blank_lines = len(text) - len(text.lstrip("\n"))
    return text[blank_lines:].rstrip(), origins[blank_lines:]


def highlighted(page: Page, id: str) -> Markup:
    """An element for each line, with the number that it has in its own file."""
    text, origins = _text(page, id)
    visible = printable(text[:_MOST_CHARACTERS], keep="\n\t")
    html = highlight(visible, SystemVerilogLexer(stripnl=False), HtmlFormatter(nowrap=True))
    lines = html.removesuffix("\n").split("\n")
    rows = [f'<i data-n="{number}">{line}</i>' for (_, number), line in zip(origins, lines, strict=False)]
    return Markup(_UNSTYLED.sub(r"\1", "".join(rows)) + _TOO_LONG * (len(text) > _MOST_CHARACTERS))


def tints(page: Page, id: str, cause: Cause | None) -> dict[str, list[int]]:
    """For each kind of tint, its places among the lines of `highlighted`, from 0."""
    _, origins = _text(page, id)

    def places(lines: Collection[tuple[str, int]]) -> list[int]:
        return [index for index, origin in enumerate(origins) if origin in lines]

    return {"giving": places(cause.giving), "steering": places(cause.steering)} if cause else {}
