"""Converts between numbers as people write them and stored values: digits 0, 1, x and z, high bit first."""

import re
from collections.abc import Sequence

from notb.errors import NotbError
from notb.results import Step
from notb.text import plural

_DECIMAL_BITS = 16
_BASES = {"b": 2, "o": 8, "d": 10, "h": 16, "x": 16}
_NUMBER = re.compile(
    r"""(?P<sign>-?)
    (?: \d*'s?(?P<verilog>[bodh]) | 0(?P<c>[box]) | (?=\d) )  # the base as in Verilog, as in C, or none
    (?P<digits>[\da-f]+)""",
    re.VERBOSE,
)


def number(digits: str) -> str:
    """For display: decimal when it is narrow or small, and otherwise an unsized Verilog constant."""
    if not digits.strip("01"):
        value = int(digits, 2)
        return str(value) if len(digits) <= _DECIMAL_BITS or value < 10 else f"'h{value:x}"
    if len(set(digits)) == 1:
        return digits[0]
    return f"'b{digits}" if len(digits) <= _DECIMAL_BITS else f"'h{_hexadecimal(digits)}"


def _hexadecimal(digits: str) -> str:
    ends = range(len(digits), 0, -4)
    return "".join(_hex_digit(digits[max(0, end - 4) : end]) for end in reversed(ends))


def _hex_digit(bits: str) -> str:
    """As `$display` has it, a capital marks a digit that is only partly X or Z."""
    for letter in "xz":
        if letter in bits:
            return letter if set(bits) == {letter} else letter.upper()
    return f"{int(bits, 2):x}"


def literal(digits: str) -> str:
    """A sized Verilog constant."""
    width = len(digits)
    if width == 1 or digits.strip("01"):
        return f"{width}'b{digits}"
    value = int(digits, 2)
    return f"{width}'d{value}" if width <= _DECIMAL_BITS else f"{width}'h{value:x}"


def read_number(text: str, width: int) -> str | None:
    """The digits of `12`, `-1`, `0x1f` or `8'h1f`. None if the text is no number."""
    found = _NUMBER.fullmatch(text.lower().replace("_", ""))
    if found is None:
        return None
    try:
        value = int(found["sign"] + found["digits"], _BASES[found["verilog"] or found["c"] or "d"])
    except ValueError:
        return None
    if not -(2 ** (width - 1)) <= value < 2**width:
        raise NotbError(f"{text} does not fit in {width} {plural('bit', width)}")
    return f"{value % 2**width:0{width}b}"


def differing_bits(left: str, right: str, known: bool = False) -> list[int]:
    """Their positions, from 0 for the lowest. With `known`, an X is no difference."""
    pairs = enumerate(zip(reversed(left), reversed(right), strict=True))
    return [bit for bit, (p, q) in pairs if p != q and not (known and "x" in (p, q))]


def assignments(step: Step, names: Sequence[str]) -> str:
    """`a=1, b=0`, for these inputs of a step."""
    return ", ".join(f"{name}={number(step.inputs[name])}" for name in names)
