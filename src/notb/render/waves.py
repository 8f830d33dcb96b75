"""A witness as waveforms.

Each signal is an SVG picture of its own. Names stay in the template, where they are escaped.
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from markupsafe import Markup
from schemdraw import Drawing
from schemdraw.logic import TimingDiagram

from notb.render.timeline import Gap, timeline
from notb.results import Step, Witness
from notb.witness.values import number

_MOST_STEPS = 96
_LONGEST_LABEL = 13
_POINTS_PER_STEP = 36
"""Schemdraw's default width of a step. Its points are drawn as pixels."""
_PIXELS_PER_CHARACTER = 7.4
_PAGE_WIDTH = 720
"""Pixels. A short trace is stretched to this width, and a longer one scrolls."""
_NARROWEST_STEP, _WIDEST_STEP, _LABEL_PADDING = 28, 120, 14


class WaveRow(NamedTuple):
    """One signal."""

    name: str
    side: str
    """Whose output it is. Empty for an input."""
    picture: Markup
    marks: list[int]
    """The columns in which it differs from the rival's."""
    last: str
    """The last value of a bus, in a trace so long that its label may be out of sight."""


class CycleHeading(NamedTuple):
    label: str
    columns: int
    compared: bool


class Waves(NamedTuple):
    step: int
    """The width of a column, in pixels."""
    cycles: list[CycleHeading]
    rows: list[WaveRow]
    first: int
    """The column of the first difference."""
    shortened: bool
    """Some values are too long to be shown whole."""


class _Signal(NamedTuple):
    name: str
    side: str
    values: tuple[str | None, ...]
    marks: list[int]


def waves_of(witness: Witness, names: tuple[str, str]) -> Waves:
    columns = _columns(witness)
    steps = [column if isinstance(column, Step) else None for column in columns]
    signals = list(_signals(witness, names, steps))
    longest = max(len(number(value)) for signal in signals for value in signal.values if value)
    for_labels = round(min(longest, _LONGEST_LABEL) * _PIXELS_PER_CHARACTER) + _LABEL_PADDING
    stretched = min(_WIDEST_STEP, _PAGE_WIDTH // len(steps))
    width = max(for_labels, stretched, _NARROWEST_STEP)
    rows = [
        WaveRow(name, side, _picture(values, width), marks, _last_label(values, width))
        for name, side, values, marks in signals
    ]
    first = next(index for index, step in enumerate(steps) if step and step.apart)
    return Waves(width, _cycles(columns), rows, first, longest > _LONGEST_LABEL)


def _signals(witness: Witness, names: tuple[str, str], steps: list[Step | None]) -> Iterator[_Signal]:
    """The inputs, the outputs that agree, and then those that differ."""
    for name in witness.steps[0].inputs:
        yield _Signal(name, "", tuple(step.inputs[name] if step else None for step in steps), [])
    differing = {name for step in witness.steps for name in step.apart}
    outputs = sorted(witness.steps[0].outputs, key=lambda name: (name == witness.output, name in differing))
    for name in outputs:
        marks = [index for index, step in enumerate(steps) if step and name in step.apart]
        left = tuple(step.outputs[name][0] if step else None for step in steps)
        right = tuple(step.outputs[name][1] if step else None for step in steps)
        if left == right:
            yield _Signal(name, "both", left, marks)
        else:
            yield _Signal(name, names[0], left, marks)
            yield _Signal(name, names[1], right, marks)


def _columns(witness: Witness) -> list[Step | Gap]:
    """The rows of the timeline. With a regular clock, each becomes two columns: clock low, and high."""
    if not witness.regular_clock:
        return timeline(witness.steps, None, _MOST_STEPS).rows
    columns: list[Step | Gap] = []
    for row in timeline(witness.steps, witness.regular_clock, _MOST_STEPS // 2).rows:
        columns += [row, row] if isinstance(row, Gap) else witness.steps[2 * row.cycle : 2 * row.cycle + 2]
    return columns


def _cycles(columns: list[Step | Gap]) -> list[CycleHeading]:
    headings: list[CycleHeading] = []
    for column in columns:
        label, compared = ("…", True) if isinstance(column, Gap) else (str(column.cycle), column.compared)
        if headings and headings[-1].label == label:
            headings[-1] = CycleHeading(label, headings[-1].columns + 1, compared)
        else:
            headings.append(CycleHeading(label, 1, compared))
    return headings


def _last_label(values: tuple[str | None, ...], width: int) -> str:
    last = values[-1]
    return _label(last) if last and len(last) > 1 and len(values) * width > _PAGE_WIDTH else ""


def _label(digits: str) -> str:
    text = number(digits)
    return text if len(text) <= _LONGEST_LABEL else f"{text[:6]}…{text[-6:]}"


@functools.lru_cache(1024)
def _picture(values: tuple[str | None, ...], width: int) -> Markup:
    """Draws the values through WaveJSON, where `.` holds, `=` is a labelled bus and `|` a gap, here None."""
    wave, labels, before = "", [], None
    for value in values:
        if value is None:
            wave = wave[:-1] + ".|" if wave[-1] == "|" else wave + "|"  # one mark for a gap of two columns
        elif value == before:
            wave += "."
        elif len(value) == 1 or number(value) in ("x", "z"):
            wave += number(value)
        else:
            wave += "="
            labels.append(_label(value))
        before = value or before
    drawing = Drawing(canvas="svg", show=False)
    diagram = {"signal": [{"wave": wave, "data": labels}], "config": {"hscale": width / _POINTS_PER_STEP}}
    drawing.add(TimingDiagram(diagram, grid=False, risetime=0.1, datafontsize=12))
    return _bare(drawing.get_imagedata("svg").decode(), width * len(values))


def _bare(svg: str, width: int) -> Markup:
    """Without its styles and definitions, which the page has once for all pictures."""
    shapes = svg[svg.rindex("</defs>") + len("</defs>") : svg.rindex("</svg>")]
    shapes = re.sub(r'style="[^"]*#hatch[^"]*"', 'class="x"', shapes)
    shapes = re.sub(r'style="[^"]*fill:(?:white|#fff)[^"]*"', 'class="gap"', shapes)
    shapes = re.sub(r' (?:style|clip-path|fill|font-\w+|text-anchor|dominant-baseline)="[^"]*"', "", shapes)
    return Markup(f'<svg width="{width}" height="28" viewBox="0 -23 {width} 28">{shapes}</svg>')
