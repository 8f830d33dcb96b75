"""Values as people read and write them. Inside, they are binary digits with x and z, high bit first."""

import re
from collections.abc import Sequence

from notb.errors import NotbError
from notb.results import Step

_DECIMAL_BITS = 16
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16, "x": 16}


def number(digits: str) -> str:
    """Decimal when it is small, and otherwise as in Verilog."""
    if not digits.strip("01"):
        value = int(digits, 2)
        return str(value) if len(digits) <= _DECIMAL_BITS or value < 10 else f"'h{value:x}"
    if len(set(digits)) == 1:
        return digits[0]
    return f"'b{digits}" if len(digits) <= _DECIMAL_BITS else f"'h{_nibbles(digits)}"


def _nibbles(digits: str) -> str:
    """As `$display` has it, a capital marks a digit that is only partly X or Z."""
    text = ""
    for end in range(len(digits), 0, -4):
        bits = digits[max(0, end - 4) : end]
        odd = "x" if "x" in bits else "z" if "z" in bits else None
        text = (f"{int(bits, 2):x}" if odd is None else odd.upper() if bits.strip(odd) else odd) + text
    return text


def literal(digits: str) -> str:
    """A sized Verilog constant."""
    if len(digits) == 1 or digits.strip("01"):
        return f"{len(digits)}'b{digits}"
    return (
        f"{len(digits)}'d{int(digits, 2)}"
        if len(digits) <= _DECIMAL_BITS
        else f"{len(digits)}'h{int(digits, 2):x}"
    )


def read_number(text: str, width: int) -> str | None:
    """The digits of `12`, `-1`, `0x1f` or `8'h1f`. None if the text is no number."""
    found = re.fullmatch(r"(-?)(?:\d*'s?([bodh])|0([box])|(?=\d))([\da-f]+)", text.lower().replace("_", ""))
    if found is None:
        return None
    try:
        value = int(found[1] + found[4], _BASES[found[2] or found[3] or "d"])
    except ValueError:
        return None
    if not -(1 << width - 1) <= value < 1 << width:
        raise NotbError(f"{text} does not fit in {width} bit{'s' * (width > 1)}")
    return f"{value % (1 << width):0{width}b}"


def differing_bits(left: str, right: str, known: bool = False) -> list[int]:
    """Their positions, from 0 for the lowest. With `known`, an X is no difference."""
    pairs = enumerate(zip(reversed(left), reversed(right), strict=True))
    return [bit for bit, (p, q) in pairs if p != q and not (known and "x" in (p, q))]


def assignments(step: Step, names: Sequence[str]) -> str:
    """`a=1, b=0`, for these inputs of a step."""
    return ", ".join(f"{name}={number(step.inputs[name])}" for name in names)
