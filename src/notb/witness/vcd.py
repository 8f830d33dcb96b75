"""A witness as a VCD file."""

import io
import re

from vcd import VCDWriter

from notb.results import Witness
from notb.witness.values import range_text

STEP_NS = 10


def vcd_of(witness: Witness, names: tuple[str, str]) -> str:
    """The inputs, each design's outputs in a scope of its own, and a signal that marks the differences."""
    file = io.StringIO()
    first = witness.steps[0]
    columns = [("inputs", name, len(digits), 0) for name, digits in first.inputs.items()]
    columns += [
        (names[side], name, len(both[side]), side) for side in (0, 1) for name, both in first.outputs.items()
    ]
    with VCDWriter(file, timescale="1 ns", date="") as writer:
        signals = []
        for scope, name, width, side in columns:
            reference = f"{_vcd_name(name)} {range_text(witness, name, width, side)}".rstrip()
            signals.append(writer.register_var(("witness", _vcd_name(scope)), reference, "wire", size=width))
        signals.append(writer.register_var("witness", "differs", "wire", size=1))
        for index, step in enumerate(witness.steps):
            outputs = [both[side] for side in (0, 1) for both in step.outputs.values()]
            values = [*step.inputs.values(), *outputs, "1" if step.apart else "0"]
            for signal, value in zip(signals, values, strict=True):
                writer.change(signal, index * STEP_NS, value)
        writer.flush(len(witness.steps) * STEP_NS)
    return file.getvalue()


def _vcd_name(name: str) -> str:
    """Escapes an unusual name, which could otherwise read as a keyword of the format, such as `$end`."""
    name = name.replace(" ", "")
    return name if re.fullmatch(r"[A-Za-z_][\w$]*", name) else f"\\{name}"
