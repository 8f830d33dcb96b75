"""The report: one HTML file that loads nothing, and in which only our own script may run."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import SystemVerilogLexer

from notb.render import wording
from notb.render.page import Page
from notb.render.timeline import remarks
from notb.render.waves import waves_of
from notb.results import Result
from notb.source.flattening import flatten
from notb.source.source import Source
from notb.witness.rivals import is_raw
from notb.witness.values import number

_MOST_CHARACTERS = 60_000
"""Of one design's text."""
_UNSTYLED = re.compile(r'<span class="[nopw]">([^<]*)</span>')
"""Names, operators, punctuation and spaces, whose tags would be most of a batch's report."""


def report(pages: Iterable[Page]) -> str:
    listed = list(pages)
    script, style = (
        (files("notb.render") / "templates" / name).read_text("utf-8") for name in ("report.js", "report.css")
    )
    templates = Environment(
        loader=PackageLoader("notb.render"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests |= {"pool": lambda outcome: isinstance(outcome, Result), "raw": is_raw}
    templates.filters |= {"number": number, "highlighted": _highlighted, "base64": _base64}
    return templates.get_template("report.html").render(
        pages=listed,
        counts=Counter(wording.headline(page.outcome)[0] for page in listed),
        wording=wording,
        waves_of=waves_of,
        remarks=remarks,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(style),
    )


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _highlighted(source: Source, rival: Source | None) -> Markup:
    """Each line has the number that it has in its own file."""
    whole, origins = flatten(source)
    text = whole[:_MOST_CHARACTERS]
    lines = highlight(text, SystemVerilogLexer(stripnl=False), HtmlFormatter(nowrap=True)).split("\n")
    own = _own_lines(text, flatten(rival).text) if rival else set()
    rows = [
        f'<i data-n="{line}"{" class=own" * (index in own)}>{html}</i>'
        for index, ((_, line), html) in enumerate(zip(origins, lines, strict=False))
    ]
    start = len(text) - len(text.lstrip("\n"))
    rows = rows[start : text.rstrip().count("\n") + 1]
    cut = ["<i>… The rest is too long to show.</i>"] if text != whole else []
    return Markup(_UNSTYLED.sub(r"\1", "".join(rows + cut)))


def _own_lines(text: str, rival: str) -> set[int]:
    """The lines of code that the rival lacks, if they are few enough to be worth pointing at."""
    ours, theirs = (
        ["".join(line.partition("//")[0].split()) for line in each.split("\n")] for each in (text, rival)
    )
    shared = {"", *theirs}
    own = {index for index, line in enumerate(ours) if line not in shared}
    return own if 4 * len(own) <= sum(map(bool, ours)) else set()
