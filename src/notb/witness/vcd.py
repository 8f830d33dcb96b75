"""A witness as a VCD file."""

import io
import re

from vcd import VCDWriter

from notb.results import Witness

STEP_NS = 10


def vcd_of(witness: Witness, names: tuple[str, str]) -> str:
    """The inputs, each design's outputs in a scope of its own, and a signal that marks the differences."""
    file = io.StringIO()
    first = witness.steps[0]
    columns = [("inputs", name, digits) for name, digits in first.inputs.items()]
    columns += [(names[side], name, both[side]) for side in (0, 1) for name, both in first.outputs.items()]
    with VCDWriter(file, timescale="1 ns", date="") as writer:
        signals = [
            writer.register_var(("witness", _vcd_name(scope)), _vcd_name(name), "wire", size=len(digits))
            for scope, name, digits in columns
        ]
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
