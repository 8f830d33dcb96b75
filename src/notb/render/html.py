"""The report: one HTML file that loads nothing, and in which only our own script may run."""

import base64
import hashlib
import re
from collections import Counter
from collections.abc import Iterable
from importlib.resources import files

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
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
from notb.text import printable
from notb.witness.rivals import is_raw
from notb.witness.values import number

_MOST_CHARACTERS = 60_000
"""How much of one design's text is shown."""
_UNSTYLED = re.compile(r'<span class="[nopw]">([^<]*)</span>')
"""Pygments' tags for names, operators, punctuation and spaces. They would only add bulk."""


def report(pages: Iterable[Page]) -> str:
    all_pages = list(pages)
    script = _asset("report.js")
    return _template().render(
        pages=all_pages,
        counts=Counter(wording.headline(page.outcome)[0] for page in all_pages),
        wording=wording,
        waves_of=waves_of,
        remarks=remarks,
        script=Markup(script),
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        style=Markup(_asset("report.css")),
    )


def _asset(name: str) -> str:
    return (files("notb.render") / "templates" / name).read_text("utf-8")


def _template() -> Template:
    templates = Environment(
        loader=PackageLoader("notb.render"),
        autoescape=True,
        finalize=_visible,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.tests |= {"pool": lambda outcome: isinstance(outcome, Result), "raw": is_raw}
    templates.filters |= {"number": number, "highlighted": _highlighted, "base64": _base64}
    return templates.get_template("report.html")


def _visible(value: object) -> object:
    """For each value in a template. Autoescaping alone leaves control codes and direction overrides in."""
    return printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


def _base64(text: str) -> str:
    return base64.b64encode(text.encode()).decode()


def _highlighted(source: Source, rival: Source | None) -> Markup:
    """Each line has the number that it has in its own file."""
    whole, origins = flatten(source)
    text = whole[:_MOST_CHARACTERS]
    marked = _own_lines(text, flatten(rival).text) if rival else set()
    visible = printable(text, keep="\n\t")
    lines = highlight(visible, SystemVerilogLexer(stripnl=False), HtmlFormatter(nowrap=True)).split("\n")
    first = len(text) - len(text.lstrip("\n"))
    last = text.rstrip().count("\n")
    rows = []
    for index, ((_, line_number), html) in enumerate(zip(origins, lines, strict=False)):
        if first <= index <= last:
            mark = " class=own" if index in marked else ""
            rows.append(f'<i data-n="{line_number}"{mark}>{html}</i>')
    if text != whole:
        rows.append("<i>… The rest is too long to show.</i>")
    return Markup(_UNSTYLED.sub(r"\1", "".join(rows)))


def _own_lines(text: str, rival: str) -> set[int]:
    """The lines of code that the rival lacks. Empty if they are over a quarter: marks would not help."""
    ours, theirs = _bare_lines(text), set(_bare_lines(rival))
    own = {index for index, line in enumerate(ours) if line and line not in theirs}
    lines_of_code = sum(1 for line in ours if line)
    return own if len(own) <= lines_of_code / 4 else set()


def _bare_lines(text: str) -> list[str]:
    """Without white space and line comments."""
    return ["".join(line.partition("//")[0].split()) for line in text.split("\n")]
